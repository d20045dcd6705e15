package checks

import (
	"context"
	"slices"
)

// Most tests load a project's source, and not the build that the user happens to have. So a tree gets that build only once a check may want it.

// mayDeferBuilds reports whether it would show if a check wanted a build, and none has lately.
func (r *Runner) mayDeferBuilds() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.baseRuns {
		if run.Status != Pass || run.Check.Kind == KindTest && !run.Reported {
			return false
		}
	}
	return len(r.baseRuns) > 0 && !r.turns.remembers(needsBuild)
}

// withBuilds makes the deferred builds if a check has done worse without them than on the base, and returns its result with them.
// The runs that are only compared with the change's own go without, as that one did.
func (b *testBed) withBuilds(ctx context.Context, c Check, part selection, first result) (result, error) {
	if !b.env.HasDeferred() || b.once {
		return first, nil
	}
	lost := slices.Concat(b.worsened(first.Run), slices.DeleteFunc(b.missing(first.Run), func(t Test) bool {
		return len(part.tests) > 0 || slices.Contains(b.env.Changed, t.File)
	}))
	allFailed := len(lost) > 0 && !slices.ContainsFunc(lost, func(t Test) bool { return first.Test(t.ID).Status != Failed || IsCommand(t) })
	switch {
	case first.Status == Pass && len(lost) == 0:
		if !first.Partial && c.Kind == KindTest {
			_ = b.turns.learn(needsNoBuild) // or it is only found out again
		}
		return first, nil
	case b.limit > 0 && (first.Status == TimedOut || allFailed && b.turns.remembers(needsNoBuild)):
		return first, nil
	}
	b.env.BuildDeferred(ctx)
	if b.isRetry = true; allFailed {
		again, err := b.execute(ctx, c, selectionOf(lost, c))
		if err != nil || again.failsAlike(lost) {
			first.retried = 1
			return first, err
		}
	}
	again, err := b.executeAsUsual(ctx, c, part)
	if again.Status != first.Status || len(again.Tests) != len(first.Tests) || !again.failsAlike(slices.Concat(first.Red(), b.worsened(first.Run))) {
		_ = b.turns.learn(needsBuild)
	}
	return again, err
}
