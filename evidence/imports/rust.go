package imports

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/lang"
)

type cargoTarget struct{ Name, Path string }

// A Cargo dependency is a version or a table, so its value has no one type.
type cargoDependencies struct {
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Build        map[string]any `toml:"build-dependencies"`
}

type cargoFile struct {
	cargoDependencies
	Package struct {
		Name    string
		Edition any
	}
	Lib                       cargoTarget
	Bin, Test, Example, Bench []cargoTarget
	Target                    map[string]cargoDependencies
	Workspace                 *cargoDependencies
}

func (f *cargoFile) all() map[string]any {
	all := map[string]any{}
	for _, group := range append(slices.Collect(maps.Values(f.Target)), f.cargoDependencies) {
		maps.Copy(all, group.Build)
		maps.Copy(all, group.Dev)
		maps.Copy(all, group.Dependencies)
	}
	return all
}

// field returns a string from a TOML table, or "".
func field(table any, key string) string {
	fields, _ := table.(map[string]any)
	value, _ := fields[key].(string)
	return value
}

// A crate is one Cargo package.
type crate struct {
	cargoFile
	dir, name, lib string
	roots          []string          // the files that the manifest names as targets
	keys           map[string]string // each dependency's key in the manifest, by the name that code uses
}

func crateName(name string) string { return strings.ReplaceAll(name, "-", "_") }

func (r *Resolver) crate(manifest string) *crate {
	return r.crates.get(manifest, func() *crate {
		c := &crate{dir: path.Dir(manifest)}
		if data := r.Read(manifest); data == nil || toml.Unmarshal(data, &c.cargoFile) != nil {
			return nil
		}
		c.name, c.lib = crateName(cmp.Or(c.Lib.Name, c.Package.Name)), path.Join(c.dir, cmp.Or(c.Lib.Path, "src/lib.rs"))
		c.Dependencies, c.keys = c.all(), map[string]string{}
		for key := range c.Dependencies {
			c.keys[crateName(key)] = key
		}
		for _, target := range slices.Concat(c.Bin, c.Test, c.Example, c.Bench) {
			c.roots = append(c.roots, path.Join(c.dir, target.Path))
		}
		c.roots = r.existing(append(c.roots, c.lib, path.Join(c.dir, "src/main.rs"), path.Join(c.dir, "build.rs"))...)
		return c
	})
}

func (r *Resolver) crateOf(file string) *crate { return r.crate(r.Above(path.Dir(file), "Cargo.toml")) }

// CrateName returns the name by which other crates know the one that holds file, or "".
func (r *Resolver) CrateName(file string) string {
	if c := r.crateOf(file); c != nil {
		return c.name
	}
	return ""
}

// isRoot reports whether Cargo compiles file as a crate's root, by its manifest or by its place.
func (c *crate) isRoot(file string) bool {
	dir := path.Dir(file)
	if path.Base(file) == "main.rs" {
		dir = path.Dir(dir)
	}
	return slices.Contains(c.roots, file) || path.Base(file) != "mod.rs" &&
		slices.ContainsFunc([]string{"src/bin", "tests", "examples", "benches"}, func(auto string) bool { return dir == path.Join(c.dir, auto) })
}

// childDir returns the folder of the modules that file declares.
func (c *crate) childDir(file string) string {
	if path.Base(file) == "mod.rs" || c.isRoot(file) {
		return path.Dir(file)
	}
	return strings.TrimSuffix(file, ".rs")
}

// RustParents returns the files that, by the usual layout, may declare file as their module.
func (r *Resolver) RustParents(file string) []string {
	c := r.crateOf(file)
	if c == nil || slices.Contains(c.roots, file) {
		return nil
	}
	dir := path.Dir(file)
	if path.Base(file) == "mod.rs" {
		dir = path.Dir(dir)
	}
	parents := r.existing(dir+".rs", path.Join(dir, "mod.rs"))
	for _, root := range append(r.existing(path.Join(dir, "main.rs")), c.roots...) {
		if path.Dir(root) == dir && root != file && path.Base(root) != "build.rs" && !slices.Contains(parents, root) {
			parents = append(parents, root)
		}
	}
	return parents
}

