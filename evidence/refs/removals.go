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
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// maxSuspects bounds the unchanged files that are read for what a change left behind.
const maxSuspects = 2000

// removals is what a change takes away.
type removals struct {
	// words maps each name to the files that lost it.
	words map[string][]string
	// members maps each method and field to its type.
	members      map[string]string
	dependencies []dependency
	// addsDependency has the languages in which the change adds one as well.
	addsDependency map[lang.Name]bool
}

type dependency struct {
	name     string
	language *lang.Language
}

// mentionedIn reports whether s, or one of its elements if it is a path, was removed.
func (r *removals) mentionedIn(s string) bool {
	if len(r.words) == 0 || r.words[s] != nil {
		return len(r.words) > 0
	}
	for _, separators := range []string{"/", "/.:"} {
		for word := range strings.FieldsFuncSeq(s, func(c rune) bool { return strings.ContainsRune(separators, c) }) {
			if r.words[word] != nil || r.words[lang.Stem(word)] != nil {
				return true
			}
		}
	}
	return slices.ContainsFunc(r.dependencies, func(d dependency) bool {
		top, _, _ := strings.Cut(s, ".")
		return strings.HasPrefix(s, d.name) || d.language.Provides(d.name, top)
	})
}

func (f *finder) removals() *removals {
	r := &removals{words: map[string][]string{}, members: map[string]string{}, addsDependency: map[lang.Name]bool{}}
	for i := range f.Files {
		change := &f.Files[i]
		before := change.PathBefore()
		if !isMeantToWork(before) {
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
		after, language := change.After, registry.Of(before)
		packaged := language.Modules.PackageIsFolder
		if change.Vanishes() {
			if !packaged || !slices.ContainsFunc(f.New.Siblings(before), func(file string) bool { return !paths.IsTestPath(file) }) {
				add(language.ModuleName(before))
			}
			if staysInPackage := packaged && path.Dir(before) == path.Dir(change.Path); !staysInPackage {
				after = &lang.File{}
			}
		}
		if packaged || !change.Vanishes() { // Elsewhere the module's name finds its users.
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
			s := f.Old.Search("\x00")
			s.Finds(f.Old.Locate(change.PathBefore(), old).Files)
			names = append(names, s.Offered...)
		}
	}
	return names
}

func (f *finder) removedDependencies(change *delta.File, r *removals, add func(...string)) {
	language := registry.Ecosystem(change.Path)
	if language.Name == "" {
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
		r.dependencies = append(r.dependencies, dependency{name, language})
		if language.Modules.ImportWord != nil {
			name = language.Modules.ImportWord(name)
		}
		add(name)
	}
	if len(without(after, before)) > 0 {
		r.addsDependency[language.Family()] = true
	}
}

var keyLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:export |ENV |- )?["']?([A-Za-z_][\w.-]*)["']?\s*[:=]`)
})

// removedKeys returns the keys that the change takes out of a settings file.
func (f *finder) removedKeys(change *delta.File) (keys []string) {
	if !isSettings(change.Path) || change.Binary || change.Size > lang.MaxSize {
		return nil
	}
	after := f.New.Read(change.Path)
	for _, line := range f.RemovedLines(change) {
		if m := keyLine().FindStringSubmatch(line); m != nil && len(keys) < lang.CommonWord && !text.HasWord(after, m[1]) {
			keys = append(keys, m[1])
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
		if len(holders) > lang.CommonWord {
			qualified = f.New.Containing(qualifier)
		}
		for _, file := range holders {
			if _, ok := slices.BinarySearch(qualified, file); ok || len(holders) <= lang.CommonWord || always(file) {
				others[file] = true
			}
		}
	}
	for word, sources := range f.gone.words {
		for _, source := range sources {
			switch language := registry.Ecosystem(source).Family(); {
			case language != "" && !slices.Contains(f.old.runnable(source), word): // a dependency
				consider(word, source, func(file string) bool { return registry.Of(file).Family() == language })
			case registry.HasParser(source):
				consider(word, registry.ModuleName(source), func(file string) bool { return path.Dir(file) == path.Dir(source) })
			default:
				consider(word, path.Base(source), func(file string) bool { return commandReader(file) != nil })
			}
		}
	}
	for name, parent := range f.gone.members {
		consider(name, parent, func(string) bool { return false })
	}
	checkable := func(file string) bool {
		return isMeantToWork(file) && (registry.HasParser(file) || commandReader(file) != nil)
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
