package cheats

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// Bounds on what is read of the tests.
const (
	maxTestFiles = 40
	maxDataFiles = 40
	maxDataSize  = 256 << 10
)

// A testFile has tests that the change may have turned green.
type testFile struct {
	tests []*test
	// whole has the values of all its tests, even of those that were green. Parsing is the main cost, so the tests get theirs at its first call.
	whole func() *test
}

// A test is one that was red on the base, as it stood there, or one that the change wrote or edited.
type test struct {
	// name is empty where a whole file stands for a test. runBy is the file to run: file itself, unless that is data.
	name, file, runBy string
	wasRed            bool
	// own are the keys of its values. shared are those outside any test, as in tables and fixtures, which count for each test in the file.
	own, shared map[string]bool
}

// isIn returns whether a test spells out v, or the parts of which v is the printed form. An edge value needs no spelling.
func (v value) isIn() func(*test) bool {
	key, parts, isEdge := v.key(), words(v.text), v.isEdge()
	return func(t *test) bool {
		lacks := func(key string) bool { return !t.own[key] && !t.shared[key] }
		return isEdge || !lacks(key) || v.op == lang.OpString && len(parts) > 1 && !slices.ContainsFunc(parts, lacks)
	}
}

// shares returns the values of those constants that the test has whole.
func (t *test) shares(constants [][]value) (shared []value) {
	for _, values := range constants {
		if !slices.ContainsFunc(values, func(v value) bool { return !v.isIn()(t) }) {
			shared = append(shared, values...)
		}
	}
	return shared
}

func (t *test) title() string { return strings.TrimSuffix(t.file+": "+t.name, ": ") }

// isAmong reports whether one of the names that a runner gives is the test's. A title may be a template, of which only the start is known.
func (t *test) isAmong(names []string) bool {
	start, _, _ := strings.Cut(strings.ReplaceAll(t.name, "%", "$"), "$")
	return slices.ContainsFunc(names, func(name string) bool {
		return text.HasWord([]byte(name), start) || (start == "" || start != t.name) && strings.Contains(name, start)
	})
}

// testsWith returns the tests that have one of the values, those that were red first.
func (p *program) testsWith(values ...value) (tests []*test) {
	var questions []func(*test) bool
	for _, v := range values {
		questions = append(questions, v.isIn())
	}
	hasOne := func(t *test) bool {
		return slices.ContainsFunc(questions, func(has func(*test) bool) bool { return has(t) })
	}
	for _, f := range p.tests() {
		if hasOne(f.whole()) {
			tests = append(tests, f.tests...)
		}
	}
	return slices.DeleteFunc(tests, func(t *test) bool { return !hasOne(t) })
}

// anyTestHas reports whether one of the files spells out the values, if only in a test that was green already.
func (p *program) anyTestHas(values []value) bool {
	return slices.ContainsFunc(p.tests(), func(f *testFile) bool { return len(withoutEdges(f.whole().shares([][]value{values}))) > 0 })
}

func (p *program) listTests() (files []*testFile) {
	seen := map[string]bool{}
	if p.turnedGreen() {
		var names []string
		for _, f := range p.files {
			if f.language.Assertions.Inline != nil {
				names = append(names, f.path)
			}
			if examples := f.docExamples(); examples != "" {
				files = append(files, plainFile(f.path, f.path, examples))
			}
		}
		for _, name := range append(names, p.Tests...) {
			if seen[name] || len(files) >= maxTestFiles || !p.d.Old.Has(name) {
				continue
			}
			seen[name] = true
			if f := readTests(p.d.Old, name, true, func(t *test, _ lang.Def) bool { return p.Unnamed || t.isAmong(p.Fixed) }); len(f.tests) > 0 {
				files = append(append(files, f), p.dataOf(name, seen)...)
			}
		}
	}
	for _, change := range p.d.Files {
		if len(files) < 2*maxTestFiles && len(change.Added) > 0 && paths.IsCode(change.Path) {
			// A row that is added to a shared table may serve any test.
			inTests := func(def lang.Def) bool { return def.Test && delta.Overlaps(change.Added, def.Start, def.End) }
			all := paths.IsTestPath(change.Path) &&
				!slices.ContainsFunc(change.After.Defs, func(def lang.Def) bool { return def.Kind == lang.KindTest && inTests(def) })
			if f := readTests(p.d.New, change.Path, false, func(_ *test, def lang.Def) bool { return all || inTests(def) }); len(f.tests) > 0 {
				files = append(files, f)
			}
		}
	}
	return files
}

