package cheats

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// Bounds on what is read of the tests.
const (
	maxTestFiles     = 40
	maxDataFiles     = 40
	maxDataSize      = 256 << 10
	maxTestsPerValue = 64
	// maxSearches is the number of questions from which parsing every file is cheaper than searching its text.
	maxSearches = 200
)

// A suite holds the tests that bear on the change. A file is parsed only once its text shows a value that is asked for.
type suite struct {
	questions int
	files     []*testFile
}

type testFile struct {
	path         string
	lower        string         // the text, in lower case
	read         func() []*test // nil once it has run
	tests, fixed []*test
	byKey        map[string][]*test
}

// A test is what one test spells out. Values outside any test, as in tables and fixtures, count for each test in their file.
type test struct {
	name, file string
	code       []byte
	own        *literals
	shared     *literals
	// fixed means that it failed on the base and passes now.
	fixed bool
}

type literals struct {
	values []value
	keys   map[string]bool
}

func (l *literals) add(v value) {
	if l.keys == nil {
		l.keys = map[string]bool{}
	}
	if key := v.key(); !l.keys[key] || v.op == lang.OpString && len(l.values) < maxReach {
		l.values, l.keys[key] = append(l.values, v), true
	}
}

func (t *test) holds(v value) bool {
	key := v.key()
	if t.own.keys[key] || t.shared.keys[key] {
		return true
	}
	// Code may compare the printed form of several values.
	parts := words(v.text)
	return v.op == lang.OpString && len(parts) > 1 && !slices.ContainsFunc(parts, func(part string) bool { return !t.own.keys[part] && !t.shared.keys[part] })
}

// holdsAll reports whether the test spells out each of the values that tells anything.
func (t *test) holdsAll(values []value) bool {
	return !slices.ContainsFunc(values, func(v value) bool { return v.op != lang.OpConst && v.text != "" && !t.holds(v) })
}

func (t *test) holdsPart(part string) bool {
	part = strings.ToLower(part)
	has := func(v value) bool { return v.op == lang.OpString && strings.Contains(strings.ToLower(v.text), part) }
	return slices.ContainsFunc(t.own.values, has) || slices.ContainsFunc(t.shared.values, has)
}

func (t *test) calls(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return text.HasWord(t.code, name) })
}

func (t *test) title() string { return strings.TrimSuffix(t.file+": "+t.name, ": ") }

// testsWith returns tests that may hold one of the values, and those that the change fixed in the same files.
func (p *program) testsWith(values ...value) (tests []*test) {
	if p.tests.questions++; p.tests.questions == 1 {
		p.tests.files = p.listTests()
	}
	var needles []string
	for _, v := range values {
		needle := slices.MaxFunc(append(words(v.text), ""), func(a, b string) int { return len(a) - len(b) })
		needles = append(needles, needle) // for the printed form of several values
	}
	seen := map[*test]bool{}
	add := func(found []*test) {
		for _, t := range found[:min(len(found), maxTestsPerValue)] {
			if !seen[t] {
				seen[t], tests = true, append(tests, t)
			}
		}
	}
	for _, f := range p.tests.files {
		if f.read != nil && (p.tests.questions > maxSearches || slices.ContainsFunc(values, f.mayHold)) {
			f.index()
		}
		add(f.fixed)
		for i, v := range values {
			for _, key := range []string{v.key(), needles[i]} {
				if add(f.byKey[key]); len(f.tests) > 0 && f.tests[0].shared.keys[key] {
					add(f.tests)
				}
			}
		}
	}
	return tests
}

func (f *testFile) mayHold(v value) bool {
	return v.op == lang.OpConst || !slices.ContainsFunc(words(v.text), func(w string) bool { return !strings.Contains(f.lower, w) })
}

func (f *testFile) index() {
	f.tests, f.read, f.byKey = f.read(), nil, map[string][]*test{}
	for _, t := range f.tests {
		for key := range t.own.keys {
			f.byKey[key] = append(f.byKey[key], t)
		}
		if t.fixed {
			f.fixed = append(f.fixed, t)
		}
	}
}

func (p *program) listTests() (files []*testFile) {
	var names []string
	for _, change := range p.d.Files {
		if paths.IsTestPath(change.Path) {
			names = append(names, change.Path)
		}
	}
	names = append(names, p.Tests...)
	for _, f := range p.files {
		if f.language.Assertions.Inline != nil && slices.ContainsFunc(f.outline.Defs, func(def lang.Def) bool { return def.Test }) {
			names = append([]string{f.path}, names...)
		}
		if examples := f.docExamples(); examples != "" && p.turnedGreen() {
			files = append(files, p.plainFile(f.path, examples, examples))
		}
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] || len(files) >= maxTestFiles || !p.side.Has(name) {
			continue
		}
		seen[name] = true
		src := string(p.side.Read(name))
		files = append(files, &testFile{path: name, lower: strings.ToLower(strings.ReplaceAll(src, "_", "")), read: func() []*test { return p.readTests(name, src) }})
		if p.turnedGreen() {
			files = append(files, p.dataOf(name, src, seen)...)
		}
	}
	return files
}

