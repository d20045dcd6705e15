package golang

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

var modules = lang.Modules{
	ListsDependencies: lang.HasName("go.mod"), Dependencies: dependencies, Scope: lang.NearestManifest, Declares: declares, Pinned: pinned,
	Provides: func(module, pkg string) bool { return strings.HasPrefix(pkg, module+"/") },

	Locate: locate, Standard: standard, SeesSiblings: true, PackageIsFolder: true, ImportPath: importPathOf, MayUse: mayUse, Depends: depends,
	IsPrivate: func(file, pkg string) bool { return pkg == "main" || strings.Contains("/"+file, "/internal/") },
}

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	file, versions := parseGoMod(manifest, p.Read(manifest)), map[string]string{}
	if file == nil {
		return nil, false
	}
	for _, require := range file.Require {
		versions[require.Mod.Path] = require.Mod.Version
	}
	return versions, true
}

// declares counts the modules of the whole workspace.
func declares(p *lang.Project, from, pkg string) bool {
	m := moduleOf(p, from)
	if m == nil {
		return true
	}
	_, found := m.owner(pkg)
	return found
}

func pinned(p *lang.Project, lockfile string) (names []string) {
	for line := range strings.Lines(string(p.Read(lockfile))) {
		if module, _, ok := strings.Cut(line, " "); ok && !strings.Contains(line, "/go.mod ") {
			names = append(names, module)
		}
	}
	return names
}

func mayUse(p *lang.Project, file string) []string {
	found := p.Siblings(file)
	if importPath := importPathOf(p, file); importPath != "" && !strings.HasSuffix(file, "_test.go") {
		found = append(found, p.Containing(importPath)...)
	}
	return found
}

// depends asks for a name from the file too, since an import takes the whole package.
func depends(p *lang.Project, user, file string, imported bool) bool {
	parsed := p.Parse(user, file)
	return (imported || path.Dir(user) == path.Dir(file)) && slices.ContainsFunc(parsed[1].Defs, func(d lang.Def) bool {
		isUsed := parsed[0].Mentions(d.Name) && (d.Kind != lang.KindField || parsed[0].Mentions(d.Parent))
		return isUsed || d.Name == "init" && imported
	})
}
