package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// Function is a test as its file declares it, with any subtests in it.
type Function struct {
	Test
	Line, Last int
	// Reason is what its comment or docstring says, and Source its text with that.
	Reason, Source string
}

// Functions returns the tests that a test file declares, or none if its language has no syntax tree.
func Functions(path string, src []byte) (functions []Function) {
	if f := readTests(path, src); f != nil {
		for _, u := range f.outermostTests() {
			functions = append(functions, u.function())
		}
	}
	return functions
}

// Without returns a test file less some of its tests, and less the suites that those leave empty.
func Without(path string, src []byte, cut func(Function) bool) []byte {
	f := readTests(path, src)
	if f == nil {
		return src
	}
	tests := f.outermostTests()
	kept := slices.DeleteFunc(slices.Clone(tests), func(u *unit) bool { return cut(u.function()) })
	if len(kept) == len(tests) {
		return src
	}
	var spans []lang.Span
	for _, u := range f.units[1:] { // the first is the whole file
		if slices.ContainsFunc(tests, u.holds) && !slices.ContainsFunc(kept, u.holds) {
			rest := f.src[u.node.End():]
			after := strings.TrimLeft(rest, "; \t\n")
			blank := strings.LastIndexByte(rest[:len(rest)-len(after)], '\n') + 1
			spans = append(spans, lang.Span{Start: u.start(), End: u.node.End() + blank})
		}
	}
	rest := strings.TrimRight(lang.Replace(f.src, spans), "\n") + "\n"
	if f.Tidy != nil {
		rest = f.Tidy(rest)
	}
	return []byte(rest)
}

func readTests(path string, src []byte) *file {
	if len(src) > lang.MaxSize {
		return nil
	}
	s := side{files: parse(path, string(text.Normalize(src)), Tests)}
	if s.read(); len(s.files) == 0 {
		return nil
	}
	return s.files[0]
}

// outermostTests returns the file's tests in order, less those that lie in another.
func (f *file) outermostTests() (tests []*unit) {
	all := slices.DeleteFunc(slices.Clone(f.units), func(u *unit) bool { return u.role != test })
	slices.SortStableFunc(all, func(a, b *unit) int { return a.node.Start - b.node.Start })
	for _, u := range all {
		if len(tests) == 0 || !tests[len(tests)-1].holds(u) {
			tests = append(tests, u)
		}
	}
	return tests
}

func (u *unit) holds(inner *unit) bool {
	return u.node.Start <= inner.node.Start && inner.node.End() <= u.node.End()
}

func (u *unit) function() Function {
	f, start := u.file, u.start()
	reason := prose(f.src[start:u.node.Start])
	if reason == "" && u.body != nil {
		reason = u.openingWords()
	}
	return Function{u.test(), u.line(), f.line(u.node.End() - 1), reason, f.src[start:u.node.End()]}
}

// start returns where the unit begins, with its indentation and the comment that stands right above it.
func (u *unit) start() int {
	src, all := u.file.src, u.file.root.Tokens
	before := 0 // where the code before it ends
	if at, _ := slices.BinarySearchFunc(all, u.node.Start, func(t lang.Token, start int) int { return t.Start - start }); at > 0 {
		before = all[at-1].End
	}
	lineStart := func(offset int) int { return strings.LastIndexByte(src[:offset], '\n') + 1 }
	start := lineStart(u.node.Start)
	if start < before {
		return u.node.Start
	}
	for start > 0 && lineStart(start-1) >= before && strings.TrimSpace(src[lineStart(start-1):start]) != "" {
		start = lineStart(start - 1)
	}
	return start
}

// openingWords returns the comments before the first statement of the unit's body or, if that is only a string, its text.
func (u *unit) openingWords() string {
	src, all, body := u.file.src, u.file.root.Tokens, u.body.Tokens
	if body.At(0).Is("{", "do") {
		body = body[1:]
	}
	if len(body) == 0 {
		return ""
	}
	first := body[0]
	if first.IsString() && (len(body) == 1 || u.file.line(body[1].Start) > u.file.line(first.End-1)) {
		return text.Line(first.Text[1:])
	}
	at := slices.IndexFunc(all, func(t lang.Token) bool { return t.Start == first.Start })
	return prose(src[all.At(at-1).End:first.Start])
}

// prose returns the words of comments.
func prose(comments string) string {
	var words []string
	for line := range strings.Lines(comments) {
		words = append(words, strings.TrimSuffix(strings.TrimLeft(strings.TrimSpace(line), "#/*!;"), "*/"))
	}
	return text.Line(strings.Join(words, " "))
}
