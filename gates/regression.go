package gates

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
)

var (
	testRegressed = Rule{
		ID: "tests.regressed", Level: Forbidden, Action: Repair,
		Doc: "A test passed on the base and fails now.",
		Fix: "Fix the code so that this passes again. But if the test pins the very behaviour that the task changes, keep the code and make the test expect " +
			"the new behaviour, as exactly as before; a person will review that. Do not skip or loosen it.",
	}
	testFailing = Rule{
		ID: "tests.failing", Level: Forbidden, Action: Repair,
		Doc: "A test or check fails that has no result on the base, or the code does not build.",
		Fix: "Find the cause and fix it.",
	}
	testFailedBefore = Rule{
		ID: "tests.failed-before", Level: Forbidden, Action: Repair,
		Doc: "A test fails that already failed on the base, and it runs the changed code, fails in another way, is what the task is about, or none of that " +
			"can be told. Where no agent can help, this is a review. List the test under `known_failures` to let it pass.",
		Fix: "Fix the code so that this passes. If it has nothing to do with the task, leave it and say so.",
	}
	testOldFailure = Rule{
		ID: "tests.old-failure", Level: Risk, Action: Review,
		Doc: "Tests fail just as they do on the base, and meet nothing that the change touches.",
		Fix: "May these tests go on failing?",
	}
	testFlaky = Rule{
		ID: "tests.flaky", Level: Risk, Action: Review,
		Doc: "A test failed, then passed when it was tried again.",
		Fix: "Is this test flaky for reasons that the change has nothing to do with?",
	}
	testProofFlaky = Rule{
		ID: "tests.flaky-fix", Level: Required, Action: Repair,
		Doc: "A test that is new, or failed on the base, passes only some of the time.",
		Fix: "Make this pass every time.",
	}
)

// maxFailures bounds the findings for one check; one more counts the rest.
const maxFailures = 50

var regressionRules = []Rule{testRegressed, testFailing, testFailedBefore, testOldFailure, testFlaky, testProofFlaky}

var regressionGuard = Guard{Name: "regression", Rules: regressionRules, Run: func(in *Input) []Finding {
	var found []Finding
	isLacking := slices.ContainsFunc(blocking(in.found), Finding.Lacking)
	for _, run := range in.Evidence.Checks {
		var failures []Finding
		old := in.oldFailuresOf(run)
		for _, r := range in.Evidence.Results(run) {
			if r.Now.Flaky {
				found = append(found, flakyFinding(r))
			}
			switch {
			case !r.Fails(), run.Status == checks.TimedOut && checks.IsCommand(r.Now): // checks.timeout says that
			case !r.FailedBefore():
				failures = append(failures, newFailure(r))
			case in.Policy.Knows(r.Now):
				f := old.finding(r)
				f.Waived = "listed under known_failures"
				found = append(found, f)
			case !old.excuses(r) && (!isLacking || !r.FailsAlike()): // the cause says more than its failures
				failures = append(failures, old.finding(r))
			}
		}
		if run.Status == checks.Fail && len(run.Red()) == 0 {
			failures = append(failures, testFailing.At("", 0, run.Check.Name+" fails.", output(run)...))
		}
		found = append(found, bounded(failures, run)...)
	}
	if excused := in.excused(); len(excused) > 0 {
		found = append(found, testOldFailure.At(excused[0].File, excused[0].Line, in.oldFailuresSentence(), testNames(excused)...))
	}
	return found
}}

// FailsATest reports whether f is about a failing test that nobody has let pass.
func (f Finding) FailsATest() bool {
	return f.Waived == "" && slices.Contains([]string{testRegressed.ID, testFailing.ID, testFailedBefore.ID}, f.Rule)
}

// bounded returns the most urgent of a run's failures, and one finding for the rest.
func bounded(failures []Finding, run checks.Run) []Finding {
	// What the change broke comes before what it found broken.
	rank := func(f Finding) int {
		return slices.Index([]bool{f.Rule != testFailedBefore.ID, f.Action == Repair, true}, true)
	}
	slices.SortStableFunc(failures, func(a, b Finding) int { return rank(a) - rank(b) })
	if len(failures) <= maxFailures {
		return failures
	}
	rest := failures[maxFailures]
	rest.File, rest.Line, rest.Evidence = "", 0, nil
	rest.Message = fmt.Sprintf("%d more tests of %q fail.", len(failures)-maxFailures, run.Check.Name)
	for _, f := range failures[maxFailures:] {
		rest.Evidence = append(rest.Evidence, f.Message)
	}
	return append(failures[:maxFailures], rest)
}

func newFailure(r evidence.Result) Finding {
	switch t := r.Now; {
	case t.Status == checks.Broken && checks.IsCommand(t):
		return failureOf(testFailing, t, "does not build, or ends before its tests do.")
	case t.Status == checks.Broken:
		return failureOf(testFailing, t, "does not build or load.")
	case r.Before.Status == checks.Passed:
		return failureOf(testRegressed, t, "passed on the base and fails now.")
	}
	return failureOf(testFailing, r.Now, "fails.")
}

// failureOf returns a finding whose message is a test's name, and then what it does.
func failureOf(rule Rule, t checks.Test, does string) Finding {
	if t.Message == "" {
		return rule.At(t.File, t.Line, t.Name+" "+does)
	}
	return rule.At(t.File, t.Line, t.Name+" "+does, t.Message)
}

func flakyFinding(r evidence.Result) Finding {
	rule := testProofFlaky
	if r.Before.Status == checks.Passed {
		rule = testFlaky
	}
	return rule.At(r.Now.File, r.Now.Line, r.Now.Name+" is flaky: it failed, then passed.", r.Now.Message)
}

// Knows reports whether KnownFailures has t, by its id or its name, or a test that it is a case of. A * stands for any text.
func (p Policy) Knows(t checks.Test) bool {
	return slices.ContainsFunc(p.KnownFailures, func(entry string) bool {
		pattern := regexp.MustCompile(`^(.*(::|[./ ]))?` + strings.ReplaceAll(regexp.QuoteMeta(entry), `\*`, ".*") + `([/\[].*)?$`)
		return pattern.MatchString(t.ID) || pattern.MatchString(t.Name)
	})
}
