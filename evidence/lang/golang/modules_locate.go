package golang

import (
	"go/version"
	"path"
	"strings"

	"golang.org/x/mod/modfile"

	"gateloop/evidence/lang"
)

// A goModule is a go.mod, with the workspace that uses it.
type goModule struct {
	path, version string
	// dirs gives the folder of each module that the build can see, or "" for one from elsewhere.
	dirs map[string]string
}

func parseGoMod(name string, data []byte) *modfile.File {
	file, err := modfile.Parse(name, data, nil)
	if err != nil { // A newer directive, perhaps. The lax parser skips those, and replacements with them.
		file, err = modfile.ParseLax(name, data, nil)
	}
	if err != nil || file.Module == nil {
		return nil
	}
	return file
}

func moduleOf(p *lang.Project, from string) *goModule {
	name := p.Above(path.Dir(from), "go.mod")
	return lang.Cached(p, "go.mod", name, func() *goModule {
		file := parseGoMod(name, p.Read(name))
		if file == nil {
			return nil
		}
		m := &goModule{path: file.Module.Mod.Path, version: "go1.16", dirs: map[string]string{}}
		if file.Go != nil {
			m.version = "go" + file.Go.Version
		}
		m.add(name, file)
		workName := p.Above(path.Dir(name), "go.work")
		if work, err := modfile.ParseWork(workName, p.Read(workName), nil); err == nil {
			members := map[string]string{}
			for _, use := range work.Use {
				dir := path.Join(path.Dir(workName), use.Path)
				member := path.Join(dir, "go.mod")
				if other := parseGoMod(member, p.Read(member)); other != nil {
					m.add(member, other)
					members[other.Module.Mod.Path] = dir
				}
			}
			m.replace(workName, work.Replace)
			for module, dir := range members {
				m.dirs[module] = dir
			}
		}
		m.dirs[m.path] = path.Dir(name)
		return m
	})
}

func (m *goModule) add(name string, file *modfile.File) {
	for _, require := range file.Require {
		if _, known := m.dirs[require.Mod.Path]; !known {
			m.dirs[require.Mod.Path] = ""
		}
	}
	m.replace(name, file.Replace)
}

func (m *goModule) replace(name string, replacements []*modfile.Replace) {
	for _, replace := range replacements {
		if m.dirs[replace.Old.Path] = ""; strings.HasPrefix(replace.New.Path, ".") {
			m.dirs[replace.Old.Path] = path.Join(path.Dir(name), replace.New.Path)
		}
	}
}

// owner returns the module with the longest path that can hold the package.
func (m *goModule) owner(importPath string) (module string, found bool) {
	for module := range lang.Up(importPath) {
		if _, found := m.dirs[module]; found {
			return module, true
		}
	}
	return "", false
}

func locate(p *lang.Project, from string, imp lang.Import) lang.Target {
	importPath := imp.Path
	if importPath == "C" || standard.Has(importPath) {
		return lang.Target{Status: lang.Standard}
	}
	m := moduleOf(p, from)
	if m == nil || importPath == "" || importPath[0] == '.' || m.path == "std" || m.path == "cmd" {
		return lang.Target{}
	}
	module, found := m.owner(importPath)
	first, _, _ := strings.Cut(importPath, "/")
	switch {
	case found && m.dirs[module] != "":
		dir := path.Join(m.dirs[module], importPath[len(module):])
		if files := packageFiles(p, dir); len(files) > 0 {
			return lang.InFiles(files...)
		}
		return lang.Target{Status: lang.Missing, Wanted: dir}
	case found || strings.Contains(first, "."):
		return lang.Target{Status: lang.External, Package: importPath}
	case version.Compare(version.Lang(m.version), newestKnown) > 0:
		return lang.Target{Status: lang.Missing, Doubt: "a newer Go may have it"}
	}
	return lang.Target{Status: lang.Missing}
}

// packageFiles returns the files in dir that an importer gets.
func packageFiles(p *lang.Project, dir string) (files []string) {
	for _, file := range p.In(dir) {
		if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			files = append(files, file)
		}
	}
	return files
}

// importPathOf returns the import path of the package that holds file, or "" outside a module.
func importPathOf(p *lang.Project, file string) string {
	m := moduleOf(p, file)
	if m == nil {
		return ""
	}
	if dir := m.dirs[m.path]; dir != "." {
		file = file[len(dir)+1:]
	}
	return path.Join(m.path, path.Dir(file))
}
