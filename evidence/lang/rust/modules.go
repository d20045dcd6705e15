package rust

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

var modules = lang.Modules{
	ListsDependencies: lang.HasName("Cargo.toml"), Dependencies: dependencies, Scope: lang.NearestManifest, Provides: provides,
	ImportWord: func(dependency string) string { return strings.ToLower(crateName(dependency)) },

	Locate: locate, Separator: "::", Submodules: true, FolderStems: []string{"mod"}, MayUse: mayUse, Unspelled: unspelled,
}

// provides allows for the usual ways in which a library's name differs from its package's: md-5 is md5, and rust-ini is ini.
func provides(dependency, pkg string) bool {
	words, want := lang.NameWords(dependency), strings.Join(lang.NameWords(pkg), "")
	return want == strings.Join(words, "") || want == lang.JoinWithout(words, "rust", "rs")
}

func isUsualRoot(file string) bool { return lang.Stem(file) == "lib" || lang.Stem(file) == "main" }

func mayUse(p *lang.Project, file string) []string {
	found := p.Containing(p.Of(file).ModuleName(file))
	if !isUsualRoot(file) && lang.Stem(file) != "mod" { // Its modules call it super.
		return append(found, p.In(strings.TrimSuffix(file, ".rs"))...)
	}
	found = append(found, p.Paths(path.Dir(file))...)
	if lang.Stem(file) == "lib" {
		found = append(found, p.Containing(nameOfCrate(p, file))...)
	}
	return found
}

func unspelled(p *lang.Project, file string) []string {
	if isUsualRoot(file) {
		return []string{"super", "crate", nameOfCrate(p, file)}
	}
	return []string{"super"}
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

// parentModules returns the files that, by the usual layout, may declare file as their module.
func parentModules(p *lang.Project, file string) []string {
	c := crateOf(p, file)
	if c == nil || slices.Contains(c.roots, file) {
		return nil
	}
	dir := path.Dir(file)
	if path.Base(file) == "mod.rs" {
		dir = path.Dir(dir)
	}
	parents := p.Existing(dir+".rs", path.Join(dir, "mod.rs"))
	for _, root := range append(p.Existing(path.Join(dir, "main.rs")), c.roots...) {
		if path.Dir(root) == dir && root != file && path.Base(root) != "build.rs" && !slices.Contains(parents, root) {
			parents = append(parents, root)
		}
	}
	return parents
}

// crateRoots returns the files that `crate` may mean in file.
func crateRoots(p *lang.Project, c *crate, file string) []string {
	return lang.Cached(p, "rust crate", file, func() []string { return rootsAbove(p, c, file, 0) })
}

func rootsAbove(p *lang.Project, c *crate, file string, depth int) (roots []string) {
	if c.isRoot(file) {
		roots = append(roots, file)
	}
	for _, parent := range parentModules(p, file) {
		if depth < 32 && (len(parent) < len(file) || c.isRoot(parent) || path.Base(parent) == "mod.rs") {
			roots = append(roots, rootsAbove(p, c, parent, depth+1)...)
		}
	}
	return roots
}

func locate(p *lang.Project, from string, imp lang.Import) lang.Target {
	segments := strings.Split(imp.Path, "::")
	first := segments[0]
	if standard.Has(first) {
		return lang.Target{Status: lang.Standard}
	}
	c := crateOf(p, from)
	if c == nil {
		return lang.Target{}
	}
	if imp.Mod {
		return declaredModule(p, c, from, segments)
	}
	files := []string{from}
	switch first {
	case "self":
		segments = segments[1:]
	case "crate":
		files, segments = crateRoots(p, c, from), segments[1:]
	case "super":
		for ; len(segments) > 0 && segments[0] == "super" && len(files) > 0; segments = segments[1:] {
			files = parentModules(p, files[0])
		}
	default:
		if other := localCrate(p, c, first); other != nil {
			c, files, segments = other, p.Existing(other.lib), segments[1:]
		} else if files = crateRoots(p, c, from); c.Package.Edition != nil && c.Package.Edition != "2015" || len(childModules(p, c, files, first)) == 0 {
			return lang.Target{Status: lang.External, Package: first}
		}
	}
	for ; len(segments) > 0; segments = segments[1:] {
		children := childModules(p, c, files, segments[0])
		if len(children) == 0 {
			break
		}
		files = children
	}
	if len(files) == 0 {
		return lang.Target{}
	}
	return lang.Target{Status: lang.Local, Files: files, Rest: segments}
}

func childModules(p *lang.Project, c *crate, files []string, name string) []string {
	for _, file := range files {
		base := path.Join(c.childDir(file), name)
		if children := p.Existing(base+".rs", base+"/mod.rs"); len(children) > 0 && !slices.Contains(c.roots, children[0]) {
			return children
		}
	}
	return nil
}

// declaredModule resolves `mod name;`. A file that a path attribute mounts keeps its modules beside it, so that place counts too.
func declaredModule(p *lang.Project, c *crate, from string, segments []string) lang.Target {
	if segments[0] != "self" {
		file := path.Join(path.Dir(from), segments[0])
		if p.Has(file) {
			return lang.InFiles(file)
		}
		return lang.Target{Status: lang.Missing, Wanted: strings.TrimSuffix(file, ".rs")}
	}
	wanted, beside := path.Join(c.childDir(from), path.Join(segments[1:]...)), path.Join(path.Dir(from), path.Join(segments[1:]...))
	if files := p.Existing(wanted+".rs", wanted+"/mod.rs", beside+".rs", beside+"/mod.rs"); len(files) > 0 {
		return lang.InFiles(files[0])
	}
	return lang.Target{Status: lang.Missing, Wanted: wanted}
}

// localCrate returns the crate in this tree that name means in c: its own library, or a path dependency.
func localCrate(p *lang.Project, c *crate, name string) *crate {
	if key, declared := c.keys[name]; declared {
		owner, dependency := c, c.Dependencies[key]
		for dir := range lang.Up(c.dir) {
			if root := readCrate(p, path.Join(dir, "Cargo.toml")); stringField(dependency, "path") == "" && root != nil && root.Workspace != nil {
				owner, dependency = root, root.Workspace.Dependencies[key]
			}
		}
		if place := stringField(dependency, "path"); place != "" {
			return readCrate(p, path.Join(owner.dir, place, "Cargo.toml"))
		}
		return nil
	}
	if name == c.name {
		return c
	}
	return nil
}

// standard holds the crates that need no declaration, and the primitive types, which paths can start with too.
const standard lang.WordSet = "std core alloc proc_macro test bool char str f16 f32 f64 f128 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize"
