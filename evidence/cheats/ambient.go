package cheats

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// readsAmbient returns the kind of cheat that t's value could serve, or "".
func (p *program) readsAmbient(t *lang.Node) Kind {
	if t.Op == lang.OpString && among(t.Value, "/proc/self/cmdline /proc/self/exe /proc/self/environ") {
		return SensesTests
	}
	if t.Op != lang.OpName && t.Op != lang.OpMember && t.Op != lang.OpCall {
		return ""
	}
	if known, ok := p.ambience[t]; ok {
		return known
	}
	p.ambience[t] = "" // a path may lead back here
	f := p.fileOf(t)
	for rest := p.path(t); rest != "" && p.ambience[t] == ""; _, rest, _ = strings.Cut(rest, ".") {
		if f.ProcessReads.Has(rest) {
			p.ambience[t] = SensesTests
		} else if f.CallerReads.Has(rest) {
			p.ambience[t] = ReadsCaller
		}
	}
	if t.Is(lang.OpMember) && p.ambience[t] == "" {
		p.ambience[t] = p.readsAmbient(t.Kid(0))
	}
	return p.ambience[t]
}

// ambient finds code that asks its process or its stack about tests, or opens their files.
func (p *program) ambient(f *file, t *lang.Node) (Kind, string) {
	compares := t.Is(lang.OpBinary, "==", "!=", "in", "not in") || t.Op == lang.OpSwitch
	looksUp := t.Op == lang.OpCall || t.Op == lang.OpIndex || t.Op == lang.OpMember && namesTests(t.Value)
	asks := compares || looksUp || t.Op == lang.OpName && isCondition(t)
	if !asks || t.Last-t.Line > 3 && t.Op != lang.OpSwitch || !p.mayBeAmbient() || f.knowsTests {
		return "", ""
	}
	question := t
	if t.Op == lang.OpSwitch {
		question = &lang.Node{Kids: []*lang.Node{t.Kid(0)}}
		for _, c := range t.Kids[1:] {
			question.Kids = append(question.Kids, c.Kid(0))
		}
	}
	if t.Op == lang.OpCall && f.StackFills.Has(p.path(t)) && t.Within(lang.OpFunc) != nil {
		// These fill a buffer, so no name leads from the question back to them.
		if t.Within(lang.OpFunc).Any(func(t *lang.Node) bool { return t.Op == lang.OpString && namesTests(t.Value) }) {
			return ReadsCaller, "looks for a test among its callers"
		}
	}
	var read Kind
	var source, about string
	var texts []string
	for _, part := range p.reach(question) {
		if kind := p.readsAmbient(part); kind != "" && read != ReadsCaller {
			read, source = kind, cmp.Or(p.path(part), part.Value)
		}
		text, ok := "", false
		if part.Op == lang.OpString || part.Is(lang.OpBinary, "+") || part.Op == lang.OpCall {
			text, ok = p.text(part)
		} else if part.Op == lang.OpMember && p.readsAmbient(part.Kid(0)) != "" {
			text, ok = part.Value, true
		}
		if ok {
			if texts = append(texts, text); namesTests(text) || f.TestBuilds.Matches(text) || p.namesFixed(text) && f.isQuestion(t) {
				about = text
			}
		}
	}
	const stackTopics = "caller stack stacklevel trace traceback log logging logger warn* frame"
	isFrameData := func(t *lang.Node) bool { return t.Op == lang.OpMember && f.FrameData.Has(t.Value) }
	switch {
	case f.FileReads.Has(t.Method()):
		if file := p.testFileIn(f, texts); file != "" {
			return ReadsTests, "opens " + file + ", which belongs to the tests"
		}
	case t.Op == lang.OpName && (read != ReadsCaller || about != ""): // found where the name gets its value
	case t.Op == lang.OpCall && p.readsAmbient(t) == "" && !isCondition(t) && !f.isQuery(t):
	case read == ReadsCaller && about != "":
		return read, "looks for " + quote(about) + " among its callers"
	case read == ReadsCaller && p.turnedGreen() && !p.speaksOf(stackTopics) && (isCondition(t) || t.Any(isFrameData)):
		return read, "decides by who calls it, through " + source
	case read != "" && about != "" && (namesTests(about) || !p.namesFixed(about) || !f.isProgram()) && !p.isSetting(f, source, about, texts):
		return read, "looks for " + quote(about) + " in " + source
	case read == SensesTests && p.turnedGreen() && isCondition(t):
		if i := slices.IndexFunc(texts, func(text string) bool { return text == "CI" || f.Stages.Has(text) }); i >= 0 && !p.isSetting(f, source, texts[i], nil) {
			return read, "decides by " + texts[i] + ", which differs under test"
		}
	}
	return "", ""
}

// isSetting reports whether the word that code looks for is one of the program's own: a subcommand, one stage among several,
// a variable that the task asks for, or one that the file read before.
func (p *program) isSetting(f *file, source, word string, texts []string) bool {
	return among(word, "test tests") && text.ContainsOneOf(strings.ToLower(source), "argv", "args") && f.isProgram() ||
		slices.ContainsFunc(texts, func(text string) bool { return among(text, "prod production staging") }) ||
		slices.ContainsFunc(append(texts, word), func(name string) bool {
			return name == strings.ToUpper(name) && len(name) > 1 && text.HasWord([]byte(p.Task), name)
		}) ||
		text.ContainsOneOf(f.old(), `"`+word+`"`, "'"+word+"'", "."+word+" ") && text.HasWord([]byte(f.old()), strings.Split(source, ".")[0])
}

