package checks

import (
	"context"
	"slices"
	"time"

	"gateloop/checkpoint"
)

// Few neighbours of a failure are at most one in neighbourShare of all tests, or fewTests.
const neighbourShare, fewTests = 3, 20

// RunBriefly is [Runner.Run] for a part of one check, which times out at limit. A script's linters run only if the tests may need them.
// A test that fails without the others in its file may get a chance among them: see [cutFiles].
func (r *Runner) RunBriefly(ctx context.Context, tree checkpoint.ID, part Check, limit time.Duration) (Run, error) {
	run, err := r.judgedOne(ctx, job{tree: tree, checks: []Check{part}, limit: limit, skipsLinters: true, usesKeptCache: true})
	if run.Status == TimedOut && !slices.ContainsFunc(run.Tests, func(t Test) bool { return !IsCommand(t) }) {
		_ = r.turns.learn(slowStart) // or it is only found out again
	}
	return run, err
}

// lookAgain runs first's failures once more without the short cuts, and in their whole files where they may have lacked their neighbours.
// That counts as a retry.
func (b *testBed) lookAgain(ctx context.Context, first result) (result, error) {
	if first.Status != Fail || !slices.ContainsFunc(first.Red(), func(t Test) bool { return !IsCommand(t) }) {
		first.retried = b.options.Retries // the command alone may fail for a floor of coverage, which ends no round
		return first, nil
	}
	// A test may need what a linter writes. One that the change edits is likelier to fail for itself, if its neighbours pass.
	mayNeedLinter := func(t Test) bool {
		return t.Status == Broken || t.Status == Failed && !IsCommand(t) && !b.isInChangedFile(t)
	}
	somePass := slices.ContainsFunc(first.Tests, func(t Test) bool { return t.Status == Passed })
	b.usesKeptCache, b.skipsLinters = false, somePass && !slices.ContainsFunc(first.Tests, mayNeedLinter)
	base, _ := b.baseRun(first.Check.whole())
	part, isCut := Narrow(first.Check, cutFiles(base, first.Run))
	if failures, ok := Pick(first.Check, first.Red()); ok && !isCut {
		part = failures
	}
	again, err := b.run(ctx, part)
	b.skipsLinters = true // what they write is there now, or not needed
	if !isCut && again.repeats(first.Red()) {
		first.takeMessages(again.Run)
		again = first
	}
	if first.repeats(again.Red()) {
		again.retried = 1
	}
	return again, err
}

// cutFiles returns the files of a run's failures if one lacked some of its tests there, and there is reason to run them whole:
// they have few tests, or their runner goes by titles, where tests often build on one another.
func cutFiles(base, run Run) (files []string) {
	count, isCut := 0, false
	for _, t := range run.Red() {
		if slices.Contains(files, t.File) || IsCommand(t) {
			continue
		}
		neighbours := slices.DeleteFunc(slices.Clone(base.Tests), func(old Test) bool { return old.File != t.File })
		isCut = isCut || t.Status != Broken && len(lacking(neighbours, run.Tests)) > 0
		files, count = append(files, t.File), count+len(neighbours)
	}
	if !isCut || count > max(len(base.Tests)/neighbourShare, fewTests) && !run.Check.runner().PicksByTitle {
		return nil
	}
	return files
}
