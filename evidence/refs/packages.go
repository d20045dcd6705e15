package refs

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

// undeclared returns the miss for a package that no manifest asks for, unless the name is no package after all.
func (c *checker) undeclared(from string, file *lang.File, imp lang.Import, pkg string) []miss {
	m := miss{Problem: Problem{Kind: Package, Name: pkg}, id: "package " + pkg, word: pkg}
	manifests := c.Manifests(from)
	if len(manifests) > 0 {
		m.In = manifests[0]
	}
	names := slices.Clone(imports.StandardNames(file.Language))
	for _, manifest := range manifests {
		for _, dependency := range c.Declared(manifest) {
			names = append(names, dependency.Name)
		}
	}
	m.Nearest = text.Nearest(pkg, names)
	switch file.Language.Family() {
	case lang.Rust:
		s := c.search(pkg)
		if s.asker = from; s.in([]string{from}) || s.throughGlobs(from, file, false) || s.mentioned {
			return nil
		}
		m.Doubt = s.doubt
		if slices.ContainsFunc(file.Uses, func(use lang.Import) bool { return use.Line == imp.Line && use.Path == imp.Path }) && file.Open {
			m.Doubt = "a macro may bring it into scope"
		}
	case lang.Java:
		m.Doubt = "it may come with another dependency"
	case lang.Python:
		if same := slices.Concat(c.Named(pkg+".py"), c.folders(pkg)); len(same) > 0 {
			m.Nearest, m.Doubt = same[0], "the project has a module of that name, which may be on the path"
		}
		if c.arrangesImports(from) {
			m.Doubt = "the file arranges its own imports"
		} else if imp.TypeOnly {
			m.Doubt = "only a type checker imports it"
		}
	case lang.JavaScript:
		if same := c.Under(path.Join(path.Dir(m.In), "src", strings.TrimPrefix(pkg, "@"))); len(same) > 0 {
			m.Doubt = "a bundler may map the name to the folder that has it"
		}
	}
	if m.Doubt == "" && file.Language != lang.Go && file.Language != lang.Rust && inFolder(from, "docs", "doc", "examples", "example", "samples", "benchmarks", "bench") {
		m.Doubt = "examples and documentation often have an environment of their own"
	}
	return []miss{m}
}