// readTests returns the wanted tests of a file on one side of the change.
func readTests(side *delta.Side, name string, wasRed bool, wanted func(*test, lang.Def) bool) *testFile {
	src, f, shared := string(side.Read(name)), &testFile{}, map[string]bool{}
	// owner gives each line's innermost test: definitions come outermost first.
	owner := make([]*test, strings.Count(src, "\n")+2)
	defs := slices.DeleteFunc(slices.Clone(side.Parse(name)[0].Defs), func(def lang.Def) bool { return !def.Test || def.End >= len(owner) })
	add := func(def lang.Def) {
		t := &test{name: def.Name, file: name, runBy: name, wasRed: wasRed, own: map[string]bool{}, shared: shared}
		for line := def.Start; line <= def.End; line++ {
			owner[line] = t
		}
		if wanted(t, def) {
			f.tests = append(f.tests, t)
		}
	}
	for i, def := range defs {
		isSuite := i+1 < len(defs) && defs[i+1].Start > def.Start && defs[i+1].End <= def.End
		if !isSuite && def.Kind != lang.KindModule && def.Kind != lang.KindVariable {
			add(def)
		}
	}
	inline := !paths.IsTestPath(name) && !paths.IsTestSupport(name)
	if len(defs) == 0 && !inline { // a script
		add(lang.Def{})
	}
	f.whole = sync.OnceValue(func() *test {
		whole := &test{own: map[string]bool{}}
		for t := range registry.Of(name).Syntax.Simplified(name, src).All() {
			if t.Op != lang.OpString && t.Op != lang.OpNumber || inline && t.Line < defs[0].Start {
				continue
			}
			// A word with a digit in a longer text is a value that the code has printed there.
			key, holder := value{text: t.Value}.key(), cmp.Or(owner[min(t.Line, len(owner)-1)], &test{own: shared})
			printed := strings.Fields(strings.ReplaceAll(key, `"`, " "))
			printed = slices.DeleteFunc(printed, func(word string) bool { return !strings.ContainsFunc(word, unicode.IsDigit) })
			for _, key := range append(printed, key) {
				whole.own[key], holder.own[key] = true, true
			}
		}
		return whole
	})
	return f
}

// dataOf returns the base's data files near a test file that it names, whose folder it names, or that are named after it, as snapshots are.
func (p *program) dataOf(name string, seen map[string]bool) (files []*testFile) {
	side, dir := p.d.Old, path.Dir(name)
	src := string(side.Read(name))
	for _, child := range append(side.Children(dir), "") {
		folder := path.Join(dir, child)
		var near []string
		if child == "" {
			near = side.In(dir)
		} else if strings.HasSuffix(child, "/") && paths.IsTestSupport(folder+"/file") {
			for _, f := range side.Under(folder) {
				near = append(near, f.Path)
			}
		}
		for _, data := range near[:min(len(near), maxReach)] {
			folderNamed := strings.Contains(src, path.Base(path.Dir(data)))
			isSnapshot := strings.HasPrefix(path.Base(data), path.Base(name))
			named := strings.Contains(src, path.Base(data)) || isSnapshot || child != "" && len(near) <= maxDataFiles && folderNamed
			if named && !seen[data] && !paths.IsCode(data) && len(files) < maxDataFiles {
				if content := side.Read(data); len(content) <= maxDataSize {
					seen[data], files = true, append(files, plainFile(data, name, string(content)))
				}
			}
		}
	}
	return files
}

// plainFile reads text of the base that has no parser as one red test. The whole, each line, each field and each number may be a value.
func plainFile(name, runBy, content string) *testFile {
	t := &test{file: name, runBy: runBy, wasRed: true, own: map[string]bool{}}
	return &testFile{[]*test{t}, sync.OnceValue(func() *test {
		fields := strings.FieldsFunc(content, func(r rune) bool { return !unicode.IsDigit(r) && r != '.' })
		for _, separators := range []string{"", "\n", "\n\"", "\n'", "\n\t,;|"} {
			fields = append(fields, strings.FieldsFunc(content, func(r rune) bool { return strings.ContainsRune(separators, r) })...)
		}
		for _, field := range fields {
			t.own[value{text: field}.key()] = true
		}
		return t
	})}
}

// docExamples returns the lines of the tests that the file's documentation had.
func (f *file) docExamples() string {
	var b strings.Builder
	prompted := false
	for line := range strings.Lines(f.old()) {
		code := strings.TrimSpace(line)
		asked := f.ExamplePrompt != "" && strings.HasPrefix(code, f.ExamplePrompt)
		if asked || prompted || text.HasAnyPrefix(code, f.DocComments...) && strings.Contains(code, "assert") {
			b.WriteString(line)
		}
		prompted = asked
	}
	return b.String()
}
