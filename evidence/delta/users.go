package delta

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

// MayUse returns, sorted and without parsing any, the source files that may depend on file.
func (s *Side) MayUse(file string) []string {
	language, dir := registry.Of(file).Name.Family(), path.Dir(file)
	var found []string
	switch name := imports.ModuleName(file); {
	case language == "":
		found = s.Containing(path.Base(file))
	case language == lang.Go:
		found = s.GoPackage(dir, true)
		if importPath := s.GoImportPath(file); importPath != "" && !strings.HasSuffix(file, "_test.go") {
			found = append(found, s.Containing(importPath)...)
		}
	case name == imports.Stem(file) && name != "lib" && name != "main":
		found = s.Containing(name)
		if language == lang.Rust { // Its modules call it super.
			found = append(found, s.In(strings.TrimSuffix(file, ".rs"))...)
		} else if language == lang.JavaScript && s.IsEntryPoint(file) {
			found = append(found, s.namingPackage(file)...)
		}
	default: // It stands for its folder, which the files inside need not name.
		found = slices.Concat(s.Containing(name), s.In(dir), s.namingPackage(file))
		if language != lang.Python {
			for _, f := range s.Under(dir) {
				found = append(found, f.Path)
			}
		}
	}
	found = slices.DeleteFunc(found, func(other string) bool {
		return other == file || registry.Of(other).Name == "" || language != "" && registry.Of(other).Name.Family() != language || paths.IsTestData(other) || paths.IsVendored(other)
	})
	slices.Sort(found)
	return slices.Compact(found)
}

// namingPackage returns the files that may reach file by the name of its crate or npm package, or as "..".
func (s *Side) namingPackage(file string) (found []string) {
	if registry.Of(file).Name == lang.Rust && path.Base(file) == "lib.rs" {
		return s.Containing(s.CrateName(file))
	}
	if registry.Of(file).Name.Family() != lang.JavaScript || !s.IsEntryPoint(file) {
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
	all, mayLead := from.Imports, s.speller(file)
	if from.Language == lang.Rust || from.Language == lang.Python { // They reach modules that they never import.
		all = slices.Concat(all, from.Uses)
	}
	for _, imp := range all {
		if imp.Mod || imported && !imp.Forward || !mayLead(imp) || from.Language != lang.Go && !slices.Contains(s.Resolve(user, imp), file) {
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
	case lang.Go:
		return link, (imported || path.Dir(user) == path.Dir(file)) && slices.ContainsFunc(target.Defs, func(d lang.Def) bool {
			return Mentions(from, d.Name) && (d.Kind != lang.KindField || Mentions(from, d.Parent)) || d.Name == "init" && imported
		})
	case lang.Java:
		return link, (imported || from.Package == target.Package) && (Mentions(from, imports.Stem(file)) || imported && HasWord(s.Read(user), imports.Stem(file)))
	}
	return link, imported
}

// speller returns a test that is false for imports that cannot lead to file, by their spelling. It spares the resolver most of them.
func (s *Side) speller(file string) func(lang.Import) bool {
	language, name := registry.Of(file).Name.Family(), imports.ModuleName(file)
	spelled := func(imp lang.Import) bool {
		return strings.Contains(imp.Path, name) || slices.Contains(imp.Names, name)
	}
	var unspelled []string // how an import that does not name the file can start
	switch standsForFolder := name != imports.Stem(file); {
	case language == lang.Go:
		importPath := s.GoImportPath(file)
		return func(imp lang.Import) bool { return imp.Path == importPath }
	case language == lang.Java:
		return func(imp lang.Import) bool { return spelled(imp) || slices.Contains(imp.Names, "*") }
	case language == lang.Rust && (name == "lib" || name == "main"):
		unspelled = []string{"super", "crate", s.CrateName(file)}
	case language == lang.Rust:
		unspelled = []string{"super"}
	case language == lang.Python && standsForFolder:
		unspelled = []string{"."}
	case language == lang.JavaScript && (standsForFolder || s.IsEntryPoint(file)):
		unspelled = []string{".", "#", "~", "@/", cmp.Or(s.PackageName(file), ".")}
	}
	return func(imp lang.Import) bool {
		return spelled(imp) || text.HasAnyPrefix(imp.Path, unspelled...)
	}
}

// Mentions reports whether a file uses a name that it does not define itself.
func Mentions(file *lang.File, name string) bool {
	_, free := lang.Find(file.Free, name)
	_, member := lang.Find(file.Members, name)
	_, imported := slices.BinarySearch(file.Locals, name)
	return free || member || imported || slices.ContainsFunc(file.Imports, func(imp lang.Import) bool { return slices.Contains(imp.Names, name) })
}
