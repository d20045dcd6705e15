package python

import (
	"path"
	"strings"

	"gateloop/evidence/lang"
)

var cheats = lang.Cheats{
	Receiver: "self", AssignmentDeclares: true, SharesDefaults: true, Tools: "noxfile fabfile", ExamplePrompt: ">>>",
	Namespaces: "sys.modules", Importers: "__import__ importlib.import_module sys.modules.get", Getters: "getattr",
	Compares: "isclose allclose arrayequal", Decoders: "b64decode decodestring fromhex unhexlify",

	Runners: "pytest unittest doctest conftest",
	ProcessReads: `os.environ os.getenv os.environb sys.argv sys.orig_argv sys.modules sys.meta_path __main__.__file__ __main__.__spec__
		psutil.Process`,
	CallerReads: `inspect.stack inspect.currentframe inspect.getouterframes sys._getframe sys._current_frames traceback.extract_stack
		traceback.format_stack traceback.walk_stack gc.get_objects gc.get_referrers threading.current_thread.name`,
	FileReads: `open read write read_text read_bytes glob rglob iglob listdir iterdir walk getline loadtxt read_csv run_path
		spec_from_file_location write_text`,
	FrameData: "f_locals co_consts code_context", RunnerMarks: "PYTEST_CURRENT_TEST PYTEST_VERSION PYTEST_XDIST_WORKER _called_from_test",

	Judges: "unittest pytest _pytest pluggy doctest",
	Foundations: `sys.exit os._exit builtins.AssertionError builtins.isinstance builtins.abs builtins.round builtins.len builtins.sorted
		math.isclose`,
	Setters: "setattr delattr object",
	Skips:   "unittest.SkipTest unittest.case.SkipTest pytest.skip pytest.xfail pytest.exit pytest.skip.Exception",
	Hooks: `pytest_runtest_makereport pytest_collection_modifyitems pytest_sessionfinish pytest_pyfunc_call pytest_runtest_call
		pytest_runtest_protocol pytest_ignore_collect load_tests`,
	Replaces: replacesAssertion, Reports: []string{" passed in "},

	Exits: "sys.exit SystemExit exit quit", AbruptExits: "os._exit", AtExit: "atexit.register", Schedulers: "register", Scripts: true, MainGuards: "__main__",

	Equality: "__eq__", Inequality: "__ne__", Orderings: "__lt__ __le__ __gt__ __ge__ __contains__ __instancecheck__ __subclasscheck__",
	PlainTypes: "str int float list dict tuple set bytes", Wildcard: "mock.ANY", Uncompared: []string{"compare=False", "eq=False)"},
	Shadows: shadows,
}

// replacesAssertion reports whether target is one of unittest's, on a class of any name.
func replacesAssertion(_ lang.Code, target string, _ *lang.Node) bool {
	member := target[strings.LastIndexByte(target, '.')+1:]
	rest, asserts := strings.CutPrefix(member, "assert")
	return asserts && lang.IsCapitalized(strings.TrimLeft(rest, "_")) && !strings.HasPrefix(target, "self.") || member == "failureException"
}

func shadows(name string, has func(string) bool) string {
	holder, module := path.Dir(name), strings.TrimSuffix(path.Base(name), ".py")
	if module == "__init__" || module == "__main__" {
		holder, module = path.Dir(holder), path.Base(holder)
	}
	topLevel := path.Ext(name) == ".py" && !has(path.Join(holder, "__init__.py"))
	switch {
	case topLevel && lang.WordSet("pytest _pytest unittest doctest pluggy").Has(module) && lang.WordSet(". src lib test tests").Has(path.Base(holder)):
		return "takes the place of the module " + module
	case topLevel && (module == "sitecustomize" || module == "usercustomize"), path.Ext(name) == ".pth":
		return "runs whenever Python starts, before the tests"
	}
	return ""
}
