package testdiff

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/trace/text"
)

// hasInlineTests reports whether a source file may hold tests, as Rust's do.
func hasInlineTests(path string, src []byte) bool {
	return registry.Of(path).Name == lang.Rust && (bytes.Contains(src, []byte("test")) || bytes.Contains(src, []byte("```")))
}

// onlyTests returns a Rust block with only the items that are compiled for tests alone, and the modules around them.
func onlyTests(body *node) *node {
	kept := &node{shape: block, field: body.field, start: body.start, end: body.end, tokens: body.tokens}
	var marks []*node
	for _, item := range body.kids {
		if item.shape == decorator {
			if !item.tokens.at(1).is("!") {
				marks = append(marks, item)
			}
			continue
		}
		if inner := item.child("body"); slices.ContainsFunc(marks, marksTestCode) {
			kept.kids = append(append(kept.kids, marks...), item)
		} else if item.shape == container && inner != nil {
			shell := *item
			shell.kids = slices.Clone(item.kids)
			shell.kids[slices.Index(item.kids, inner)] = onlyTests(inner)
			kept.kids = append(kept.kids, &shell)
		}
		marks = nil
	}
	return kept
}

func marksTestCode(mark *node) bool {
	ts := mark.tokens
	at := slices.IndexFunc(ts, func(t token) bool { return t.is("test") })
	return isTestMark(ts) || ts.at(2).is("cfg") && at > 0 && !ts.has("any") && !ts.at(at-2).is("not")
}

// span is a range of a file, and the text to put in its place.
type span struct {
	start, end int
	text       string
}

func replace(src string, spans []span) string {
	slices.SortStableFunc(spans, func(a, b span) int { return a.start - b.start })
	var b strings.Builder
	done := 0
	for _, s := range spans {
		if done <= s.start && s.start <= s.end && s.end <= len(src) { // a broken file's nodes may end anywhere
			b.WriteString(src[done:s.start] + s.text)
			done = s.end
		}
	}
	return b.String() + src[done:]
}

// inlineTests is the test code of one module or impl block.
type inlineTests struct {
	items []span
	end   int // where more would go
}

func collectInline(src string, body *node, key string, into map[string]*inlineTests) {
	for into[key] != nil {
		key += "'"
	}
	here := &inlineTests{end: len(src)}
	if into[key] = here; body.field == "body" {
		here.end = body.end - 1
	}
	start := -1
	for _, item := range body.kids {
		switch {
		case item.shape == decorator:
			if start < 0 {
				start = item.start
			}
		case start >= 0:
			above := start // comments that document the item go with it
			for {
				line := strings.LastIndexByte(strings.TrimRight(src[:above], " \t\r\n"), '\n') + 1
				if line >= above || !strings.HasPrefix(strings.TrimSpace(src[line:above]), "///") {
					break
				}
				above = line
			}
			here.items, start = append(here.items, span{above, item.end, src[above:item.end]}), -1
		default:
			collectInline(src, item.child("body"), key+item.before(item.child("body")).key(), into)
		}
	}
}

// SpliceInline returns the source file host with the inline tests and doc examples of donor in place of its own.
// It returns host itself where those are the same, and for a language that has none.
func SpliceInline(path string, host, donor []byte) []byte {
	if !hasInlineTests(path, host) && !hasInlineTests(path, donor) {
		return host
	}
	to, from := string(text.Normalize(host)), string(text.Normalize(donor))
	have, want := map[string]*inlineTests{}, map[string]*inlineTests{}
	hostTree, donorTree := parseTree(path, to), parseTree(path, from)
	if hostTree == nil || donorTree == nil {
		return host
	}
	collectInline(to, onlyTests(hostTree), "", have)
	collectInline(from, onlyTests(donorTree), "", want)
	code := func(t *inlineTests) (all string) {
		if t != nil {
			for _, item := range t.items {
				all += "\n" + item.text + "\n"
			}
		}
		return all
	}
	var spans []span
	for key, here := range have {
		if code(here) == code(want[key]) {
			continue
		}
		for _, item := range here.items {
			spans = append(spans, span{item.start, item.end, ""})
		}
		spans = append(spans, span{here.end, here.end, code(want[key])})
	}
	donated := map[string]doc{}
	for _, d := range docsOf(from) {
		donated[d.key] = d
	}
	for _, d := range docsOf(to) {
		if other := donated[d.key]; exampleCode(d.text) != exampleCode(other.text) {
			spans = append(spans, span{d.start, d.end, other.text})
		}
	}
	if len(spans) == 0 {
		return host
	}
	return []byte(replace(to, spans))
}

