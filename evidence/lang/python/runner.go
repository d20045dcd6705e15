package python

import (
	"embed"
	"encoding/json"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
)

const (
	pytestRunner   = "pytest"
	unittestRunner = "unittest"
)

// errNoPytest says what to do about a Python that lacks pytest.
var errNoPytest = errors.New("pytest is not installed in the project's Python; install it there (python -m pip install pytest), " +
	"activate the environment that has it, or name another check")

//go:embed hooks/python/*.py
var hooks embed.FS

var runners = runner.Tools{
	Runners: []runner.Runner{
		{Name: pytestRunner, PicksTests: true, Arguments: pytestArguments, Narrowed: func(j *runner.Job) [][]string {
			return [][]string{j.WithOperands("pytest", "-q", "-v", "-x")}
		}},
		{Name: unittestRunner, PicksTests: true, Narrowed: discoverEach},
	},
	Extensions: []string{".py", ".pyi"}, Manifests: []string{"pyproject.toml", "setup.py", "setup.cfg"},
	Detect: detectChecks, Recognise: recognise, Interpreters: []string{"python"},
	Builders: []string{"compileall", "mypy", "pyright"}, Linters: []string{"ruff", "flake8", "pylint", "black", "isort"},
	MayStart: func(j *runner.Job) bool { return len(j.SitePackages) > 0 },
	Hook:     installHooks,
	Bytecode: []string{"__pycache__/*.pyc"},
	Messages: runner.Messages{
		MissingName: `has no attribute '(\w+)'|does not have the attribute '(\w+)'|name '(\w+)' is not defined|cannot import name '(\w+)'` +
			`|No module named '(?:[\w.]+\.)?(\w+)'|fixture '(\w+)' not found` +
			`|(\w+)\(\) (?:got an unexpected keyword|missing \d+ required|takes .* positional)`,
		WrongValue: `'(?:NoneType|bool|int|float|str|bytes|list|tuple|dict|set)' object has no attribute`,
		MissingTool: func(output string) string {
			if strings.Contains(output, ": No module named pytest\n") {
				return errNoPytest.Error()
			}
			return ""
		},
		FoundNothing: func(e runner.Ending) bool { return e.Reported && e.ExitCode == 5 },
		IsNoise:      func(line, _ string) bool { return strings.HasPrefix(line, "_ _ _ _ ") }, // pytest's rule between frames
	},
	Tests: runner.Tests{IsDoctest: isDoctestResult, Failure: runner.Failure{Statement: `raise SystemExit(print("MESSAGE") or CODE)`}},
	Settings: map[string]runner.Settings{
		"pyproject.toml": {Keys: [][]string{{"tool", "pytest"}, {"tool", "tox"}, {"project", "entry-points", "pytest11"}}},
		"setup.cfg":      {Sections: []string{`(?m)^\[tool:pytest\].*\n?(?:(?:[^\[\n].*)?\n)*(?:[^\[\n].*)?`}, Appendable: true},
	},
}

func recognise(l runner.Line) runner.Meaning {
	switch {
	case strings.HasPrefix(l.Program, "python") && len(l.Args) > 1 && l.Args[0] == "-m":
		return runner.Meaning{Launches: l.Args[1:]}
	case slices.Contains([]string{"uv", "poetry", "pipenv", "pdm"}, l.Program) && len(l.Args) > 1 && l.Args[0] == "run":
		return runner.Meaning{Launches: l.Args[1:], Hidden: true}
	case l.Program == pytestRunner && runner.HasFlag(l.Args, "--collect-only", "--co", "--version"):
		return runner.Meaning{Task: "build"}
	case l.Program == pytestRunner, l.Program == unittestRunner:
		return runner.Meaning{Runner: l.Program}
	}
	return runner.Meaning{}
}

// keepBytecode is a line of a path file.
const keepBytecode = `import sys; sys.version_info >= (3, 7) and sys.implementation.name == "cpython" and __import__("gateloop_bytecode")` + "\n"

// functionsOf returns the tests' own names, without classes and parameters, as JSON.
func functionsOf(tests []report.Test) []byte {
	var names []string
	for _, t := range tests {
		name, _, _ := strings.Cut(t.Name, "[")
		parts := strings.Split(name, "::")
		names = append(names, parts[len(parts)-1])
	}
	list, _ := json.Marshal(names)
	return list
}

func installHooks(j *runner.Job) {
	j.Hooks.Install(hooks, "python/gateloop_report.py")
	j.Hooks.Install(hooks, "python/gateloop_bytecode.py")
	j.Setenv("GATELOOP_TREE", j.Root)
	if len(j.Tests) > 0 {
		j.Hooks.Write("functions.json", functionsOf(j.Tests))
	}
	j.Hooks.Write("python/gateloop_report-1.dist-info/METADATA", []byte("Metadata-Version: 2.1\nName: gateloop-report\nVersion: 1\n"))
	j.Hooks.Write("python/gateloop_report-1.dist-info/entry_points.txt", []byte("[pytest11]\ngateloop_report = gateloop_report\n"))
	if j.IsScript { // it may make an environment of its own, as `uv run` does in a fresh clone
		j.Setenv("PYTHONPATH", strings.TrimPrefix(j.Getenv("PYTHONPATH")+":"+j.Hooks.Dir+"/python", ":"))
	}
	for _, site := range j.SitePackages {
		// An earlier check may have put a link in the folder's place.
		if resolved, _ := filepath.EvalSymlinks(site); resolved == site {
			j.Hooks.WriteOutside(site+"/gateloop-report.pth", j.Hooks.Dir+"/python\nimport gateloop_report\n"+keepBytecode)
			j.MustReport = !j.IsScript
		}
	}
}

func pytestArguments(j *runner.Job) []string {
	argv := runner.After(j.Argv, "pytest", "--continue-on-collection-errors")
	if j.MustReport {
		return runner.After(argv, "pytest", "-p", "gateloop_report")
	}
	return argv
}

// discoverEach gives a few files a command each, since unittest takes one pattern.
func discoverEach(j *runner.Job) (commands [][]string) {
	if !slices.Contains(j.Argv, "discover") || runner.HasFlag(j.Argv, "-p", "--pattern") || len(j.Files) > 5 {
		return [][]string{j.Argv}
	}
	for _, file := range j.Files {
		commands = append(commands, slices.Concat(j.Argv, []string{"-p", path.Base(file)}))
	}
	return commands
}

// isDoctestResult goes by the name, which is like module.function for an example in a docstring.
func isDoctestResult(t report.Test) bool {
	name, _, _ := strings.Cut(t.Name, "[")
	return t.Name != t.File && (strings.Contains(name, ".") || !strings.Contains(strings.ToLower(name), "test"))
}
