package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"sync"

	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
	"gateloop/trace/text"
)

// This file says what it means that a run of the old tests has no result for one of them.
// That is excused only by evidence that the test could not be built. Otherwise its result is unknown.

const maxQuoted = 2000 // bytes of a run's output in an outcome

var compileError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[(?:build|setup) failed\]|error: could not compile \x60|Couldn't compile the test\.|COMPILATION ERROR|Compilation (?:failed|error)` +
		`|error TS\d+|\.\w+:\d+:\d+: (?:fatal )?error: |undefined reference to|No rule to make target`)
})

// cannotBuild reports whether a failure is a compiler's, or comes from a name that the change has moved, renamed or re-declared.
func (q *inquiry) cannotBuild(message string) bool {
	return compileError().MatchString(message) || q.isOutdated(message)
}

// isOutdated reports whether a test failed only because the change moved, renamed or re-declared what it calls.
func (q *inquiry) isOutdated(message string) bool {
	name := lacks(message)
	return name != "" && q.diff.Reshapes(name)
}

// unbuilt returns a function that reports whether a run lacks a test because the test could not be built.
func (q *inquiry) unbuilt(run results) func(checks.Test) bool {
	suites := map[string]bool{}
	for _, t := range run.Tests {
		// A file that misses a module did not load, whatever became of the module.
		missesName := t.Status == checks.Broken && lacks(t.Message) != ""
		if t.Status.Red() && (missesName || q.cannotBuild(t.Message)) {
			suites[t.Suite] = true
		}
	}
	// A class's set-up may fail under a name of its own, and a compiler may stop the whole run.
	everything := suites[""] || run.cut && (q.cannotBuild(run.Output) || len(suites) > 0 && !slices.ContainsFunc(run.Tests, isFailed))
	return func(t checks.Test) bool { return everything || suites[t.Suite] }
}

func isFailed(t checks.Test) bool { return t.Status == checks.Failed }

// explainAbsence fills in what an outcome lacks of the old tests' own run.
func (q *inquiry) explainAbsence(o *Outcome, t checks.Test, old, now results, unbuilt bool) {
	_, sameID := now.byID[t.ID]
	switch {
	case o.Old == checks.Failed && q.isOutdated(o.Message), o.Old == "" && unbuilt:
		o.Old = checks.Broken
	case o.Old == "" && old.Partial && !slices.Contains(old.Check.Only, t.File): // no edit could sway it
		o.Old = now.byID[t.ID].Status
	case old.Status == "": // a lapse says that it did not finish
	case o.Base == checks.Skipped || o.Now != checks.Passed:
	case o.Old == checks.Skipped, o.Old == "" && (sameID || old.ExitCode != 0):
		o.Unknown, o.Message = true, ""
		if old.ExitCode != 0 {
			o.Message = text.Clip(old.Output, maxQuoted)
		}
	}
}

// mayLackOnlyNewTests reports whether a step beside the runner, such as a coverage floor or a linter,
// may have failed in the old tests' run for no other reason than that the change's tests were left out.
func (q *inquiry) mayLackOnlyNewTests(old results) bool {
	if q.cannotBuild(old.Output) {
		return true
	}
	if len(q.diff.Fresh) == 0 && q.edits(testdiff.Config) {
		return false
	}
	reported := q.collected()
	return !slices.ContainsFunc(q.files, func(f changed) bool {
		isScript := paths.IsTestPath(f.OldPath) && slices.ContainsFunc(q.Runs, func(p Pair) bool { return q.startsFile(p.Now.Check, f.OldPath) })
		return f.isTestSide() && !reported[f.OldPath] && (isScript || path.Ext(f.OldPath) == ".sh")
	})
}

func (q *inquiry) edits(kinds ...testdiff.Kind) bool {
	return slices.ContainsFunc(q.Edits, func(e testdiff.Edit) bool { return e.Test == "" && slices.Contains(kinds, e.Kind) })
}

// retryUnbuilt has the old set-up judge the tests whose old text cannot build, in their new text.
// Otherwise a rename would cover for a new hook or mock. A test that fails so is marked Unknown.
func (q *inquiry) retryUnbuilt(ctx context.Context, pair Pair, outcomes []Outcome) error {
	excused := func(o Outcome) bool { return o.Old == checks.Broken && o.Now == checks.Passed }
	if !slices.ContainsFunc(outcomes, excused) || !q.edits(testdiff.Setup, testdiff.Config) {
		return nil
	}
	holdsTests := map[string]bool{}
	for _, t := range pair.Now.Tests {
		holdsTests[t.File] = t.File != ""
	}
	tree, err := q.oldTestsTree(ctx, holdsTests)
	if err != nil {
		return err
	}
	run, err := q.run(ctx, tree, pair, nil, false)
	failures := map[[2]string]string{}
	for _, t := range run.Tests {
		if t.Status == checks.Failed && lacks(t.Message) == "" {
			failures[[2]string{t.File, t.Name}] = t.Message
		}
	}
	for i, o := range outcomes {
		if message, failed := failures[[2]string{o.File, o.Name}]; failed && excused(o) {
			outcomes[i].Unknown, outcomes[i].Message = true, message
		}
	}
	return err
}

// showsHang reports whether a run that timed out was stuck. A suite that is merely slow also comes near the limit when it passes.
func showsHang(timedOut, passing checks.Run) bool { return passing.Duration < timedOut.Duration/2 }

// canProve reports whether the failures of a run without the change say something about the change.
func canProve(without, with checks.Run) bool {
	return without.Status != checks.TimedOut || showsHang(without, with)
}
