package javascript

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/javascript/npm"

	"gateloop/evidence/lang"
)

// packageIn returns the package in dir, which is empty if there is none.
func packageIn(p *lang.Project, dir string) *npm.Package {
	return lang.Cached(p, "package.json", dir, func() *npm.Package {
		data, _ := plainJSON(p.Read(path.Join(dir, "package.json")))
		if data == nil && !p.Has(path.Join(dir, "pnpm-workspace.yaml")) {
			return &npm.Package{Dir: dir}
		}
		return npm.Parse(p.FS, dir, data)
	})
}

// scriptsIn returns the scripts of the package.json in dir. The caller must not change the result.
func scriptsIn(p *lang.Project, dir string) map[string]string { return packageIn(p, dir).Scripts }

// packageHome returns the folder of the package that holds dir.
func packageHome(p *lang.Project, dir string) string { return path.Dir(p.Above(dir, "package.json")) }

// packageName returns the name of the npm package that holds file, or "".
func packageName(p *lang.Project, file string) string {
	return packageIn(p, packageHome(p, path.Dir(file))).Name
}

// workspaceMembers returns, by name, the folders of the packages in the workspace rooted at dir.
func workspaceMembers(p *lang.Project, dir string) map[string]string {
	return lang.Cached(p, "javascript workspaces", dir, func() map[string]string {
		root, members := packageIn(p, dir), map[string]string{}
		if !root.IsWorkspace() {
			return nil
		}
		for _, file := range p.Named("package.json") {
			if root.Includes(path.Dir(file)) && !p.IsVendored(file) {
				members[packageIn(p, path.Dir(file)).Name] = path.Dir(file)
			}
		}
		return members
	})
}

// localPackage returns the folder of the package that name means in dir, if it is in this tree.
func localPackage(p *lang.Project, dir, name string) (home, doubt string) {
	pinned := false
	for dir := range lang.Up(dir) {
		pkg := packageIn(p, dir)
		version := pkg.Needs[name]
		pinned = pinned || version != "" && version != "*" && !strings.HasPrefix(version, "workspace:")
		if linked, ok := pkg.LocalPath(version); ok && p.Has(path.Join(linked, "package.json")) {
			return linked, ""
		}
		if pinned && p.Has(path.Join(dir, "pnpm-workspace.yaml")) { // pnpm links only what asks for it.
			break
		}
		if home = workspaceMembers(p, dir)[name]; pkg.Name == name {
			home = dir
		}
		if home != "" && name != "" {
			if pinned {
				doubt = "a published version may be installed in its place"
			}
			return home, doubt
		}
	}
	return "", ""
}

// inPackage resolves "." or "./a" in the package at home.
func inPackage(p *lang.Project, home, subpath string) lang.Target {
	exports := packageIn(p, home).Exports
	if len(exports) == 0 || string(exports) == "null" {
		if subpath == "." {
			return entryPoint(p, home, 1)
		}
		t := builtFile(p, home, []string{subpath}, 0)
		t.Doubt = "the package's build may write it"
		return t
	}
	var subpaths map[string]json.RawMessage
	_ = json.Unmarshal(exports, &subpaths)
	if !slices.ContainsFunc(slices.Collect(maps.Keys(subpaths)), func(key string) bool { return strings.HasPrefix(key, ".") }) {
		subpaths = map[string]json.RawMessage{".": exports}
	}
	return throughMap(p, home, subpaths, subpath)
}

func throughImports(p *lang.Project, dir, specifier string) lang.Target {
	home := packageHome(p, dir)
	if imports := packageIn(p, home).Imports; len(imports) > 0 {
		return throughMap(p, home, imports, specifier)
	}
	return lang.Target{}
}

// throughMap resolves name by a package's exports or imports, under every condition at once.
func throughMap(p *lang.Project, home string, entries map[string]json.RawMessage, name string) lang.Target {
	key, star, _ := matchPattern(entries, name)
	targets := leaves(entries[key], 0)
	if len(targets) == 0 {
		return lang.Target{Status: lang.Missing, Wanted: path.Join(home, name)}
	}
	for i, target := range targets {
		if !strings.HasPrefix(target, "./") {
			return lang.Target{}
		}
		targets[i] = strings.ReplaceAll(target, "*", star)
	}
	t := builtFile(p, home, targets, 1)
	if t.Status == lang.Missing && star == "" { // The package promises it, and builds it from we know not what.
		return lang.Target{}
	}
	return t
}

// leaves returns the strings in a tree of conditions and fallbacks.
func leaves(value json.RawMessage, depth int) (targets []string) {
	var one string
	var list []json.RawMessage
	var conditions map[string]json.RawMessage
	if json.Unmarshal(value, &one) == nil && one != "" {
		return []string{one}
	}
	if depth > 8 || json.Unmarshal(value, &list) != nil && json.Unmarshal(value, &conditions) != nil {
		return nil
	}
	for _, condition := range slices.Sorted(maps.Keys(conditions)) {
		list = append(list, conditions[condition])
	}
	for _, inner := range list {
		targets = append(targets, leaves(inner, depth+1)...)
	}
	return targets
}

func entryPoint(p *lang.Project, home string, depth int) lang.Target {
	pkg := packageIn(p, home)
	t := builtFile(p, home, append(slices.Clip(pkg.Mains), "index"), depth)
	if t.Status == lang.Missing && (len(pkg.Mains) > 0 || pkg.Exports != nil) {
		return lang.Target{}
	}
	return t
}

// builtFile resolves a package's files. Where they are build output, it finds their sources by the usual layout.
func builtFile(p *lang.Project, home string, targets []string, depth int) lang.Target {
	var found lang.Target
	for _, target := range targets {
		found.Files = append(found.Files, moduleAt(p, path.Join(home, target), depth+1).Files...)
	}
	for _, target := range targets {
		parts := strings.Split(path.Clean(target), "/")
		for len(parts) > 1 && slices.Contains([]string{"dist", "lib", "build", "out", "esm", "cjs", "es", "types", "src"}, parts[0]) {
			parts = parts[1:]
		}
		if len(found.Files) == 0 {
			source := path.Join(home, "src", path.Join(parts[:len(parts)-1]...), lang.Stem(parts[len(parts)-1]))
			found.Files, found.Doubt = moduleAt(p, source, 2).Files, "the package's build may differ from its source"
		}
	}
	if len(found.Files) == 0 {
		return lang.Target{Status: lang.Missing, Wanted: path.Join(home, targets[0])}
	}
	slices.Sort(found.Files)
	found.Status, found.Files = lang.Local, slices.Compact(found.Files)
	return found
}

// isEntryPoint reports whether file is what an import of its npm package, or of that package's folder, leads to.
func isEntryPoint(p *lang.Project, file string) bool {
	home := packageHome(p, path.Dir(file))
	return slices.Contains(lang.Cached(p, "javascript entry", home, func() []string {
		return append(inPackage(p, home, ".").Files, entryPoint(p, home, 1).Files...)
	}), file)
}
