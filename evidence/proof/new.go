package proof

import (
	"context"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
)

// seekProof runs the change's tests on the base, unless an old test has already proved the change and none has lost its mark.
func (q *gatherer) seekProof(ctx context.Context) error {
	files, needed := q.newScope()
	if isWanted := q.WantProof && len(q.Proving) == 0 || len(q.unmarked) > 0; !isWanted || !needed {
		return nil
	}
	if len(q.unmarked) == 0 {
		if isSettled, err := q.tryFreshTests(ctx, files); isSettled || err != nil {
			return err
		}
	}
	return q.tryNewTests(ctx, files)
}

// tryFreshTests seeks proof among the fresh tests alone, and reports whether their neighbours could add nothing.
// One that fails for want of those neighbours does so on the change too.
func (q *gatherer) tryFreshTests(ctx context.Context, files []string) (isSettled bool, err error) {
	q.onlyFresh = true
	if err = q.tryNewTests(ctx, files); err == nil {
		err = q.confirmProof(ctx)
	}
	mayServeOthers := slices.ContainsFunc(q.Edits, func(e testdiff.Edit) bool {
		return e.Kind == testdiff.Edited || e.Test == "" && e.Kind != testdiff.Config && e.Kind != testdiff.Setup
	})
	// One that passes there by itself may fail after its neighbours. One that does not build never will.
	noneBuilds := len(q.Unbuilt) > 0 && len(q.Idle) == 0 && !mayServeOthers
	if len(q.Unsteady) == 0 && (len(q.Proving) > 0 || noneBuilds) {
		return true, err
	}
	q.onlyFresh, q.Proving, q.Unsteady = false, nil, nil
	return false, err
}

// newPart returns the part of a pair's check that runs on the base's source.
func (q *gatherer) newPart(pair Pair, files []string) checks.Check {
	if q.onlyFresh {
		if check, ok := checks.Pick(pair.Now.Check, q.freshTests(pair)); ok {
			return check
		}
	}
	check, _ := checks.Narrow(pair.Now.Check, files)
	return check
}

// freshTests returns the tests of a pair that are new or claim something new.
func (q *gatherer) freshTests(pair Pair) []checks.Test {
	base := index(pair.Base)
	return slices.DeleteFunc(slices.Clone(pair.Now.Tests), func(t checks.Test) bool { return base.byID[t.ID].ID != "" && !q.isFresh(t) })
}

// FreshTests names the tests that are new or claim something new, by their syntax. The request is like that of [Anticipate].
func FreshTests(ctx context.Context, req Request) (tests []checks.Test) {
	q := newGatherer(ctx, req)
	if q.readChanges(ctx) != nil {
		return nil
	}
	for _, t := range q.diff.Fresh {
		if len(t.Path) > 0 && !t.Doc {
			tests = append(tests, checks.Test{File: t.File, Name: t.Path[len(t.Path)-1]})
		}
	}
	for _, pair := range q.Runs { // the edited ones, under their runner's names
		tests = append(tests, slices.DeleteFunc(q.freshTests(pair), func(t checks.Test) bool { return t.File == "" })...)
	}
	return tests
}

// tryNewTests runs the change's tests on the base's source. With files, it may run only those.
func (q *gatherer) tryNewTests(ctx context.Context, files []string) error {
	tree, err := q.newTestsTree(ctx, false)
	if err != nil {
		return err
	}
	defer func() { q.Proving = distinct(q.Proving, func(w Witness) Witness { return w }) }()
	if err := q.tryOnBase(ctx, tree, files); err != nil || len(q.Proving) > 0 || len(q.Unbuilt) == 0 {
		return err
	}
	// One test that needs a new name keeps all its neighbours from building. Try those without it.
	if !q.diff.HasPortableTests() {
		return nil
	}
	adapted, err := q.newTestsTree(ctx, true)
	if err != nil || adapted == tree {
		return err
	}
	return q.tryOnBase(ctx, adapted, files)
}

