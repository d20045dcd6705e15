// Package refs finds the references to nothing that a change introduces.
//
// A reference is checked if the change wrote it, or if it names something that the change took away.
// One that fails is dropped if the base has the same reference failing in the same way,
// because then something that the tree does not show, such as a build step, satisfies it.
package refs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/environ"
	"gateloop/internal/text"
)

// Kind is the kind of thing that a reference names.
type Kind string

// The kinds.
const (
	Module  Kind = "module"  // a file or module of the project or the standard library
	Symbol  Kind = "symbol"  // a name in one of the project's modules
	Package Kind = "package" // from elsewhere
	Script  Kind = "script"  // in a manifest, or a file that is run
	Target  Kind = "target"  // of make or just
	Program Kind = "program"
	Config  Kind = "config key"
	Env     Kind = "environment variable"
)

// A Problem is a reference to something that does not exist.
type Problem struct {
	Kind Kind   `json:"kind"`
	File string `json:"file"`
	Line int    `json:"line"`
	Name string `json:"name"`
	// In is the module or manifest that lacks it, where there is one.
	In string `json:"in,omitempty"`
	// Nearest is a real name that may have been meant.
	Nearest string `json:"nearest,omitempty"`
	// Removed means that it existed on the base.
	Removed bool `json:"removed,omitempty"`
	// Doubt says why it may exist after all. Without one, it is certain not to.
	Doubt string `json:"doubt,omitempty"`
}

// Facts is what Find found.
type Facts struct {
	// Problems are in order of place. Past maxProblems, the certain ones are kept and More counts the rest.
	Problems []Problem `json:"problems,omitempty"`
	More     int       `json:"more,omitempty"`
	// Rest has the place and the name of each of those.
	Rest []string `json:"rest,omitempty"`
	// Unread counts the files that may use something removed, and were past the limit of those that are read.
	Unread int `json:"unread,omitempty"`
}

const (
	maxProblems = 50
	// maxMisses bounds the work on one file.
	maxMisses = 4 * maxProblems
)

// Options tell Find what lies outside the trees.
type Options struct {
	// Roots are folders laid out as the tree is, that hold what is installed for the checks: the user's checkout, for one.
	Roots []string
	// Task is what was asked for. A key or a variable that it names is meant to be new.
	Task string
	// Setup is the command that installs dependencies. A package that it names is installed.
	Setup string
	// Programs start the checks that the user named. One of them may belong to an environment of its own.
	Programs []string
	// Env is the environment in which programs are looked for and asked.
	Env environ.Changes
}

// A miss is a Problem, with what it takes to look for the same on the base.
type miss struct {
	Problem
	end      int    // its last line
	ignored  string // the path that it needs, if git ignores that
	id       string // the same for two references to one thing; "" if the base was already asked
	mayExist bool   // it matters only if the change removed its definition
	word     string // in the text of any file that has such a reference
}

// A filter says whether to check a reference, given its lines and the words in it.
type filter func(start, end int, words ...string) bool

type finder struct {
	*delta.Delta
	options  Options
	host     lang.Host
	old, new *checker
	gone     *removals
}

// Find returns the problems that the change introduces.
func Find(ctx context.Context, d *delta.Delta, options Options) (Facts, error) {
	f := &finder{Delta: d, options: options, old: &checker{Side: d.Old}}
	f.host = lang.Host{Context: ctx, Roots: options.Roots, Programs: options.Programs, Env: options.Env}
	f.new = &checker{d.New, f.old}
	f.gone = f.removals()
	var facts Facts
	var files []string
	files, facts.Unread = f.suspects()
	for i, file := range d.New.Parse(files...) {
		for _, m := range slices.Concat(f.new.check(files[i], file, f.filterFor(files[i])), f.undefinedNames(files[i], file)) {
			if p, ok := f.introduced(m); ok {
				facts.Problems = append(facts.Problems, p)
			}
		}
	}
	byPlace := func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Name, b.Name))
	}
	slices.SortFunc(facts.Problems, byPlace)
	facts.Problems = slices.Compact(facts.Problems)
	if facts.More = max(len(facts.Problems)-maxProblems, 0); facts.More > 0 {
		slices.SortStableFunc(facts.Problems, func(a, b Problem) int { return min(len(a.Doubt), 1) - min(len(b.Doubt), 1) })
		for _, p := range facts.Problems[maxProblems:] {
			facts.Rest = append(facts.Rest, fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Name))
		}
		facts.Problems = facts.Problems[:maxProblems]
		slices.SortFunc(facts.Problems, byPlace)
	}
	return facts, d.Err()
}

