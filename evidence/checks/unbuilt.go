package checks

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"gateloop/evidence/shellscript"
)

// Most tests load a project's source, and not the build that the user happens to have. So a tree gets that build only once a check may want it.

// mayDeferBuilds reports whether it would show if a check wanted a build, and none has lately.
func (r *Runner) mayDeferBuilds(tree fs.FS) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.baseRuns {
		if run.Status != Pass || run.Check.Kind == KindTest && !run.Reported || hasUnknownStep(tree, run.Check.dir(), run.Check.Argv, deepestScript) {
			return false
		}
	}
	return len(r.baseRuns) > 0 && !r.turns.remembers(needsBuild)
}

// hasUnknownStep reports whether a command does more than test, lint and compile. Such a step, as a limit on a bundle's size, may pass on any files.
func hasUnknownStep(tree fs.FS, dir string, argv []string, depth int) bool {
	lines, isTask := taskLines(tree, dir, argv)
	kind, name := classify(argv)
	switch {
	case kind == KindBuild, !isTask && (kind == KindLint || name != ""):
		return false
	case !isTask && wrapped(argv) != nil:
		return hasUnknownStep(tree, dir, wrapped(argv), depth)
	case !isTask:
		lines = []string{shellText(tree, dir, argv)}
	}
	steps := shellscript.Commands(strings.Join(lines, "\n"))
	return len(steps) == 0 || depth == 0 || slices.ContainsFunc(steps, func(step shellscript.Command) bool {
		return len(step.Words) > 0 && hasUnknownStep(tree, dir, step.Words, depth-1)
	})
}

// withBuilds makes the deferred builds if a check has done worse without them than on the base, and returns its result with them.
// [Trials] go without, as the change's own run did.
func (b *testBed) withBuilds(ctx context.Context, c Check, part selection, first result) (result, error) {
	if !b.env.HasDeferred() || b.adjust != nil || first.Status == TimedOut && b.limit > 0 {
		return first, nil
	}
	base, _ := b.baseRun(c.whole())
	lost := slices.DeleteFunc(slices.Clone(first.Tests), func(t Test) bool { return t.Status == Passed || t.Status == base.Test(t.ID).Status })
	isCut := len(part.tests) == 0 && slices.ContainsFunc(b.missing(first.Run), func(t Test) bool { return !b.isInChangedFile(t) })
	if first.Status == Pass && len(lost) == 0 && !isCut {
		return first, nil
	}
	allFailed := len(lost) > 0 && !isCut && !slices.ContainsFunc(lost, func(t Test) bool { return t.Status != Failed || IsCommand(t) })
	b.env.BuildDeferred(ctx)
	if b.usesKeptCache = false; allFailed {
		again, err := b.execute(ctx, c, selectionOf(lost, c))
		if err != nil || again.failsAlike(lost) {
			first.retried = 1
			return first, err
		}
	}
	again, err := b.executeAsUsual(ctx, c, part)
	if again.Status != first.Status || len(again.Tests) != len(first.Tests) || !again.failsAlike(lost) {
		_ = b.turns.learn(needsBuild)
	}
	return again, err
}
