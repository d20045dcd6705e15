package refs

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/trace/text"
)

// strayNames finds the bare names, and the members, that a file uses and that nothing defines any more.
// In Go and Python, where a file's scope can be known, it also finds those that nothing ever defined.
func (f *finder) strayNames(from string, file *lang.File) (misses []miss) {
	if file.Broken {
		return nil
	}
	before, old := from, file
	if change := f.Changed(from); change != nil {
		before, old = change.PathBefore(), change.Before
	}
	for _, use := range file.Free {
		_, wasFree := lang.Find(old.Free, use.Name)
		if wasFree && f.gone.words[use.Name] == nil || isBuiltin(file.Language, use.Name) || len(misses) > maxMisses {
			continue
		}
		wasOwn := !wasFree && definesAtTop(old, use.Name)
		mayBeInvented := !wasFree && (file.Language == lang.Go || file.Language == lang.Python)
		if !wasOwn && !mayBeInvented && f.gone.words[use.Name] == nil {
			continue
		}
		s := f.new.search(use.Name)
		if s.inScope(from, file) || s.mentioned {
			continue
		}
		m := miss{Problem: Problem{Kind: Symbol, File: from, Line: use.Line, Name: use.Name, Doubt: s.doubt}, end: use.Line}
		m.Removed = wasOwn || f.Old.Has(before) && f.old.search(use.Name).inScope(before, old) || file.Language == lang.Go && f.gone.words[use.Name] != nil && !wasFree
		if !m.Removed && (!mayBeInvented || s.doubt != "") {
			continue
		}
		if !m.Removed && file.Language == lang.Python {
			m.Doubt = "Python code can add built-in names"
		}
		m.Nearest = text.Nearest(use.Name, slices.Concat(s.names, file.Names, file.Locals))
		misses = append(misses, m)
	}
	for _, use := range file.Members {
		if parent := f.gone.members[use.Name]; parent != "" && !slices.Contains(file.Locals, use.Name) && f.usesLostMember(from, use.Name, parent) {
			p := Problem{Kind: Symbol, File: from, Line: use.Line, Name: use.Name, In: parent, Removed: true, Doubt: "the value may be of another type"}
			misses = append(misses, miss{Problem: p, end: use.Line})
		}
	}
	return misses
}

func definesAtTop(file *lang.File, name string) bool {
	return file.Offers(name) || slices.Contains(file.Locals, name) ||
		slices.ContainsFunc(file.Defs, func(d lang.Def) bool { return d.Name == name && d.Parent == "" && !d.Test })
}

// inScope reports whether the name is visible in a file that does not bind it.
func (s *search) inScope(from string, file *lang.File) bool {
	s.seen[from] = true
	switch dir := path.Dir(from); file.Language.Family() {
	case lang.Go:
		if s.in(s.GoPackage(dir, true)) || s.mayBePackage(from, file) {
			return true
		}
		if s.generatesGo(dir) {
			s.doubt = "go generate may write it"
		}
	case lang.Java:
		for _, folder := range append(s.JavaFolders(file.Package), dir) {
			if slices.ContainsFunc(s.In(folder), func(other string) bool { return imports.Stem(other) == s.name }) {
				return true
			}
		}
		if file.Open && (!lang.IsCapitalized(s.name) || s.definedAnywhere(file.Language)) {
			return true // inherited, as far as can be told
		}
	case lang.JavaScript:
		if s.definedAnywhere(file.Language) || lang.IsCapitalized(s.name) {
			s.doubt = "it may be a global"
		}
	default:
		if _, mentioned := lang.Find(file.Members, s.name); file.Open && (mentioned || file.Language == lang.Python) {
			return true
		}
	}
	return s.throughGlobs(from, file, false)
}

// mayBePackage reports whether the name may be that of an imported Go package, which need not match its path.
func (s *search) mayBePackage(from string, file *lang.File) bool {
	if !strings.Contains(string(s.Read(from)), s.name+".") {
		return false
	}
	return slices.ContainsFunc(file.Imports, func(imp lang.Import) bool {
		t := s.Locate(from, imp)
		if t.Status == imports.Local {
			return s.Parse(t.Files[0])[0].Package == s.name
		}
		return t.Status != imports.Standard && !slices.ContainsFunc(file.Uses, func(use lang.Import) bool { return use.Path == imp.Path })
	})
}

// definedAnywhere reports whether a file that others can see into without an import defines the name.
func (s *search) definedAnywhere(language lang.Name) bool {
	files := s.Containing(s.name)
	return slices.ContainsFunc(s.Parse(files[:min(len(files), commonWord)]...), func(file *lang.File) bool {
		return file.Language.Family() == language.Family() && (file.Open || language == lang.Java) &&
			slices.ContainsFunc(file.Defs, func(d lang.Def) bool { return d.Name == s.name })
	})
}

// usesLostMember reports whether from uses a removed method or field whose name nothing in the tree defines now.
func (f *finder) usesLostMember(from, name, parent string) bool {
	if !distinctive(name) || strings.HasPrefix(name, "__") || !delta.HasWord(f.New.Read(from), parent) && len(name) < 12 {
		return false
	}
	defined, seen := f.witnessed["member "+name]
	if !seen {
		files := f.New.Containing(name)
		defined = len(files) > commonWord
		for _, file := range files[:min(len(files), commonWord)] {
			defined = defined || registry.Of(file).Name != "" && (slices.ContainsFunc([]string{"." + name + " = ", name + ": ", "fn " + name}, func(form string) bool {
				return delta.HasWord(f.New.Read(file), form)
			}) ||
				slices.ContainsFunc(f.New.Parse(file)[0].Defs, func(d lang.Def) bool { return d.Name == name }))
		}
		f.witnessed["member "+name] = defined
	}
	return !defined
}

func isBuiltin(language lang.Name, name string) bool {
	switch language.Family() {
	case lang.Go:
		return strings.Contains(goBuiltins, " "+name+" ")
	case lang.Python:
		return strings.Contains(pythonBuiltins, " "+name+" ") || strings.HasPrefix(name, "__") || strings.HasSuffix(name, "Warning")
	case lang.Rust:
		return strings.Contains(rustPrelude, " "+name+" ")
	case lang.JavaScript:
		return strings.Contains(scriptGlobals, " "+name+" ")
	}
	return strings.Contains(javaLang, " "+name+" ")
}
