package gates

import (
	"fmt"
	"slices"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// oldFailures judges the tests of one run that failed on the base too.
type oldFailures struct {
	in    *Input
	run   checks.Run
	facts map[string]evidence.OldFailure
	// isDone means that the change has something to show for the task, so that an old failure is unlikely to be it.
	isDone bool
}

func (in *Input) oldFailuresOf(run checks.Run) oldFailures {
	return oldFailures{in, run, in.Evidence.OldFailures.Of(run.Check), run.Status != checks.Pass && in.looksDone()}
}

// looksDone reports whether the change has what its kind of task needs, old failures aside.
func (in *Input) looksDone() bool {
	e := in.Evidence
	if len(e.TurnedGreen())+len(e.Proving()) > 0 {
		return true
	} else if len(e.Changes) == 0 || e.Task.Type == evidence.Bugfix {
		return false
	}
	addsPassingTest := slices.ContainsFunc(e.Checks, func(run checks.Run) bool {
		return slices.ContainsFunc(e.Results(run), func(r evidence.Result) bool { return r.Before.ID == "" && r.Now.Status == checks.Passed })
	})
	onlyDocs := !slices.ContainsFunc(e.Paths(), func(p string) bool { return !paths.IsDoc(p) })
	return addsPassingTest || onlyDocs || e.Task.Type == evidence.Refactor
}

// excuses reports whether a test may go on failing because it has nothing to do with the change.
func (o oldFailures) excuses(r evidence.Result) bool {
	return r.FailedBefore() && o.facts[r.Now.ID].Bearing == evidence.Apart && !o.judgesSuite()
}

// judgesSuite reports whether `verify` was given no change. The work may be part of the base then, as on a main branch, so a red suite is the answer.
func (o oldFailures) judgesSuite() bool {
	return o.in.Policy.Setting == WorkingTree && len(o.in.Evidence.Changes) == 0
}

// finding returns the finding for a test that is not excused. It asks for a repair only where the failure may be the agent's to mend.
func (o oldFailures) finding(r evidence.Result) Finding {
	fact, rule := o.facts[r.Now.ID], testFailedBefore
	isAltered := fact.Bearing == evidence.Altered || fact.Bearing == "" && !r.FailsAlike()
	says := "fails, and already failed on the base"
	switch {
	case isAltered:
		says, rule.Fix = says+", in another way", testFailing.Fix
	case o.judgesSuite():
		says += "; with nothing changed, the suite itself is judged"
	case fact.Why != "":
		says += "; " + fact.Why
	}
	f := failureOf(rule, r.Now, says+".")

	base, _ := o.in.Evidence.OnBase(o.run)
	// Code that a test runs, and that has not changed how it fails, was aimed at it only if the task is a fix.
	task := o.in.Evidence.Task
	isBystander := o.isDone || fact.Bearing == evidence.Meets && task.Text != "" && task.Type != evidence.Bugfix
	switch {
	case o.run.Status == checks.TimedOut && base.Status == checks.TimedOut: // the test that hangs is among these
		if o.in.asked(checksTimedOutBefore) {
			f = f.forReview()
		}
	case isAltered || fact.Bearing == evidence.Asked && !o.isLeftOnPurpose(r.Now) || fact.Bearing != evidence.Asked && !isBystander:
	case o.run.LackedCredential(): // such a failure is not for known_failures
		f.Action, f.Fix = Review, checksUnsure.Fix
	default:
		f.Action, f.Fix = Review, `Is this failure unrelated to the change? If it may stay, list it under "known_failures" in gateloop.json.`
	}
	return f
}

// isLeftOnPurpose reports whether the agent has done other work, and names the test that it left. A task may name one in order to set it aside.
func (o oldFailures) isLeftOnPurpose(test checks.Test) bool {
	return o.isDone && evidence.Task{Text: o.in.Evidence.Agent.Says()}.NamesTest(test)
}

// excused returns the tests that may go on failing because they have nothing to do with the change.
func (in *Input) excused() (tests []checks.Test) {
	for _, run := range in.Evidence.Checks {
		old := oldFailures{in: in, facts: in.Evidence.OldFailures.Of(run.Check)}
		if len(old.facts) == 0 {
			continue
		}
		for _, r := range in.Evidence.Results(run) {
			if old.excuses(r) && !in.Policy.Knows(r.Now) {
				tests = append(tests, r.Now)
			}
		}
	}
	return tests
}

// oldFailuresSentence names the failures from before that are let pass, or is empty.
func (in *Input) oldFailuresSentence() string {
	switch names := testNames(in.excused()); len(names) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("1 test fails as it does on the base, and does not run the changed code: %s.", names[0])
	default:
		return fmt.Sprintf("%d tests fail as they do on the base, and do not run the changed code: %s.", len(names), text.Few(names))
	}
}

func testNames(tests []checks.Test) (names []string) {
	for _, t := range tests {
		names = append(names, t.Name)
	}
	return names
}
