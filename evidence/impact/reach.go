package impact

import (
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// A Reach lists all the ways in which a test can meet a change. Unlike [Facts], it leaves nothing out for the sake of brevity.
type Reach struct {
	// Functions are changed, or name a constant, a type or an import that is. A test meets them when it calls them.
	Functions []Definition
	// Tests are the tests and suites of which the same is true. One with no name is a whole file.
	Tests []Definition
	// Files hold data, code that does something else as it loads, or code that cannot be parsed. A test meets them when it opens them.
	Files []string
}

// A Definition is one in the new tree.
type Definition struct {
	File string
	lang.Def
}

// ReachOf returns the ways in which a test can meet d.
func ReachOf(d *delta.Delta) Reach {
	r := &reacher{Delta: d, parsed: map[string]*parts{}, seen: map[Definition]bool{}, added: map[string]bool{}}
	for i := range d.Files {
		r.compare(&d.Files[i])
	}
	slices.Sort(r.Reach.Files)
	r.Reach.Files = slices.Compact(r.Reach.Files)
	return r.Reach
}

type reacher struct {
	*delta.Delta
	Reach
	parsed map[string]*parts
	seen   map[Definition]bool
	// added has the names that the file at hand did not have before. Only changed code can use them.
	added map[string]bool
	// dependents is nil until a name has to be followed.
	dependents *Dependents
}

func (r *reacher) partsOf(file string) *parts {
	if _, known := r.parsed[file]; !known {
		r.parsed[file] = partsOf(r.New, file)
	}
	return r.parsed[file]
}

// compare notes what differs between the two versions of a file.
func (r *reacher) compare(file *delta.File) {
	name := file.Path
	before, after := partsOf(r.Old, file.PathBefore()), r.partsOf(name)
	if before == nil || after == nil {
		r.Reach.Files = append(r.Reach.Files, name)
		return
	}
	clear(r.added)
	for _, def := range after.Defs {
		r.added[def.Name] = !slices.ContainsFunc(before.Defs, func(old lang.Def) bool { return old.Name == def.Name })
	}
	for local, now := range after.bound {
		if old, had := before.bound[local]; !had {
			r.added[local] = !slices.ContainsFunc(before.Defs, func(old lang.Def) bool { return old.Name == local })
			r.followIn(name, local)
		} else if old != now {
			r.follow(name, local)
		}
	}
	for _, def := range after.Defs {
		old, now := before.defined[def.FullName()], after.defined[def.FullName()]
		onlyListsMore := def.Kind == lang.KindVariable && len(old) > 0 && slices.Equal(old.words(r.added), now.words(r.added))
		if old.equals(now) || onlyListsMore {
			continue
		}
		// A public variable that no code names may be a setting, which a framework looks up.
		mayBeSetting := def.Kind == lang.KindVariable && paths.IsInterpreted(name) && !strings.HasPrefix(def.Name, "_")
		if isUsed := r.touch(name, def); !isUsed && mayBeSetting {
			r.loads(name)
		}
	}
	for _, def := range before.Defs {
		if _, stays := after.defined[def.FullName()]; !stays && !def.Test {
			r.followDefinition(name, def)
		}
	}
	if r.loadsOtherwise(file, before, after) {
		r.loads(name)
	}
}

// loadsOtherwise reports whether the code outside a file's definitions does something else than it did.
func (r *reacher) loadsOtherwise(file *delta.File, before, after *parts) bool {
	if !paths.IsInterpreted(file.Path) || file.Status == checkpoint.Added {
		return after.loose.callsBeyond(before.loose) || before.loose.callsBeyond(after.loose)
	}
	lostImport := slices.ContainsFunc(before.unbound, func(imported string) bool { return !slices.Contains(after.unbound, imported) })
	return lostImport || !slices.Equal(before.loose.words(r.added), after.loose.words(r.added))
}

// loads notes that whatever loads the file meets the change.
func (r *reacher) loads(file string) {
	if paths.IsTestPath(file) && paths.IsInterpreted(file) {
		r.Tests = append(r.Tests, Definition{File: file})
	} else {
		r.Reach.Files = append(r.Reach.Files, file)
	}
}

// touch notes that a definition may do something else. It reports whether any code is known to use it.
func (r *reacher) touch(file string, def lang.Def) (isUsed bool) {
	touched := Definition{file, def}
	if r.seen[touched] {
		return true
	}
	r.seen[touched] = true
	switch {
	case def.Test:
		r.Tests = append(r.Tests, touched)
	case def.Kind == lang.KindFunction || def.Kind == lang.KindMethod:
		r.Functions = append(r.Functions, touched)
	case r.added[def.Name] && def.Parent == "":
		return r.followIn(file, def.Name) || len(r.New.Containing(def.Name)) > 1
	default:
		return r.followDefinition(file, def)
	}
	return true
}

// followDefinition touches the users of a definition. A field is part of its type, and a method that is gone may give way to another.
func (r *reacher) followDefinition(file string, def lang.Def) (isUsed bool) {
	if p := r.partsOf(file); p != nil {
		for _, parent := range p.Defs {
			if parent.FullName() == def.Parent && parent.Kind != lang.KindModule {
				r.touch(file, parent)
			}
		}
	}
	return r.follow(file, def.Name)
}

// follow touches all that names a word of the file: in the file itself, and in those that depend on the change.
func (r *reacher) follow(file, word string) (isUsed bool) {
	if r.dependents == nil {
		r.dependents = new(DependentsOf(r.Delta, nil))
	}
	isUsed = r.followIn(file, word)
	for _, user := range r.New.Containing(word) {
		if user != file && registry.Of(user).Family() == registry.Of(file).Family() && r.dependents.Has(user) {
			isUsed = r.followIn(user, word) || isUsed
		}
	}
	return isUsed
}

func (r *reacher) followIn(file, word string) (isUsed bool) {
	p := r.partsOf(file)
	if p == nil {
		r.loads(file)
		return true
	}
	for _, def := range p.Defs {
		isItself := def.Name == word && def.Kind != lang.KindFunction && def.Kind != lang.KindMethod
		if !isItself && p.defined[def.FullName()].mentions(word) {
			isUsed = true
			r.touch(file, def)
		}
	}
	if !r.added[word] && p.loose.mentions(word) && (paths.IsInterpreted(file) || p.loose.callsBeyond(nil)) {
		isUsed = true
		r.loads(file)
	}
	return isUsed
}

// maxDependents bounds the search for all that depends on a change. Past it, every file counts as a dependent.
const maxDependents = 2000

// Dependents are some changed files, and all that depends on them through any number of imports, fixtures or mentions of a data file's name.
type Dependents struct {
	tree  *delta.Side
	files map[string]bool
}

// DependentsOf returns the dependents of those changed files of d that are wanted or, with nil, of all.
func DependentsOf(d *delta.Delta, wanted func(checkpoint.Change) bool) Dependents {
	found, w := map[string]bool{}, walker{Delta: d}
	var queue []source
	add := func(side *delta.Side, file string) {
		if !found[file] {
			found[file], queue = true, append(queue, source{side: side, path: file})
		}
	}
	for _, file := range d.Files {
		if wanted != nil && !wanted(file.Change) {
			continue
		}
		if file.Status != checkpoint.Deleted {
			add(d.New, file.Path)
		}
		if file.Vanishes() {
			add(d.Old, file.PathBefore())
		}
	}
	for i := 0; i < len(queue) && len(found) <= maxDependents; i++ {
		from := queue[i]
		users := slices.DeleteFunc(from.side.MayUse(from.path), func(user string) bool { return found[user] })
		from.side.Parse(users...) // on every core
		for _, user := range users {
			if _, uses := from.side.Uses(user, from.path); uses {
				add(d.New, user)
			}
		}
		if !registry.Of(from.path).Modules.PackageIsFolder { // there, a test depends on the files whose names it uses
			for _, test := range w.testsAround(checkpoint.Change{Path: from.path}) {
				add(d.New, test)
			}
		}
	}
	return Dependents{d.New, found}
}

// Has reports whether a file is among them.
func (d Dependents) Has(file string) bool { return d.files[file] || len(d.files) > maxDependents }

// HasSuite reports whether a suite is among them: a test file, or a package by its import path. Of any other, known is false.
func (d Dependents) HasSuite(suite, anyFile string) (has, known bool) {
	if d.tree.Has(suite) {
		return d.Has(suite), registry.HasParser(suite)
	}
	importPath := registry.Of(anyFile).Modules.ImportPath
	if importPath == nil {
		return false, false
	}
	isOfSuite := func(file string) bool {
		return path.Ext(file) == path.Ext(anyFile) && importPath(d.tree.Project, file) == suite
	}
	return len(d.files) > maxDependents || slices.ContainsFunc(slices.Collect(maps.Keys(d.files)), isOfSuite), true
}
