package delta

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// MayUse returns, sorted and without parsing any, the source files that may depend on file.
func (s *Side) MayUse(file string) []string {
	language := registry.Of(file)
	var found []string
	switch {
	case !language.HasParser():
		found = s.Containing(path.Base(file))
	case language.Modules.MayUse != nil:
		found = language.Modules.MayUse(s.Project, file)
	default:
		found = s.Containing(language.ModuleName(file))
	}
	found = slices.DeleteFunc(found, func(other string) bool {
		isForeign := !registry.HasParser(other) || language.HasParser() && registry.Of(other).Family() != language.Family()
		return other == file || isForeign || paths.IsTestData(other) || paths.IsVendored(other)
	})
	slices.Sort(found)
	return slices.Compact(found)
}

// A Link says how one file depends on another.
type Link struct {
	// Forwards are the names that it offers to its own importers.
	Forwards []string
}

// Uses reports whether the file user depends on file.
func (s *Side) Uses(user, file string) (Link, bool) {
	parsed := s.Parse(user, file)
	from, target := parsed[0], parsed[1]
	var link Link
	imported := false
	leadsToFile := s.leadsTo(user, file)
	for _, imp := range slices.Concat(from.Imports, from.Uses) {
		if imp.Mod || imported && !imp.Forward || !leadsToFile(imp) {
			continue
		}
		if imported = true; imp.Forward && slices.Contains(imp.Names, "*") {
			link.Forwards = append(link.Forwards, target.Names...)
		} else if imp.Forward {
			link.Forwards = append(link.Forwards, imp.Names...)
		}
	}
	if target.Language == "" {
		return link, imported || text.HasWord(s.Read(user), path.Base(file))
	}
	if depends := registry.Of(file).Modules.Depends; depends != nil {
		return link, depends(s.Project, user, file, imported)
	}
	return link, imported
}

// leadsTo returns a test of whether an import in user leads to file. Most are ruled out by their spelling, and need not be resolved.
func (s *Side) leadsTo(user, file string) func(lang.Import) bool {
	language := registry.Of(file)
	if language.Modules.ImportPath != nil {
		importPath := language.Modules.ImportPath(s.Project, file)
		return func(imp lang.Import) bool { return imp.Path == importPath }
	}
	name := language.ModuleName(file)
	var unspelled []string
	if language.Modules.Unspelled != nil {
		unspelled = language.Modules.Unspelled(s.Project, file)
	}
	return func(imp lang.Import) bool {
		isSpelled := strings.Contains(imp.Path, name) || slices.Contains(imp.Names, name) || slices.Contains(imp.Names, "*")
		return (isSpelled || text.HasAnyPrefix(imp.Path, unspelled...)) && slices.Contains(s.Resolve(user, imp), file)
	}
}
