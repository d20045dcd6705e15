package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/paths"
	"gateloop/executor/proc"
)

// venv is a tree's own Python environment. It is nearly empty: it reads the packages of one of the user's,
// takes whatever is installed meanwhile, and has the user's editable installs lead into the tree.
type venv struct {
	dir, site string
	source    *interpreter
}

// providePython gives the tree an environment wherever the checkout has one, and puts the project's first in PATH.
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
	if !e.req.Agent {
		e.set("UV_NO_SYNC", "1")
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
		c.Env = SetVar(c.Env, "UV_PROJECT_ENVIRONMENT", filepath.Dir(bins[0]))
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
	if err := errors.Join(v.create(), v.copyScripts(), e.copyPathFiles(v), e.leadIntoTree(ctx, v)); err != nil {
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
func (v *venv) copyScripts() error {
	own := filepath.Dir(v.source.program)
	header := fmt.Sprintf("#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n", proc.Join([]string{v.dir + "/bin/python"}))
	virtual := exists(v.source.prefix + "/pyvenv.cfg")
	for _, bin := range slices.Compact([]string{v.source.userBin, own}) {
		for _, name := range v.source.scripts(bin, virtual && bin == own) {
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
	return nil
}

// scripts returns the programs in bin that p runs, or all of them.
func (p *interpreter) scripts(bin string, all bool) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	names, listed := p.listed[bin]
	if listed {
		return names
	}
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
	p.listed[bin] = names
	return names
}

// copyPathFiles copies the source's .pth files and the import hooks of its editable installs, leading into the tree.
func (e *Env) copyPathFiles(v *venv) error {
	for _, site := range slices.Backward(v.source.sites) {
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			name := entry.Name()
			isPath := strings.HasSuffix(name, ".pth")
			if !isPath && (name[0] != '_' || !strings.HasSuffix(name, ".py")) {
				continue
			}
			old := head(filepath.Join(site, name), 4<<20)
			content := e.retargetText(old)
			if isPath {
				content = e.retargetPathFile(site, old)
			}
			if isPath || content != old {
				if err := os.WriteFile(filepath.Join(v.site, name), []byte(content), 0o644); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (e *Env) retargetPathFile(site, content string) string {
	var out strings.Builder
	for line := range strings.Lines(content) {
		switch line = strings.TrimRight(line, " \r\n"); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t"):
			// Namespace packages look for themselves beside the file.
			line = strings.ReplaceAll(line, "sys._getframe(1).f_locals['sitedir']", fmt.Sprintf("%q", site))
		default:
			if !filepath.IsAbs(line) {
				line = filepath.Join(site, line)
			}
			if resolved, err := filepath.EvalSymlinks(line); err == nil {
				line = resolved
			}
		}
		out.WriteString(e.retargetText(line) + "\n")
	}
	return out.String()
}

// locateModules prints where each module named would be loaded from, if not from the standard library.
const locateModules = `import sys
del sys.path[0]
import importlib.util, os
for name in sys.argv[1:]:
    try:
        spec = importlib.util.find_spec(name)
        place = os.path.realpath(spec.origin if spec.has_location else list(spec.submodule_search_locations)[0])
    except Exception:
        continue
    if "-packages" in place or not place.startswith(os.path.dirname(os.path.realpath(os.__file__))):
        print("", name, place, sep="\t")`

// leadIntoTree writes the environment's search path, and asks Python where the tree's own modules would come from.
// A folder whose modules come from elsewhere, such as an installed copy or another checkout, goes first.
func (e *Env) leadIntoTree(ctx context.Context, v *venv) error {
	modules := e.pythonModules()
	var first, last []string
	for _, root := range modules {
		if path.Base(root) == "src" {
			last = append(last, e.path(root))
		}
	}
	slices.Sort(last)
	for round := 0; ; round++ {
		// Python reads path files in the order of their names.
		err := errors.Join(
			os.WriteFile(v.site+"/0-gateloop.pth", []byte(strings.Join(slices.Concat(first, v.source.sites), "\n")+"\n"), 0o644),
			os.WriteFile(v.site+"/zz-gateloop.pth", []byte(strings.Join(slices.Compact(last), "\n")+"\n"), 0o644))
		if err != nil || len(modules) == 0 {
			return err
		}
		out := proc.NewTail(1 << 20)
		argv := append([]string{v.dir + "/bin/python", "-c", locateModules}, slices.Sorted(maps.Keys(modules))...)
		result, err := proc.Run(ctx, proc.Spec{Argv: argv, Dir: "/", Env: e.Vars, Stdout: out, Timeout: probeTimeout, Confine: e.Policy})
		if err != nil || result.ExitCode != 0 {
			e.gap("%s could not say where it loads the project's modules from; check that it works", v.source.program)
			return ctx.Err()
		}
		for line := range strings.Lines(out.String()) {
			name, place, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if _, inside := under(place, e.req.Dir); inside || modules[name] == "" {
				continue
			}
			if first = append(first, e.path(modules[name])); round > 0 {
				e.gap("Python loads %s from %s, not from the changed code; put the install command under \"setup\" in the config", name, place)
			}
		}
		if len(first) == 0 || round > 0 {
			return nil
		}
	}
}

// pythonModules maps the top-level modules of the tree's installable projects to the folders that they are imported from.
func (e *Env) pythonModules() map[string]string {
	modules := map[string]string{}
	for _, project := range e.layout.dirs("pyproject.toml", "setup.py", "setup.cfg") {
		for _, root := range []string{project, path.Join(project, "src"), path.Join(project, "lib"), path.Join(project, "python")} {
			if exists(e.path(root + "/__init__.py")) {
				continue
			}
			for _, f := range e.layout.in(root) {
				rest, _ := under(f.Path, root)
				name, inner, _ := strings.Cut(rest, "/")
				name = strings.TrimSuffix(name, ".py")
				// Only a folder that is there for sources can be trusted to hold namespace packages.
				if modules[name] == "" && strings.HasSuffix(rest, ".py") && (inner == "" || inner == "__init__.py" || root != project) &&
					!strings.ContainsAny(name, ".- ") && name != "setup" && paths.IsSource(f.Path) {
					modules[name] = root
				}
			}
		}
	}
	return modules
}
