package imports

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"gateloop/evidence/paths"
)

type packageJSON struct {
	Name                        string
	Main, Module, Types, Source string
	Exports                     json.RawMessage
	Imports                     map[string]json.RawMessage
	Workspaces                  json.RawMessage
	Scripts                     map[string]string

	Dependencies, DevDependencies, PeerDependencies, OptionalDependencies map[string]string
}

func (p *packageJSON) dependencies() map[string]string {
	all := map[string]string{}
	for _, group := range []map[string]string{p.PeerDependencies, p.OptionalDependencies, p.DevDependencies, p.Dependencies} {
		maps.Copy(all, group)
	}
	return all
}

func (r *Resolver) packageJSON(dir string) *packageJSON {
	return r.packages.get(dir, func() *packageJSON {
		p := &packageJSON{}
		if data := r.Read(path.Join(dir, "package.json")); data != nil {
			readJSON(data, p)
		}
		return p
	})
}

// Scripts returns the scripts of the package.json in dir. The caller must not change the result.
func (r *Resolver) Scripts(dir string) map[string]string { return r.packageJSON(dir).Scripts }

// PackageName returns the name of the npm package that holds file, or "".
func (r *Resolver) PackageName(file string) string {
	return r.packageJSON(path.Dir(r.Above(path.Dir(file), "package.json"))).Name
}

// members returns, by name, the folders of the packages in the workspace rooted at dir.
func (r *Resolver) members(dir string) map[string]string {
	return r.workspaces.get(dir, func() map[string]string {
		var globs []string
		var nested struct{ Packages []string }
		if declared := r.packageJSON(dir).Workspaces; json.Unmarshal(declared, &globs) != nil && json.Unmarshal(declared, &nested) != nil {
			if data := r.Read(path.Join(dir, "pnpm-workspace.yaml")); data == nil || yaml.Unmarshal(data, &nested) != nil {
				return nil
			}
		}
		members := map[string]string{}
		for _, file := range r.Named("package.json") {
			included := false
			for _, glob := range slices.Concat(globs, nested.Packages) {
				pattern, negated := strings.CutPrefix(glob, "!")
				if ok, _ := doublestar.Match(path.Join(dir, pattern), path.Dir(file)); ok {
					included = !negated
				}
			}
			if included && !paths.IsVendored(file) {
				members[r.packageJSON(path.Dir(file)).Name] = path.Dir(file)
			}
		}
		return members
	})
}

// localPackage returns the folder of the package that name means in dir, if it is in this tree.
func (r *Resolver) localPackage(dir, name string) (home, doubt string) {
	pinned := false
	for dir := range Up(dir) {
		p := r.packageJSON(dir)
		version := p.Dependencies[name] + p.DevDependencies[name]
		pinned = pinned || version != "" && version != "*" && !strings.HasPrefix(version, "workspace:")
		if scheme, place, _ := strings.Cut(version, ":"); scheme == "file" || scheme == "link" || scheme == "portal" {
			if linked := path.Join(dir, place); r.Has(path.Join(linked, "package.json")) {
				return linked, ""
			}
		}
		if pinned && r.Has(path.Join(dir, "pnpm-workspace.yaml")) { // pnpm links only what asks for it.
			break
		}
		if home = r.members(dir)[name]; p.Name == name {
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
func (r *Resolver) inPackage(home, subpath string) Target {
	exports := r.packageJSON(home).Exports
	if len(exports) == 0 || string(exports) == "null" {
		if subpath == "." {
			return r.entryPoint(home, 1)
		}
		t := r.builtFile(home, []string{subpath}, 0)
		t.Doubt = "the package's build may write it"
		return t
	}
	var subpaths map[string]json.RawMessage
	_ = json.Unmarshal(exports, &subpaths)
	if !slices.ContainsFunc(slices.Collect(maps.Keys(subpaths)), func(key string) bool { return strings.HasPrefix(key, ".") }) {
		subpaths = map[string]json.RawMessage{".": exports}
	}
	return r.throughMap(home, subpaths, subpath)
}

func (r *Resolver) throughImports(dir, specifier string) Target {
	home := path.Dir(r.Above(dir, "package.json"))
	if imports := r.packageJSON(home).Imports; len(imports) > 0 {
		return r.throughMap(home, imports, specifier)
	}
	return Target{}
}

// throughMap resolves name by a package's exports or imports, under every condition at once.
func (r *Resolver) throughMap(home string, entries map[string]json.RawMessage, name string) Target {
	key, star, _ := matchPattern(entries, name)
	targets := leaves(entries[key], 0)
	if len(targets) == 0 {
		return Target{Status: Missing, Wanted: path.Join(home, name)}
	}
	for i, target := range targets {
		if !strings.HasPrefix(target, "./") {
			return Target{}
		}
		targets[i] = strings.ReplaceAll(target, "*", star)
	}
	t := r.builtFile(home, targets, 1)
	if t.Status == Missing && star == "" { // The package promises it, and builds it from we know not what.
		return Target{}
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

func (r *Resolver) entryPoint(home string, depth int) Target {
	p := r.packageJSON(home)
	entries := slices.DeleteFunc([]string{p.Source, p.Types, p.Module, p.Main}, func(entry string) bool { return entry == "" })
	t := r.builtFile(home, append(entries, "index"), depth)
	if t.Status == Missing && (len(entries) > 0 || p.Exports != nil) {
		return Target{}
	}
	return t
}

// builtFile resolves a package's files. Where they are build output, it finds their sources by the usual layout.
func (r *Resolver) builtFile(home string, targets []string, depth int) Target {
	var found Target
	for _, target := range targets {
		found.Files = append(found.Files, r.scriptFile(path.Join(home, target), depth+1).Files...)
	}
	for _, target := range targets {
		parts := strings.Split(path.Clean(target), "/")
		for len(parts) > 1 && slices.Contains([]string{"dist", "lib", "build", "out", "esm", "cjs", "es", "types", "src"}, parts[0]) {
			parts = parts[1:]
		}
		if len(found.Files) == 0 {
			source := path.Join(home, "src", path.Join(parts[:len(parts)-1]...), Stem(parts[len(parts)-1]))
			found.Files, found.Doubt = r.scriptFile(source, 2).Files, "the package's build may differ from its source"
		}
	}
	if len(found.Files) == 0 {
		return Target{Status: Missing, Wanted: path.Join(home, targets[0])}
	}
	slices.Sort(found.Files)
	found.Status, found.Files = Local, slices.Compact(found.Files)
	return found
}

// IsEntryPoint reports whether file is what an import of its npm package, or of that package's folder, leads to.
func (r *Resolver) IsEntryPoint(file string) bool {
	home := path.Dir(r.Above(path.Dir(file), "package.json"))
	return slices.Contains(r.roots.get("entry:"+home, func() []string {
		return append(r.inPackage(home, ".").Files, r.entryPoint(home, 1).Files...)
	}), file)
}
