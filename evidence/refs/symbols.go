package refs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/trace/text"
)

// A search looks for one name in a module, and in the modules that it takes everything from.
type search struct {
	*checker
	name string
	// asker is the file with the reference, which does not define the name just by mentioning it.
	asker string
	seen  map[string]bool
	doubt string
	// mentioned means that a module which can define more than it shows has the name in its text.
	mentioned bool
	names     []string // all that were on offer
}

func (c *checker) search(name string) *search {
	return &search{checker: c, name: name, seen: map[string]bool{}}
}

// in reports whether one of the files offers the name.
func (s *search) in(files []string) bool {
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return s.seen[file] })
	parsed := s.Parse(files...)
	for i, file := range parsed {
		if s.seen[files[i]] = true; file.Language == "" || file.Offers(s.name) && (files[i] != s.asker || s.mentionedBeside()) {
			return true
		}
	}
	for i, file := range parsed {
		s.names = append(s.names, file.Names...)
		if file.Open || file.Broken {
			if files[i] != s.asker && delta.HasWord(s.Read(files[i]), s.name) || files[i] == s.asker && s.mentionedBeside() {
				s.mentioned = true
			}
			s.doubt = "the module can define names that its text does not show"
		}
		if s.throughGlobs(files[i], file, true) {
			return true
		}
	}
	return false
}

// mentionedBeside reports whether the asker has the name anywhere but in the reference, and in Rust paths that start with it.
func (s *search) mentionedBeside() bool {
	source := s.Read(s.asker)
	paths := delta.CountWord(source, s.name+"::")
	return delta.CountWord(source, s.name) > max(paths, 1)
}

// throughGlobs looks in the modules that file imports everything from.
func (s *search) throughGlobs(from string, file *lang.File, forwardedOnly bool) bool {
	for _, imp := range file.Imports {
		if !slices.Contains(imp.Names, "*") || forwardedOnly && !imp.Forward || s.name == "default" && file.Language != lang.Rust {
			continue
		}
		t := s.Locate(from, imp)
		if t.Status == imports.Local && len(t.Rest) == 0 {
			if _, isModule := s.Submodule(from, imp, s.name); isModule || s.in(t.Files) {
				return true
			}
			continue
		}
		if t.Status == imports.Local && len(t.Rest) == 1 && s.inInnerModule(t.Files[0], t.Rest[0]) {
			return true
		}
		// Variants and the standard preludes' traits start with a capital.
		last := lastWord(file.Language, imp.Path)
		if file.Language != lang.Rust || lang.IsCapitalized(s.name) || !lang.IsCapitalized(last) && (t.Status != imports.Standard || last != "prelude") {
			s.doubt = "it may come from " + imp.Path + ", all of whose names are imported"
		}
	}
	return false
}

// inInnerModule looks in a Rust module that has no file of its name: an inline one, an enum, or one that a path attribute mounts.
func (s *search) inInnerModule(from, module string) bool {
	file := s.Parse(from)[0]
	return slices.ContainsFunc(file.Defs, func(d lang.Def) bool { return d.Parent == module && d.Name == s.name }) ||
		slices.ContainsFunc(file.Imports, func(imp lang.Import) bool {
			return imp.Mod && strings.HasSuffix(imp.Path, ".rs") && s.in(s.Locate(from, imp).Files)
		})
}

// checkNames checks what imp takes from the project's own module t.
func (c *checker) checkNames(from string, file *lang.File, imp lang.Import, t imports.Target, isUse bool, want filter) (misses []miss) {
	if strings.Contains(imp.Path, "?") { // A bundler's query makes another module of the file.
		return nil
	}
	names, files := imp.Names, t.Files
	if len(t.Rest) > 0 {
		names = t.Rest[:1]
	}
	if file.Language == lang.Go && path.Dir(from) == path.Dir(files[0]) { // An external test sees export_test.go too.
		files = c.GoPackage(path.Dir(from), true)
	}
	for _, name := range names {
		if name == "*" || name == "" || len(misses) > maxMisses || !want(imp.Line, imp.End, imp.Path, name) || isImplicit(file.Language, name) {
			continue
		}
		inner, isModule := c.Submodule(from, imp, name)
		if len(t.Rest) == 0 && (isModule || file.Language == lang.Python && inner.Status == imports.Unknown) {
			continue
		}
		s := c.search(name)
		if s.asker = from; s.in(files) || c.suppliedOtherwise(from, imp, files, name, isUse) {
			continue
		}
		m := miss{Problem: Problem{Kind: Symbol, Name: name, In: imp.Path, Doubt: cmp.Or(t.Doubt, s.doubt)}, word: name, faint: s.mentioned}
		m.id = "symbol " + name + " in " + append(slices.Clip(files), imp.Path)[0]
		switch file.Language {
		case lang.Python:
			if len(files) == 0 || strings.Contains(files[0], "__init__") {
				module := c.missingModule(from, lang.Import{Path: imp.Path + "." + name}, inner)
				m.ignored, m.Doubt = module.ignored, cmp.Or(m.Doubt, module.Doubt)
				s.names = append(s.names, imports.Stem(module.Nearest))
			}
			if t.Package != "" && len(files) == 0 { // A mere folder may share its name with an installed package.
				if c.Declares(from, t.Package) {
					continue
				}
				m.Doubt = "a package of that name may be installed"
			}
		case lang.Rust:
			if m.In = files[0]; !c.conventional(from) {
				m.Doubt = "the file's place in its crate is not the usual one"
			}
		case lang.Go:
			if c.generatesGo(path.Dir(files[0])) {
				m.Doubt = "go generate may write it"
			}
		}
		m.Nearest = text.Nearest(name, s.names)
		misses = append(misses, m)
	}
	return misses
}

