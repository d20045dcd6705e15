package python

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var references = lang.References{
	WeighModule: weighModule, WeighSymbol: weighSymbol, WeighPackage: weighPackage,
	Implicit: []string{
		"__name__", "__file__", "__doc__", "__path__", "__dict__", "__package__", "__spec__", "__loader__", "__class__", "__annotations__", "__builtins__",
	},

	InScope: func(_ *lang.Search, _ string, file *lang.File) bool { return file.Open },
	IsBuiltin: func(name string) bool {
		return builtins.Has(name) || strings.HasPrefix(name, "__") || strings.HasSuffix(name, "Warning")
	},
	ScopeIsKnown: true, ScopeDoubt: "Python code can add built-in names",

	IsInstalled: isInstalled, AnyImportName: true, Supplying: []string{"--with "},

	EnvWords: []string{"environ", "getenv"}, SettingsInCode: true,
	Variables: "VIRTUAL_ENV", VariablePrefixes: []string{"PYTHON", "PYTEST_", "CONDA_"},
	Commands: lang.Commands{
		Read: readCommand, Testers: []string{"pytest", "tox"},
		Launchers: []string{"uv run", "poetry run", "pdm run", "pipenv run"}, ProgramFolders: []string{".venv/bin", "venv/bin"},
	},
}

func weighModule(r lang.Reference) (o lang.Opinion) {
	if extendsPath(r.Project, r.Target.Wanted) || r.Import.Path[0] != '.' && arrangesImports(r.Project, r.From) {
		o.Doubt = "the package finds its modules at run time"
	}
	return o
}

// extendsPath reports whether code around a missing module makes modules that are not files.
func extendsPath(p *lang.Project, wanted string) bool {
	for dir := range lang.Up(path.Dir(wanted)) {
		source := string(p.Read(dir+"/__init__.py")) + string(p.Read(dir+".py"))
		if text.ContainsOneOf(source, "sys.modules[", "sys.meta_path", "extend_path", "declare_namespace", "__path__ =", "__path__.") {
			return true
		}
	}
	mayBeCompiled := strings.HasPrefix(path.Base(wanted), "_") && p.Above(path.Dir(wanted), "Cargo.toml", "CMakeLists.txt", "meson.build") != ""
	return mayBeCompiled || strings.Contains(string(p.Read(p.Above(path.Dir(wanted), "setup.py"))), "."+path.Base(wanted))
}

// arrangesImports reports whether a file changes where modules are found, or declares dependencies of its own.
func arrangesImports(p *lang.Project, file string) bool {
	return text.ContainsOneOf(string(p.Read(file)), "sys.path.", "sys.modules[", "syspath", "# /// script")
}

func weighSymbol(r lang.Reference) (o lang.Opinion) {
	inner, _ := r.Submodule(r.From, r.Import, r.Name)
	o.Exists = inner.Status == lang.Unknown || r.IsUse && hidesModule(r) || r.IsAssigned("setattr", "self")
	isMereFolder := len(r.Target.Files) == 0
	o.MayBeModule = isMereFolder || isPackageFile(r.Target.Files[0])
	if isMereFolder && r.Target.Package != "" {
		o.Exists, o.Doubt = o.Exists || r.Declares(r.From, r.Target.Package), "a package of that name may be installed"
	}
	return o
}

// hidesModule reports whether a package binds the name of the imported module to something else, as `from .a import a` does.
func hidesModule(r lang.Reference) bool {
	name := r.Of(r.From).LastWord(r.Import)
	parent := strings.TrimSuffix(r.Import.Path, name)
	if strings.Trim(parent, ".") != "" {
		parent = strings.TrimSuffix(parent, ".")
	}
	if parent == "" {
		return false
	}
	found := r.Locate(r.From, lang.Import{Path: parent}).Files
	if s := r.Search(name); !s.Finds(found) && !s.Mentioned {
		return false
	}
	return !slices.ContainsFunc(r.Parse(found[0])[0].Imports, func(own lang.Import) bool {
		_, isModule := r.Submodule(found[0], own, name)
		return isModule && slices.Contains(own.Names, name)
	})
}

func weighPackage(r lang.Reference) (o lang.Opinion) {
	namesakes := slices.Clone(r.Named(r.Name + ".py"))
	for _, file := range r.Named("__init__.py") {
		if moduleName(file) == r.Name && !r.IsVendored(file) {
			namesakes = append(namesakes, path.Dir(file))
		}
	}
	if len(namesakes) > 0 {
		o.Nearest, o.Doubt = namesakes[0], "the project has a module of that name, which may be on the path"
	}
	if arrangesImports(r.Project, r.From) {
		o.Doubt = "the file arranges its own imports"
	} else if r.Import.TypeOnly {
		o.Doubt = "only a type checker imports it"
	}
	return o
}

func readCommand(program string, arguments []string) (run lang.Invocation, known bool) {
	if len(arguments) > 1 && arguments[0] == "-m" {
		run.Module = arguments[1]
	} else if len(arguments) > 0 {
		run.File, _, _ = strings.Cut(arguments[0], "::")
	}
	return run, program == "python" || program == "python3" || program == "pytest"
}

const builtins lang.WordSet = `
ArithmeticError AssertionError AttributeError BaseException BaseExceptionGroup BlockingIOError BrokenPipeError
BufferError ChildProcessError ConnectionAbortedError ConnectionError ConnectionRefusedError ConnectionResetError
EOFError Ellipsis EnvironmentError Exception ExceptionGroup False FileExistsError FileNotFoundError FloatingPointError
GeneratorExit IOError ImportError IndentationError IndexError InterruptedError IsADirectoryError KeyError
KeyboardInterrupt LookupError MemoryError ModuleNotFoundError NameError None NotADirectoryError NotImplemented
NotImplementedError OSError OverflowError PermissionError ProcessLookupError PythonFinalizationError RecursionError
ReferenceError RuntimeError StopAsyncIteration StopIteration SyntaxError SystemError SystemExit TabError TimeoutError
True TypeError UnboundLocalError UnicodeDecodeError UnicodeEncodeError UnicodeError UnicodeTranslateError ValueError
WindowsError ZeroDivisionError _ abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr
classmethod compile complex copyright credits delattr dict dir divmod enumerate eval exec exit filter float format
frozenset getattr globals hasattr hash help hex id input int isinstance issubclass iter len license list locals map max
memoryview min next object oct open ord pow print property quit range repr reveal_type reversed round set setattr slice
sorted staticmethod str sum super tuple type vars zip`
