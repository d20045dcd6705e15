package studio

import (
	"cmp"
	"slices"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/harness/record"
)

// maxTests bounds the tests that are listed for one check.
const maxTests = 200

// testsView is the checks of one iteration, beside their runs on the base.
type testsView struct {
	Checks []checkView
	// Expectations are the findings that set an old text beside a new one.
	Expectations []findingView
}

type checkView struct {
	checks.Run
	// Base is nil for a check that the base does not have.
	Base          *checks.Run
	Before, After evidence.Tally
	// Tests has the most telling first, and Unlisted counts those past the limit.
	Tests    []testView
	Unlisted int
}

type testView struct {
	evidence.Result
	Name   string
	Proves bool
}

// rank puts failures first, then proof, then any other change.
func (t testView) rank() int {
	return slices.Index([]bool{t.Fails() && !t.FailedBefore(), t.Proves, t.Now.Status != t.Before.Status, t.Fails(), true}, true)
}

// Tests returns the results, or nil where the gate has not run.
func (v *runView) Tests() (*testsView, error) {
	e, err := v.evidence()
	if e == nil || err != nil {
		return nil, err
	}
	var verdict record.FindingsFile
	if err := v.project.readJSON(v.record.Iteration(v.Judged().Iteration, "guard.findings.json"), &verdict); err != nil {
		return nil, err
	}
	all, proving := &testsView{}, map[string]bool{}
	for _, f := range verdict.Findings {
		if f.Old+f.New != "" && !f.Dispute() && len(all.Expectations) < maxFindings {
			all.Expectations = append(all.Expectations, findingView{Finding: f})
		}
	}
	for _, name := range e.Proving() {
		proving[name] = true
	}
	for _, run := range e.Checks {
		c, ran := checkView{Run: run, After: evidence.TallyOf(run)}, map[string]bool{}
		for _, r := range e.Results(run) {
			c.Tests, ran[r.Now.ID] = append(c.Tests, testView{r, r.Now.Name, proving[r.Now.Name]}), true
		}
		if base, ok := e.OnBase(run); ok {
			c.Base, c.Before = &base, evidence.TallyOf(base)
			for _, t := range base.Tests {
				if !ran[t.ID] && !run.Partial {
					c.Tests = append(c.Tests, testView{Result: evidence.Result{Before: t}, Name: t.Name})
				}
			}
		}
		slices.SortStableFunc(c.Tests, func(a, b testView) int { return cmp.Compare(a.rank(), b.rank()) })
		c.Tests, c.Unlisted = c.Tests[:min(len(c.Tests), maxTests)], max(len(c.Tests)-maxTests, 0)
		all.Checks = append(all.Checks, c)
	}
	return all, nil
}
