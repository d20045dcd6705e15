package python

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

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/executor/proc"
)

// venv is a tree's own Python environment. It is nearly empty: it reads the packages of one of the user's,
// takes whatever is installed meanwhile, and has the user's editable installs lead into the tree.
type venv struct {
	dir, site string
	source    *interpreter
	hooked    bool // a path file runs code that may steer imports
}

// venvs are those of one tree.
type venvs struct{ all []*venv }

// provideVenvs gives the tree an environment wherever the checkout has one, and installs what the change asks for.
func provideVenvs(ctx context.Context, t *toolchain.Tree) error {
	t.Set("PYTHONDONTWRITEBYTECODE", "1")          // neither into the user's packages, nor where the next tree could find it
	t.SetAll("POETRY_CACHE_DIR=$downloads/poetry") // in the user's checkout, Poetry must find the environments that it keeps in its cache
	if !usesPython(t.View) {
		return nil
	}
	t.SetAll("GATELOOP_BYTECODE=$caches/bytecode") // where a check's hook keeps it instead
	_ = os.Mkdir(t.Caches+"/bytecode", 0o700)
	for _, dir := range t.Environments {
		if python := interpreterAt(ctx, t.Checkout, filepath.Join(t.Root, dir, "bin", "python"), "."); python != nil {
			if _, err := venvOf(ctx, t, python); err != nil {
				return err
			}
			if !t.Agent {
				t.Set("UV_NO_SYNC", "1") // `uv run` would take the environment for empty, and install everything again
			}
		}
	}
	return installChanged(ctx, t)
}

func activate(ctx context.Context, t *toolchain.Tree) error {
	if !usesPython(t.View) {
		return nil
	}
	c := toolchain.Command{Spec: proc.Spec{Argv: []string{"python3"}, Env: t.Vars}}
	err := useVenvs(ctx, t, &c, "python3", cmp.Or(t.Repo.Sub, "."))
	t.Vars = c.Env
	return err
}

// useVenvs makes c use the tree's environments in place of the user's.
func useVenvs(ctx context.Context, t *toolchain.Tree, c *toolchain.Command, program, dir string) error {
	var bins []string
	if made := madeVenv(t, dir); made != "" {
		bins = []string{made + "/bin"}
		c.SitePackages, _ = filepath.Glob(made + "/lib/*/site-packages")
	} else {
		pythons := pythonsFor(ctx, t.View, program, dir)
		if i := withPytest(pythons, c.Argv); i > 0 && runsPytest(c.Argv) {
			pythons = pythons[i:]
		}
		for _, python := range pythons {
			v, err := venvOf(ctx, t, python)
			if err != nil {
				return err
			}
			bins = append(bins, v.dir+"/bin")
		}
		for _, v := range toolchain.StateOf[venvs](&t.State).all {
			c.SitePackages = append(c.SitePackages, v.site)
		}
		// A script of the repository's stays the tree's, even if a command has its name.
		named := usersFile(t.Checkout, program, dir)
		isInstalledCommand := len(pythons) > 0 && named != "" && filepath.Dir(named) == filepath.Dir(interpreterOf(named))
		if isInstalledCommand && toolchain.Exists(bins[0], path.Base(c.Argv[0])) {
			c.Argv[0] = filepath.Join(bins[0], path.Base(c.Argv[0]))
		}
	}
	if len(bins) == 0 {
		return nil
	}
	c.Env = append(slices.Clip(c.Env), "PATH="+strings.Join(append(bins, t.Vars.Get("PATH")), ":"), "VIRTUAL_ENV="+filepath.Dir(bins[0]))
	// A script may start an interpreter that we do not know of, in which the user's checkout is installed.
	if name := path.Base(program); !isPython(name) && name != "pytest" {
		if roots := sourceRoots(t); len(roots) > 0 {
			c.Env = append(c.Env, "PYTHONPATH="+strings.Join(append(filepath.SplitList(t.Vars.Get("PYTHONPATH")), roots...), ":"))
		}
	}
	return nil
}

// madeVenv returns the environment that the setup command has created for dir, if it has.
func madeVenv(t *toolchain.Tree, dir string) string {
	for dir := range lang.Up(dir) {
		for _, p := range []string{path.Join(dir, ".venv"), path.Join(dir, "venv")} {
			isNew := t.Setup != "" && !slices.Contains(t.Environments, p) && !t.Tracks(p)
			if isNew && toolchain.Exists(t.Dir, p, "pyvenv.cfg") && t.HasPlainParent(p+"/pyvenv.cfg") {
				return t.Path(p)
			}
		}
	}
	return ""
}

// venvOf returns the tree's stand-in for one of the user's environments, which it creates when first asked.
func venvOf(ctx context.Context, t *toolchain.Tree, source *interpreter) (*venv, error) {
	made := toolchain.StateOf[venvs](&t.State)
	if i := slices.IndexFunc(made.all, func(v *venv) bool { return v.source == source }); i >= 0 {
		return made.all[i], nil
	}
	v := &venv{source: source, dir: filepath.Join(t.Scratch, fmt.Sprint("venv", len(made.all)))}
	inTree := false
	for _, p := range t.Environments {
		if sameFile(source.prefix, filepath.Join(t.Root, p)) && t.HasPlainParent(p) && !t.Tracks(p) {
			v.dir, inTree, t.Exclude = t.Path(p), true, append(t.Exclude, p)
		}
	}
	v.site = filepath.Join(v.dir, "lib", source.library, "site-packages")
	made.all = append(made.all, v)
	if !inTree {
		t.Policy = t.Policy.With(v.dir)
	} else if toolchain.Exists(v.dir) {
		return v, nil // a resumed agent's own
	}
	if err := errors.Join(v.create(), copyScripts(t, v), copyPathFiles(t, v), leadIntoTree(ctx, t, v)); err != nil {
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
func copyScripts(t *toolchain.Tree, v *venv) error {
	own := filepath.Dir(v.source.program)
	header := fmt.Sprintf("#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n", proc.Join([]string{v.dir + "/bin/python"}))
	virtual := toolchain.Exists(v.source.prefix + "/pyvenv.cfg")
	for _, bin := range slices.Compact([]string{v.source.userBin, own}) {
		for _, name := range scriptsOf(t.Checkout, v.source, bin, virtual && bin == own) {
			source, target := filepath.Join(bin, name), filepath.Join(v.dir, "bin", name)
			if toolchain.Exists(target) {
				continue
			}
			content := "#!/bin/sh\nexec " + proc.Join([]string{source}) + " \"$@\"\n"
			if interpreterOf(source) != "" {
				_, code := splitScript(toolchain.Read(source))
				content = header + code
			}
			if err := os.WriteFile(target, []byte(content), 0o755); err != nil {
				return err
			}
		}
	}
	// An environment that takes pytest from the system's packages has no command for it, and the one in PATH lacks the project's.
	if target := v.dir + "/bin/pytest"; v.source.has("pytest") && !toolchain.Exists(target) {
		return os.WriteFile(target, []byte(header+"import sys, pytest\nsys.exit(pytest.main())\n"), 0o755)
	}
	return nil
}

// scriptsOf returns the programs in bin that p runs, or all of them.
// It takes reading thousands where bin is the system's, so the list is kept while nothing is installed there.
func scriptsOf(c *toolchain.Checkout, p *interpreter, bin string, all bool) []string {
	stamp := fmt.Sprint(all, toolchain.Hash(toolchain.Stamps(bin)))
	list, _ := keptAnswer(c, "scripts\x00"+p.program+"\x00"+bin, func(string) string { return stamp }, func() (string, bool) {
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
