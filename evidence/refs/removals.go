package refs

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

const (
	// maxSuspects bounds the unchanged files that are read for what a change left behind.
	maxSuspects = 2000
	// commonWord is the number of files past which a name alone does not make a file suspect.
	commonWord = 100
)

// removals is what a change takes away.
type removals struct {
	// words maps each name to the files that lost it.
	words map[string][]string
	// members maps each method and field to its type.
	members              map[string]string
	dependencies         []string
	addsPythonDependency bool
}

// mentionedIn reports whether s, or one of its elements if it is a path, was removed.
func (r *removals) mentionedIn(s string) bool {
	if len(r.words) == 0 || r.words[s] != nil {
		return len(r.words) > 0
	}
	for _, separators := range []string{"/", "/.:"} {
		for word := range strings.FieldsFuncSeq(s, func(c rune) bool { return strings.ContainsRune(separators, c) }) {
			if r.words[word] != nil || r.words[imports.Stem(word)] != nil {
				return true
			}
		}
	}
	return slices.ContainsFunc(r.dependencies, func(name string) bool {
		top, _, _ := strings.Cut(s, ".")
		return strings.HasPrefix(s, name) || imports.Provides(lang.Python, name, top)
	})
}

func (f *finder) removals() *removals {
	r := &removals{words: map[string][]string{}, members: map[string]string{}}
	for i := range f.Files {
		change := &f.Files[i]
		before := change.PathBefore()
		if !judged(before) {
			continue
		}
		add := func(words ...string) {
			for _, word := range words {
				r.words[word] = append(r.words[word], before)
			}
		}
		f.removedDependencies(change, r, add)
		if change.Status == checkpoint.Added {
			continue
		}
		after := change.After
		if change.Vanishes() {
			if language := change.Before.Language; language != lang.Go || len(f.New.GoPackage(path.Dir(before), false)) == 0 {
				add(imports.ModuleName(before))
			}
			if after.Language != lang.Go || path.Dir(before) != path.Dir(change.Path) {
				after = &lang.File{}
			}
		}
		if change.Before.Language == lang.Go || !change.Vanishes() { // Elsewhere the module's name finds its users.
			add(without(change.Before.Names, after.Names)...)
			add(f.lostGlobs(change)...)
		}
		if len(change.Removed) > 0 || change.Vanishes() {
			add(without(f.old.runnable(before), f.new.runnable(before))...)
			add(f.removedKeys(change)...)
		}
		kept := map[string]bool{}
		for _, d := range change.After.Defs {
			kept[d.Name] = true
		}
		for _, d := range change.Before.Defs {
			if d.Parent != "" && !d.Test && !kept[d.Name] && change.Status != checkpoint.Deleted {
				r.members[d.Name] = d.Parent
			}
		}
	}
	return r
}

// without returns the names in a that the sorted list b lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool {
		_, found := slices.BinarySearch(b, name)
		return found || name == ""
	})
}

// lostGlobs returns the names that a file offered through an import of everything that it no longer has.
func (f *finder) lostGlobs(change *delta.File) (names []string) {
	isGlob := func(imp lang.Import) bool { return imp.Forward && slices.Contains(imp.Names, "*") }
	for _, old := range change.Before.Imports {
		if isGlob(old) && !slices.ContainsFunc(change.After.Imports, func(imp lang.Import) bool { return isGlob(imp) && imp.Path == old.Path }) {
			s := f.old.search("\x00")
			s.in(f.Old.Locate(change.PathBefore(), old).Files)
			names = append(names, s.names...)
		}
	}
	return names
}

func (f *finder) removedDependencies(change *delta.File, r *removals, add func(...string)) {
	language := imports.Ecosystem(change.Path)
	if language == "" {
		return
	}
	names := func(side *delta.Side, file string) (names []string) {
		for _, d := range side.Declared(file) {
			names = append(names, d.Name)
		}
		return names
	}
	before, after := names(f.Old, change.PathBefore()), names(f.New, change.Path)
	for _, name := range without(before, after) {
		r.dependencies = append(r.dependencies, name)
		if name, _, _ = strings.Cut(name, ":"); language == lang.Rust || language == lang.Python {
			name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
		}
		add(name)
	}
	r.addsPythonDependency = r.addsPythonDependency || language == lang.Python && len(without(after, before)) > 0
}

var keyLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:export |ENV |- )?["']?([A-Za-z_][\w.-]*)["']?\s*[:=]`)
})

// removedKeys returns the keys that the change takes out of a settings file.
func (f *finder) removedKeys(change *delta.File) (keys []string) {
	if !isSettings(change.Path) || change.Binary || change.Size > lang.MaxSize {
		return nil
	}
	after, number := f.New.Read(change.Path), 0
	for line := range strings.Lines(string(f.Old.Read(change.PathBefore()))) {
		if number++; delta.Overlaps(change.Removed, number, number) && len(keys) < commonWord {
			if m := keyLine().FindStringSubmatch(line); m != nil && !delta.HasWord(after, m[1]) {
				keys = append(keys, m[1])
			}
		}
	}
	return keys
}

// suspects returns the files to check: the changed ones, and those that mention something removed.
func (f *finder) suspects() (files []string, unread int) {
	others := map[string]bool{}
	consider := func(word, qualifier string, always func(file string) bool) {
		holders := f.New.Containing(word)
		var qualified []string
		if len(holders) > commonWord {
			qualified = f.New.Containing(qualifier)
		}
		for _, file := range holders {
			if _, ok := slices.BinarySearch(qualified, file); ok || len(holders) <= commonWord || always(file) {
				others[file] = true
			}
		}
	}
	for word, sources := range f.gone.words {
		for _, source := range sources {
			switch language := imports.Ecosystem(source); {
			case language != "" && !slices.Contains(f.old.runnable(source), word): // a dependency
				consider(word, source, func(file string) bool { return registry.Of(file).Name.Family() == language })
			case registry.Of(source).Name != "":
				consider(word, imports.ModuleName(source), func(file string) bool { return path.Dir(file) == path.Dir(source) })
			default:
				consider(word, path.Base(source), func(file string) bool { return commandReader(file) != nil })
			}
		}
	}
	for name, parent := range f.gone.members {
		consider(name, parent, func(string) bool { return false })
	}
	checkable := func(file string) bool {
		return judged(file) && (registry.Of(file).Name != "" || commandReader(file) != nil)
	}
	for _, file := range slices.Sorted(maps.Keys(others)) {
		if f.Changed(file) == nil && checkable(file) {
			files = append(files, file)
		}
	}
	unread = max(len(files)-maxSuspects, 0)
	files = files[:len(files)-unread]
	for _, change := range f.Files {
		if change.Status != checkpoint.Deleted && !change.Binary && change.Size <= lang.MaxSize && checkable(change.Path) {
			files = append(files, change.Path)
		}
	}
	return files, unread
}

// isSettings reports whether a file holds keys and values for the program or its environment.
func isSettings(file string) bool {
	name := strings.ToLower(path.Base(file))
	return !paths.IsLockfile(file) && (strings.Contains(name, ".env") || strings.HasPrefix(name, "dockerfile") ||
		slices.Contains([]string{".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties"}, path.Ext(name)))
}

// distinctive reports whether a name has several words, and so is unlikely to be some library's too.
func distinctive(name string) bool {
	name = strings.Trim(name, "_")
	return len(name) > 1 && (strings.Contains(name, "_") || strings.ContainsFunc(name[1:], unicode.IsUpper))
}
