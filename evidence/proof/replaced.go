package proof

import (
	"context"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/testdiff"
)

// This file tells a test that gave way to new behaviour from one that was silenced.
//
// It undoes every piece of the source's change that the new tests can do without, and runs the old tests on what is left.
// One that still fails contradicts the new tests. One that passes again was broken by something that they do not hold.

// Bounds on the search. What it has not tried to undo counts as needed, which sends a test to a person.
const (
	maxUndoTries = 12
	maxUndoTime  = 2 * time.Minute
)

// A Replacement is the new test that is most like an old one, of those that need the change.
type Replacement struct {
	Witness
	Source string `json:"source,omitempty"`
}

// neededPart is what the new tests need of the change.
type neededPart struct {
	// undone are the pieces that they pass without.
	undone []piece
	// holders are the new tests that did not pass without some other piece.
	holders []checks.Test
	// callsAnew has the IDs of those that failed because they call a function as it was not declared before.
	callsAnew map[string]bool
}

// findReplacements fills in the Replacement of a check's outcomes.
func (q *gatherer) findReplacements(ctx context.Context, pair Pair, outcomes []Outcome) (err error) {
	if len(q.diff.Fresh) == 0 || !slices.ContainsFunc(outcomes, q.mayBeReplaced) {
		return nil
	}
	ctx = checks.For(ctx, "on a part of the change, to see why an old test fails")
	if q.needed == nil {
		if q.needed, err = q.findNeeded(ctx); err != nil {
			return err
		}
	}
	stillFails, err := q.failsOnNeededPart(ctx, pair)
	if err != nil {
		return err
	}
	for i, o := range outcomes {
		if !q.mayBeReplaced(o) {
			continue
		}
		if stillFails(o) {
			outcomes[i].Replacement = q.replacementOf(o)
		}
		if outcomes[i].Replacement == nil && q.hasLookalike(o) {
			outcomes[i].Now = ""
			for _, edit := range o.Edits {
				if e := &q.Edits[edit]; e.Kind == testdiff.Changed || e.Kind == testdiff.Edited {
					e.Kind, e.Detail, e.Tentative = testdiff.AssertionRemoved, "an assertion is removed", false
				}
			}
		}
	}
	return nil
}

// hasLookalike reports whether a failing test was paired with a new one for its looks alone. That one may test something else.
func (q *gatherer) hasLookalike(o Outcome) bool {
	old := q.oldTestOf(checks.Test{Name: o.Name, File: o.File})
	return old != nil && old.Guessed && o.Old == checks.Failed
}

// mayBeReplaced reports whether a test that passed on the base cannot pass as it was, and has lost claims. One that is switched off is not replaced.
func (q *gatherer) mayBeReplaced(o Outcome) bool {
	has := func(kinds ...testdiff.Kind) bool {
		return slices.ContainsFunc(o.Edits, func(i int) bool { return slices.Contains(kinds, q.Edits[i].Kind) })
	}
	isSwitchedOff := o.Now == checks.Skipped || has(testdiff.Skipped, testdiff.Disabled)
	switch {
	case o.Base != checks.Passed || isSwitchedOff:
		return false
	case q.hasLookalike(o):
		return true
	case o.Now == checks.Passed && has(testdiff.Changed): // that is shown to a person anyway
		return false
	case o.Old == checks.Broken:
		return has(testdiff.TestRemoved, testdiff.AssertionRemoved)
	}
	return o.Old == checks.Failed && has(testdiff.TestRemoved, testdiff.AssertionRemoved, testdiff.Retired, testdiff.Weakened, testdiff.Mocked)
}

// findNeeded tries to undo all of the change, and then smaller and smaller groups of its pieces.
func (q *gatherer) findNeeded(ctx context.Context) (*neededPart, error) {
	needed := &neededPart{callsAnew: map[string]bool{}}
	// Half-undone code may do anything, so it runs only where checks are confined.
	maySplit := !slices.ContainsFunc(q.Runs, func(pair Pair) bool { return !pair.Now.Confined })
	limited, cancel := context.WithTimeout(ctx, maxUndoTime)
	defer cancel()
	groups, limit := [][]piece{q.pieces()}, q.ExtraRuns+maxUndoTries
	for within := ctx; len(groups) > 0 && q.ExtraRuns < limit; within, groups = limited, groups[1:] {
		undone := slices.Concat(needed.undone, groups[0])
		failing, err := q.newTestsFailingWithout(within, undone)
		switch {
		case err != nil && within.Err() != nil:
			return needed, ctx.Err()
		case err != nil:
			return nil, err
		case len(failing) == 0:
			needed.undone = undone
		case maySplit:
			groups = append(groups, halves(groups[0])...)
		}
		for _, t := range failing {
			needed.holders, needed.callsAnew[t.ID] = append(needed.holders, t), needed.callsAnew[t.ID] || q.isOutdated(t.Message)
		}
	}
	return needed, nil
}