// newScope says whether the change has new claims to try, and the files to which that can be limited.
func (q *gatherer) newScope() (files []string, needed bool) {
	for _, t := range q.diff.Fresh {
		if !slices.Contains(files, t.File) {
			files = append(files, t.File)
		}
	}
	// Edited data or helpers may serve any test.
	shared := slices.ContainsFunc(q.Edits, func(e testdiff.Edit) bool {
		mayServeOthers := e.Kind != testdiff.Config && (e.Kind != testdiff.Setup || len(files) == 0)
		return e.Test == "" && mayServeOthers && !slices.Contains(files, e.File)
	})
	if shared || slices.ContainsFunc(files, func(file string) bool { return !paths.IsTestPath(file) }) {
		return nil, true
	}
	return files, len(files) > 0
}

func (q *gatherer) tryOnBase(ctx context.Context, tree checkpoint.ID, files []string) error {
	q.Idle, q.Unbuilt = nil, nil
	for _, pair := range q.Runs {
		if pair.Base.Status == checks.Unavailable || len(pair.Now.Tests) == 0 && pair.Now.Status != checks.Pass {
			continue
		}
		fresh := q.freshTests(pair)
		if len(fresh) > 0 && !slices.ContainsFunc(fresh, passes) && pair.Now.HasNewFailure(pair.Base) || len(fresh) == 0 && q.leavesToOthers(pair.Now, files) {
			continue
		}
		run, err := q.runPart(checks.For(ctx, "with the new tests on the old code"), tree, pair, q.newPart(pair, files), true)
		if err != nil {
			return err
		}
		if !canProve(run, pair.Now) {
			continue
		}
		if len(pair.Now.Tests) == 0 {
			q.classify(whole(run), whole(pair.Now), true)
			continue
		}
		before, base, isParent := index(run), index(pair.Base), Parents(run.Tests)
		for _, t := range pair.Now.Tests {
			if t.Status != checks.Passed || t.Flaky || isParent[t.ID] {
				continue
			}
			there, ran := before.byID[t.ID]
			if !ran && before.lost(t) {
				there.Status = checks.Broken
			}
			fresh := q.isFresh(t)
			if _, old := base.byID[t.ID]; old && parentOf(t) != t.Suite+"\x00"+t.Name && t.File != t.Suite {
				fresh = false // an old row of a table that grew
			}
			if run.Status == checks.TimedOut && pair.Base.Status != checks.TimedOut && fresh && !ran {
				there.Status = checks.Failed // the fault is a hang
			}
			q.classify(there, t, fresh)
			q.noteFailure(ctx, tree, there, t)
		}
	}
	return nil
}

// leavesToOthers reports whether there are files, and the reports show that other checks run the tests of each, and this one none.
func (q *gatherer) leavesToOthers(run checks.Run, files []string) bool {
	hasTestsIn := func(run checks.Run, file string) bool {
		return slices.ContainsFunc(run.Tests, func(t checks.Test) bool { return t.File == file })
	}
	return len(files) > 0 && run.Reported && !run.Check.IsScript() && !hasTestsIn(run, "") && !slices.ContainsFunc(files, func(file string) bool {
		return hasTestsIn(run, file) || !slices.ContainsFunc(q.Runs, func(other Pair) bool { return hasTestsIn(other.Now, file) })
	})
}

// classify files a test that passes now by its result on the base's source.
func (q *gatherer) classify(before, now checks.Test, fresh bool) {
	isUnaskedName := func(name string) bool {
		return (q.diff.Adds(name) || q.diff.Reshapes(name)) && !strings.Contains(q.Task, name)
	}
	if name := MissingNameIn(before.Message); before.Status == checks.Failed && name != "" && isUnaskedName(name) {
		before.Status = checks.Broken
	}
	switch {
	case before.Status == checks.Failed:
		q.Proving = append(q.Proving, witness(now))
	case before.Status == checks.Broken && fresh:
		q.Unbuilt = append(q.Unbuilt, witness(now))
	case before.Status == checks.Passed && fresh:
		q.Idle = append(q.Idle, witness(now))
	}
}

func passes(t checks.Test) bool { return t.Status == checks.Passed }
