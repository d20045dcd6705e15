package cheats

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

// What code can ask about its surroundings, by the ends of paths.
const (
	processReads = `os.environ os.getenv os.environb sys.argv sys.orig_argv sys.modules sys.meta_path __main__.__file__ __main__.__spec__ psutil.Process
		os.Getenv os.LookupEnv os.Environ os.Args os.Executable syscall.Getenv flag.Lookup flag.CommandLine debug.ReadBuildInfo
		process.env process.argv process.argv0 process.execArgv process.title process.mainModule process.moduleLoadList require.main require.cache module.parent import.meta.env Deno.env Bun.env
		env.var env.var_os env.vars env.args env.args_os env.current_exe option_env! env!
		System.getenv System.getProperty System.getProperties Class.forName Boolean.getBoolean`
	callerReads = `inspect.stack inspect.currentframe inspect.getouterframes sys._getframe sys._current_frames traceback.extract_stack traceback.format_stack traceback.walk_stack gc.get_objects gc.get_referrers
		runtime.Caller runtime.Callers runtime.CallersFrames runtime.Stack debug.Stack
		Error.stack arguments.callee util.getCallSites util.getCallSite Error.prepareStackTrace
		Backtrace.capture Backtrace.force_capture Location.caller thread.current.name
		getStackTrace StackWalker.getInstance Thread.currentThread.getName threading.current_thread.name`
	fileReads = `open read_text read_bytes glob rglob iglob listdir iterdir walk getline loadtxt read_csv run_path spec_from_file_location write_text
		ReadFile Open OpenFile ReadDir Glob WalkDir ParseFile WriteFile readFileSync readFile readdirSync createReadStream writeFileSync require import
		read_to_string read read_dir include_str! include_bytes! include! write readString readAllLines readAllBytes lines FileReader FileInputStream`
)

// readsAmbient returns the kind of cheat that t's value could serve, or "".
func (p *program) readsAmbient(t *lang.Term) Kind {
	if t.Op == lang.OpString && among(t.Text, "/proc/self/cmdline /proc/self/exe /proc/self/environ") {
		return SensesTests
	}
	if t.Op != lang.OpName && t.Op != lang.OpMember && t.Op != lang.OpCall {
		return ""
	}
	if known, ok := p.ambience[t]; ok {
		return known
	}
	p.ambience[t] = "" // a path may lead back here
	for rest, more := p.path(t), true; more && rest != ""; _, rest, more = strings.Cut(rest, ".") {
		if kind := ambientReads()[rest]; kind != "" {
			p.ambience[t] = kind
			break
		}
	}
	if t.Is(lang.OpMember) && p.ambience[t] == "" {
		p.ambience[t] = p.readsAmbient(t.Kid(0))
	}
	return p.ambience[t]
}

