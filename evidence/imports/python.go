package imports

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
)

var pythonProjectFiles = []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py"}

// sourceSetting matches the settings that move a project's import root, in TOML, INI and setup.py alike:
// pytest's pythonpath, setuptools' where and package_dir, Poetry's from, Hatch's sources and maturin's python-source.
var sourceSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:pythonpath|where|package[-_]dir|from|sources|python-source|module-root)\s*=((?:\s*\[[^\]]*\])|.*(?:\n[ \t]+.*)*)`)
})

// projectRoots returns the import roots of a project in dir.
func (r *Resolver) projectRoots(dir string) []string {
	return r.roots.get("project:"+dir, func() (roots []string) {
		candidates := []string{".", "src", "lib", "python"}
		for _, name := range pythonProjectFiles {
			if data := r.Read(path.Join(dir, name)); data != nil {
				for _, match := range sourceSetting().FindAllSubmatch(data, -1) {
					candidates = append(candidates, strings.FieldsFunc(string(match[1]), func(c rune) bool { return strings.ContainsRune(" \t\n\"',=:[]{}()", c) })...)
				}
			}
		}
		for _, candidate := range candidates {
			if root := path.Join(dir, candidate); len(r.Under(root)) > 0 && !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
		return roots
	})
}

// pythonRoots returns the folders that may be on the path of a file in dir, nearest first.
func (r *Resolver) pythonRoots(dir string) []string {
	return r.roots.get("file:"+dir, func() (roots []string) {
		for dir := range Up(dir) {
			if dir == "." || !r.Has(dir+"/__init__.py") {
				roots = append(roots, r.projectRoots(dir)...)
			}
		}
		return roots
	})
}

// siblingRoots returns the import roots of all the projects in the tree, which may be installed side by side.
func (r *Resolver) siblingRoots() []string {
	return r.roots.get("all", func() (roots []string) {
		for _, file := range slices.Concat(r.Named("pyproject.toml"), r.Named("setup.py")) {
			if dir := path.Dir(file); !paths.IsTestSupport(file) && !paths.IsVendored(file) && !r.Has(dir+"/__init__.py") {
				roots = append(roots, r.projectRoots(dir)...)
			}
		}
		return roots
	})
}

func (r *Resolver) locatePython(from, module string) Target {
	name := strings.TrimLeft(module, ".")
	relative := strings.ReplaceAll(name, ".", "/")
	if dots := len(module) - len(name); dots > 0 {
		dir := path.Join(path.Dir(from), strings.Repeat("../", dots-1))
		if name == "" {
			return local(r.existing(path.Join(dir, "__init__.py"), path.Join(dir, "__init__.pyi"))...)
		}
		return r.pythonModule(path.Join(dir, relative))
	}
	top, _, _ := strings.Cut(name, ".")
	if isPythonStandard(top) && !r.Has(top+"/__init__.py") && !r.Has(top+".py") && (top != "test" || len(r.Under(top)) == 0) {
		return Target{Status: Standard}
	}
	t, found := r.searchRoots(r.pythonRoots(path.Dir(from)), top, relative)
	if t.Status != Local && isPythonStandard(top) {
		return Target{Status: Standard}
	}
	if t.Status != Local {
		// Another project's package counts only as a package: its loose scripts are not installed.
		roots := slices.DeleteFunc(slices.Clone(r.siblingRoots()), func(root string) bool { return len(r.Under(path.Join(root, top))) == 0 })
		if other, ok := r.searchRoots(roots, top, relative); other.Status == Local || !found {
			t, found = other, ok
		}
	}
	if !found {
		return Target{Status: External, Package: top}
	}
	return t
}

// searchRoots looks for a module under each root. A regular package wins over a namespace package.
func (r *Resolver) searchRoots(roots []string, top, relative string) (best Target, found bool) {
	for _, root := range roots {
		start := r.pythonModule(path.Join(root, top))
		if start.Status != Local {
			continue
		}
		t := r.pythonModule(path.Join(root, relative))
		if t.Status == Local && len(t.Files) > 0 {
			return t, true
		}
		if len(start.Files) == 0 || !strings.Contains(start.Files[0], "__init__") { // An installed package may share or shadow it.
			t.Package = top
		}
		if !found || t.Status == Local && best.Status != Local {
			best, found = t, true
		}
	}
	return best, found
}

// pythonModule resolves the module whose path, without an extension, is base.
func (r *Resolver) pythonModule(base string) Target {
	if files := r.existing(base+"/__init__.py", base+"/__init__.pyi"); len(files) > 0 {
		return local(files...)
	}
	if files := r.existing(base+".py", base+".pyi"); len(files) > 0 {
		return local(files...)
	}
	isPython := func(f checkpoint.File) bool { return strings.HasPrefix(path.Ext(f.Path), ".py") }
	if slices.ContainsFunc(r.Under(base), isPython) {
		return local()
	}
	if i := r.search(base + "."); i < len(r.files) && strings.HasPrefix(r.files[i].Path, base+".") {
		for _, f := range r.files[i:r.search(base+"/")] {
			if slices.Contains([]string{".pyx", ".so", ".pyd", ".c", ".cc", ".cpp", ".in", ".tp"}, path.Ext(f.Path)) {
				return Target{}
			}
		}
	}
	t := Target{Status: Missing, Wanted: base}
	if name := path.Base(base); strings.Contains(name, "_pb2") || strings.Trim(name, "_") == "version" {
		t.Doubt = "a build step may write it"
	} else if len(r.Under(base)) > 0 {
		t.Doubt = "a folder of that name has no Python in it"
	}
	return t
}
