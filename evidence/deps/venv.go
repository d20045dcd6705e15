package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/executor/proc"
)

// venv is a tree's own Python environment. It is nearly empty: it reads the packages of one of the user's,
// takes whatever is installed meanwhile, and has the user's editable installs lead into the tree.
type venv struct {
	dir, site string
	source    *interpreter
	hooked    bool // a path file runs code that may steer imports
}

// providePython gives the tree an environment wherever the checkout has one.
func (e *Env) providePython(ctx context.Context) error {
	e.set("PYTHONDONTWRITEBYTECODE", "1") // neither into the user's packages, nor where the next tree could find it
	if !e.layout.python {
		return nil
	}
	for _, dir := range e.found.venvs {
		if python := e.req.Installed.interpreter(ctx, filepath.Join(e.found.root, dir, "bin", "python"), "."); python != nil {
			if _, err := e.venv(ctx, python); err != nil {
				return err
			}
		}
	}
	if !e.req.Agent && len(e.venvs) > 0 {
		e.set("UV_NO_SYNC", "1") // `uv run` would take the environment for empty, and install everything again
	}
	return nil
}

// activatePython puts the project's environment in the variables of an agent, whose commands we do not see.
func (e *Env) activatePython(ctx context.Context) error {
	if !e.req.Agent || e.inPlace() || !e.layout.python {
		return nil
	}
	c := Command{Spec: proc.Spec{Argv: []string{"python3"}, Env: e.Vars}}
	err := e.choosePython(ctx, &c, "python3", cmp.Or(e.req.Repo.Sub, "."))
	e.Vars = c.Env
	return err
}

// choosePython makes c use the tree's environments in place of the user's.
// program is c's, as the user spelled it.
func (e *Env) choosePython(ctx context.Context, c *Command, program, dir string) error {
	var bins []string
	if made := e.madeVenv(dir); made != "" {
		bins = []string{made + "/bin"}
		c.SitePackages, _ = filepath.Glob(made + "/lib/*/site-packages")
	} else {
		found := *e.found
		found.layout = e.layout // the change may bring the first Python file
		pythons := e.req.Installed.pythons(ctx, &found, program, dir)
		if i := withPytest(pythons, c.Argv); i > 0 && runsPytest(c.Argv) {
			pythons = pythons[i:]
		}
		for _, python := range pythons {
			v, err := e.venv(ctx, python)
			if err != nil {
				return err
			}
			bins = append(bins, v.dir+"/bin")
		}
		for _, v := range e.venvs {
			c.SitePackages = append(c.SitePackages, v.site)
		}
		if len(pythons) > 0 {
			// A script of the repository's stays the tree's, even if a command has its name.
			named := found.locate(program, dir)
			if own := filepath.Join(bins[0], path.Base(c.Argv[0])); filepath.Dir(named) == filepath.Dir(interpreterOf(named)) && named != "" && exists(own) {
				c.Argv[0] = own
			}
		}
	}
	if len(bins) > 0 {
		c.Env = SetVar(c.Env, "PATH", strings.Join(append(bins, GetVar(c.Env, "PATH")), ":"))
		c.Env = SetVar(c.Env, "VIRTUAL_ENV", filepath.Dir(bins[0]))
	}
	// A script may start an interpreter that we do not know of, in which the user's checkout is installed.
	if name := path.Base(program); len(bins) > 0 && !isPython(name) && name != "pytest" {
		if roots := e.sourceRoots(); len(roots) > 0 {
			c.Env = SetVar(c.Env, "PYTHONPATH", strings.Join(append(filepath.SplitList(GetVar(c.Env, "PYTHONPATH")), roots...), ":"))
		}
	}
	return nil
}

// madeVenv returns the environment that the setup command has created for dir, if it has.
func (e *Env) madeVenv(dir string) string {
	for e.req.Setup != "" {
		for _, name := range []string{".venv", "venv"} {
			p := path.Join(dir, name)
			if exists(e.path(p+"/pyvenv.cfg")) && !slices.Contains(e.found.venvs, p) && e.plainParent(p+"/pyvenv.cfg") && !e.tracked(p) {
				return e.path(p)
			}
		}
		if dir == "." {
			break
		}
		dir = path.Dir(dir)
	}
	return ""
}

