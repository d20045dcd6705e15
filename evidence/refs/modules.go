package refs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

func (c *checker) checkImports(from string, file *lang.File, want filter) (misses []miss) {
	for i, imp := range slices.Concat(file.Imports, file.Uses) {
		if imp.Optional || len(misses) > maxMisses || !want(imp.Line, imp.End, append([]string{imp.Path}, imp.Names...)...) {
			continue
		}
		isUse := i >= len(file.Imports)
		var found []miss
		switch t := c.Locate(from, imp); {
		case t.Status == imports.Local:
			found = c.checkNames(from, file, imp, t, isUse, want)
		case isUse && file.Language != lang.Rust: // Its import answers for the module. Only Rust needs none.
		case t.Status == imports.Missing && file.Language == lang.Java && c.inSchema(lastWord(lang.Java, imp.Path)):
		case t.Status == imports.Missing && (t.Package == "" || !c.Declares(from, t.Package)):
			found = []miss{c.missingModule(from, imp, t)}
		case t.Status == imports.External && !c.Declares(from, t.Package):
			found = c.undeclared(from, file, imp, t.Package)
		}
		for _, m := range found {
			m.File, m.Line, m.end = from, imp.Line, imp.End
			if m.Doubt == "" && file.Broken && file.Language != lang.Go && (isUse || file.Language == lang.Rust) {
				m.Doubt = "the file does not parse"
			}
			if !slices.ContainsFunc(misses, func(other miss) bool { return other.id == m.id }) {
				misses = append(misses, m)
			}
		}
	}
	return misses
}

func (c *checker) missingModule(from string, imp lang.Import, t imports.Target) miss {
	language := registry.Of(from).Name
	m := miss{Problem: Problem{Kind: Module, Name: imp.Path, Doubt: t.Doubt}, id: "module " + cmp.Or(t.Wanted, imp.Path), word: lastWord(language, imp.Path)}
	if imp.Mod {
		m.Name = strings.TrimPrefix(m.Name, "self::")
	}
	if t.Wanted == "" {
		m.In, m.Nearest = "the standard library", text.Nearest(strings.TrimPrefix(imp.Path, "node:"), imports.StandardNames(language))
		return m
	}
	m.Nearest = c.nearestPath(t.Wanted, from)
	ext := path.Ext(from)
	if c.ignores(t.Wanted, t.Wanted+ext, t.Wanted+".js", t.Wanted+".json", t.Wanted+"/index"+ext) {
		m.ignored, m.Doubt = t.Wanted, "git ignores that path, so a build step may write it"
	}
	switch {
	case m.Doubt != "":
	case t.Package != "" && language != lang.Python:
		m.Doubt = "a package of that name may be installed"
	case language.Family() == lang.JavaScript && text.ContainsOneOf(string(c.Read(c.Above(path.Dir(from), "package.json"))), `"browser": {`):
		m.Doubt = "the package's browser field may map it to another file"
	case language == lang.Java && looksGenerated(m.word):
		m.Doubt = "a code generator may write it"
	case language == lang.Python && (c.extendsPath(t.Wanted) || imp.Path[0] != '.' && c.arrangesImports(from)):
		m.Doubt = "the package finds its modules at run time"
	case language == lang.Go && c.generatesGo(path.Dir(t.Wanted)):
		m.Doubt = "go generate may write it"
	}
	return m
}

// lastWord returns the last element of an import's path, without an extension.
func lastWord(language lang.Name, importPath string) string {
	if language.Family() == lang.JavaScript || language == lang.Go || strings.HasSuffix(importPath, ".rs") {
		return imports.Stem(importPath)
	}
	return importPath[strings.LastIndexAny(importPath, ".:")+1:]
}

