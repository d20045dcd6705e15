package checks

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/checkpoint"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
)

// A test's name may have a random value, a time, a path or an address in it. This file gives such a test the ID that it had at first.
// It goes by no pattern: where the same declaration yields as many tests as before under other names, they are the same tests.

// nameHistory has the names under which the tests of each file have run.
type nameHistory struct {
	mu     sync.Mutex
	byFile map[checkedFile][]listing
	// isGuess has each ID that was given to a test of another name. It is false once the name has differed between two runs of one tree.
	isGuess map[string]bool
}

// IsGuessed reports whether a test of another name has this ID only for standing in its place. The source may have put another case there.
func (r *Runner) IsGuessed(id string) bool {
	r.names.mu.Lock()
	defer r.names.mu.Unlock()
	return r.names.isGuess[id]
}

type checkedFile struct{ check, suite, file string }

// A listing is the tests of one file in one run.
type listing struct {
	tree  checkpoint.ID
	tests []Test
	// partial means that the run may have left out some of the file's functions.
	partial bool
}

// steadyIDs gives the tests of run whose names differ from run to run the IDs that they had in an earlier one.
func (r *Runner) steadyIDs(ctx context.Context, run *Run) {
	base, _ := r.baseRun(run.Check.whole())
	onBase := testsByFile(base)
	r.names.mu.Lock()
	defer r.names.mu.Unlock()
	if r.names.byFile == nil {
		r.names.byFile, r.names.isGuess = map[checkedFile][]listing{}, map[string]bool{}
	}
	earlierIDs := map[string]string{}
	for key, tests := range testsByFile(*run) {
		now := listing{run.Tree, slices.Clone(tests), run.Partial}
		if !r.recognise(ctx, key.file, now, append([]listing{{tree: r.base, tests: onBase[key]}}, r.names.byFile[key]...)) {
			r.names.byFile[key] = append(r.names.byFile[key], now)
		}
		for i, t := range tests {
			if id := now.tests[i].ID; id != t.ID {
				earlierIDs[t.ID] = id
			}
		}
	}
	if len(earlierIDs) == 0 {
		return
	}
	for i, t := range run.Tests {
		if id, found := earlierIDs[t.ID]; found {
			run.Tests[i].ID = id
		}
	}
	slices.SortStableFunc(run.Tests, byID)
}

// testsByFile leaves out the entries that stand for a suite or a command.
func testsByFile(run Run) map[checkedFile][]Test {
	check, byFile := run.Check.whole().identity(), map[checkedFile][]Test{}
	for _, t := range run.Tests {
		if !IsCommand(t) && t.Name != t.Suite && t.Status != Broken {
			key := checkedFile{check, t.Suite, t.File}
			byFile[key] = append(byFile[key], Test{ID: t.ID, Name: t.Name, Line: t.Line, Status: t.Status})
		}
	}
	return byFile
}

// recognise changes the IDs of the tests of now that an earlier listing has under another name. It reports whether one listing has them all.
func (r *Runner) recognise(ctx context.Context, file string, now listing, earlier []listing) bool {
	hasAll := func(before listing) bool { return len(lacking(now.tests, before.tests)) == 0 }
	if slices.ContainsFunc(earlier, hasAll) {
		return true
	}
	for _, before := range earlier {
		gone := lacking(before.tests, now.tests)
		if len(gone) == 0 {
			continue
		}
		oldLines, newLines, same := r.sameDeclarations(ctx, file, before.tree, now.tree)
		if !same {
			continue
		}
		byFunction := (now.partial || before.partial) && registry.RunnersOf(file).Tests.IsTitle == nil
		pairs := pairRenamed(declared{gone, oldLines, byFunction}, declared{lacking(now.tests, before.tests), newLines, byFunction})
		for _, id := range pairs {
			if _, known := r.names.isGuess[id]; !known || before.tree == now.tree {
				r.names.isGuess[id] = before.tree != now.tree
			}
		}
		for i, t := range now.tests {
			now.tests[i].ID = cmp.Or(pairs[t.ID], t.ID)
		}
		if hasAll(before) {
			return true
		}
	}
	return false
}

