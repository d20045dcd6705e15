package python

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
)

var projectFiles = []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py"}

// sourceSetting matches the settings that move a project's import root, in TOML, INI and setup.py alike:
// pytest's pythonpath, setuptools' where and package_dir, Poetry's from, Hatch's sources and maturin's python-source.
var sourceSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:pythonpath|where|package[-_]dir|from|sources|python-source|module-root)\s*=((?:\s*\[[^\]]*\])|.*(?:\n[ \t]+.*)*)`)
})

// projectRoots returns the import roots of a project in dir.
func projectRoots(p *lang.Project, dir string) []string {
	return lang.Cached(p, "python project", dir, func() (roots []string) {
		isPunctuation := func(c rune) bool { return strings.ContainsRune(" \t\n\"',=:[]{}()", c) }
		candidates := []string{".", "src", "lib", "python"}
		for _, name := range projectFiles {
			if data := p.Read(path.Join(dir, name)); data != nil {
				for _, match := range sourceSetting().FindAllSubmatch(data, -1) {
					candidates = append(candidates, strings.FieldsFunc(string(match[1]), isPunctuation)...)
				}
			}
		}
		for _, candidate := range candidates {
			if root := path.Join(dir, candidate); len(p.Under(root)) > 0 && !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
		return roots
	})
}

// rootsAbove returns the folders that may be on the path of a file in dir, nearest first.
func rootsAbove(p *lang.Project, dir string) []string {
	return lang.Cached(p, "python file", dir, func() (roots []string) {
		for dir := range lang.Up(dir) {
			if dir == "." || !p.Has(dir+"/__init__.py") {
				roots = append(roots, projectRoots(p, dir)...)
			}
		}
		return roots
	})
}

// siblingRoots returns the import roots of all the projects in the tree, which may be installed side by side.
func siblingRoots(p *lang.Project) []string {
	return lang.Cached(p, "python all", "", func() (roots []string) {
		for _, file := range slices.Concat(p.Named("pyproject.toml"), p.Named("setup.py")) {
			if dir := path.Dir(file); !p.IsTestSupport(file) && !p.IsVendored(file) && !p.Has(dir+"/__init__.py") {
				roots = append(roots, projectRoots(p, dir)...)
			}
		}
		return roots
	})
}

func locate(p *lang.Project, from string, imp lang.Import) lang.Target {
	name := strings.TrimLeft(imp.Path, ".")
	relative := strings.ReplaceAll(name, ".", "/")
	if dots := len(imp.Path) - len(name); dots > 0 {
		dir := path.Join(path.Dir(from), strings.Repeat("../", dots-1))
		if name == "" {
			return lang.InFiles(p.Existing(path.Join(dir, "__init__.py"), path.Join(dir, "__init__.pyi"))...)
		}
		return moduleAt(p, path.Join(dir, relative))
	}
	top, _, _ := strings.Cut(name, ".")
	shadowed := func() bool {
		return p.Has(top+"/__init__.py") || p.Has(top+".py") || top == "test" && len(p.Under(top)) > 0
	}
	if standard.Has(top) && !shadowed() {
		return lang.Target{Status: lang.Standard}
	}
	t, found := searchRoots(p, rootsAbove(p, path.Dir(from)), top, relative)
	if t.Status != lang.Local && standard.Has(top) {
		return lang.Target{Status: lang.Standard}
	}
	if t.Status != lang.Local {
		// Another project's package counts only as a package: its loose scripts are not installed.
		roots := slices.DeleteFunc(slices.Clone(siblingRoots(p)), func(root string) bool { return len(p.Under(path.Join(root, top))) == 0 })
		if other, ok := searchRoots(p, roots, top, relative); other.Status == lang.Local || !found {
			t, found = other, ok
		}
	}
	if !found {
		return lang.Target{Status: lang.External, Package: top}
	}
	return t
}

// searchRoots looks for a module under each root. A regular package wins over a namespace package.
func searchRoots(p *lang.Project, roots []string, top, relative string) (best lang.Target, found bool) {
	for _, root := range roots {
		start := moduleAt(p, path.Join(root, top))
		if start.Status != lang.Local {
			continue
		}
		t := moduleAt(p, path.Join(root, relative))
		if t.Status == lang.Local && len(t.Files) > 0 {
			return t, true
		}
		if len(start.Files) == 0 || !strings.Contains(start.Files[0], "__init__") { // An installed package may share or shadow it.
			t.Package = top
		}
		if !found || t.Status == lang.Local && best.Status != lang.Local {
			best, found = t, true
		}
	}
	return best, found
}

// moduleAt resolves the module whose path, without an extension, is base.
func moduleAt(p *lang.Project, base string) lang.Target {
	if files := p.Existing(base+"/__init__.py", base+"/__init__.pyi"); len(files) > 0 {
		return lang.InFiles(files...)
	}
	if files := p.Existing(base+".py", base+".pyi"); len(files) > 0 {
		return lang.InFiles(files...)
	}
	isPython := func(f checkpoint.File) bool { return strings.HasPrefix(path.Ext(f.Path), ".py") }
	if slices.ContainsFunc(p.Under(base), isPython) {
		return lang.InFiles()
	}
	for _, f := range p.WithStem(base) {
		if slices.Contains([]string{".pyx", ".so", ".pyd", ".c", ".cc", ".cpp", ".in", ".tp"}, path.Ext(f.Path)) {
			return lang.Target{}
		}
	}
	t := lang.Target{Status: lang.Missing, Wanted: base}
	if name := path.Base(base); strings.Contains(name, "_pb2") || strings.Trim(name, "_") == "version" {
		t.Doubt = "a build step may write it"
	} else if len(p.Under(base)) > 0 {
		t.Doubt = "a folder of that name has no Python in it"
	}
	return t
}