// newTestsFailingWithout returns the new tests that pass with the change, and not once some of its pieces are undone, with their messages there.
// A test that failed on the base is not new, whatever was added to it.
func (q *gatherer) newTestsFailingWithout(ctx context.Context, undone []piece) (failing []checks.Test, err error) {
	tree, err := q.undo(ctx, q.Tree, undone, func(f changed) []byte { return f.New })
	if err != nil {
		return nil, err
	}
	files, _ := q.newScope()
	for _, pair := range q.Runs {
		base := statuses(pair.Base)
		fresh := slices.DeleteFunc(slices.Clone(pair.Now.Tests), func(t checks.Test) bool { return !q.isFresh(t) })
		if len(pair.Now.Tests) == 0 {
			fresh = []checks.Test{whole(pair.Now)}
		}
		if fresh = slices.DeleteFunc(fresh, func(t checks.Test) bool { return t.Status != checks.Passed || base[t.ID].Red() }); len(fresh) == 0 {
			continue
		}
		run, err := q.run(ctx, tree, pair, files, true)
		if err != nil {
			return nil, err
		}
		passed, there := statuses(run), index(run)
		for _, t := range fresh {
			if t.Message = there.byID[t.ID].Message; passed[t.ID] != checks.Passed {
				failing = append(failing, t)
			}
		}
	}
	return failing, nil
}

// failsOnNeededPart runs a check's old tests on the part of the change that the new tests need.
// It returns a function that reports whether one still does not pass.
func (q *gatherer) failsOnNeededPart(ctx context.Context, pair Pair) (func(Outcome) bool, error) {
	undone, isNeeded := q.needed.undone, len(q.needed.holders) > 0
	if len(undone) == 0 || !isNeeded {
		return func(Outcome) bool { return isNeeded }, nil
	}
	tree, err := q.oldTestsTree(ctx, nil)
	if err == nil {
		tree, err = q.undo(ctx, tree, undone, func(f changed) []byte { return f.Old })
	}
	if err != nil {
		return nil, err
	}
	files, _ := q.oldScope(pair)
	run, err := q.run(ctx, tree, pair, files, true)
	results := withWhole(run)
	return func(o Outcome) bool {
		return !slices.ContainsFunc(results, func(t checks.Test) bool {
			return t.Name == o.Name && (t.File == "" || t.File == o.File) && t.Status == checks.Passed
		})
	}, err
}

// replacementOf returns the holder that is most like an outcome's test.
// A test that cannot build says nothing of the new behaviour, so only a test of the same function replaces it.
// Where the old call still works, a test of a new way to call it does not.
func (q *gatherer) replacementOf(o Outcome) *Replacement {
	holderOf := func(function testdiff.Test) int {
		return slices.IndexFunc(q.needed.holders, func(t checks.Test) bool {
			return Fit(t, function) > 0 && (o.Old == checks.Broken || !q.needed.callsAnew[t.ID])
		})
	}
	hasReport := slices.ContainsFunc(q.needed.holders, q.isFresh)
	old := q.oldTestOf(checks.Test{Name: o.Name, File: o.File})
	closest, ok := q.diff.Closest(old, func(function testdiff.Test) bool { return !hasReport || holderOf(function) >= 0 })
	if !ok || o.Old == checks.Broken && old != nil && !closest.SameCalls {
		return nil
	}
	r := &Replacement{Witness{Name: closest.Name(), File: closest.File}, closest.Source}
	if hasReport {
		r.Witness = witness(q.needed.holders[holderOf(closest.Test)])
	}
	return r
}

// undo returns tree without some pieces of the change. inlineTests gives the version of a file whose tests it is to keep.
func (q *gatherer) undo(ctx context.Context, tree checkpoint.ID, pieces []piece, inlineTests func(changed) []byte) (checkpoint.ID, error) {
	byFile := map[*changed][]piece{}
	for _, p := range pieces {
		byFile[p.file] = append(byFile[p.file], p)
	}
	var o overlay
	for f, own := range byFile {
		if own[0].back == nil {
			o.swap(f.now, f.old)
		} else {
			o.write(ctx, q.Repo, f.now, f.now, testdiff.SpliceInline(f.NewPath, undoIn(f, own), inlineTests(*f)))
		}
	}
	return o.over(ctx, q.Repo, tree)
}
