package refs

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

func (c *checker) checkImports(from string, file *lang.File, want filter) (misses []miss) {
	references := &registry.Of(from).References
	for i, imp := range slices.Concat(file.Imports, file.Uses) {
		if imp.Optional || len(misses) > maxMisses || !want(imp.Line, imp.End, append([]string{imp.Path}, imp.Names...)...) {
			continue
		}
		t := c.Locate(from, imp)
		r := lang.Reference{Project: c.Project, From: from, Source: file, Import: imp, Target: t, IsUse: i >= len(file.Imports)}
		var found []miss
		switch {
		case t.Status == lang.Local:
			found = c.missingSymbols(r, want)
		case r.IsUse && !references.PathsNeedNoImport: // Its import answers for the module.
		case t.Status == lang.Missing && (t.Package == "" || !c.Declares(from, t.Package)):
			found = c.missingModule(r)
		case t.Status == lang.External && !c.Declares(from, t.Package):
			found = c.undeclared(r)
		}
		mayBeMisread := file.Broken && !references.ExactParser && (r.IsUse || references.PathsNeedNoImport)
		for _, m := range found {
			m.File, m.Line, m.end = from, imp.Line, imp.End
			if m.Doubt == "" && mayBeMisread {
				m.Doubt = "the file does not parse"
			}
			if !slices.ContainsFunc(misses, func(other miss) bool { return other.id == m.id }) {
				misses = append(misses, m)
			}
		}
	}
	return misses
}

// missingModule returns the miss for a Missing target, unless its language knows that it exists.
func (c *checker) missingModule(r lang.Reference) []miss {
	language, imp, t := registry.Of(r.From), r.Import, r.Target
	r.Name = language.LastWord(imp)
	m := miss{Problem: Problem{Kind: Module, Name: imp.Path, Doubt: t.Doubt}, id: "module " + cmp.Or(t.Wanted, imp.Path), word: r.Name}
	if _, declared, ok := strings.Cut(imp.Path, language.Modules.Separator); ok && imp.Mod {
		m.Name = declared
	}
	if t.Wanted == "" {
		m.In = "the standard library"
		m.Nearest = text.Nearest(strings.TrimPrefix(imp.Path, language.Modules.StandardPrefix), language.Modules.Standard.All())
		return []miss{m}
	}
	opinion := language.References.WeighModule.Ask(r)
	if opinion.Exists {
		return nil
	}
	m.Nearest, m.Doubt = c.nearestPath(t.Wanted, r.From), cmp.Or(m.Doubt, opinion.Doubt)
	ext := path.Ext(r.From)
	built := []string{t.Wanted, t.Wanted + ext, t.Wanted + "/index" + ext}
	for _, other := range language.References.BuiltAs {
		built = append(built, t.Wanted+other)
	}
	if c.Ignores(built...) {
		m.ignored, m.Doubt = t.Wanted, "git ignores that path, so a build step may write it"
	}
	return []miss{m}
}

// missingSymbols checks what an import takes from one of the project's own modules.
func (c *checker) missingSymbols(r lang.Reference, want filter) (misses []miss) {
	language, imp, t := registry.Of(r.From), r.Import, r.Target
	names, files := imp.Names, t.Files
	if len(t.Rest) > 0 {
		names = t.Rest[:1]
	}
	if language.Modules.PackageIsFolder && path.Dir(r.From) == path.Dir(files[0]) { // A test that imports its own folder sees the other tests too.
		files = c.Siblings(r.From)
	}
	for _, name := range names {
		needsNoDefinition := name == "*" || name == "" || slices.Contains(language.References.Implicit, name)
		if needsNoDefinition || len(misses) > maxMisses || !want(imp.Line, imp.End, imp.Path, name) {
			continue
		}
		inner, isModule := c.Submodule(r.From, imp, name)
		s := c.Search(name)
		if s.Asker = r.From; isModule && len(t.Rest) == 0 || s.Finds(files) {
			continue
		}
		r.Name = name
		opinion := language.References.WeighSymbol.Ask(r)
		if opinion.Exists {
			continue
		}
		m := miss{Problem: Problem{Kind: Symbol, Name: name, In: cmp.Or(opinion.In, imp.Path)}, word: name, mayExist: s.Mentioned}
		m.id, m.Doubt = "symbol "+name+" in "+append(slices.Clip(files), imp.Path)[0], cmp.Or(opinion.Doubt, t.Doubt, s.Doubt)
		if opinion.MayBeModule {
			asModule := r
			asModule.Import, asModule.Target = lang.Import{Path: imp.Path + language.Modules.Separator + name}, inner
			for _, module := range c.missingModule(asModule) {
				m.ignored, m.Doubt = module.ignored, cmp.Or(m.Doubt, module.Doubt)
				s.Offered = append(s.Offered, lang.Stem(module.Nearest))
			}
		}
		m.Nearest = text.Nearest(name, s.Offered)
		misses = append(misses, m)
	}
	return misses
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
		importable := path.Ext(child) == "" || paths.IsCode(child) || path.Ext(child) == ".json"
		if file, stem := path.Join(dir, child), lang.Stem(child); importable && file != from && byStem[stem] == "" {
			byStem[stem], stems = file, append(stems, stem)
		}
	}
	nearest := byStem[text.Nearest(lang.Stem(name), stems)]
	// The very name, in a folder close by, beats a similar one.
	for _, file := range c.Named(path.Base(wanted) + path.Ext(from)) {
		isClose := strings.HasPrefix(file, dir+"/") || path.Dir(file) == path.Dir(dir)
		if file != from && isMeantToWork(file) && (nearest == "" || isClose) {
			nearest = file
		}
	}
	return nearest
}