func (e *Env) venv(ctx context.Context, source *interpreter) (*venv, error) {
	if v := e.venvs[source.prefix+source.base]; v != nil {
		return v, nil
	}
	v := &venv{source: source, dir: filepath.Join(e.slot.scratch(), fmt.Sprint("venv", len(e.venvs)))}
	inTree := false
	for _, p := range e.found.venvs {
		if sameFile(source.prefix, filepath.Join(e.found.root, p)) && e.plainParent(p) && !e.tracked(p) {
			v.dir, inTree, e.Exclude = e.path(p), true, append(e.Exclude, p)
		}
	}
	v.site = filepath.Join(v.dir, "lib", source.library, "site-packages")
	e.venvs[source.prefix+source.base] = v
	if !inTree {
		e.Policy = e.Policy.With(v.dir)
	} else if exists(v.dir) {
		return v, nil // a resumed agent's own
	}
	if err := errors.Join(v.create(), e.copyScripts(v), e.copyPathFiles(v), e.leadIntoTree(ctx, v)); err != nil {
		return nil, fmt.Errorf("create a Python environment in %s: %w", v.dir, err)
	}
	return v, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (v *venv) create() error {
	config := fmt.Sprintf("home = %s\ninclude-system-site-packages = false\nversion_info = %s\n",
		filepath.Dir(v.source.base), strings.Trim(v.source.library, "abcdefghijklmnopqrstuvwxyz"))
	activate := fmt.Sprintf("VIRTUAL_ENV=%s\nPATH=$VIRTUAL_ENV/bin:$PATH\nexport VIRTUAL_ENV PATH\n", proc.Join([]string{v.dir}))
	err := errors.Join(os.MkdirAll(v.site, 0o755), os.Mkdir(v.dir+"/bin", 0o755), os.Symlink("lib", v.dir+"/lib64"),
		os.WriteFile(v.dir+"/pyvenv.cfg", []byte(config), 0o644), os.WriteFile(v.dir+"/.gitignore", []byte("*\n"), 0o644),
		os.WriteFile(v.dir+"/bin/activate", []byte(activate), 0o644))
	for _, name := range []string{"python", "python3", v.source.library} {
		err = errors.Join(err, os.Symlink(v.source.base, filepath.Join(v.dir, "bin", name)))
	}
	return err
}

// copyScripts gives the environment the source's commands, such as pytest and pip, run by its own interpreter.
func (e *Env) copyScripts(v *venv) error {
	own := filepath.Dir(v.source.program)
	header := fmt.Sprintf("#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n", proc.Join([]string{v.dir + "/bin/python"}))
	virtual := exists(v.source.prefix + "/pyvenv.cfg")
	for _, bin := range slices.Compact([]string{v.source.userBin, own}) {
		for _, name := range e.req.Installed.scripts(v.source, bin, virtual && bin == own) {
			source, target := filepath.Join(bin, name), filepath.Join(v.dir, "bin", name)
			if exists(target) {
				continue
			}
			content := "#!/bin/sh\nexec " + proc.Join([]string{source}) + " \"$@\"\n"
			if interpreterOf(source) != "" {
				_, code := splitScript(head(source, 1<<20))
				content = header + code
			}
			if err := os.WriteFile(target, []byte(content), 0o755); err != nil {
				return err
			}
		}
	}
	// An environment that takes pytest from the system's packages has no command for it, and the one in PATH lacks the project's.
	if target := v.dir + "/bin/pytest"; v.source.has("pytest") && !exists(target) {
		return os.WriteFile(target, []byte(header+"import sys, pytest\nsys.exit(pytest.main())\n"), 0o755)
	}
	return nil
}

// scripts returns the programs in bin that p runs, or all of them.
// It takes reading thousands where bin is the system's, so the list is kept while nothing is installed there.
func (in *Installed) scripts(p *interpreter, bin string, all bool) []string {
	var stamp strings.Builder
	StampFiles(&stamp, bin)
	state := func(string) string { return fmt.Sprint(all, mix(stamp.String())) }
	list, _ := in.answer("scripts\x00"+p.program+"\x00"+bin, state, func() (string, bool) {
		var names []string
		entries, _ := os.ReadDir(bin)
		for _, entry := range entries {
			info, err := os.Stat(filepath.Join(bin, entry.Name()))
			if err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 || isPython(entry.Name()) {
				continue
			}
			if all || info.Size() < 16<<10 && filepath.Dir(interpreterOf(filepath.Join(bin, entry.Name()))) == filepath.Dir(p.program) {
				names = append(names, entry.Name())
			}
		}
		return strings.Join(names, "/"), true
	})
	return strings.FieldsFunc(list, func(r rune) bool { return r == '/' })
}
