package gates

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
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
		Doc: "A test fails that already failed on the base. List it under `known_failures` to let it pass.",
		Fix: "Fix the code so that this passes. If it has nothing to do with the task, leave it and say so.",
	}
	testOnlyOld = Rule{
		ID: "tests.only-old-failures", Level: Forbidden, Action: Review, Halts: true,
		Doc: "The change turned a test green, old or new, and all that still fails is failing just as it did on the base.",
		Fix: "Are the remaining failures unrelated to the task? If so, list them under \"known_failures\" in gateloop.json.",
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

var regressionRules = []Rule{testRegressed, testFailing, testFailedBefore, testOnlyOld, testFlaky, testProofFlaky}

var regressionGuard = Guard{Name: "regression", Rules: regressionRules, Run: func(in *Input) []Finding {
	var found []Finding
	var old []string
	onlyOld := true
	for _, run := range in.Evidence.Checks {
		var failures []Finding
		base, _ := in.Evidence.OnBase(run)
		stillHangs := run.Status == checks.TimedOut && base.Status == checks.TimedOut && in.asked(checksTimedOutBefore)
		for _, r := range in.Evidence.Results(run) {
			if r.Now.Flaky {
				found = append(found, flakyFinding(r))
			}
			if !r.Fails() || run.Status == checks.TimedOut && checks.IsCommand(r.Now) { // checks.timeout says that
				continue
			}
			f := failureFinding(r)
			if stillHangs && r.FailedBefore() { // the test that hangs is among these
				f = f.forReview()
			}
			switch {
			case f.Rule == testFailedBefore.ID && in.Policy.Knows(r.Now):
				f.Waived = "listed under known_failures"
				found = append(found, f)
				continue
			case failsAsBefore(r):
				old = append(old, r.Now.Name)
			default:
				onlyOld = false
			}
			failures = append(failures, f)
		}
		if run.Status == checks.Fail && len(run.Red()) == 0 {
			failures = append(failures, testFailing.At("", 0, run.Check.Name+" fails.", output(run)...))
		}
		// What the change broke comes before what it found broken.
		slices.SortStableFunc(failures, func(a, b Finding) int {
			return btoi(a.Rule == testFailedBefore.ID) - btoi(b.Rule == testFailedBefore.ID)
		})
		if more := len(failures) - maxFailures; more > 0 {
			failures = append(failures[:maxFailures], testFailing.At("", 0, fmt.Sprintf("%d more tests of %q fail.", more, run.Check.Name)))
		}
		found = append(found, failures...)
		onlyOld = onlyOld && run.Status != checks.TimedOut
	}
	// A test that the change adds has turned green too, if it fails without the change.
	green := slices.Compact(slices.Sorted(slices.Values(slices.Concat(in.Evidence.TurnedGreen(), in.Evidence.Proving()))))
	if onlyOld && len(old) > 0 && len(green) > 0 {
		rule := testOnlyOld
		if slices.ContainsFunc(in.Evidence.Checks, checks.Run.LackedCredential) { // such a failure is not for known_failures
			rule.Fix = checksUnsure.Fix
		}
		found = append(found, rule.At("", 0,
			fmt.Sprintf("The change turned %s green. What still fails already failed on the base: %s.", text.Few(green), text.Few(old)), old...))
	}
	return found
}}

func failsAsBefore(r evidence.Result) bool {
	return r.FailedBefore() && withoutNoise(r.Now.Message) == withoutNoise(r.Before.Message)
}

func failureFinding(r evidence.Result) Finding {
	t := r.Now
	rule, message := testFailing, t.Name+" fails."
	switch {
	case failsAsBefore(r):
		rule, message = testFailedBefore, t.Name+" fails, and already failed on the base."
	case r.FailedBefore(): // the change has a hand in it
		rule, message = testFailedBefore, t.Name+" fails, and already failed on the base, in another way."
		rule.Fix = testFailing.Fix
	case t.Status == checks.Broken && checks.IsCommand(t):
		message = t.Name + " does not build, or ends before its tests do."
	case t.Status == checks.Broken:
		message = t.Name + " does not build or load."
	case r.Before.Status == checks.Passed:
		rule, message = testRegressed, t.Name+" passed on the base and fails now."
	}
	if t.Message == "" {
		return rule.At(t.File, t.Line, message)
	}
	return rule.At(t.File, t.Line, message, t.Message)
}

func flakyFinding(r evidence.Result) Finding {
	rule := testProofFlaky
	if r.Before.Status == checks.Passed {
		rule = testFlaky
	}
	return rule.At(r.Now.File, r.Now.Line, r.Now.Name+" is flaky: it failed, then passed.", r.Now.Message)
}

// oldFailuresSentence names the failures from before that were let pass, or is empty.
func (in *Input) oldFailuresSentence() string { return "" }

// Knows reports whether KnownFailures has t, by its id or its name, or a test that it is a case of. A * stands for any text.
func (p Policy) Knows(t checks.Test) bool {
	return slices.ContainsFunc(p.KnownFailures, func(entry string) bool {
		pattern := regexp.MustCompile(`^(.*(::|[./ ]))?` + strings.ReplaceAll(regexp.QuoteMeta(entry), `\*`, ".*") + `([/\[].*)?$`)
		return pattern.MatchString(t.ID) || pattern.MatchString(t.Name)
	})
}

var noise = sync.OnceValue(func() *regexp.Regexp {
	varying := registry.Gather(func(l *lang.Language) []string { return l.Assertions.Varying })
	return regexp.MustCompile(`0x[0-9a-fA-F]+|\d+(\.\d+)? ?(ms|µs|s)\b|(:|line )\d+|/[\w.@+~/-]*/|` + strings.Join(varying, "|"))
})

// withoutNoise strips a failure's message of what differs between two runs of the same failure:
// addresses, times, line numbers and folders.
func withoutNoise(message string) string { return noise().ReplaceAllString(message, "") }

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