// isImplicit reports whether every module, or every class, has the name.
func isImplicit(language lang.Name, name string) bool {
	switch language.Family() {
	case lang.Python:
		return slices.Contains(strings.Fields("__name__ __file__ __doc__ __path__ __dict__ __package__ __spec__ __loader__ __class__ __annotations__ __builtins__"), name)
	case lang.JavaScript:
		return slices.Contains([]string{"__esModule", "hasOwnProperty", "toString", "constructor"}, name)
	case lang.Java:
		return slices.Contains([]string{"toString", "hashCode", "equals", "getClass", "name", "ordinal", "compareTo"}, name)
	}
	return false
}

// suppliedOtherwise reports whether a name that a module does not define gets there in one of its language's other ways.
func (c *checker) suppliedOtherwise(from string, imp lang.Import, files []string, name string, isUse bool) bool {
	var forms []string
	switch language := registry.Of(from).Name.Family(); {
	case language == lang.Rust:
		forms = []string{"macro_rules! " + name, "proc_macro_derive(" + name}
	case language == lang.Go || language == lang.Java || name == "default":
		return false
	case isUse && language == lang.Python && c.hidesModule(from, imp):
		return true
	default: // Another file may add it to the module object.
		forms = []string{"." + name + " = "}
		if len(files) > 0 && !isUse {
			forms[0] = imports.ModuleName(files[0]) + forms[0]
		}
	}
	others := slices.DeleteFunc(c.Containing(name), func(file string) bool { return registry.Of(file).Name == "" })
	return slices.ContainsFunc(others[:min(len(others), commonWord)], func(file string) bool {
		source := c.Read(file)
		has := func(form string) bool { return delta.HasWord(source, form) }
		return slices.ContainsFunc(forms, func(form string) bool {
			return delta.CountWord(source, form) > delta.CountWord(source, "self"+form)+delta.CountWord(source, "this"+form)
		}) || isUse && (has("setattr") || has("defineProperty")) && (has(`, "`+name+`"`) || has(`, '`+name+`'`)) || file != from && has("declare module") && has("interface "+name)
	})
}

// hidesModule reports whether a Python package binds the name of its module imp to something else, as `from .a import a` does.
func (c *checker) hidesModule(from string, imp lang.Import) bool {
	name := lastWord(lang.Python, imp.Path)
	parent := strings.TrimSuffix(imp.Path, name)
	if strings.Trim(parent, ".") != "" {
		parent = strings.TrimSuffix(parent, ".")
	}
	if parent == "" {
		return false
	}
	files := c.Locate(from, lang.Import{Path: parent}).Files
	if s := c.search(name); !s.in(files) && !s.mentioned {
		return false
	}
	return !slices.ContainsFunc(c.Parse(files[0])[0].Imports, func(own lang.Import) bool {
		_, isModule := c.Submodule(files[0], own, name)
		return isModule && slices.Contains(own.Names, name)
	})
}

// conventional reports whether a Rust file is a crate's root, or is declared by the file that its place suggests.
func (c *checker) conventional(file string) bool {
	parents, name := c.RustParents(file), imports.ModuleName(file)
	return len(parents) == 0 || slices.ContainsFunc(parents, func(parent string) bool {
		return text.ContainsOneOf(string(c.Read(parent)), "mod "+name+";", "mod r#"+name+";")
	})
}
