package deps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
)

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
				v.hooked = v.hooked || strings.Contains("\n"+old, "\nimport") && name != "distutils-precedence.pth" && name != "_virtualenv.pth"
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

// searchPathFile lists the folders of the user's packages.
const searchPathFile = "0-gateloop.pth"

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
			os.WriteFile(filepath.Join(v.site, searchPathFile), []byte(strings.Join(slices.Concat(first, v.source.sites), "\n")+"\n"), 0o644),
			os.WriteFile(v.site+"/zz-gateloop.pth", []byte(strings.Join(slices.Compact(last), "\n")+"\n"), 0o644))
		if err != nil {
			return err
		}
		outside, ok := e.loadedFromOutside(ctx, v, modules, round)
		if !ok {
			e.gap("%s could not say where it loads the project's modules from; check that it works", v.source.program)
			return ctx.Err()
		}
		for line := range strings.Lines(outside) {
			name, place, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if first = append(first, e.path(modules[name])); round > 0 {
				e.gap("Python loads %s from %s, not from the changed code; put the install command under \"setup\" in the config", name, place)
			}
		}
		if len(first) == 0 || round > 0 {
			return nil
		}
	}
}

// loadedFromOutside returns a line, with name and place, for each of the modules that v would not take from the tree.
// Starting Python costs more than all else in provisioning, so the answer serves every tree that looks the same to an import.
func (e *Env) loadedFromOutside(ctx context.Context, v *venv, modules map[string]string, round int) (string, bool) {
	state := e.importState(v)
	question := fmt.Sprint("imports\x00", v.source.program, "\x00", e.req.Agent, round)
	return e.req.Installed.answer(question, func(string) string { return state }, func() (outside string, ok bool) {
		if !e.mayLeadOut(v, modules) {
			return "", true
		}
		out := proc.NewTail(1 << 20)
		argv := append([]string{v.dir + "/bin/python", "-c", locateModules}, slices.Sorted(maps.Keys(modules))...)
		result, err := proc.Run(ctx, proc.Spec{Argv: argv, Dir: "/", Env: e.Vars, Stdout: out, Timeout: probeTimeout, Confine: e.Policy})
		for line := range strings.Lines(out.String()) {
			name, place, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if _, inside := paths.Under(place, e.req.Dir); !inside && modules[name] != "" {
				outside += name + "\t" + place + "\n"
			}
		}
		return outside, err == nil && result.ExitCode == 0
	})
}

// importState sums up what steers an import in v, wherever the tree lies: the variables, the path files,
// what is installed, the names of the tree's files, and the code of those that Python runs as it starts.
func (e *Env) importState(v *venv) string {
	sum, placeless := sha256.New(), strings.NewReplacer(e.req.Dir, "\x00", e.slot.temp, "\x00")
	texts := slices.Concat(pythonVars(), e.Vars)
	entries, _ := os.ReadDir(v.site)
	for _, entry := range entries {
		texts = append(texts, entry.Name(), head(filepath.Join(v.site, entry.Name()), 4<<20))
	}
	for _, text := range texts {
		fmt.Fprintf(sum, "%q\n", placeless.Replace(text))
	}
	StampFiles(sum, append([]string{v.source.base}, v.source.path...)...)
	var names []byte
	for _, f := range e.layout.files {
		names = append(append(names, f.Path...), 0)
		if f.Mode == checkpoint.ModeSymlink || strings.Contains(f.Path, "customize") { // sitecustomize, usercustomize
			names = append(names, f.Blob...)
		}
	}
	sum.Write(names)
	return hex.EncodeToString(sum.Sum(nil))
}

// mayLeadOut reports whether anything in the environment could supply one of the modules from outside the tree.
func (e *Env) mayLeadOut(v *venv, modules map[string]string) bool {
	for _, dir := range v.source.path {
		if e.retargetText(dir) != dir && !slices.Contains(v.source.sites, dir) {
			continue
		}
		entries, _ := os.ReadDir(dir)
		if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return modules[strings.Split(entry.Name(), ".")[0]] != "" }) {
			return true
		}
	}
	return v.hooked && len(modules) > 0
}

// installable returns the folders of the tree's Python projects.
// Examples are left out: their modules are often named after the libraries that they show.
func (e *Env) installable() []string {
	return slices.DeleteFunc(e.layout.dirs("pyproject.toml", "setup.py", "setup.cfg"), func(dir string) bool {
		return paths.Match(dir, "example", "examples", "samples", "docs")
	})
}

// sourceRoots returns the tree's src folders that hold only packages. A lone module there might hide one of the standard library's.
func (e *Env) sourceRoots() (roots []string) {
	for _, project := range e.installable() {
		src := path.Join(project, "src")
		packages, _ := fs.Glob(e.tree, src+"/*/__init__.py")
		if modules, _ := fs.Glob(e.tree, src+"/*.py"); len(packages) > 0 && len(modules) == 0 {
			roots = append(roots, e.path(src))
		}
	}
	return roots
}

// pythonModules maps the top-level modules of the tree's installable projects to the folders that they are imported from.
func (e *Env) pythonModules() map[string]string {
	modules := map[string]string{}
	for _, project := range e.installable() {
		for _, root := range []string{project, path.Join(project, "src"), path.Join(project, "lib"), path.Join(project, "python")} {
			if exists(e.path(root + "/__init__.py")) {
				continue
			}
			for _, f := range e.layout.in(root) {
				rest, _ := paths.Under(f.Path, root)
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
