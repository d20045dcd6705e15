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
		run, err := q.run(checks.For(ctx, "with the new tests on the old code"), tree, pair, files, true)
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