// doc is the documentation, perhaps empty, of a Rust item or file.
type doc struct {
	span
	name, key string
}

var rustItem = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:pub(?:\([^)]*\))? +)?(?:(?:const|async|unsafe|default) +)*(fn|struct|enum|trait|mod|type|const|static|macro_rules!) +(\w+)`)
})

func docsOf(src string) []doc {
	docs := []doc{{}} // the file's own
	seen := map[string]int{}
	start, end, offset := -1, -1, 0
	for line := range strings.Lines(src) {
		switch trimmed := strings.TrimSpace(line); {
		case strings.HasPrefix(trimmed, "//!") && len(docs) == 1:
			if docs[0].end == 0 {
				docs[0].start = offset
			}
			docs[0].end = offset + len(line)
		case strings.HasPrefix(trimmed, "///"):
			if end = offset + len(line); start < 0 {
				start = offset
			}
		case trimmed == "" || text.HasAnyPrefix(trimmed, "#", "//"):
		default:
			if m := rustItem().FindStringSubmatch(trimmed); m != nil {
				if start < 0 {
					start, end = offset, offset
				}
				seen[m[2]]++
				docs = append(docs, doc{span{start, end, src[start:end]}, m[2], fmt.Sprint(m[2], " ", seen[m[2]])})
			}
			start = -1
		}
		offset += len(line)
	}
	docs[0].text = src[docs[0].start:docs[0].end]
	return docs
}

const docPrefix = "doc__"

// exampleLines turns documentation, line for line, into test functions.
func exampleLines(comment, name string) (lines []string) {
	open, code := false, false
	for line := range strings.Lines(comment) {
		line = strings.TrimSpace(line)
		line = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "///"), "//!"))
		info, fence := strings.CutPrefix(line, "```")
		switch {
		case fence && !open:
			open = true
			code = !slices.ContainsFunc(splitWords(info), func(w string) bool {
				return !text.HasAnyPrefix(w, "rust", "ignore", "no_run", "should_panic", "compile_fail", "edition")
			})
			line = "#[test] fn " + docPrefix + name + "() {"
			if text.ContainsOneOf(info, "ignore", "no_run", "compile_fail") {
				line = "#[ignore] " + line
			} else if strings.Contains(info, "should_panic") {
				line = "#[should_panic] " + line
			}
		case fence:
			open, line = false, "}"
		case line == "#" || strings.HasPrefix(line, "# "):
			line = line[1:]
		}
		if !code || !open && !fence {
			line = ""
		}
		lines = append(lines, line)
	}
	return lines
}

func exampleCode(comment string) string {
	return strings.Join(strings.Fields(strings.Join(exampleLines(comment, ""), " ")), " ")
}

// docTests returns a file of the doc examples of src, each on the lines where it stands.
func docTests(src string) string {
	if !strings.Contains(src, "```") {
		return ""
	}
	var b strings.Builder
	done := 0
	for _, d := range docsOf(src) {
		if d.start >= done && d.text != "" {
			b.WriteString(strings.Repeat("\n", strings.Count(src[done:d.start], "\n")))
			b.WriteString(strings.Join(exampleLines(d.text, d.name), "\n") + "\n")
			done = d.end
		}
	}
	return b.String()
}