// rustRoots returns the files that `crate` may mean in file.
func (r *Resolver) rustRoots(c *crate, file string) []string {
	return r.roots.get("crate:"+file, func() []string { return r.climb(c, file, 0) })
}

func (r *Resolver) climb(c *crate, file string, depth int) (roots []string) {
	if c.isRoot(file) {
		roots = append(roots, file)
	}
	for _, parent := range r.RustParents(file) {
		if depth < 32 && (len(parent) < len(file) || c.isRoot(parent) || path.Base(parent) == "mod.rs") {
			roots = append(roots, r.climb(c, parent, depth+1)...)
		}
	}
	return roots
}

func (r *Resolver) locateRust(from string, imp lang.Import) Target {
	segments := strings.Split(imp.Path, "::")
	first := segments[0]
	if slices.Contains(rustStandard, first) {
		return Target{Status: Standard}
	}
	c := r.crateOf(from)
	if c == nil {
		return Target{}
	}
	if imp.Mod {
		return r.rustModule(c, from, segments)
	}
	files := []string{from}
	switch first {
	case "self":
		segments = segments[1:]
	case "crate":
		files, segments = r.rustRoots(c, from), segments[1:]
	case "super":
		for ; len(segments) > 0 && segments[0] == "super" && len(files) > 0; segments = segments[1:] {
			files = r.RustParents(files[0])
		}
	default:
		if other := r.localCrate(c, first); other != nil {
			c, files, segments = other, r.existing(other.lib), segments[1:]
		} else if files = r.rustRoots(c, from); c.Package.Edition != nil && c.Package.Edition != "2015" || len(r.rustChildren(c, files, first)) == 0 {
			return Target{Status: External, Package: first}
		}
	}
	for ; len(segments) > 0; segments = segments[1:] {
		children := r.rustChildren(c, files, segments[0])
		if len(children) == 0 {
			break
		}
		files = children
	}
	if len(files) == 0 {
		return Target{}
	}
	return Target{Status: Local, Files: files, Rest: segments}
}

func (r *Resolver) rustChildren(c *crate, files []string, name string) []string {
	for _, file := range files {
		base := path.Join(c.childDir(file), name)
		if children := r.existing(base+".rs", base+"/mod.rs"); len(children) > 0 && !slices.Contains(c.roots, children[0]) {
			return children
		}
	}
	return nil
}

// rustModule resolves `mod name;`. A file that a path attribute mounts keeps its modules beside it, so that place counts too.
func (r *Resolver) rustModule(c *crate, from string, segments []string) Target {
	if segments[0] != "self" {
		file := path.Join(path.Dir(from), segments[0])
		if r.Has(file) {
			return local(file)
		}
		return Target{Status: Missing, Wanted: strings.TrimSuffix(file, ".rs")}
	}
	wanted, beside := path.Join(c.childDir(from), path.Join(segments[1:]...)), path.Join(path.Dir(from), path.Join(segments[1:]...))
	if files := r.existing(wanted+".rs", wanted+"/mod.rs", beside+".rs", beside+"/mod.rs"); len(files) > 0 {
		return local(files[0])
	}
	return Target{Status: Missing, Wanted: wanted}
}

// localCrate returns the crate in this tree that name means in c: its own library, or a path dependency.
func (r *Resolver) localCrate(c *crate, name string) *crate {
	if key, declared := c.keys[name]; declared {
		owner, dependency := c, c.Dependencies[key]
		for dir := range Up(c.dir) {
			if root := r.crate(path.Join(dir, "Cargo.toml")); field(dependency, "path") == "" && root != nil && root.Workspace != nil {
				owner, dependency = root, root.Workspace.Dependencies[key]
			}
		}
		if place := field(dependency, "path"); place != "" {
			return r.crate(path.Join(owner.dir, place, "Cargo.toml"))
		}
		return nil
	}
	if name == c.name {
		return c
	}
	return nil
}
