package delta

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/imports"
	"gateloop/evidence/paths"
	"gateloop/evidence/syntax"
)

// MayUse returns, sorted and without parsing any, the source files that may depend on file.
func (s *Side) MayUse(file string) []string {
	lang, dir := syntax.LanguageOf(file).Family(), path.Dir(file)
	var found []string
	switch name := imports.ModuleName(file); {
	case lang == "":
		found = s.Containing(path.Base(file))
	case lang == syntax.Go:
		found = s.GoPackage(dir, true)
		if importPath := s.GoImportPath(file); importPath != "" && !strings.HasSuffix(file, "_test.go") {
			found = append(found, s.Containing(importPath)...)
		}
	case name == imports.Stem(file) && name != "lib" && name != "main":
		found = s.Containing(name)
		if lang == syntax.Rust { // Its modules call it super.
			found = append(found, s.In(strings.TrimSuffix(file, ".rs"))...)
		} else if lang == syntax.JavaScript && s.IsEntryPoint(file) {
			found = append(found, s.namingPackage(file)...)
		}
	default: // It stands for its folder, which the files inside need not name.
		found = slices.Concat(s.Containing(name), s.In(dir), s.namingPackage(file))
		if lang != syntax.Python {
			for _, f := range s.Under(dir) {
				found = append(found, f.Path)
			}
		}
	}
	found = slices.DeleteFunc(found, func(other string) bool {
		return other == file || syntax.LanguageOf(other) == "" || lang != "" && syntax.LanguageOf(other).Family() != lang || paths.IsTestData(other) || paths.IsVendored(other)
	})
	slices.Sort(found)
	return slices.Compact(found)
}

// namingPackage returns the files that may reach file by the name of its crate or npm package, or as "..".
func (s *Side) namingPackage(file string) (found []string) {
	if syntax.LanguageOf(file) == syntax.Rust && path.Base(file) == "lib.rs" {
		return s.Containing(s.CrateName(file))
	}
	if syntax.LanguageOf(file).Family() != syntax.JavaScript || !s.IsEntryPoint(file) {
		return nil
	}
	for _, f := range s.Under(path.Dir(s.Above(path.Dir(file), "package.json"))) {
		if paths.IsTestPath(f.Path) {
			found = append(found, f.Path)
		}
	}
	return append(found, s.Containing(s.PackageName(file))...)
}

// A Link says how one file depends on another.
type Link struct {
	// Forwards are the names that it offers to its own importers.
	Forwards []string
}

// Uses reports whether the file user depends on file.
// Go and Java import whole packages and see their own without an import, so there a name from the file must be used too.
func (s *Side) Uses(user, file string) (Link, bool) {
	parsed := s.Parse(user, file)
	from, target := parsed[0], parsed[1]
	var link Link
	imported := false
	for i, imp := range slices.Concat(from.Imports, from.Uses) {
		if imp.Mod || i >= len(from.Imports) && from.Language != syntax.Rust && from.Language != syntax.Python || !s.leadsTo(user, imp, file) {
			continue
		}
		if imported = true; imp.Forward && slices.Contains(imp.Names, "*") {
			link.Forwards = append(link.Forwards, target.Names...)
		} else if imp.Forward {
			link.Forwards = append(link.Forwards, imp.Names...)
		}
	}
	switch target.Language {
	case "":
		return link, imported || HasWord(s.Read(user), path.Base(file))
	case syntax.Go:
		return link, (imported || path.Dir(user) == path.Dir(file)) && slices.ContainsFunc(target.Defs, func(d syntax.Def) bool {
			return Mentions(from, d.Name) && (d.Kind != syntax.KindField || Mentions(from, d.Parent)) || d.Name == "init" && imported
		})
	case syntax.Java:
		return link, (imported || from.Package == target.Package) && (Mentions(from, imports.Stem(file)) || imported && HasWord(s.Read(user), imports.Stem(file)))
	}
	return link, imported
}

// leadsTo reports whether imp resolves to file. It spares the resolver the imports that cannot, by their spelling.
func (s *Side) leadsTo(user string, imp syntax.Import, file string) bool {
	lang, name := syntax.LanguageOf(file), imports.ModuleName(file)
	if lang == syntax.Go {
		return imp.Path == s.GoImportPath(file)
	}
	spelled := strings.Contains(imp.Path, name) || slices.Contains(imp.Names, name)
	if !spelled && (lang == syntax.Python && name == imports.Stem(file) || lang == syntax.Java && !slices.Contains(imp.Names, "*") ||
		lang.Family() == syntax.JavaScript && name == imports.Stem(file) && strings.HasPrefix(imp.Path, ".") && !s.IsEntryPoint(file)) {
		return false
	}
	return slices.Contains(s.Resolve(user, imp), file)
}

// Mentions reports whether a file uses a name that it does not define itself.
func Mentions(file *syntax.File, name string) bool {
	_, free := syntax.Find(file.Free, name)
	_, member := syntax.Find(file.Members, name)
	_, imported := slices.BinarySearch(file.Locals, name)
	return free || member || imported || slices.ContainsFunc(file.Imports, func(imp syntax.Import) bool { return slices.Contains(imp.Names, name) })
}