// isMeantToWork reports whether a file's references are meant to work. Test inputs and templates are often broken on purpose.
func isMeantToWork(file string) bool {
	return !paths.IsVendored(file) && !paths.IsTestData(file) && !strings.Contains(file, "{{") &&
		!inFolder(file, "template", "templates", "fixture", "__testfixtures__", "compile-fail", "fail", "resources")
}

// inFolder reports whether file lies below a folder with one of the names.
func inFolder(file string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains("/"+file, "/"+name+"/") })
}

// wrote reports whether the change wrote any of these lines of file. Moving a file rewrites its relative references.
func (f *finder) wrote(file string, start, end int) bool {
	change := f.Changed(file)
	return change != nil && (change.Status != checkpoint.Modified || delta.Overlaps(change.Added, start, end))
}

func (f *finder) filterFor(file string) filter {
	return func(start, end int, words ...string) bool {
		return f.wrote(file, start, end) || slices.ContainsFunc(words, f.gone.mentionedIn)
	}
}

// introduced decides whether the change is to blame for a miss.
func (f *finder) introduced(m miss) (Problem, bool) {
	namesRemoved := m.Kind != Package && m.Kind != Program && f.gone.mentionedIn(m.Name)
	m.Removed = m.Removed || namesRemoved || !f.wrote(m.File, m.Line, m.end)
	ok, references := true, &registry.Of(m.File).References
	switch m.Kind {
	case Symbol:
		ok = !m.mayExist || f.gone.words[m.Name] != nil && !references.Macros
	case Package:
		ok = f.lacksPackage(&m)
	case Program:
		return m.Problem, f.lacksProgram(m)
	case Env, Config:
		ok = !text.HasWord([]byte(f.options.Task), m.Name) && !f.old.reads(m) || m.Removed
	case Module, Script:
		mayBeAlias := m.Kind == Module && references.MayHoldAliases != nil && m.Name[0] != '.' && !m.Removed
		aliased := mayBeAlias && f.new.configured(m.File, m.Name)
		ok = !aliased && (m.ignored == "" || !hasFile(f.host, m.ignored))
	}
	return m.Problem, ok && !f.missedBefore(m)
}

// maxSearched bounds the files of the base that are searched for the same miss.
const maxSearched = 40

// missedBefore reports whether the base has a reference that misses the same thing.
func (f *finder) missedBefore(m miss) bool {
	if m.id == "" {
		return false
	}
	own := m.File
	if change := f.Changed(own); change != nil {
		own = change.PathBefore()
	}
	want := func(_, _ int, words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, m.word) })
	}
	misses := func(file string, same func(miss) bool) bool {
		return f.Old.Has(file) && slices.ContainsFunc(f.old.check(file, f.Old.Parse(file)[0], want), same)
	}
	if misses(own, func(old miss) bool {
		return old.Kind == m.Kind && old.Name == m.Name && (old.In == m.In || m.Kind != Symbol)
	}) {
		return true
	}
	return !m.Removed && lang.Cached(f.Old.Project, "misses", m.id, func() bool {
		holders := f.holdersOnBase(m.word, m.File)
		return slices.ContainsFunc(holders[:min(len(holders), maxSearched)], func(file string) bool {
			return misses(file, func(old miss) bool { return old.id == m.id })
		})
	})
}

// holdersOnBase returns the base's files that hold word and are in the language of from.
func (f *finder) holdersOnBase(word, from string) []string {
	family := registry.Of(from).Family()
	return slices.DeleteFunc(f.Old.Containing(word), func(file string) bool { return !isMeantToWork(file) || registry.Of(file).Family() != family })
}

// A checker checks references against one tree.
type checker struct {
	*delta.Side
	// base is the tree whose variables a new one may be a slip for. The base's own checker has none.
	base *checker
}

func (c *checker) check(name string, file *lang.File, want filter) []miss {
	return slices.Concat(c.checkImports(name, file, want), c.checkKeys(name, file, want), c.checkCommands(name, file, want))
}
