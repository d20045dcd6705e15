package rust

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

// stringField returns a string from a TOML table, or "".
func stringField(table any, key string) string {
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

func readCrate(p *lang.Project, manifest string) *crate {
	return lang.Cached(p, "Cargo.toml", manifest, func() *crate {
		c := &crate{dir: path.Dir(manifest)}
		if data := p.Read(manifest); data == nil || toml.Unmarshal(data, &c.cargoFile) != nil {
			return nil
		}
		c.name, c.lib = crateName(cmp.Or(c.Lib.Name, c.Package.Name)), path.Join(c.dir, cmp.Or(c.Lib.Path, "src/lib.rs"))
		all := map[string]any{}
		for _, group := range append(slices.Collect(maps.Values(c.Target)), c.cargoDependencies) {
			maps.Copy(all, group.Build)
			maps.Copy(all, group.Dev)
			maps.Copy(all, group.Dependencies)
		}
		c.Dependencies, c.keys = all, map[string]string{}
		for key := range all {
			c.keys[crateName(key)] = key
		}
		for _, target := range slices.Concat(c.Bin, c.Test, c.Example, c.Bench) {
			c.roots = append(c.roots, path.Join(c.dir, target.Path))
		}
		c.roots = p.Existing(append(c.roots, c.lib, path.Join(c.dir, "src/main.rs"), path.Join(c.dir, "build.rs"))...)
		return c
	})
}

func crateOf(p *lang.Project, file string) *crate {
	return readCrate(p, p.Above(path.Dir(file), "Cargo.toml"))
}

// nameOfCrate returns the name by which other crates know the one that holds file, or "".
func nameOfCrate(p *lang.Project, file string) string {
	if c := crateOf(p, file); c != nil {
		return c.name
	}
	return ""
}

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	c, versions := readCrate(p, manifest), map[string]string{}
	if c == nil {
		return nil, false
	}
	tables := []map[string]any{c.Dependencies}
	if c.Workspace != nil {
		tables = append(tables, c.Workspace.Dependencies)
	}
	for _, table := range tables {
		for name, value := range table {
			version, _ := value.(string)
			versions[name] = cmp.Or(version, stringField(value, "version"), versions[name])
		}
	}
	return versions, true
}
