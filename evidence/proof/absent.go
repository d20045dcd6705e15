package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
	"gateloop/internal/text"
)

// This file says what it means that a run of the old tests has no result for one of them.
// That is excused only by evidence that the test could not be built. Otherwise its result is unknown.

const maxQuoted = 2000 // bytes of a run's output in an outcome

var compileError = anyMessage(func(m runner.Messages) string { return m.BuildError })

// anyMessage returns the expression that matches one of every language's.
func anyMessage(pattern func(runner.Messages) string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		patterns := registry.OfRunners(func(t *runner.Tools) []string { return []string{pattern(t.Messages)} })
		return regexp.MustCompile(strings.Join(slices.DeleteFunc(patterns, func(p string) bool { return p == "" }), "|"))
	})
}

// cannotBuild reports whether a failure is a compiler's, or comes from a name that the change has moved, renamed or re-declared.
func (q *gatherer) cannotBuild(message string) bool {
	return compileError().MatchString(message) || q.isOutdated(message)
}

// isOutdated reports whether a test failed only because the change moved, renamed or re-declared what it calls.
func (q *gatherer) isOutdated(message string) bool {
	name := MissingNameIn(message)
	return name != "" && q.diff.Reshapes(name)
}

// unbuilt returns a function that reports whether a run lacks a test because the test could not be built.
func (q *gatherer) unbuilt(run results) func(checks.Test) bool {
	suites, allExplained := map[string]bool{}, true
	for _, t := range run.Red() {
		usesOldName := t.Status == checks.Broken && (MissingNameIn(t.Message) != "" || t.File != "" && q.followsRename(t.File))
		if usesOldName || q.cannotBuild(t.Message) {
			suites[t.Suite] = true
		} else {
			allExplained = false
		}
	}
	// Such a failure also stops a compiler, and the later steps of a script.
	explained := len(suites) > 0 || q.cannotBuild(run.Output) || len(run.Tests) == 0 && MissingNameIn(run.Output) != ""
	stoppedByIt := run.ExitCode != 0 && allExplained && explained
	return func(t checks.Test) bool { return stoppedByIt || suites[t.Suite] }
}

// followsRename reports whether the change takes a name out of a test file that it also removes from the source, or re-declares.
func (q *gatherer) followsRename(file string) bool {
	i := slices.IndexFunc(q.files, func(f changed) bool { return f.OldPath == file })
	if i < 0 {
		return false
	}
	words := func(content []byte) []string {
		return strings.FieldsFunc(string(content), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	kept := map[string]bool{}
	for _, word := range words(q.files[i].New) {
		kept[word] = true
	}
	return slices.ContainsFunc(words(q.files[i].Old), func(word string) bool { return !kept[word] && q.diff.Reshapes(word) })
}

// explainAbsence fills in what an outcome lacks of the old tests' own run.
func (q *gatherer) explainAbsence(o *Outcome, t checks.Test, old, now results, unbuilt bool) {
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
func (q *gatherer) mayLackOnlyNewTests(old results) bool {
	if q.cannotBuild(old.Output) {
		return true
	}
	if len(q.diff.Fresh) == 0 && q.editsBeside(testdiff.Config) {
		return false
	}
	reported := q.collected()
	return !slices.ContainsFunc(q.files, func(f changed) bool {
		isScript := paths.IsTestPath(f.OldPath) && slices.ContainsFunc(q.Runs, func(p Pair) bool { return q.startsFile(p.Now.Check, f.OldPath) })
		return f.isTestSide() && !reported[f.OldPath] && (isScript || path.Ext(f.OldPath) == ".sh")
	})
}

// editsBeside reports whether there is an edit of one of the kinds outside any test.
func (q *gatherer) editsBeside(kinds ...testdiff.Kind) bool {
	return slices.ContainsFunc(q.Edits, func(e testdiff.Edit) bool { return e.Test == "" && slices.Contains(kinds, e.Kind) })
}

// retryUnbuilt has the old set-up judge the new text of the old tests, where the old text cannot build.
// Otherwise a rename would cover for a new hook or mock. It returns the tests that do not pass so.
func (q *gatherer) retryUnbuilt(ctx context.Context, pair Pair, outcomes []Outcome) (unknown []Outcome, err error) {
	excused := func(o Outcome) bool { return o.Old == checks.Broken && o.Now == checks.Passed }
	if !slices.ContainsFunc(outcomes, excused) || !q.editsBeside(testdiff.Setup, testdiff.Config) {
		return nil, nil
	}
	holdsTests := map[string]bool{}
	for _, t := range pair.Now.Tests {
		holdsTests[t.File] = t.File != ""
	}
	tree, err := q.oldTestsTree(ctx, holdsTests)
	if err != nil {
		return nil, err
	}
	run, err := q.run(checks.For(ctx, "with the old set-up on the new code"), tree, pair, nil, false)
	if err != nil || run.Status == checks.Pass {
		return nil, err
	}
	retried, base := index(run), index(pair.Base)
	unbuilt := q.unbuilt(retried)
	for _, t := range pair.Now.Tests {
		there := retried.byID[t.ID]
		fails := there.Status == checks.Failed && MissingNameIn(there.Message) == ""
		isOld := base.byID[t.ID].ID != "" || !q.isFresh(t)
		hasNoResult := there.Status == "" && retried.lost(t) && !unbuilt(t)
		if t.Status == checks.Passed && isOld && (fails || hasNoResult) {
			unknown = append(unknown, Outcome{Witness: witness(t), Now: t.Status, Unknown: true, Message: there.Message})
		}
	}
	return unknown, nil
}

// showsHang reports whether a run that timed out was stuck. A suite that is merely slow also comes near the limit when it passes.
func showsHang(timedOut, passing checks.Run) bool { return passing.Duration < timedOut.Duration/2 }

// canProve reports whether the failures of a run without the change say something about the change.
func canProve(without, with checks.Run) bool {
	return without.HasOwnHome() == with.HasOwnHome() && (without.Status != checks.TimedOut || showsHang(without, with))
}
