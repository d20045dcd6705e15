package python

import (
	"context"
	"crypto/sha256"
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
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// copyPathFiles copies the source's .pth files and the import hooks of its editable installs, leading into the tree.
func copyPathFiles(t *toolchain.Tree, v *venv) error {
	for _, site := range slices.Backward(v.source.sites) {
		entries, _ := os.ReadDir(site)
		for _, entry := range entries {
			name := entry.Name()
			isPath := strings.HasSuffix(name, ".pth")
			if !isPath && (name[0] != '_' || !strings.HasSuffix(name, ".py")) {
				continue
			}
			old := toolchain.Read(site, name)
			content := t.RetargetText(old)
			if isPath {
				content = retargetPathFile(t, site, old)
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

func retargetPathFile(t *toolchain.Tree, site, content string) string {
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
		out.WriteString(t.RetargetText(line) + "\n")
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
func leadIntoTree(ctx context.Context, t *toolchain.Tree, v *venv) error {
	modules := topModules(t)
	var first, last []string
	for _, root := range modules {
		if path.Base(root) == "src" {
			last = append(last, t.Path(root))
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
		outside, ok := loadedFromOutside(ctx, t, v, modules, round)
		if !ok {
			t.Gap("%s could not say where it loads the project's modules from; check that it works", v.source.program)
			return ctx.Err()
		}
		for line := range strings.Lines(outside) {
			name, place, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if first = append(first, t.Path(modules[name])); round > 0 {
				t.Gap("Python loads %s from %s, not from the changed code; put the install command under \"setup\" in the config", name, place)
			}
		}
		if len(first) == 0 || round > 0 {
			return nil
		}
	}
}

// loadedFromOutside returns a line, with name and place, for each of the modules that v would not take from the tree.
// Starting Python costs more than all else in provisioning, so the answer serves every tree that looks the same to an import.
func loadedFromOutside(ctx context.Context, t *toolchain.Tree, v *venv, modules map[string]string, round int) (string, bool) {
	state, question := importState(t, v), fmt.Sprint("imports\x00", v.source.program, "\x00", t.Agent, round)
	return keptAnswer(t.Checkout, question, func(string) string { return state }, func() (outside string, ok bool) {
		if !mayLeadOut(t, v, modules) {
			return "", true
		}
		out := proc.NewTail(1 << 20)
		argv := append([]string{v.dir + "/bin/python", "-c", locateModules}, slices.Sorted(maps.Keys(modules))...)
		result, err := proc.Run(ctx, proc.Spec{Argv: argv, Dir: "/", Env: t.Vars, Stdout: out, Timeout: probeTimeout, Confine: t.Policy})
		for line := range strings.Lines(out.String()) {
			name, place, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if !runner.IsWithin(place, t.Dir) && modules[name] != "" {
				outside += name + "\t" + place + "\n"
			}
		}
		return outside, err == nil && result.ExitCode == 0
	})
}

// importState sums up what steers an import in v, wherever the tree lies: the variables, the path files,
// what is installed, the names of the tree's files, and the code of those that Python runs as it starts.
func importState(t *toolchain.Tree, v *venv) string {
	sum, placeless := sha256.New(), strings.NewReplacer(t.Dir, "\x00", t.Temp, "\x00")
	texts := slices.Concat(choosingVars(t.Checkout), t.Vars[len(t.Environ):])
	entries, _ := os.ReadDir(v.site)
	for _, entry := range entries {
		texts = append(texts, entry.Name(), toolchain.Read(v.site, entry.Name()))
	}
	for _, text := range texts {
		fmt.Fprintf(sum, "%q\n", placeless.Replace(text))
	}
	fmt.Fprint(sum, toolchain.Stamps(v.source.base), toolchain.Stamps(v.source.path...))
	var names []byte
	for _, f := range t.Files {
		names = append(append(names, f.Path...), 0)
		if f.Mode == checkpoint.ModeSymlink || strings.Contains(f.Path, "customize") { // sitecustomize, usercustomize
			names = append(names, f.Blob...)
		}
	}
	sum.Write(names)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// mayLeadOut reports whether anything in the environment could supply one of the modules from outside the tree.
func mayLeadOut(t *toolchain.Tree, v *venv, modules map[string]string) bool {
	for _, dir := range v.source.path {
		if t.RetargetText(dir) != dir && !slices.Contains(v.source.sites, dir) {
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
func installable(t *toolchain.Tree) []string {
	return slices.DeleteFunc(t.Projects("pyproject.toml", "setup.py", "setup.cfg"), func(dir string) bool {
		return text.ContainsOneOf("/"+strings.ToLower(dir)+"/", "/example/", "/examples/", "/samples/", "/docs/")
	})
}

// sourceRoots returns the tree's src folders that hold only packages. A lone module there might hide one of the standard library's.
func sourceRoots(t *toolchain.Tree) (roots []string) {
	for _, project := range installable(t) {
		src := path.Join(project, "src")
		packages, _ := fs.Glob(t.FS, src+"/*/__init__.py")
		if modules, _ := fs.Glob(t.FS, src+"/*.py"); len(packages) > 0 && len(modules) == 0 {
			roots = append(roots, t.Path(src))
		}
	}
	return roots
}

// topModules maps the top-level modules of the tree's installable projects to the folders that they are imported from.
func topModules(t *toolchain.Tree) map[string]string {
	modules := map[string]string{}
	for _, project := range installable(t) {
		for _, root := range []string{project, path.Join(project, "src"), path.Join(project, "lib"), path.Join(project, "python")} {
			if toolchain.Exists(t.Path(root + "/__init__.py")) {
				continue
			}
			for _, f := range t.FilesIn(root) {
				rest := strings.TrimPrefix(f.Path, root+"/")
				name, inner, _ := strings.Cut(rest, "/")
				name = strings.TrimSuffix(name, ".py")
				// Only a folder that is there for sources can be trusted to hold namespace packages.
				isModule := strings.HasSuffix(rest, ".py") && (inner == "" || inner == "__init__.py" || root != project)
				isImportable := !strings.ContainsAny(name, ".- ") && name != "setup"
				if isModule && isImportable && modules[name] == "" && t.IsSource(f.Path) {
					modules[name] = root
				}
			}
		}
	}
	return modules
}
