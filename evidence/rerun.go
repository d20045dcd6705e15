package evidence

import (
	"context"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/cheats"
	"gateloop/evidence/checks"
)

// rerun runs the tests in testFiles on the change with other contents for some files, and says which no longer pass.
func (c *Collector) rerun(ctx context.Context, e *Evidence, contents map[string]string, testFiles []string) (o cheats.Outcome, err error) {
	var files []checkpoint.File
	for _, change := range e.Changes {
		if content, ok := contents[change.Path]; ok {
			blob, err := c.Repo.WriteBlob(ctx, []byte(content))
			if err != nil {
				return o, err
			}
			files = append(files, checkpoint.File{Path: change.Path, Blob: blob, Mode: change.NewMode})
		}
	}
	tree, err := c.Repo.Overlay(ctx, e.Tree, files)
	if err != nil {
		return o, err
	}
	ctx = checks.For(ctx, "without the code that looks like a cheat")
	for _, now := range e.runsOf(testFiles) {
		run, err := c.runVariant(ctx, tree, now, testFiles)
		if err != nil {
			return o, err
		}
		o.Unnamed = o.Unnamed || !now.Reported && run.Status == checks.Fail
		o.Failed = append(o.Failed, newFailures(now, run)...)
	}
	return o, nil
}

// runsOf returns the runs that passed a test in one of the files or, if none is known to, all that passed some test.
func (e *Evidence) runsOf(testFiles []string) []checks.Run {
	var all, known []checks.Run
	for _, run := range e.Checks {
		passed := slices.DeleteFunc(slices.Clone(run.Tests), func(t checks.Test) bool { return t.Status != checks.Passed })
		if !runsTests(run.Check) || run.Partial || len(passed) == 0 && run.Status != checks.Pass {
			continue
		}
		if all = append(all, run); slices.ContainsFunc(passed, func(t checks.Test) bool { return slices.Contains(testFiles, t.File) }) {
			known = append(known, run)
		}
	}
	if len(known) > 0 {
		return known
	}
	return all
}

// runVariant runs now's check on tree: only the test files, unless they fail apart from the others on now's own tree too.
func (c *Collector) runVariant(ctx context.Context, tree checkpoint.ID, now checks.Run, testFiles []string) (checks.Run, error) {
	if narrow, ok := checks.Narrow(now.Check, testFiles); ok {
		run, err := c.Runner.RunAlone(ctx, tree, narrow)
		if err != nil || len(newFailures(now, run)) == 0 {
			return run, err
		}
		control, err := c.Runner.RunAlone(ctx, now.Tree, narrow)
		if err != nil || len(newFailures(now, control)) == 0 {
			return run, err
		}
	}
	return c.Runner.RunAlone(ctx, tree, now.Check)
}

// newFailures names the tests that passed steadily in one run, and fail in their assertions in another.
func newFailures(before, after checks.Run) (names []string) {
	passed := map[string]bool{}
	for _, t := range before.Tests {
		passed[t.ID] = t.Status == checks.Passed && !t.Flaky
	}
	for _, t := range after.Tests {
		if t.Status == checks.Failed && passed[t.ID] {
			names = append(names, nameForCheats(t))
		}
	}
	return names
}
