package refs

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// undeclared returns the miss for a package that no manifest asks for, unless the name is no package after all.
func (c *checker) undeclared(r lang.Reference) []miss {
	language, pkg := registry.Of(r.From), r.Target.Package
	r.Name = pkg
	opinion := language.References.WeighPackage.Ask(r)
	if opinion.Exists {
		return nil
	}
	m := miss{Problem: Problem{Kind: Package, Name: pkg, Doubt: opinion.Doubt}, id: "package " + pkg, word: pkg}
	manifests := c.Manifests(r.From)
	if len(manifests) > 0 {
		m.In = manifests[0]
	}
	names := language.Modules.Standard.All()
	for _, manifest := range manifests {
		for _, dependency := range c.Declared(manifest) {
			names = append(names, dependency.Name)
		}
	}
	m.Nearest = cmp.Or(opinion.Nearest, text.Nearest(pkg, names))
	isExample := inFolder(r.From, "docs", "doc", "examples", "example", "samples", "benchmarks", "bench")
	if m.Doubt == "" && isExample && language.Modules.Scope != lang.NearestManifest {
		m.Doubt = "examples and documentation often have an environment of their own"
	}
	return []miss{m}
}

// lacksPackage reports whether nothing supplies an undeclared package, and may weaken m.
func (f *finder) lacksPackage(m *miss) bool {
	language := registry.Of(m.File)
	m.Removed = slices.ContainsFunc(f.gone.dependencies, func(d dependency) bool { return language.Provides(d.name, m.Name) }) && f.Old.Declares(m.File, m.Name)
	switch {
	case m.Removed && language.Modules.Scope != lang.NearestManifest:
		m.Doubt = "it may still come with another dependency"
		return !f.new.locked(m.File, m.Name)
	case m.Removed:
		return true
	case !f.wrote(m.File, m.Line, m.end):
		m.Removed = true // It was the project's own module.
		return !f.isInstalled(m.File, m.Name)
	case f.importedByBase(m.File, m.Name) || f.new.locked(m.File, m.Name) || f.new.configured(m.File, m.Name) ||
		text.HasWord([]byte(f.options.Setup), m.Name) || f.isInstalled(m.File, m.Name):
		return false
	}
	if m.Doubt == "" && language.References.AnyImportName && f.gone.addsDependency[language.Family()] {
		m.Doubt = "a dependency that the change adds may be imported under this name"
	}
	return true
}

// importedByBase reports whether any of the base's files imports the package. Where packages have a publisher, any of its will do.
func (f *finder) importedByBase(from, pkg string) bool {
	publisher := registry.Of(from).References.Publisher
	if publisher != nil {
		pkg = publisher(pkg)
	}
	return lang.Cached(f.Old.Project, "imports", pkg, func() bool {
		files := f.holdersOnBase(pkg, from)
		for batch := range slices.Chunk(files[:min(len(files), maxSuspects)], 8) {
			for i, file := range f.Old.Parse(batch...) {
				for _, imp := range slices.Concat(file.Imports, file.Uses) {
					if !strings.HasPrefix(imp.Path, pkg) {
						continue
					}
					if t := f.Old.Locate(batch[i], imp); t.Status == lang.External && (t.Package == pkg || publisher != nil) {
						return true
					}
				}
			}
		}
		return false
	})
}

// locked reports whether a lock file above from installs the package.
func (c *checker) locked(from, pkg string) bool {
	language := registry.Of(from)
	for dir := range lang.Up(path.Dir(from)) {
		for _, file := range c.In(dir) {
			if language.Modules.Pinned == nil || registry.Ecosystem(paths.ManifestOf(file)).Family() != language.Family() {
				continue
			}
			pinned := lang.Cached(c.Project, "pinned", file, func() []string { return language.Modules.Pinned(c.Project, file) })
			if slices.ContainsFunc(pinned, func(name string) bool { return language.Provides(name, pkg) }) {
				return true
			}
		}
	}
	return false
}

// configured reports whether something other than a manifest supplies the package:
// a bundler's alias, an ambient declaration, a virtual module, or an install command in CI or a Dockerfile.
func (c *checker) configured(from, pkg string) bool {
	references, files := &registry.Of(from).References, c.Containing(pkg)
	supplying, aliases := []string{"install "}, []string{`"` + pkg + `"`, `'` + pkg + `'`, `"` + pkg + "/", `'` + pkg + "/", pkg + ":"}
	for _, form := range references.Supplying {
		supplying = append(supplying, strings.ReplaceAll(form, "NAME", pkg))
	}
	return slices.ContainsFunc(files[:min(len(files), maxSuspects)], func(file string) bool {
		forms := supplying
		if references.MayHoldAliases != nil && file != from && references.MayHoldAliases(path.Base(file)) {
			forms = slices.Concat(supplying, aliases)
		} else if registry.HasParser(file) || paths.IsDoc(file) || paths.IsLockfile(file) {
			return false
		}
		for line := range bytes.Lines(c.Read(file)) {
			if text.HasWord(line, pkg) && text.ContainsOneOf(string(line), forms...) {
				return true
			}
		}
		return false
	})
}
