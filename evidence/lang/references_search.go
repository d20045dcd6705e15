package lang

import (
	"slices"

	"gateloop/internal/text"
)

// A Search looks for one name in a module, and in the modules that it takes everything from.
type Search struct {
	*Project
	Name string
	// Asker is the file with the reference, which does not define the name just by mentioning it.
	Asker string
	// Seen are the files that need no further look.
	Seen map[string]bool
	// Doubt says why the name may exist though it was not found.
	Doubt string
	// Mentioned means that a module which can define more than it shows has the name in its text.
	Mentioned bool
	// Offered are all the names that were on offer.
	Offered []string
}

// Search starts a search for name.
func (p *Project) Search(name string) *Search {
	return &Search{Project: p, Name: name, Seen: map[string]bool{}}
}

// Finds reports whether one of the files offers the name.
func (s *Search) Finds(files []string) bool {
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return s.Seen[file] })
	parsed := s.Parse(files...)
	for i, file := range parsed {
		if s.Seen[files[i]] = true; file.Language == "" || file.Offers(s.Name) && (files[i] != s.Asker || s.mentionedIn(s.Asker)) {
			return true
		}
	}
	for i, file := range parsed {
		s.Offered = append(s.Offered, file.Names...)
		if file.Open || file.Broken {
			s.Mentioned = s.Mentioned || s.mentionedIn(files[i])
			s.Doubt = "the module can define names that its text does not show"
		}
		if s.ThroughGlobs(files[i], file, true) {
			return true
		}
	}
	return false
}

// mentionedIn reports whether a file has the name. In the asker, the reference and the paths that start with the name do not count.
func (s *Search) mentionedIn(file string) bool {
	source, own := s.Read(file), 0
	if language := s.Of(file); file == s.Asker {
		if own = 1; language.References.PathsNeedNoImport {
			own = max(text.CountWord(source, s.Name+language.Modules.Separator), 1)
		}
	}
	return text.CountWord(source, s.Name) > own
}

// ThroughGlobs looks in the modules that file imports everything from.
func (s *Search) ThroughGlobs(from string, file *File, forwardedOnly bool) bool {
	references := &s.Of(from).References
	if slices.Contains(references.NotInGlobs, s.Name) {
		return false
	}
	for _, imp := range file.Imports {
		if !slices.Contains(imp.Names, "*") || forwardedOnly && !imp.Forward {
			continue
		}
		switch t := s.Locate(from, imp); {
		case t.Status == Local && len(t.Rest) == 0:
			if _, isModule := s.Submodule(from, imp, s.Name); isModule || s.Finds(t.Files) {
				return true
			}
		case t.Status == Local && len(t.Rest) == 1 && s.inInnerModule(t.Files[0], t.Rest[0]):
			return true
		case references.GlobMaySupply == nil || references.GlobMaySupply(imp, t, s.Name):
			s.Doubt = "it may come from " + imp.Path + ", all of whose names are imported"
		}
	}
	return false
}

// inInnerModule looks in a module that has no file of its name: an inline one, an enum, or one that is declared with a file's path.
func (s *Search) inInnerModule(from, module string) bool {
	file := s.Parse(from)[0]
	return slices.ContainsFunc(file.Defs, func(d Def) bool { return d.Parent == module && d.Name == s.Name }) ||
		slices.ContainsFunc(file.Imports, func(imp Import) bool {
			return imp.Mod && s.Of(imp.Path) == s.Of(from) && s.Finds(s.Locate(from, imp).Files)
		})
}

// DefinedIn reports whether one of the first files that hold the name defines it, and passes the test.
func (s *Search) DefinedIn(test func(name string, file *File) bool) bool {
	files := s.Containing(s.Name)
	for i, file := range s.Parse(files[:min(len(files), CommonWord)]...) {
		if test(files[i], file) && slices.ContainsFunc(file.Defs, func(d Def) bool { return d.Name == s.Name }) {
			return true
		}
	}
	return false
}