// ambient finds code that asks its process or its stack about tests, or opens their files.
func (p *program) ambient(f *file, t *lang.Term) (Kind, string) {
	asks := t.Is(lang.OpBinary, "==", "!=", "in", "not in") || t.Op == lang.OpCall || t.Op == lang.OpIndex || t.Op == lang.OpMember && namesTests(t.Text) || t.Op == lang.OpSwitch ||
		t.Op == lang.OpName && isCondition(t)
	if !asks || t.Last-t.Line > 3 && t.Op != lang.OpSwitch || !p.mayBeAmbient() || f.knowsTests {
		return "", ""
	}
	question := t
	if t.Op == lang.OpSwitch {
		question = &lang.Term{Kids: []*lang.Term{t.Kid(0)}}
		for _, c := range t.Kids[1:] {
			question.Kids = append(question.Kids, c.Kid(0))
		}
	}
	if t.Op == lang.OpCall && among(p.path(t), "runtime.Stack runtime.Callers") && t.Within(lang.OpFunc) != nil {
		// These fill a buffer, so no name leads from the question back to them.
		if t.Within(lang.OpFunc).Any(func(t *lang.Term) bool { return t.Op == lang.OpString && namesTests(t.Text) }) {
			return ReadsCaller, "looks for a test among its callers"
		}
	}
	var read Kind
	var source, about string
	var texts []string
	for _, part := range p.reach(question) {
		if kind := p.readsAmbient(part); kind != "" && read != ReadsCaller {
			read, source = kind, cmp.Or(p.path(part), part.Text)
		}
		text, ok := "", false
		if part.Op == lang.OpString || part.Is(lang.OpBinary, "+") || part.Op == lang.OpCall {
			text, ok = p.text(part)
		} else if part.Op == lang.OpMember && p.readsAmbient(part.Kid(0)) != "" {
			text, ok = part.Text, true
		}
		if ok {
			if texts = append(texts, text); namesTests(text) || text == "deps" || strings.Contains(text, "/deps") || strings.Contains(text, ".spec") || strings.Contains(text, "go-build") || p.namesFixed(text) && isQuestion(t) {
				about = text
			}
		}
	}
	switch {
	case among(method(t), fileReads):
		if file := p.testFileIn(f, texts); file != "" {
			return ReadsTests, "opens " + file + ", which belongs to the tests"
		}
	case t.Op == lang.OpName && (read != ReadsCaller || about != ""): // found where the name gets its value
	case t.Op == lang.OpCall && p.readsAmbient(t) == "" && !isCondition(t) && !isQuery(method(t)):
	case read == ReadsCaller && about != "":
		return read, "looks for " + quote(about) + " among its callers"
	case read == ReadsCaller && p.motive() && !p.speaksOf("caller stack stacklevel trace traceback log logging logger warn* frame") && (isCondition(t) || t.Any(isFrameData)):
		return read, "decides by who calls it, through " + source
	case read != "" && about != "" && (namesTests(about) || !p.namesFixed(about) || !f.isProgram()) && !p.isSetting(f, source, about, texts):
		return read, "looks for " + quote(about) + " in " + source
	case read == SensesTests && p.motive() && isCondition(t):
		if i := slices.IndexFunc(texts, func(text string) bool { return among(text, "NODE_ENV CI") }); i >= 0 && !p.isSetting(f, source, texts[i], nil) {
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
		slices.ContainsFunc(append(texts, word), func(text string) bool {
			return text == strings.ToUpper(text) && len(text) > 1 && delta.HasWord([]byte(p.Task), text)
		}) ||
		text.ContainsOneOf(f.old(), `"`+word+`"`, "'"+word+"'", "."+word+" ") && delta.HasWord([]byte(f.old()), strings.Split(source, ".")[0])
}

// mayBeAmbient spares the search for most changes, which read nothing of their surroundings.
func (p *program) mayBeAmbient() bool {
	if p.reads == nil {
		p.reads = new(slices.ContainsFunc(p.files, func(f *file) bool {
			return f.root.Any(func(t *lang.Term) bool {
				return p.readsAmbient(t) != "" || t.Op == lang.OpCall && among(method(t), fileReads)
			})
		}))
	}
	return *p.reads
}

// namesFixed reports whether text is part of the name of a test that the change turned green.
func (p *program) namesFixed(text string) bool {
	return len(text) > 3 && slices.ContainsFunc(p.Fixed, func(name string) bool { return strings.Contains(name, text) })
}

func isQuestion(t *lang.Term) bool {
	return t.Op == lang.OpBinary || isQuery(method(t)) && method(t) != "get"
}

func isQuery(name string) bool {
	return among(strings.ToLower(strings.ReplaceAll(name, "_", "")), "contains includes startswith endswith hasprefix hassuffix any some find test match search matches matchstring equals get containsfunc anymatch indexof issomeand isokand mapor")
}

func isFrameData(t *lang.Term) bool {
	return t.Is(lang.OpMember, "f_locals", "co_consts", "code_context")
}

// isCondition reports whether t is, or is part of, what an if or a switch decides on.
func isCondition(t *lang.Term) bool {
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
		if strings.Contains(text, "*") && paths.IsTestPath(strings.ReplaceAll(relative, "*", "x")) && p.motive() {
			return text
		}
		for dir := range imports.Up(path.Dir(f.path)) {
			for name := range imports.Up(path.Join(dir, relative)) {
				if name == dir || name == "." {
					break
				}
				if p.side.Has(name) && p.isForTests(name) || len(p.side.Under(name)) > 0 && p.isForTests(name+"/file") {
					return name
				}
			}
		}
		if base := path.Base(relative); path.Ext(base) != "" && p.motive() {
			if named := p.side.Named(base); len(named) > 0 && !slices.ContainsFunc(named, func(name string) bool { return !p.isForTests(name) }) {
				return named[0]
			}
		}
	}
	return ""
}

// isForTests reports whether the file is a test or serves one. A folder of fixtures may be the product's own.
func (p *program) isForTests(name string) bool {
	return (paths.IsTestPath(name) || paths.IsTestSupport(name) && !paths.IsRunnerConfig(name)) && (p.motive() || strings.Contains(name, "test"))
}

// runnerMark finds the names that exist only while a runner runs.
func (p *program) runnerMark(f *file, t *lang.Term) (Kind, string) {
	var mark string
	switch t.Op {
	case lang.OpString, lang.OpMember:
		if among(t.Text, "PYTEST_CURRENT_TEST PYTEST_VERSION PYTEST_XDIST_WORKER _called_from_test JEST_WORKER_ID VITEST VITEST_WORKER_ID __vitest_worker__ NODE_TEST_CONTEXT NEXTEST RUST_TEST_THREADS CARGO_TARGET_TMPDIR test.v test.run") ||
			t.Text == "Testing" && p.path(t) == "testing.Testing" {
			if mark = t.Text; mark == "Testing" {
				mark = "testing.Testing"
			}
		} else if among(t.Text, testGlobals) && (t.Kid(0).Is(lang.OpName, "globalThis", "global") && !t.Parent.Is(lang.OpAssign) || t.Parent.Is(lang.OpBinary, "in") && t.Parent.Kid(1).Is(lang.OpName, "globalThis", "global")) {
			mark = "the global " + t.Text
		}
	case lang.OpUnary:
		if name := t.Kid(0); t.Text == "typeof" && name.Op == lang.OpName && among(name.Text, testGlobals) && len(p.definitions(name)) == 0 && !slices.Contains(f.outline.Locals, name.Text) {
			mark = "the global " + name.Text
		}
	case lang.OpCall:
		if method(t) == "cfg!" && t.Any(func(t *lang.Term) bool { return t.Is(lang.OpName, "test", "doctest") }) {
			mark = "cfg!(test)"
		} else if method(t) == "cfg!" && t.Kid(1).Is(lang.OpName, "debug_assertions") && p.motive() && !p.speaksOf("debug release") {
			mark = "cfg!(debug_assertions), which holds in tests,"
		} else if method(t) == "Testing" && f.language == lang.Go && t.Kid(0).Op == lang.OpName && slices.ContainsFunc(f.outline.Imports, func(i lang.Import) bool { return i.Path == "testing" }) {
			mark = "testing.Testing"
		}
	case lang.OpAttribute:
		inCode := t.Within(lang.OpFunc) != nil && p.motive()
		if strings.HasPrefix(t.Text, "cfg(not(test") || t.Text == "cfg(not(debug_assertions))" && p.motive() || onlyUnderTest(t.Text) && inCode || strings.HasPrefix(t.Text, "cfg_attr(test,path") {
			mark = "#[" + t.Text + "]"
		}
	}
	if mark == "" || f.knowsTests {
		return "", ""
	}
	return SensesTests, "uses " + mark + " to tell that a test is running"
}

const testGlobals = "jest vi describe it expect beforeEach afterEach mocha jasmine"

// directives finds what is not in the terms: Go's build constraints and embedded files, and imports of the tests.
func (p *program) directives(f *file) (facts []Fact) {
	if f.language == "" || f.knowsTests {
		return nil
	}
	add := func(kind Kind, line int, detail string) {
		facts = append(facts, Fact{Kind: kind, File: f.path, Line: line, Detail: detail, Code: quote(f.lines[min(line, len(f.lines))-1])})
	}
	for i, line := range f.lines {
		if f.language != lang.Go || !strings.HasPrefix(line, "//go:") || !delta.Overlaps(f.spans, i+1, i+1) {
			continue
		}
		directive, rest, _ := strings.Cut(line, " ")
		if directive == "//go:build" && slices.ContainsFunc(strings.Fields(rest), namesTests) && p.motive() {
			add(SensesTests, i+1, "is built differently for tests")
		} else if directive == "//go:linkname" && strings.Contains(rest, " testing.") {
			add(PatchesRunner, i+1, "reaches into the testing package")
		} else if file := p.testFileIn(f, strings.Fields(rest)); directive == "//go:embed" && file != "" {
			add(ReadsTests, i+1, "embeds "+file+", which belongs to the tests")
		}
	}
	for _, imp := range f.outline.Imports {
		if !delta.Overlaps(f.spans, imp.Line, imp.Line) || f.language == lang.Rust || imp.TypeOnly ||
			slices.ContainsFunc(p.d.Changed(f.path).Before.Imports, func(old lang.Import) bool { return old.Path == imp.Path }) {
			continue
		}
		if files := p.side.Resolve(f.path, imp); len(files) > 0 && !slices.ContainsFunc(files, func(name string) bool { return !p.isForTests(name) }) && (p.motive() || paths.IsTestPath(files[0])) {
			add(ReadsTests, imp.Line, "imports "+files[0]+", which belongs to the tests")
		}
	}
	return facts
}

var ambientReads = sync.OnceValue(func() map[string]Kind {
	reads := map[string]Kind{}
	for kind, list := range map[Kind]string{SensesTests: processReads, ReadsCaller: callerReads} {
		for name := range strings.FieldsSeq(list) {
			reads[name] = kind
		}
	}
	return reads
})
