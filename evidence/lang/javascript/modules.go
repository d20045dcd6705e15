package javascript

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	"gateloop/evidence/lang"
)

var modules = lang.Modules{
	ListsDependencies: lang.HasName("package.json", "deno.json"), Dependencies: dependencies, Pinned: pinned,
	Provides: func(dependency, pkg string) bool {
		return dependency == "@types/"+strings.ReplaceAll(strings.TrimPrefix(pkg, "@"), "/", "__")
	},

	Locate: locate, Standard: standard, StandardPrefix: "node:", FolderStems: []string{"index", "mod"}, MayUse: mayUse, Unspelled: unspelled,
	ListsExports: func(string) bool { return true },
}

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	data, ok := plainJSON(p.Read(manifest))
	if path.Base(manifest) == "package.json" {
		return packageIn(p, path.Dir(manifest)).Needs, ok
	}
	var deno struct{ Imports map[string]string }
	_ = json.Unmarshal(data, &deno)
	versions := map[string]string{}
	for key, target := range deno.Imports {
		versions[strings.TrimSuffix(key, "/")] = target
	}
	return versions, ok
}

// pinned reads npm's paths, Yarn's and pnpm's name@version, and Bun's "name": ["name@version".
func pinned(p *lang.Project, lockfile string) (names []string) {
	for line := range strings.Lines(string(p.Read(lockfile))) {
		if i := strings.LastIndex(line, "node_modules/"); i >= 0 {
			name, _, _ := strings.Cut(line[i+len("node_modules/"):], `"`)
			names = append(names, strings.TrimSpace(name))
		} else if line = strings.TrimLeft(line[strings.Index(line, `["`)+1:], " \t\"'/"); len(line) > 1 {
			if at := strings.IndexByte(line[1:], '@'); at >= 0 {
				names = append(names, line[:at+1])
			}
		}
	}
	return names
}

func mayUse(p *lang.Project, file string) []string {
	language := p.Of(file)
	found := p.Containing(language.ModuleName(file))
	if language.StandsForFolder(file) || lang.Stem(file) == "main" || lang.Stem(file) == "lib" { // The files inside need not name it.
		for _, f := range p.Under(path.Dir(file)) {
			found = append(found, f.Path)
		}
	}
	if !isEntryPoint(p, file) {
		return found
	}
	for _, f := range p.Under(path.Dir(p.Above(path.Dir(file), "package.json"))) {
		if p.IsTestPath(f.Path) { // It may import "..".
			found = append(found, f.Path)
		}
	}
	return append(found, p.Containing(packageName(p, file))...)
}

func unspelled(p *lang.Project, file string) []string {
	if p.Of(file).StandsForFolder(file) || isEntryPoint(p, file) {
		return []string{".", "#", "~", "@/", cmp.Or(packageName(p, file), ".")}
	}
	return nil
}