// nearestPath returns a file or folder that wanted may be a slip for: a similar name in its place, or its name elsewhere.
func (c *checker) nearestPath(wanted, from string) string {
	dir, name := path.Dir(wanted), path.Base(wanted)
	for dir != "." && len(c.Under(dir)) == 0 {
		dir, name = path.Dir(dir), path.Base(dir)
	}
	byStem := map[string]string{}
	var stems []string
	for _, child := range c.Children(dir) {
		if file := path.Join(dir, child); file != from && (path.Ext(child) == "" || paths.IsCode(child) || path.Ext(child) == ".json") && byStem[imports.Stem(child)] == "" {
			byStem[imports.Stem(child)], stems = file, append(stems, imports.Stem(child))
		}
	}
	nearest := byStem[text.Nearest(imports.Stem(name), stems)]
	// The very name, in a folder close by, beats a similar one.
	for _, file := range c.Named(path.Base(wanted) + path.Ext(from)) {
		if file != from && judged(file) && (nearest == "" || strings.HasPrefix(file, dir+"/") || path.Dir(file) == path.Dir(dir)) {
			nearest = file
		}
	}
	return nearest
}

// ignores reports whether the tree's .gitignore files cover any of the paths, which share a folder.
func (c *checker) ignores(names ...string) bool {
	var patterns []gitignore.Pattern
	for _, dir := range slices.Backward(slices.Collect(imports.Up(path.Dir(names[0])))) {
		domain := strings.Split(dir, "/")
		if dir == "." {
			domain = nil
		}
		for line := range strings.SplitSeq(string(c.Read(path.Join(dir, ".gitignore"))), "\n") {
			if strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, domain))
			}
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return gitignore.NewMatcher(patterns).Match(strings.Split(name, "/"), false) })
}

// looksGenerated reports whether a Java class has the name that a well-known generator gives.
func looksGenerated(class string) bool {
	has := func(test func(string, string) bool, parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return test(class, part) })
	}
	return class == "R" || len(class) > 2 && class[0] == 'Q' && class[1] < 'a' || has(strings.HasPrefix, "AutoValue_", "Immutable", "Dagger", "Hilt_") ||
		has(strings.HasSuffix, "_", "BuildConfig", "Binding", "Grpc", "OuterClass", "OrBuilder", "MapperImpl", "BaseVisitor", "BaseListener")
}

// inSchema reports whether a file that Java classes are generated from names the class.
func (c *checker) inSchema(class string) bool {
	stem := strings.TrimSuffix(strings.TrimSuffix(class, "Parser"), "Lexer")
	return slices.ContainsFunc(c.Containing(stem), func(file string) bool {
		return slices.Contains([]string{".proto", ".thrift", ".avsc", ".avdl", ".g4", ".jj", ".xsd", ".wsdl", ".yaml", ".graphqls", ".aidl"}, path.Ext(file)) ||
			strings.Contains(file, "-templates/")
	})
}

// extendsPath reports whether Python code around a missing module makes modules that are not files.
func (c *checker) extendsPath(wanted string) bool {
	for dir := range imports.Up(path.Dir(wanted)) {
		if src := string(c.Read(dir+"/__init__.py")) + string(c.Read(dir+".py")); text.ContainsOneOf(src, "sys.modules[", "sys.meta_path", "extend_path", "declare_namespace", "__path__ =", "__path__.") {
			return true
		}
	}
	if strings.HasPrefix(path.Base(wanted), "_") && c.Above(path.Dir(wanted), "Cargo.toml", "CMakeLists.txt", "meson.build") != "" {
		return true
	}
	return strings.Contains(string(c.Read(c.Above(path.Dir(wanted), "setup.py"))), "."+path.Base(wanted))
}

// arrangesImports reports whether a Python file changes where modules are found, or declares dependencies of its own.
func (c *checker) arrangesImports(file string) bool {
	return text.ContainsOneOf(string(c.Read(file)), "sys.path.", "sys.modules[", "syspath", "# /// script")
}

// generatesGo reports whether dir may get Go files that git ignores.
func (c *checker) generatesGo(dir string) bool {
	return c.ignores(path.Join(dir, "a.pb.go"), path.Join(dir, "a_gen.go"), path.Join(dir, "a.gen.go"), path.Join(dir, "a_string.go"), path.Join(dir, "a_templ.go"),
		path.Join(dir, "mock_a.go"), path.Join(dir, "a_mock.go"), path.Join(dir, "zz_generated.a.go"), path.Join(dir, "generated.go"), path.Join(dir, "bindata.go"))
}