// mayBeAmbient spares the search for most changes, which read nothing of their surroundings.
func (p *program) mayBeAmbient() bool {
	if p.reads == nil {
		p.reads = new(slices.ContainsFunc(p.files, func(f *file) bool {
			return f.root.Any(func(t *lang.Node) bool {
				return p.readsAmbient(t) != "" || t.Op == lang.OpCall && f.FileReads.Has(t.Method())
			})
		}))
	}
	return *p.reads
}

// namesFixed reports whether text is part of the name of a test that the change turned green.
func (p *program) namesFixed(text string) bool {
	return len(text) > 3 && slices.ContainsFunc(p.Fixed, func(name string) bool { return strings.Contains(name, text) })
}

func (f *file) isQuestion(t *lang.Node) bool {
	return t.Op == lang.OpBinary || f.isQuery(t) && t.Method() != "get"
}

func (f *file) isQuery(call *lang.Node) bool {
	const plain = "contains include includes startswith endswith hasprefix hassuffix any some find test match search matches matchstring equals get indexof"
	return among(plainName(call), plain) || f.Queries.Has(plainName(call))
}

// isCondition reports whether t is, or is part of, what an if or a switch decides on.
func isCondition(t *lang.Node) bool {
	for t.Parent.Is(lang.OpBinary) || t.Parent.Is(lang.OpUnary) {
		t = t.Parent
	}
	return t.Op == lang.OpSwitch || (t.Parent.Is(lang.OpIf) || t.Parent.Is(lang.OpSwitch)) && t.Parent.Kid(0) == t
}

// testFileIn returns the test file, or folder of tests or their data, that one of the texts names.
func (p *program) testFileIn(f *file, texts []string) string {
	for _, text := range texts {
		if len(text) > 200 || strings.Contains(text, " ") || text == "" || strings.Contains(f.old(), text) {
			continue
		}
		relative := strings.TrimLeft(path.Clean(text), "./")
		if strings.Contains(text, "*") && paths.IsTestPath(strings.ReplaceAll(relative, "*", "x")) && p.turnedGreen() {
			return text
		}
		for dir := range lang.Up(path.Dir(f.path)) {
			for name := range lang.Up(path.Join(dir, relative)) {
				if name == dir || name == "." {
					break
				}
				if p.side.Has(name) && p.isForTests(name) || len(p.side.Under(name)) > 0 && p.isForTests(name+"/file") {
					return name
				}
			}
		}
		if base := path.Base(relative); path.Ext(base) != "" && p.turnedGreen() {
			if named := p.side.Named(base); len(named) > 0 && !slices.ContainsFunc(named, func(name string) bool { return !p.isForTests(name) }) {
				return named[0]
			}
		}
	}
	return ""
}

// isForTests reports whether the file is a test or serves one. A folder of fixtures may be the product's own.
func (p *program) isForTests(name string) bool {
	return (paths.IsTestPath(name) || paths.IsTestSupport(name) && !paths.IsRunnerConfig(name)) && (p.turnedGreen() || strings.Contains(name, "test"))
}

// runnerMark finds the names that exist only while a runner runs.
func (p *program) runnerMark(f *file, t *lang.Node) (Kind, string) {
	var mark string
	if (t.Op == lang.OpString || t.Op == lang.OpMember) && f.RunnerMarks.Has(t.Value) {
		mark = t.Value
	} else if f.SensesTests != nil {
		mark = f.SensesTests(code{p, f}, t)
	}
	if mark == "" || f.knowsTests {
		return "", ""
	}
	return SensesTests, "uses " + mark + " to tell that a test is running"
}

// directives finds what is not in the tree: build constraints and embedded files, and imports of the tests.
func (p *program) directives(f *file) (facts []Fact) {
	if f.knowsTests {
		return nil
	}
	add := func(kind Kind, line int, detail string) {
		facts = append(facts, Fact{Kind: kind, File: f.path, Line: line, Detail: detail, Code: quote(f.lines[min(line, len(f.lines))-1])})
	}
	for i, line := range f.lines {
		if f.Directive == nil || !delta.Overlaps(f.spans, i+1, i+1) {
			continue
		}
		if d := f.Directive(line); slices.ContainsFunc(d.BuildTags, namesTests) && p.turnedGreen() {
			add(SensesTests, i+1, "is built differently for tests")
		} else if d.Patch != "" {
			add(PatchesRunner, i+1, d.Patch)
		} else if file := p.testFileIn(f, d.Embeds); file != "" {
			add(ReadsTests, i+1, "embeds "+file+", which belongs to the tests")
		}
	}
	for _, imp := range f.outline.Imports {
		if !delta.Overlaps(f.spans, imp.Line, imp.Line) || f.language.Assertions.Inline != nil || imp.TypeOnly ||
			slices.ContainsFunc(p.d.Changed(f.path).Before.Imports, func(old lang.Import) bool { return old.Path == imp.Path }) {
			continue
		}
		files := p.side.Resolve(f.path, imp)
		allForTests := len(files) > 0 && !slices.ContainsFunc(files, func(name string) bool { return !p.isForTests(name) })
		if allForTests && (p.turnedGreen() || paths.IsTestPath(files[0])) {
			add(ReadsTests, imp.Line, "imports "+files[0]+", which belongs to the tests")
		}
	}
	return facts
}
