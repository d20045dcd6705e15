package lang

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A ManifestScope says which manifests can declare a package for a file.
type ManifestScope int

// The scopes.
const (
	ManifestsAbove  ManifestScope = iota // those in its folder and in each above
	NearestManifest                      // only the first of those, and the build sees nothing that it does not declare
	AllManifests                         // all in the tree, since they have no fixed place
)

// A Dependency is a package that a manifest asks for.
type Dependency struct {
	Name    string
	Version string // as written; "" for any
}

// Manifests returns the manifests that can declare a package for the file from, nearest first.
func (p *Project) Manifests(from string) (manifests []string) {
	language := p.Of(from)
	lists, scope := language.Modules.ListsDependencies, language.Modules.Scope
	if lists == nil {
		return nil
	}
	for dir := range Up(path.Dir(from)) {
		for _, file := range p.In(dir) {
			if lists(file) {
				manifests = append(manifests, file)
			}
		}
		if len(manifests) > 0 && scope == NearestManifest {
			break
		}
	}
	if scope != AllManifests {
		return manifests
	}
	return append(manifests, Cached(p, "manifests", string(language.Name), func() []string {
		return slices.DeleteFunc(p.Paths("."), func(file string) bool { return !lists(file) || p.IsTestData(file) || p.IsVendored(file) })
	})...)
}

// Declared returns what a manifest declares, sorted by name. One that does not parse declares the empty name.
func (p *Project) Declared(manifest string) []Dependency {
	return Cached(p, "declared", manifest, func() (declared []Dependency) {
		read := p.Ecosystem(manifest).Modules.Dependencies
		if read == nil {
			return nil
		}
		versions, ok := read(p, manifest)
		if !ok {
			return []Dependency{{}}
		}
		for _, name := range slices.Sorted(maps.Keys(versions)) {
			declared = append(declared, Dependency{name, versions[name]})
		}
		return declared
	})
}

// Declares reports whether a manifest of the file from asks for an External target's Package, or cannot be read.
func (p *Project) Declares(from, pkg string) bool {
	language := p.Of(from)
	if language.Modules.Declares != nil {
		return language.Modules.Declares(p, from, pkg)
	}
	return slices.ContainsFunc(p.Manifests(from), func(manifest string) bool {
		return slices.ContainsFunc(p.Declared(manifest), func(d Dependency) bool { return d.Name == "" || language.Provides(d.Name, pkg) })
	})
}

// Provides reports whether the dependency is one that is imported as pkg.
func (l *Language) Provides(dependency, pkg string) bool {
	return dependency == pkg || l.Modules.Provides != nil && l.Modules.Provides(dependency, pkg)
}

// HasName returns a test of whether a file has one of the names.
func HasName(names ...string) func(file string) bool {
	return func(file string) bool { return slices.Contains(names, path.Base(file)) }
}

// NameWords returns the words of a package's name, in lower case.
func NameWords(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
}

// JoinWithout joins the words that are not among the dropped ones.
func JoinWithout(words []string, dropped ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(dropped, word) }), "")
}
