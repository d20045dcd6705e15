package deps

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang/python"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
)

// pythons returns the user's environments that program, run in dir, may use. The first is the one that it would.
func (in *Installed) pythons(ctx context.Context, s *survey, program, dir string) (found []*interpreter) {
	add := func(program string) bool {
		python := in.interpreter(ctx, program, dir)
		if python != nil && !slices.Contains(found, python) {
			found = append(found, python)
		}
		return python != nil
	}
	name := path.Base(program)
	if !isPython(name) && name != "pytest" && !s.layout.python {
		return nil
	}
	if add(interpreterOf(s.locate(program, dir))) {
		return found
	}
	own := add(s.venvFor(dir)) || add(activeVenv()) || add(in.managedVenv(ctx, s, dir))
	if isPython(name) && name != "python" && name != "python3" && (!own || found[0].library != name) {
		found = nil
		own = add(lookPath(name))
	}
	if !own {
		_ = add(lookPath("python3")) || add(lookPath("python"))
	}
	// pytest may be installed apart, as by pipx or the system's packages.
	if len(found) == 0 || !found[0].has("pytest") {
		add(interpreterOf(lookPath("pytest")))
	}
	return found
}

// locate returns the file that a program's path means in the user's checkout, or "" for a bare name.
func (s *survey) locate(program, dir string) string {
	switch {
	case !strings.Contains(program, "/"):
		return ""
	case filepath.IsAbs(program):
		return program
	}
	return filepath.Join(s.root, dir, program)
}

func isPython(name string) bool { return strings.TrimRight(name, "0123456789.") == "python" }

// venvFor returns the interpreter of the environment in the checkout that is nearest to dir.
func (s *survey) venvFor(dir string) string {
	for ; ; dir = path.Dir(dir) {
		beside := slices.DeleteFunc(slices.Clone(s.venvs), func(venv string) bool { return path.Dir(venv) != dir })
		for _, venv := range beside {
			if filepath.Join(s.root, venv) == os.Getenv("VIRTUAL_ENV") {
				beside = []string{venv}
			}
		}
		if len(beside) > 0 {
			return filepath.Join(s.root, beside[0], "bin", "python")
		}
		if dir == "." {
			return ""
		}
	}
}

func activeVenv() string {
	if venv := os.Getenv("VIRTUAL_ENV"); venv != "" {
		return filepath.Join(venv, "bin", "python")
	}
	return ""
}

// managedVenv returns the interpreter that Poetry or Pipenv keeps for dir outside the checkout.
func (in *Installed) managedVenv(ctx context.Context, s *survey, dir string) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	program, asked := in.managed[dir]
	switch {
	case asked:
	case exists(filepath.Join(s.root, dir, "poetry.lock")):
		program = in.ask(ctx, dir, "poetry", "env", "info", "--executable")
	case exists(filepath.Join(s.root, dir, "Pipfile")):
		program = in.ask(ctx, dir, "pipenv", "--py")
	}
	in.managed[dir] = strings.TrimSpace(program)
	return in.managed[dir]
}

func lookPath(name string) string {
	program, _ := proc.LookPath(proc.Spec{Argv: []string{name}, Dir: "/"})
	return program
}

// interpreterOf returns program if it is a Python, the Python that it is a script of, or "".
func interpreterOf(program string) string {
	if isPython(filepath.Base(program)) {
		return program
	}
	python, _ := splitScript(head(program, 1024))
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

// head returns the start of a regular file, or "".
func head(file string, size int64) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() { // a pipe would never open
		return ""
	}
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	var data bytes.Buffer
	_, _ = io.CopyN(&data, f, size)
	return data.String()
}

// runsPytest reports whether argv starts pytest itself.
func runsPytest(argv []string) bool {
	name := path.Base(argv[0])
	return name == "pytest" || isPython(name) && len(argv) > 2 && argv[1] == "-m" && argv[2] == "pytest"
}

// withPytest returns the index of the environment to run pytest in, or -1.
// One that the user made for the project is not given up for a pytest that lacks its packages.
func withPytest(pythons []*interpreter, argv []string) int {
	if len(pythons) > 0 && !pythons[0].has("pytest") && exists(pythons[0].prefix+"/pyvenv.cfg") && path.Base(argv[0]) != "pytest" {
		return -1
	}
	return slices.IndexFunc(pythons, func(p *interpreter) bool { return p.has("pytest") })
}

// Available returns why argv could not start in dir of a provisioned tree, or nil.
func (in *Installed) Available(ctx context.Context, argv []string, dir string) error {
	s, err := in.survey(ctx)
	if err != nil {
		return err
	}
	if script := path.Join(dir, proc.Script(argv)); script != path.Clean(dir) && !filepath.IsAbs(argv[1]) && in.leftBehind(ctx, s, script) {
		return fmt.Errorf("%s is ignored, so a clean tree lacks it; commit it, or list it under \"carry\" in the config", script)
	}
	bins := []string{os.Getenv("PATH")}
	pythons := in.pythons(ctx, s, argv[0], dir)
	for _, python := range pythons {
		bins = append(bins, filepath.Dir(python.program))
	}
	switch {
	case len(pythons) > 0 && runsPytest(argv) && withPytest(pythons, argv) < 0:
		return python.ErrNoPytest
	case len(pythons) > 0 && (argv[0] == "python" || argv[0] == "python3"):
		return nil
	}
	_, err = proc.LookPath(proc.Spec{Argv: argv, Dir: filepath.Join(s.root, dir), Env: []string{"PATH=" + strings.Join(bins, ":")}})
	return err
}

// leftBehind reports whether p is a file of the user's checkout that no tree gets.
func (in *Installed) leftBehind(ctx context.Context, s *survey, p string) bool {
	if !filepath.IsLocal(p) || !exists(filepath.Join(s.root, p)) {
		return false
	}
	tree := in.repo.FS(ctx, in.base)
	for at := p; at != "."; at = path.Dir(at) {
		// What is in a submodule or behind a link is not listed itself.
		if info, err := fs.Stat(tree, at); err == nil && (at == p || !info.IsDir() || exists(filepath.Join(s.root, at, ".git"))) {
			return false
		}
	}
	resolved, _ := filepath.EvalSymlinks(filepath.Join(s.root, p))
	return resolved == filepath.Join(s.root, p) && !slices.ContainsFunc(s.items, func(it item) bool { _, carried := paths.Under(p, it.path); return carried })
}
