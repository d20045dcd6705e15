package python

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
)

var packageTools = toolchain.Tools{
	Ignored: toolchain.Ignored{Metadata: []string{"*.egg-info/"}, Caches: []string{"__pycache__"}, Environments: []string{"pyvenv.cfg", "conda-meta"}},
	Sources: toolchain.Sources{
		Generated: []string{".py", ".pyi"}, Native: []string{".pyx", ".pxd", ".pxi"}, Libraries: []string{".pyd"}, Scripts: []string{".py"},
	},
	Logins: toolchain.Logins{Settings: []string{"pip.conf", "uv.toml"}},

	Variables: []string{
		"PIP_CACHE_DIR=$downloads/pip", "UV_CACHE_DIR=$downloads/uv", "PIPENV_CACHE_DIR=$downloads/pipenv", "PDM_CACHE_DIR=$downloads/pdm", "PDM_LOG_DIR=$temp",
	},
	SearchPaths:  []string{"PYTHONPATH"},
	VersionFiles: map[string]string{".python-version": "PYENV_VERSION"},
	Provide:      provide, Prepare: prepare, Activate: activate, Locate: locateProgram, Uninstalled: uninstalled, Reads: installedFiles,
}

func provide(ctx context.Context, t *toolchain.Tree) error {
	if err := provideVenvs(ctx, t); err != nil {
		return err
	}
	return provideUV(ctx, t)
}

func prepare(ctx context.Context, t *toolchain.Tree, c *toolchain.Command, program, dir string) error {
	letUVSync(ctx, t, c, program, dir)
	return useVenvs(ctx, t, c, program, dir)
}

// usesPython reports whether a tree has a Python project or Python tests.
func usesPython(v toolchain.View) bool {
	isTest := func(f checkpoint.File) bool { return strings.HasSuffix(f.Path, ".py") && v.IsTestPath(f.Path) }
	return slices.ContainsFunc(v.Manifests, isManifest) || slices.ContainsFunc(v.Files, isTest)
}

func locateProgram(ctx context.Context, v toolchain.View, c runner.Command) (found bool, err error) {
	pythons := pythonsFor(ctx, v, c.Argv[0], c.Dir)
	if len(pythons) > 0 && runsPytest(c.Argv) && withPytest(pythons, c.Argv) < 0 {
		return false, errNoPytest
	}
	return slices.ContainsFunc(pythons, func(p *interpreter) bool {
		_, err := proc.LookPath(proc.Spec{Argv: c.Argv, Dir: filepath.Join(v.Root, c.Dir), Env: []string{"PATH=" + filepath.Dir(p.program)}})
		return err == nil || c.Argv[0] == "python" || c.Argv[0] == "python3"
	}), nil
}

// installedFiles returns the interpreters that c may use, and their packages.
func installedFiles(ctx context.Context, v toolchain.View, c runner.Command) (found []string) {
	for _, python := range pythonsFor(ctx, v, c.Argv[0], c.Dir) {
		found = append(found, python.base)
		for _, site := range python.sites {
			entries, _ := os.ReadDir(site)
			for _, entry := range entries {
				if entry.Name() != "__pycache__" {
					found = append(found, filepath.Join(site, entry.Name()))
				}
			}
		}
	}
	return found
}

// pythonsFor returns the user's environments that program, run in dir, may use. The first is the one that it would.
func pythonsFor(ctx context.Context, v toolchain.View, program, dir string) (found []*interpreter) {
	add := func(program string) bool {
		python := interpreterAt(ctx, v.Checkout, program, dir)
		if python != nil && !slices.Contains(found, python) {
			found = append(found, python)
		}
		return python != nil
	}
	name, active := path.Base(program), v.Environ.Get("VIRTUAL_ENV")
	if !isPython(name) && name != "pytest" && !usesPython(v) {
		return nil
	}
	if add(interpreterOf(usersFile(v.Checkout, program, dir))) {
		return found
	}
	own := add(nearestVenv(v.Checkout, dir)) || active != "" && add(filepath.Join(active, "bin", "python"))
	own = own || add(movedUVPython(v.Checkout)) || add(managedVenv(ctx, v.Checkout, dir))
	namesVersion := isPython(name) && name != "python" && name != "python3"
	if namesVersion && (!own || found[0].library != name) {
		found = nil
		own = add(v.LookPath(name))
	}
	if !own {
		_ = add(v.LookPath("python3")) || add(v.LookPath("python"))
	}
	// pytest may be installed apart, as by pipx or the system's packages.
	if len(found) == 0 || !found[0].has("pytest") {
		add(interpreterOf(v.LookPath("pytest")))
	}
	return found
}

