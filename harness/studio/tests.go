package studio

import (
	"cmp"
	"slices"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/proof"
	"gateloop/harness/record"
)

// maxTests bounds the tests that are listed at first for one check.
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
	// Name and Suite are those of the test now or, if it has gone, before.
	Name, Suite string
	Proves      bool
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
	all := &testsView{}
	for _, f := range verdict.Findings {
		if f.Old+f.New != "" && !f.Dispute() {
			all.Expectations = append(all.Expectations, findingView{Finding: f})
		}
	}
	for _, run := range e.Checks {
		c, ran := checkView{Run: run, After: evidence.TallyOf(run)}, map[string]bool{}
		for _, r := range e.Results(run) {
			c.Tests, ran[r.Now.ID] = append(c.Tests, testView{Result: r, Name: r.Now.Name, Suite: r.Now.Suite}), true
		}
		if base, ok := e.OnBase(run); ok {
			c.Base, c.Before = &base, evidence.TallyOf(base)
			for _, t := range base.Tests {
				if !ran[t.ID] && !run.Partial {
					c.Tests = append(c.Tests, testView{Result: evidence.Result{Before: t}, Name: t.Name, Suite: t.Suite})
				}
			}
		}
		all.Checks = append(all.Checks, c)
	}
	all.markProof(slices.Concat(e.Tests.Proving, e.Strength.Proving))
	for i := range all.Checks {
		c := &all.Checks[i]
		slices.SortStableFunc(c.Tests, func(a, b testView) int { return cmp.Compare(a.rank(), b.rank()) })
		shown := v.limit(len(c.Tests), maxTests)
		c.Tests, c.Unlisted = c.Tests[:shown], len(c.Tests)-shown
	}
	return all, nil
}

// markProof labels the tests that prove the change. Several may have one name, so a witness is also told by its file.
// Where the runner names no files, it is the one that failed before, or else the new one.
func (all *testsView) markProof(witnesses []proof.Witness) {
	passing := map[string][]*testView{}
	for _, c := range all.Checks {
		for i, t := range c.Tests {
			if t.Now.Status == checks.Passed {
				passing[t.Name] = append(passing[t.Name], &c.Tests[i])
			}
		}
	}
	for _, w := range witnesses {
		alike := slices.DeleteFunc(slices.Clone(passing[w.Name]), func(t *testView) bool { return w.File != "" && t.Now.File != "" && t.Now.File != w.File })
		for _, before := range []checks.TestStatus{checks.Failed, checks.Broken, ""} {
			if likelier := slices.DeleteFunc(slices.Clone(alike), func(t *testView) bool { return t.Before.Status != before }); len(likelier) > 0 {
				alike = likelier
				break
			}
		}
		for _, t := range alike {
			t.Proves = true
		}
	}
}
