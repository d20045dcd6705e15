package checks

import (
	"context"
	"slices"

	"gateloop/checkpoint"
)

// Ahead has runs that were started, aside, before their results were asked for.
type Ahead struct {
	runner *Runner
	tree   checkpoint.ID
	aside  *Aside
	runs   []Run
}

// RunAhead starts checks on tree.
func (r *Runner) RunAhead(ctx context.Context, tree checkpoint.ID, checks []Check) *Ahead {
	a := &Ahead{runner: r, tree: tree}
	a.aside = r.goAside(ctx, &Aside{goesOn: true}, func(ctx context.Context) bool {
		for _, c := range checks {
			run, err := r.RunAlone(ctx, tree, c)
			if err != nil {
				return false
			}
			a.runs = append(a.runs, run)
		}
		return true
	})
	return a
}

// Stop ends what is still running. It does nothing on a nil Ahead.
func (a *Ahead) Stop() {
	if a != nil {
		a.aside.Stop()
	}
}

// ReachedOut waits for the runs, and reports whether one was refused a port or a server. Those of a nil Ahead were not.
func (a *Ahead) ReachedOut() bool {
	return a != nil && a.aside.Wait() && slices.ContainsFunc(a.runs, func(run Run) bool { return run.reachedOut })
}

// Take returns the run of c on tree, if there is one that can be made as good as any other. like is a usual run of the same source.
//
// Aside, a test may fail, be skipped or be missing for want of a port or a shared folder. So those that do, and do not in like, run again in the usual way.
// A test may also pass for want of a server. So if one was refused, the files that differ from those of like run again too.
func (a *Ahead) Take(ctx context.Context, tree checkpoint.ID, c Check, like Run, differing []string) (run Run, found bool, err error) {
	if a == nil || a.tree != tree || !a.aside.Wait() {
		return run, false, nil
	}
	i := slices.IndexFunc(a.runs, func(run Run) bool { return run.Check.Is(c) })
	if i < 0 {
		return run, false, nil
	}
	run = a.runs[i]
	doubted := slices.DeleteFunc(a.runner.worsened(run), func(t Test) bool { return like.test(t.ID).Status == t.Status })
	doubted = append(doubted, a.missing(run)...)
	if run.reachedOut && (run.Reported != like.Reported || len(doubted) > len(run.Tests)/2) {
		a.runner.noteSharing()
	}
	if !run.Status.ranToItsEnd() || run.Reported != like.Reported {
		return run, false, nil
	}
	var files []string
	for _, t := range doubted {
		files = append(files, t.File)
	}
	if run.reachedOut {
		files = append(files, differing...)
	}
	if len(files) == 0 {
		return run, run.Reported || !run.reachedOut, nil
	}
	return a.runAgain(ctx, run, files)
}

// runAgain returns run with the results that the tests in some files have in the usual way, if that is less work than all of it.
func (a *Ahead) runAgain(ctx context.Context, run Run, files []string) (Run, bool, error) {
	isLeft := func(t Test) bool { return !slices.Contains(files, t.File) }
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	part, ok := Narrow(run.Check, files)
	isBroken := slices.ContainsFunc(run.Tests, func(t Test) bool { return t.Status == Broken })
	if !ok || len(part.Only) < len(files) || isBroken || !slices.ContainsFunc(run.Tests, isLeft) {
		return run, false, nil
	}
	runs, err := a.runner.Run(ctx, a.tree, []Check{part})
	if err != nil {
		return run, false, err
	}
	again := runs[0]
	for _, t := range slices.DeleteFunc(slices.Clone(run.Tests), isLeft) {
		// Only a refusal explains another result. Otherwise the test may depend on those that ran before it.
		if usual := again.test(t.ID).Status; usual != t.Status && (usual != Passed || !run.reachedOut) {
			return run, false, nil
		}
	}
	left := slices.DeleteFunc(slices.Clone(run.Tests), func(t Test) bool { return !isLeft(t) })
	run.Tests = append(left, slices.DeleteFunc(again.Tests, isLeft)...)
	if slices.SortStableFunc(run.Tests, byID); len(run.Red()) == 0 {
		run.Status, run.ExitCode = Pass, 0
	}
	return run, again.Reported, nil
}

// missing returns the tests of the base that run was for, and lacks.
func (a *Ahead) missing(run Run) []Test {
	base, _ := a.runner.baseRun(run.Check.whole())
	return slices.DeleteFunc(base.Tests, func(t Test) bool {
		return t.Status == Broken || run.test(t.ID).ID != "" || run.Partial && !slices.Contains(run.Check.Only, t.File)
	})
}