// lacking returns those of the tests that others lacks.
func lacking(tests, others []Test) []Test {
	has := make(map[string]bool, len(others))
	for _, t := range others {
		has[t.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(tests), func(t Test) bool { return has[t.ID] })
}

// sameDeclarations reports whether nobody can have renamed a test of file between two trees: one of them only has more lines there.
// It returns the file's lines in both. Where the runner names no file, or one that a build makes, the trees may differ only in their source.
func (r *Runner) sameDeclarations(ctx context.Context, file string, a, b checkpoint.ID) (inA, inB []string, same bool) {
	if file == "" || !runner.Exists(r.repo.FS(ctx, a), file) && !runner.Exists(r.repo.FS(ctx, b), file) {
		changes, err := r.repo.Diff(ctx, a, b)
		mayHoldTests := func(c checkpoint.Change) bool {
			return paths.IsTestPath(c.Path) || paths.IsTestSupport(c.Path) || paths.TestNamesOf(c.Path).Inline
		}
		return nil, nil, err == nil && !slices.ContainsFunc(changes, mayHoldTests)
	}
	lines := func(tree fs.FS) []string { return strings.Split(runner.Read(tree, file), "\n") }
	inA, inB = lines(r.repo.FS(ctx, a)), lines(r.repo.FS(ctx, b))
	return inA, inB, hasInOrder(inA, inB) || hasInOrder(inB, inA)
}

// hasInOrder reports whether some can be had by taking lines out of all.
func hasInOrder(all, some []string) bool {
	for _, line := range all {
		if len(some) > 0 && some[0] == line {
			some = some[1:]
		}
	}
	return len(some) == 0
}

// declared is tests with the lines of their file.
type declared struct {
	tests []Test
	lines []string
	// byFunction keeps the cases of different functions apart, whose first lines may be alike.
	byFunction bool
}

// pairRenamed returns, by their own IDs, those that the tests of come had among gone.
// It pairs the tests of a declaration by the words that their names have kept, and then the rest of them.
func pairRenamed(gone, come declared) map[string]string {
	pairs, taken := map[string]string{}, map[string]bool{}
	oldWords, newWords := gone.words(), come.words()
	for _, kept := range []func(string) bool{func(word string) bool { return oldWords[word] && newWords[word] }, func(string) bool { return false }} {
		oldGroups := gone.groups(kept, func(t Test) bool { return taken[t.ID] })
		for key, group := range come.groups(kept, func(t Test) bool { return pairs[t.ID] != "" }) {
			if len(group) == len(oldGroups[key]) {
				pairAlike(oldGroups[key], group, func(old, t Test) { pairs[t.ID], taken[old.ID] = old.ID, true })
			}
		}
	}
	return pairs
}

// pairAlike pairs two lists of one length. As nothing tells their tests apart, as many as can keep their status.
func pairAlike(olds, news []Test, pair func(old, t Test)) {
	byStatus := map[TestStatus][]Test{}
	for _, old := range olds {
		byStatus[old.Status] = append(byStatus[old.Status], old)
	}
	var changed []Test
	for _, t := range news {
		if alike := byStatus[t.Status]; len(alike) > 0 {
			pair(alike[0], t)
			byStatus[t.Status] = alike[1:]
		} else {
			changed = append(changed, t)
		}
	}
	for i, old := range slices.Concat(byStatus[Passed], byStatus[Failed], byStatus[Skipped]) {
		pair(old, changed[i])
	}
}

// functionOf returns a test's name without that of its case. A name with a space may have a path in it.
func functionOf(name string) string {
	if end := strings.IndexAny(name, "[("); end >= 0 {
		name = name[:end]
	}
	if !strings.Contains(name, " ") {
		name, _, _ = strings.Cut(name, "/")
	}
	return name
}

func wordsIn(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (d declared) words() map[string]bool {
	words := map[string]bool{}
	for _, t := range d.tests {
		for _, word := range wordsIn(t.Name) {
			words[word] = true
		}
	}
	return words
}

// groups sorts the tests that are not yet paired by the text of the line that declares them, and by the kept words of their names.
func (d declared) groups(kept func(word string) bool, isPaired func(Test) bool) map[string][]Test {
	groups := map[string][]Test{}
	for _, t := range slices.DeleteFunc(slices.Clone(d.tests), isPaired) {
		key := strings.Join(slices.DeleteFunc(wordsIn(t.Name), func(word string) bool { return !kept(word) }), " ")
		if t.Line > 0 && t.Line <= len(d.lines) {
			key += "\n" + d.lines[t.Line-1]
		}
		if d.byFunction {
			key += "\n" + functionOf(t.Name)
		}
		groups[key] = append(groups[key], t)
	}
	return groups
}
