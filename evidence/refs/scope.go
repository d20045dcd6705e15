package refs

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// undefinedNames finds the bare names, and the members, that a file uses and that nothing defines any more.
// Where a file's scope can be known, it also finds those that nothing ever defined.
func (f *finder) undefinedNames(from string, file *lang.File) (misses []miss) {
	if file.Broken {
		return nil
	}
	language := registry.Of(from)
	references := &language.References
	inScope := func(s *lang.Search, name string, file *lang.File) bool {
		s.Seen[name] = true
		return references.InScope(s, name, file) || s.ThroughGlobs(name, file, false)
	}
	before, old := from, file
	if change := f.Changed(from); change != nil {
		before, old = change.PathBefore(), change.Before
	}
	for _, use := range file.Free {
		wasFree := lang.Has(old.Free, use.Name)
		wasRemoved, wasOwn := f.gone.words[use.Name] != nil, !wasFree && definesAtTop(old, use.Name)
		mayBeInvented := !wasFree && references.ScopeIsKnown
		suspect := wasRemoved || wasOwn || mayBeInvented
		if !suspect || references.InScope == nil || len(misses) > maxMisses {
			continue
		}
		s := f.New.Search(use.Name)
		if references.IsBuiltin != nil && references.IsBuiltin(use.Name) || inScope(s, from, file) || s.Mentioned {
			continue
		}
		m := miss{Problem: Problem{Kind: Symbol, File: from, Line: use.Line, Name: use.Name, Doubt: s.Doubt}, end: use.Line}
		leftItsPackage := language.Modules.PackageIsFolder && wasRemoved && !wasFree
		m.Removed = wasOwn || leftItsPackage || f.Old.Has(before) && inScope(f.Old.Search(use.Name), before, old)
		if !m.Removed {
			if !mayBeInvented || s.Doubt != "" {
				continue
			}
			m.Doubt = references.ScopeDoubt
		}
		m.Nearest = text.Nearest(use.Name, slices.Concat(s.Offered, file.Names, file.Locals))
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

// usesLostMember reports whether from uses a removed method or field whose name nothing in the tree defines now.
func (f *finder) usesLostMember(from, name, parent string) bool {
	if !distinctive(name) || strings.HasPrefix(name, "__") || !text.HasWord(f.New.Read(from), parent) && len(name) < 12 {
		return false
	}
	return !lang.Cached(f.New.Project, "defines member", name, func() bool {
		files := f.New.Containing(name)
		return len(files) > lang.CommonWord || slices.ContainsFunc(files, func(file string) bool { return f.new.definesMember(file, name) })
	})
}

func (c *checker) definesMember(file, name string) bool {
	language := registry.Of(file)
	if !language.HasParser() {
		return false
	}
	forms := []string{"." + name + " = ", name + ": "}
	for _, mark := range language.References.BeforeMember {
		forms = append(forms, mark+name)
	}
	return slices.ContainsFunc(forms, func(form string) bool { return text.HasWord(c.Read(file), form) }) ||
		slices.ContainsFunc(c.Parse(file)[0].Defs, func(d lang.Def) bool { return d.Name == name })
}
