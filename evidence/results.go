package evidence

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// Result is one test now, beside the same test on the base. Before is zero for a test that the base did not run.
type Result struct{ Now, Before checks.Test }

// Fails reports whether the test fails now, or does not build.
func (r Result) Fails() bool { return failing(r.Now) }

// FailedBefore reports whether the test fails as it did on the base: in its assertions both times, or in building both times.
func (r Result) FailedBefore() bool { return r.Fails() && r.Before.Status == r.Now.Status }

// FailsAlike reports whether it also says what it said on the base.
func (r Result) FailsAlike() bool {
	return r.FailedBefore() && WithoutNoise(r.Now.Message) == WithoutNoise(r.Before.Message)
}

var noise = sync.OnceValue(func() *regexp.Regexp {
	varying := registry.Gather(func(l *lang.Language) []string { return l.Assertions.Varying })
	return regexp.MustCompile(`0x[0-9a-fA-F]+|\d+(\.\d+)? ?(ms|µs|s)\b|(:|line )\d+|/[\w.@+~/-]*/|` + strings.Join(varying, "|"))
})

// WithoutNoise strips a failure's message of what differs between two runs of the same failure:
// addresses, times, line numbers and folders.
func WithoutNoise(message string) string { return noise().ReplaceAllString(message, "") }

func failing(t checks.Test) bool { return t.Status == checks.Failed || t.Status == checks.Broken }

// OnBase returns the base's run of the same check.
func (e *Evidence) OnBase(run checks.Run) (checks.Run, bool) {
	i := slices.IndexFunc(e.BaseChecks, func(b checks.Run) bool { return keyOf(b.Check) == keyOf(run.Check) })
	if i < 0 {
		return checks.Run{}, false
	}
	return e.BaseChecks[i], true
}

// Results pairs the tests of one of e's runs with the base's.
func (e *Evidence) Results(run checks.Run) []Result {
	base, _ := e.OnBase(run)
	before := map[string]checks.Test{}
	for _, t := range base.Tests {
		before[t.ID] = t
	}
	var results []Result
	for _, t := range run.Tests {
		results = append(results, Result{t, before[t.ID]})
	}
	return results
}

// TurnedGreen names the tests that failed on the base and pass now, every time.
func (e *Evidence) TurnedGreen() []string {
	var names []string
	for _, run := range e.Checks {
		for _, r := range e.Results(run) {
			if r.Before.Status == checks.Failed && r.Now.Status == checks.Passed && !r.Now.Flaky {
				names = append(names, r.Now.Name)
			}
		}
	}
	return names
}

// Proving names the tests that prove the change: they fail without it and pass with it.
func (e *Evidence) Proving() (names []string) {
	for _, t := range slices.Concat(e.Tests.Proving, e.Strength.Proving) {
		names = append(names, t.Name)
	}
	for _, t := range e.Exams.Proving() {
		names = append(names, t.Name)
	}
	return names
}

// Tally counts tests by their result.
type Tally struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Tally counts the tests of every check.
func (e *Evidence) Tally() Tally { return TallyOf(e.Checks...) }

// TallyOf counts the tests of runs.
func TallyOf(runs ...checks.Run) Tally {
	var n Tally
	for _, run := range runs {
		for _, t := range run.Tests {
			switch {
			case failing(t):
				n.Failed++
			case t.Status == checks.Skipped:
				n.Skipped++
			default:
				n.Passed++
			}
		}
	}
	return n
}

func (n Tally) String() string {
	s := fmt.Sprintf("%d passed, %d failed", n.Passed, n.Failed)
	if n.Skipped > 0 {
		s += fmt.Sprintf(", %d skipped", n.Skipped)
	}
	return s
}
