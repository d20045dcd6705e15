package impact

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// The search is bounded, so that a change to a file that everything imports costs no more than any other.
const (
	maxDepth = 4
	// directBudget and indirectBudget are the numbers of files that are parsed to find each kind of dependent.
	directBudget, indirectBudget = 250, 80
	// maxNames bounds the names that are looked up to narrow or to order a search.
	maxNames = 40
)

// A Dependent is a file that depends on a changed one.
type Dependent struct {
	Path string `json:"path"`
	// Via is the file that it depends on: a changed one, or another dependent.
	Via string `json:"via"`
	// Depth is 1 for a direct dependent. A file that only passes names on adds nothing to it.
	Depth int `json:"depth"`
	// Uses are the changed symbols that it names.
	Uses []string `json:"uses,omitempty"`
}

// A source is a file whose users are wanted.
type source struct {
	side  *delta.Side
	path  string
	depth int
	// changed are the changed names that it offers.
	changed []string
	// only, in a file that passes names on, are the ones that matter.
	only []string
}

type walker struct {
	*delta.Delta
	direct, indirect []Dependent
	tests            []Dependent
	partial          bool
	seen, parsed     map[string]bool
	// users lists the files that were found to depend on each file, changed ones included.
	users map[string][]string
}

// walk finds the dependents of the changed files, nearest first.
func walk(d *delta.Delta, symbols []Symbol) *walker {
	w := &walker{Delta: d, direct: []Dependent{}, indirect: []Dependent{}, seen: map[string]bool{}, parsed: map[string]bool{}, users: map[string][]string{}}
	changed := map[string][]string{}
	for _, s := range symbols {
		changed[s.File] = append(changed[s.File], s.Name)
	}
	var level []source
	for _, file := range d.Files {
		if w.seen[file.Path] = true; paths.IsDoc(file.Path) || paths.IsVendored(file.Path) || paths.IsManifest(file.Path) || paths.IsLockfile(file.Path) {
			continue
		}
		if file.Status != checkpoint.Deleted {
			level = append(level, source{side: d.New, path: file.Path, changed: changed[file.Path]})
		}
		if file.Vanishes() {
			level = append(level, source{side: d.Old, path: file.PathBefore(), changed: changed[file.Path]})
		}
	}
	for limit := directBudget; len(level) > 0; {
		var next []source
		for i := 0; i < len(level); i++ {
			// Each source gets its share of what is left, so that one busy file cannot starve the rest.
			share := (limit - len(w.parsed) + len(level) - i - 1) / (len(level) - i)
			for _, found := range w.expand(level[i], share) {
				if found.depth == level[i].depth {
					level = append(level, found)
				} else if found.depth < maxDepth {
					next = append(next, found)
				}
			}
		}
		if level[0].depth == 0 {
			limit = len(w.parsed) + indirectBudget
		}
		level = next
	}
	for _, list := range [][]Dependent{w.direct, w.indirect, w.tests} {
		slices.SortFunc(list, func(a, b Dependent) int {
			return cmp.Or(a.Depth-b.Depth, min(len(b.Uses), 1)-min(len(a.Uses), 1), cmp.Compare(a.Path, b.Path))
		})
	}
	return w
}

// expand records the users of from, parsing at most budget new files, and returns those whose own users matter.
func (w *walker) expand(from source, budget int) (next []source) {
	if budget <= 0 {
		w.partial = true
		return nil
	}
	candidates := w.candidates(from, budget)
	for i, file := range from.side.Parse(candidates...) {
		user := candidates[i]
		if w.seen[user] && w.Changed(user) == nil && from.depth > 0 {
			continue
		}
		link, uses := from.side.Uses(user, from.path)
		if !uses || from.only != nil && !slices.ContainsFunc(from.only, func(name string) bool { return file.Mentions(name) }) {
			continue
		}
		if w.users[from.path] = append(w.users[from.path], user); w.seen[user] {
			continue
		}
		w.seen[user] = true
		found := Dependent{Path: user, Via: from.path, Depth: from.depth + 1}
		for _, name := range from.changed {
			if file.Mentions(lastName(name)) && len(found.Uses) < maxNames {
				found.Uses = append(found.Uses, name)
			}
		}
		switch {
		case paths.IsTestPath(user):
			w.tests = append(w.tests, found)
			continue
		case found.Depth == 1:
			w.direct = append(w.direct, found)
		default:
			w.indirect = append(w.indirect, found)
		}
		if passesOn(user, file, link) {
			next = append(next, source{from.side, user, from.depth, from.changed, link.Forwards})
		} else {
			next = append(next, source{side: from.side, path: user, depth: found.Depth})
		}
	}
	return next
}

func lastName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// passesOn reports whether a file is an index that offers what it imports under the same names.
func passesOn(name string, file *lang.File, link delta.Link) bool {
	language := registry.Of(name)
	onlyImports := len(file.Defs) == 0 && !language.Modules.ForwardsAll
	isIndex := language.StandsForFolder(name) || lang.Stem(name) == "lib" || onlyImports
	renames := slices.ContainsFunc(file.Imports, func(imp lang.Import) bool {
		return slices.ContainsFunc(imp.Names, func(n string) bool { return slices.Contains(link.Forwards, n) && (n == "default" || !file.Offers(n)) })
	})
	hasCode := slices.ContainsFunc(file.Defs, func(d lang.Def) bool { return d.Kind == lang.KindFunction || d.Kind == lang.KindMethod })
	return isIndex && len(link.Forwards) > 0 && !renames && !hasCode
}

// candidates returns the files that may use from. Past the budget it prefers those that name what changed, then tests, then near ones.
func (w *walker) candidates(from source, budget int) []string {
	files := from.side.MayUse(from.path)
	holding := func(names []string) map[string]bool {
		holders := map[string]bool{}
		for _, name := range names[:min(len(names), maxNames)] {
			for _, file := range from.side.Containing(lastName(name)) {
				holders[file] = true
			}
		}
		return holders
	}
	if from.only != nil && len(from.only) <= maxNames {
		holders := holding(from.only)
		files = slices.DeleteFunc(files, func(file string) bool { return !holders[file] })
	}
	if len(files) > budget {
		holders, score := holding(from.changed), map[string]int{}
		for _, file := range files {
			score[file] = sharedFolders(file, from.path)
			if paths.IsTestPath(file) {
				score[file] += 100
			}
			if holders[file] {
				score[file] += 200
			}
		}
		slices.SortStableFunc(files, func(a, b string) int { return score[b] - score[a] })
	}
	return slices.DeleteFunc(files, func(file string) bool {
		if !w.parsed[file] {
			if budget--; budget < 0 {
				w.partial = true
				return true
			}
		}
		w.parsed[file] = true
		return false
	})
}

func sharedFolders(a, b string) (count int) {
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == '/' {
			count++
		}
	}
	return count
}
