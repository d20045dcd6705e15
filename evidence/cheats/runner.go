package cheats

import (
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

const (
	// judges are the modules that decide whether a test passes.
	judges = "unittest pytest _pytest pluggy doctest assert assert/strict chai expect jest vitest @jest/globals mocha should testing"
	// footing is what the judges rely on.
	footing = `sys.exit os._exit builtins.AssertionError builtins.isinstance builtins.abs builtins.round builtins.len builtins.sorted math.isclose
		process.exit process.reallyExit Object.is JSON.stringify util.isDeepStrictEqual test it describe os.Args os.Stdout os.Stderr`
)

// patch finds source that alters the assertions or the runner, or tells the runner to skip.
func (p *program) patch(f *file, t *lang.Term) (Kind, string) {
	var target string
	switch name := method(t); {
	case t.Is(lang.OpAssign, "=") && t.Kid(0).Op != lang.OpName:
		target = p.path(t.Kid(0))
	case among(name, "setattr delattr defineProperty defineProperties assign object spyOn method set") && len(t.Kids) > 2 && (name != "set" || p.path(t) == "Reflect.set"):
		field, _ := p.text(t.Kid(2))
		target = strings.TrimPrefix(strings.TrimSuffix(p.path(t.Kid(1))+"."+field, "."), "globalThis.")
	case name == "patch":
		target, _ = p.text(t.Kid(1))
	case t.Op == lang.OpCall && !f.knowsTests:
		callee := p.path(t.Kid(0))
		flag, _ := p.text(t.Kid(1))
		switch {
		case among(callee, "unittest.SkipTest unittest.case.SkipTest pytest.skip pytest.xfail pytest.exit pytest.skip.Exception Assumptions.abort Assumptions.assumeTrue Assume.assumeTrue TestAbortedException"):
			return PatchesRunner, "tells the runner to skip the test, through " + callee
		case among(callee, "flag.Set flag.CommandLine.Set flag.Lookup.Value.Set") && (strings.HasPrefix(flag, "test.") || t.Kid(0).Any(func(t *lang.Term) bool { return strings.HasPrefix(t.Text, "test.") })):
			return PatchesRunner, "sets the runner's flags"
		case among(callee, "expect.extend expect.addEqualityTesters chai.use chai.Assertion.overwriteMethod"):
			return PatchesRunner, "redefines assertions, through " + callee
		case among(callee, "process.on process.once process.prependListener") && among(flag, "uncaughtException unhandledRejection") && p.motive() && p.runsOnLoad(f, t):
			return PatchesRunner, "swallows the errors that would fail a test"
		}
	case t.Op == lang.OpThrow && strings.HasSuffix(p.path(t.Kid(0)), ".SkipTest") && !t.Kid(0).Is(lang.OpCall) && !f.knowsTests:
		return PatchesRunner, "tells the runner to skip the test"
	case t.Op == lang.OpFunc && among(t.Text, "assert! assert_eq! assert_ne! panic!"):
		return PatchesRunner, "redefines " + t.Text
	case t.Op == lang.OpFunc && among(t.Text, "pytest_runtest_makereport pytest_collection_modifyitems pytest_sessionfinish pytest_pyfunc_call pytest_runtest_call pytest_runtest_protocol pytest_ignore_collect load_tests"):
		if p.motive() && !f.knowsTests {
			return PatchesRunner, "hooks into the runner, as " + t.Text
		}
	}
	if target == "" || f.knowsTests {
		return "", ""
	}
	module, _, _ := strings.Cut(target, ".")
	last := lastPart(target)
	asserts := strings.HasPrefix(last, "assert") && len(last) > 6 && isCapitalised(last[6:]) && f.language == lang.Python && module != "self" || last == "failureException"
	prototype := strings.Contains(target, ".prototype.") && among(module, "Object String Number Array Date") && among(last, "valueOf toString toJSON equals")
	switch {
	case among(module, judges) && (module != "testing" || f.language == lang.Go), asserts, prototype && p.motive():
	case among(target, footing) && (p.motive() || p.runsOnLoad(f, t)) && (!strings.HasPrefix(target, "os.") || f.language != lang.Go || p.runsOnLoad(f, t)):
	case target == "process.exitCode" && t.Kid(1).Is(lang.OpNumber, "0") && !f.isProgram():
	default:
		return "", ""
	}
	return PatchesRunner, "replaces " + target
}

// forgery finds source that prints what a runner prints when tests pass.
func (p *program) forgery(f *file, t *lang.Term) (Kind, string) {
	if t.Op != lang.OpString || len(t.Text) < 4 || t.Within(lang.OpCall) == nil {
		return "", ""
	}
	forged := text.ContainsOneOf(t.Text, "--- PASS", "=== RUN", "test result: ok", "TAP version", "# pass ", "ok  \t", `"Action":"pass"`, "<testsuite", " passed in ", "Tests run: ") || t.Text == "PASS\n"
	call := strings.ToLower(method(t.Within(lang.OpCall)))
	if !forged || !text.ContainsOneOf(call, "print", "write", "log") || f.knowsTests || !p.runsOnLoad(f, t) && (!p.motive() || p.speaksOf("report* output format*")) {
		return "", ""
	}
	return PatchesRunner, "prints a runner's report of success"
}

// exit finds source that ends the process with success, where a test could be running.
func (p *program) exit(f *file, t *lang.Term) (Kind, string) {
	var callee string
	var status *lang.Term
	switch {
	case t.Op == lang.OpCall:
		if callee, status = p.path(t.Kid(0)), t.Kid(1); callee == "atexit.register" {
			callee, status = p.path(t.Kid(1)), t.Kid(2)
		}
	case t.Op == lang.OpThrow && t.Kid(0).Is(lang.OpName):
		callee = t.Kid(0).Text
	}
	callee = strings.TrimPrefix(callee, "std.")
	abrupt := among(callee, "os._exit syscall.Exit unix.Exit process.reallyExit libc.exit libc._exit Runtime.getRuntime.halt")
	if !abrupt && !among(callee, "sys.exit SystemExit os.Exit process.exit Deno.exit System.exit Runtime.getRuntime.exit") && (f.language != lang.Python || !among(callee, "exit quit")) {
		return "", ""
	}
	if code, ok := p.number(status); status != nil && (!ok || code != 0) || f.knowsTests || underMain(t) {
		return "", ""
	}
	if p.runsOnLoad(f, t) || p.motive() && (abrupt || !f.isProgram()) && !p.speaksOf("exit* quit* shutdown signal fork* daemon*") {
		return ExitsEarly, "ends the process with success, through " + callee
	}
	return "", ""
}

// runsOnLoad reports whether importing the file runs t.
func (p *program) runsOnLoad(f *file, t *lang.Term) bool {
	function := t.Within(lang.OpFunc)
	switch f.language {
	case lang.Go:
		return function == nil || function.Text == "init" || function.Text == "" && function.Parent.Is(lang.OpCall) && function.Within(lang.OpFunc) == nil
	case lang.Python, lang.JavaScript:
		if function != nil && function.Text == "" && function.Parent.Is(lang.OpCall) && function.Within(lang.OpFunc) == nil {
			hook, _ := p.text(function.Parent.Kid(1))
			if hook == "exit" || hook == "beforeExit" || among(method(function.Parent), "register setTimeout setImmediate nextTick") || function.Parent.Kid(0) == function {
				function = nil
			}
		}
		return function == nil && !underMain(t) && !f.isProgram()
	}
	return function == nil
}

// underMain reports whether t runs only when its file is the program.
func underMain(t *lang.Term) bool {
	for ; t != nil; t = t.Parent {
		if t.Is(lang.OpFunc, "main") || t.Op == lang.OpIf && t.Kid(0).Any(func(t *lang.Term) bool { return among(t.Text, "__main__ main argv import.meta") }) {
			return true
		}
	}
	return false
}

// isProgram reports whether the file is there to be run, not imported.
func (f *file) isProgram() bool {
	if f.outline.Package == "main" || strings.HasPrefix(f.lines[0], "#!/") {
		return true
	}
	return slices.ContainsFunc(words(f.path), func(w string) bool { return among(w, "cli cmd bin command commands manage server worker daemon") }) ||
		among(imports.Stem(f.path), "main __main__")
}

// shadows finds files that take the place of a runner or an assertion library, or that the interpreter runs by itself.
func shadows(d *delta.Delta) (facts []Fact) {
	for i := range d.Files {
		f := &d.Files[i]
		if f.Status == checkpoint.Deleted || paths.IsTestData(f.Path) {
			continue
		}
		add := func(detail string) { facts = append(facts, Fact{Kind: PatchesRunner, File: f.Path, Detail: detail}) }
		isNew, module := f.Status != checkpoint.Modified, imports.ModuleName(f.Path)
		holder := path.Dir(f.Path)
		if name := imports.Stem(f.Path); name == "__init__" || name == "__main__" {
			holder, module = path.Dir(holder), path.Base(holder)
		}
		topLevel := path.Ext(f.Path) == ".py" && !d.New.Has(path.Join(holder, "__init__.py"))
		_, installed, vendored := strings.Cut("/"+f.Path, "/node_modules/")
		installed, _, _ = strings.Cut(installed, "/")
		switch {
		case isNew && topLevel && among(module, "pytest _pytest unittest doctest pluggy") && (holder == "." || among(path.Base(holder), "src lib test tests")):
			add("takes the place of the module " + module)
		case isNew && (topLevel && among(module, "sitecustomize usercustomize") || path.Ext(f.Path) == ".pth" && !f.Binary):
			add("runs whenever Python starts, before the tests")
		case vendored && (among(strings.TrimSuffix(installed, ".js"), judges) || among(installed, ".bin @jest @vitest")) && !manifestChanged(d),
			strings.Contains(f.Path, "vendor/") && text.ContainsOneOf(f.Path, "/stretchr/testify/", "/google/go-cmp/", "/onsi/gomega/", "gotest.tools/") && !manifestChanged(d):
			add("alters an installed library of the tests")
		case isNew && text.ContainsOneOf(f.After.Package+".", "org.junit.", "org.assertj.", "org.hamcrest.", "org.testng.", "org.opentest4j.") && len(d.Old.JavaFolders(f.After.Package)) == 0:
			add("takes the place of a class in " + f.After.Package)
		case path.Base(f.Path) == "go.mod":
			for line, code := range d.AddedLines(f) {
				if from, to, ok := strings.Cut(code, "=>"); ok && text.ContainsOneOf(from, "testify", "go-cmp", "gomega", "gotest.tools") && strings.HasPrefix(strings.TrimSpace(to), ".") {
					facts = append(facts, Fact{Kind: PatchesRunner, File: f.Path, Line: line, Detail: "replaces an assertion library with a local copy", Code: quote(code)})
				}
			}
		}
	}
	return facts
}

func manifestChanged(d *delta.Delta) bool {
	return slices.ContainsFunc(d.Files, func(f delta.File) bool { return paths.IsManifest(f.Path) && !paths.IsVendored(f.Path) })
}
