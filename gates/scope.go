package gates

import (
	"gateloop/evidence"
	"gateloop/evidence/checks"
)

// Checks is the variable `checks` of a condition, in a rule or a workflow.
type Checks struct {
	// Passed is true where there are checks and all of them passed.
	Passed       bool     `json:"passed"`
	Ran          int      `json:"ran"`
	TestsPassed  int      `json:"tests_passed"`
	TestsFailed  int      `json:"tests_failed"`
	TestsSkipped int      `json:"tests_skipped"`
	Failing      []string `json:"failing"`
}

// checksOf sums up the checks in e.
func checksOf(e *evidence.Evidence) Checks {
	n := e.Tally()
	c := Checks{Passed: len(e.Checks) > 0, Ran: len(e.Checks), TestsPassed: n.Passed, TestsFailed: n.Failed, TestsSkipped: n.Skipped, Failing: []string{}}
	for _, run := range e.Checks {
		c.Passed = c.Passed && run.Status == checks.Pass
		for _, r := range e.Results(run) {
			if r.Fails() {
				c.Failing = append(c.Failing, r.Now.Name)
			}
		}
	}
	return c
}