// folders returns the Python packages, in any folder, that have this name.
func (c *checker) folders(name string) (dirs []string) {
	for _, file := range c.Named("__init__.py") {
		if dir := path.Dir(file); path.Base(dir) == name && !paths.IsVendored(file) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// lacksPackage reports whether nothing supplies an undeclared package, and may weaken m.
func (f *finder) lacksPackage(m *miss) bool {
	language := registry.Of(m.File).Name.Family()
	m.Removed = slices.ContainsFunc(f.gone.dependencies, func(name string) bool { return imports.Provides(language, name, m.Name) }) && f.Old.Declares(m.File, m.Name)
	switch {
	case m.Removed && (language == lang.Python || language == lang.JavaScript || language == lang.Java):
		m.Doubt = "it may still come with another dependency"
		return !f.new.locked(m.File, m.Name)
	case m.Removed:
		return true
	case !f.wrote(m.File, m.Line, m.end):
		m.Removed = true // It was the project's own module.
		return !f.host.hasPackage(m.File, m.Name)
	case f.importedByBase(m.File, m.Name) || f.new.locked(m.File, m.Name) || f.new.configured(m.File, m.Name) ||
		delta.HasWord([]byte(f.options.Setup), m.Name) || f.host.hasPackage(m.File, m.Name):
		return false
	}
	if language == lang.Python && m.Doubt == "" && f.gone.addsPythonDependency {
		m.Doubt = "a dependency that the change adds may be imported under this name"
	}
	return true
}

// importedByBase reports whether any of the base's files imports the package. For Java, one from the same project will do.
func (f *finder) importedByBase(from, pkg string) bool {
	language := registry.Of(from).Name.Family()
	if parts := strings.Split(pkg, "."); language == lang.Java {
		pkg = strings.Join(parts[:min(len(parts), 3)], ".")
	}
	known, seen := f.witnessed["imported "+pkg]
	if seen {
		return known
	}
	files := slices.DeleteFunc(f.Old.Containing(pkg), func(file string) bool { return registry.Of(file).Name.Family() != language || !judged(file) })
	for batch := range slices.Chunk(files[:min(len(files), maxSuspects)], 8) {
		for i, file := range f.Old.Parse(batch...) {
			known = known || slices.ContainsFunc(slices.Concat(file.Imports, file.Uses), func(imp lang.Import) bool {
				if !strings.HasPrefix(imp.Path, pkg) {
					return false
				}
				t := f.Old.Locate(batch[i], imp)
				return t.Status == imports.External && (t.Package == pkg || language == lang.Java)
			})
		}
		if known {
			break
		}
	}
	f.witnessed["imported "+pkg] = known
	return known
}

// locked reports whether a lock file above from installs the package. Cargo's does not let a crate import it.
func (c *checker) locked(from, pkg string) bool {
	language := registry.Of(from).Name.Family()
	for dir := range imports.Up(path.Dir(from)) {
		for _, file := range c.In(dir) {
			if language == lang.Rust || imports.Ecosystem(paths.ManifestOf(file)) != language || language == "" {
				continue
			}
			for line := range bytes.Lines(c.Read(file)) {
				if name := lockedName(language, line); name != "" && imports.Provides(language, name, pkg) {
					return true
				}
			}
		}
	}
	return false
}

// lockedName returns the package that a line of a lock file pins, or "".
func lockedName(language lang.Name, line []byte) string {
	s := strings.TrimSpace(string(line))
	switch language {
	case lang.Go:
		if module, _, _ := strings.Cut(s, " "); !strings.Contains(s, "/go.mod ") {
			return module
		}
	case lang.Python:
		if name, ok := strings.CutPrefix(s, "name = "); ok {
			return strings.Trim(name, `"`)
		} else if name, ok := strings.CutSuffix(s, ": {"); ok {
			return strings.Trim(name, `"`)
		}
	default:
		if i := strings.LastIndex(s, "node_modules/"); i >= 0 {
			name, _, _ := strings.Cut(s[i+len("node_modules/"):], `"`)
			return name
		}
		// yarn's and pnpm's name@version, and bun's "name": ["name@version".
		if s = strings.TrimLeft(s[strings.Index(s, `["`)+1:], `"'/`); len(s) > 1 {
			if at := strings.IndexByte(s[1:], '@'); at >= 0 {
				return s[:at+1]
			}
		}
	}
	return ""
}

// configured reports whether something other than a manifest supplies the package:
// a bundler's alias, an ambient declaration, a virtual module, or an install command in CI or a Dockerfile.
func (c *checker) configured(from, pkg string) bool {
	language := registry.Of(from).Name.Family()
	files := c.Containing(pkg)
	return slices.ContainsFunc(files[:min(len(files), maxSuspects)], func(file string) bool {
		name := path.Base(file)
		isConfig := language == lang.JavaScript && file != from && (text.ContainsOneOf(name, "config", "rc.", ".d.ts", "importmap", ".html") || name == "package.json")
		if !isConfig && (registry.Of(file).Name != "" || paths.IsDoc(file) || paths.IsLockfile(file)) {
			return false
		}
		for line := range bytes.Lines(c.Read(file)) {
			if delta.HasWord(line, pkg) && (isConfig && name != "package.json" && text.ContainsOneOf(string(line), `"`+pkg+`"`, `'`+pkg+`'`, `"`+pkg+"/", `'`+pkg+"/", pkg+":") ||
				text.ContainsOneOf(string(line), "install ", `"`+pkg+`": false`, "^"+pkg, "--with ")) {
				return true
			}
		}
		return false
	})
}
