package checks

import (
	"context"
	"slices"

	"gateloop/checkpoint"
)

// This file makes a run that was started ahead as good as any other.

// Edits says how the tests of a tree that ran ahead differ from those of the change.
type Edits struct {
	// Files hold the tests whose own text may differ.
	Files []string
	// Has reports whether one does, so that its failure is no surprise.
	Has func(Test) bool
}

// Take returns the run of c on tree, if there is one that can be made as good as any other. like is a usual run of the same source.
//
// Aside, a test may fail, be skipped or be missing for want of a port or a shared folder. So those that do, and do not in like, run again in the usual way.
// A test may also pass for want of a server. So if one was refused, the files that differ from those of like run again too.
func (a *Ahead) Take(ctx context.Context, tree checkpoint.ID, c Check, like Run, edits Edits) (run Run, found bool, err error) {
	if a == nil || a.tree != tree || !a.wait() {
		return run, false, nil
	}
	i := slices.IndexFunc(a.runs, func(run Run) bool { return run.Check.Is(c) })
	if i < 0 {
		return run, false, nil
	}
	run = a.runs[i]
	doubted := slices.DeleteFunc(a.runner.worsened(run), func(t Test) bool { return like.Test(t.ID).Status == t.Status })
	doubted = append(doubted, a.runner.missing(run)...)
	var bed *testBed
	if i == len(a.runs)-1 && !isClosed(a.held) {
		bed = a.bed
		defer a.release()
	}
	if bed != nil && !run.reachedOut {
		if fails, err := bed.failsAsUsual(ctx, run, doubted, edits.Has); fails || err != nil {
			return run, fails, err
		}
		bed = nil
	}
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
		files = append(files, edits.Files...)
	}
	if len(files) == 0 {
		return run, run.Reported || !run.reachedOut, nil
	}
	return runAgain(run, files, func(part Check) (Run, error) { return a.runAsUsual(ctx, bed, part, edits.Has) })
}

// runAsUsual runs a part of a check, but not aside. Once in bed, if there is one, is enough unless a test fails that no edit accounts for.
func (a *Ahead) runAsUsual(ctx context.Context, bed *testBed, part Check, isEdited func(Test) bool) (Run, error) {
	if bed != nil {
		run, err := bed.executeAgain(ctx, part, part.part())
		if err != nil || run.Reported && !slices.ContainsFunc(a.runner.worsened(run), func(t Test) bool { return !isEdited(t) }) {
			return run, err
		}
	}
	return a.runner.judgedOne(ctx, job{tree: a.tree, checks: []Check{part}})
}

// executeAgain runs a part of a check in a checkout that was made aside, with the project's ports and folders to itself.
func (b *testBed) executeAgain(ctx context.Context, c Check, part selection) (Run, error) {
	var res result
	b.skipsLinters = false
	err := b.turns.alone(ctx, "checks", func() (err error) {
		res, err = b.execute(ctx, c, part)
		return err
	})
	b.finish(&res)
	return res.Run, err
}

// failsAsUsual reports whether the doubted tests of a run that was made aside all fail in the same way when they are not.
func (b *testBed) failsAsUsual(ctx context.Context, run Run, doubted []Test, isEdited func(Test) bool) (bool, error) {
	unloaded := map[string]bool{}
	for _, t := range run.Red() {
		unloaded[t.Suite] = unloaded[t.Suite] || t.Status == Broken
	}
	doubted = slices.DeleteFunc(slices.Clone(doubted), func(t Test) bool { return !t.Status.Red() && unloaded[t.Suite] })
	if len(doubted) == 0 || !run.Reported || slices.ContainsFunc(doubted, func(t Test) bool { return !run.Test(t.ID).Status.Red() || IsCommand(t) }) {
		return false, nil
	}
	tries := 1
	if len(doubted) <= maxRetried && slices.ContainsFunc(doubted, func(t Test) bool { return t.Status == Failed && !isEdited(t) }) {
		tries = max(1, b.options.Retries)
	}
	part := selection{isStrict: true}
	for _, t := range doubted {
		part.files = append(part.files, t.File)
	}
	if isLoadFailure := func(t Test) bool { return t.Status == Broken && t.File == t.Suite }; !slices.ContainsFunc(doubted, isLoadFailure) || slices.Contains(part.files, "") {
		part = selectionOf(doubted, run.Check).strictly()
	}
	for range tries {
		if again, err := b.executeAgain(ctx, run.Check, part); err != nil || !again.failsAlike(doubted) {
			return false, err
		}
	}
	return true, nil
}

// runAgain returns run with the results that the tests in some files have in the usual way, if that is less work than all of it.
func runAgain(run Run, files []string, asUsual func(Check) (Run, error)) (Run, bool, error) {
	isLeft := func(t Test) bool { return !slices.Contains(files, t.File) }
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	part, ok := Narrow(run.Check, files)
	isBroken := slices.ContainsFunc(run.Tests, func(t Test) bool { return t.Status == Broken })
	if !ok || len(part.Only) < len(files) || isBroken || !slices.ContainsFunc(run.Tests, isLeft) {
		return run, false, nil
	}
	again, err := asUsual(part)
	if err != nil {
		return run, false, err
	}
	for _, t := range slices.DeleteFunc(slices.Clone(run.Tests), isLeft) {
		// Only a refusal explains another result. Otherwise the test may depend on those that ran before it.
		if usual := again.Test(t.ID).Status; usual != t.Status && (usual != Passed || !run.reachedOut) {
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
func (r *Runner) missing(run Run) []Test {
	base, _ := r.baseRun(run.Check.whole())
	return slices.DeleteFunc(base.Tests, func(t Test) bool {
		return t.Status == Broken || run.Test(t.ID).ID != "" || run.Partial && !slices.Contains(run.Check.Only, t.File)
	})
}