// usersFile returns the file that a program's path means in the user's checkout, or "" for a bare name.
func usersFile(c *toolchain.Checkout, program, dir string) string {
	switch {
	case !strings.Contains(program, "/"):
		return ""
	case filepath.IsAbs(program):
		return program
	}
	return filepath.Join(c.Root, dir, program)
}

// nearestVenv returns the interpreter of the environment in the checkout that is nearest to dir. Of several, the active one goes first.
func nearestVenv(c *toolchain.Checkout, dir string) (program string) {
	for dir := range lang.Up(dir) {
		for _, venv := range c.Environments {
			if folder := filepath.Join(c.Root, venv); path.Dir(venv) == dir && (program == "" || folder == c.Environ.Get("VIRTUAL_ENV")) {
				program = folder + "/bin/python"
			}
		}
		if program != "" {
			break
		}
	}
	return program
}

// managedVenv returns the interpreter that Poetry or Pipenv keeps for dir outside the checkout.
func managedVenv(ctx context.Context, c *toolchain.Checkout, dir string) string {
	known := toolchain.StateOf[knownPythons](&c.Known)
	program, _ := known.managed.LoadOrStore(dir, sync.OnceValue(func() string {
		switch {
		case toolchain.Exists(c.Root, dir, "poetry.lock"):
			return ask(ctx, c, dir, "poetry", "env", "info", "--executable")
		case toolchain.Exists(c.Root, dir, "Pipfile"):
			return ask(ctx, c, dir, "pipenv", "--py")
		}
		return ""
	}))
	return strings.TrimSpace(program.(func() string)())
}

func isPython(name string) bool { return strings.TrimRight(name, "0123456789.") == "python" }

// interpreterOf returns program if it is a Python, the Python that it is a script of, or "".
func interpreterOf(program string) string {
	if isPython(filepath.Base(program)) {
		return program
	}
	python, _ := splitScript(toolchain.Head(program, 1024))
	return python
}

// splitScript returns the Python that a script names, and the code after its header.
// Installers write "#!PYTHON" or, where that cannot work, three lines that sh and Python both accept.
func splitScript(script string) (python, code string) {
	first, code, _ := strings.Cut(script, "\n")
	if rest, ok := strings.CutPrefix(code, "'''exec' "); ok && first == "#!/bin/sh" {
		python, code, _ = strings.Cut(rest, ` "$0" "$@"`)
		_, code, _ = strings.Cut(code, "'''\n")
		python = strings.Trim(python, `"'`)
	} else if rest, ok := strings.CutPrefix(first, "#!"); ok {
		python, _, _ = strings.Cut(strings.TrimSpace(rest), " -")
	}
	if !filepath.IsAbs(python) || !isPython(filepath.Base(python)) || strings.Contains(python, "/env ") {
		return "", ""
	}
	return python, code
}

// runsPytest reports whether argv starts pytest itself.
func runsPytest(argv []string) bool {
	name := path.Base(argv[0])
	return name == "pytest" || isPython(name) && len(argv) > 2 && slices.Equal(argv[1:3], []string{"-m", "pytest"})
}

// withPytest returns the index of the environment to run pytest in, or -1.
// One that the user made for the project is not given up for a pytest that lacks its packages.
func withPytest(pythons []*interpreter, argv []string) int {
	if len(pythons) > 0 && !pythons[0].has("pytest") && toolchain.Exists(pythons[0].prefix+"/pyvenv.cfg") && path.Base(argv[0]) != "pytest" {
		return -1
	}
	return slices.IndexFunc(pythons, func(p *interpreter) bool { return p.has("pytest") })
}