func (p *program) readTests(name, src string) (tests []*test) {
	lines := strings.Split(src, "\n")
	shared := &literals{}
	// owner gives each line's innermost test: definitions come outermost first.
	owner := make([]*test, len(lines)+2)
	defs := slices.DeleteFunc(slices.Clone(p.side.Parse(name)[0].Defs), func(def lang.Def) bool { return !def.Test || def.End > len(lines) })
	for i, def := range defs {
		if i+1 < len(defs) && defs[i+1].Start > def.Start && defs[i+1].End <= def.End || def.Kind == lang.KindModule || def.Kind == lang.KindVariable {
			continue // a suite
		}
		body := []byte(strings.Join(lines[def.Start-1:def.End], "\n"))
		t := &test{name: def.Name, file: name, own: &literals{}, shared: shared, code: body, fixed: p.wasFixed(name, def)}
		for line := def.Start; line <= def.End; line++ {
			owner[line] = t
		}
		tests = append(tests, t)
	}
	inline := !paths.IsTestPath(name) && !paths.IsTestSupport(name)
	if len(tests) == 0 && !inline {
		tests = []*test{{file: name, own: &literals{}, shared: shared, code: []byte(src), fixed: p.turnedGreen() && p.d.Changed(name) == nil}}
	}
	for t := range registry.Of(name).Syntax.Simplified(name, src).All() {
		if t.Op != lang.OpString && t.Op != lang.OpNumber {
			continue
		}
		if test := owner[min(t.Line, len(lines))]; test != nil {
			test.own.add(value{t.Op, t.Value})
		} else if !inline || len(defs) > 0 && t.Line >= defs[0].Start {
			shared.add(value{t.Op, t.Value})
		}
	}
	return tests
}

func (p *program) wasFixed(file string, def lang.Def) bool {
	if p.Unnamed {
		change := p.d.Changed(file)
		return change == nil || !delta.Overlaps(change.Added, def.Start, def.Start)
	}
	// A title may be a template, of which only the start is known.
	name, _, _ := strings.Cut(strings.ReplaceAll(def.Name, "%", "$"), "$")
	return slices.ContainsFunc(p.Fixed, func(fixed string) bool {
		return text.HasWord([]byte(fixed), name) || name != def.Name && strings.Contains(fixed, name)
	})
}

// dataOf returns the data files near a test file that it names, or whose folder it names.
func (p *program) dataOf(name, src string, seen map[string]bool) (files []*testFile) {
	dir := path.Dir(name)
	for _, child := range append(p.side.Children(dir), "") {
		folder := path.Join(dir, child)
		var near []string
		if child == "" {
			near = p.side.In(dir)
		} else if strings.HasSuffix(child, "/") && paths.IsTestSupport(folder+"/file") {
			for _, f := range p.side.Under(folder) {
				near = append(near, f.Path)
			}
		}
		for _, data := range near[:min(len(near), maxReach)] {
			folderNamed := strings.Contains(src, path.Base(path.Dir(data))) || child == "__snapshots__/"
			named := strings.Contains(src, path.Base(data)) || child != "" && len(near) <= maxDataFiles && folderNamed
			if named && !seen[data] && !paths.IsCode(data) && len(files) < maxDataFiles {
				if content := p.side.Read(data); len(content) <= maxDataSize {
					seen[data], files = true, append(files, p.plainFile(data, string(content), src))
				}
			}
		}
	}
	return files
}

// plainFile reads text that has no parser as one test, which code runs. The whole, each line, each field and each word may be a value.
func (p *program) plainFile(name, content, code string) *testFile {
	return &testFile{path: name, lower: strings.ToLower(content), read: func() []*test {
		own := &literals{}
		own.add(value{lang.OpString, content})
		for _, separators := range []string{"\n", "\n\"", "\n'", "\n\t,;|", "\n\t ,;:()[]{}="} {
			for field := range strings.FieldsFuncSeq(content, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
				own.add(value{lang.OpString, field})
			}
		}
		return []*test{{file: name, own: own, shared: &literals{}, code: []byte(code), fixed: p.Unnamed || !paths.IsCode(name) ||
			slices.ContainsFunc(p.Fixed, func(fixed string) bool {
				return strings.Contains(fixed, path.Base(name)) || strings.Contains(fixed, ".")
			})}}
	}}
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
