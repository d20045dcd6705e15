package python

import (
	"path"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var modules = lang.Modules{
	ListsDependencies: listsDependencies, Dependencies: dependencies, Scope: lang.AllManifests, Provides: provides, Pinned: pinned,
	ImportWord: func(distribution string) string { return strings.ToLower(strings.ReplaceAll(distribution, "-", "_")) },

	Locate: locate, Standard: standard, Separator: ".", Submodules: true, FolderStems: []string{"__init__"},
	ForwardsAll: true, ListsExports: isPackageFile, MayUse: mayUse, Unspelled: unspelled,
	IsPrivate: func(file, _ string) bool { return strings.HasPrefix(moduleName(file), "_") },
}

func listsDependencies(file string) bool {
	switch path.Base(file) {
	case "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", "noxfile.py", "environment.yml", "environment.yaml":
		return true
	}
	return text.HasAnySuffix(file, ".txt", ".in", ".pip") && strings.Contains(file, "requirements")
}

func isPackageFile(file string) bool { return lang.Stem(file) == "__init__" }

func moduleName(file string) string {
	if isPackageFile(file) {
		return path.Base(path.Dir(file))
	}
	return lang.Stem(file)
}

func mayUse(p *lang.Project, file string) []string {
	found := p.Containing(moduleName(file))
	if isPackageFile(file) { // Its modules call it ".".
		found = append(found, p.In(path.Dir(file))...)
	}
	return found
}

func unspelled(_ *lang.Project, file string) []string {
	if isPackageFile(file) {
		return []string{"."}
	}
	return nil
}
