package gates

import (
	"slices"
	"testing"

	"gateloop/evidence"
	"gateloop/evidence/checks"
)

func TestALackOfTheBaseHaltsUnlessItsTestsAreMendedOrKnown(t *testing.T) {
	check := checks.Check{Name: "make test", Kind: checks.KindTest}
	run := func(status checks.Status, test checks.TestStatus) checks.Run {
		return checks.Run{Check: check, Status: status, Reported: true, Tests: []checks.Test{{ID: "A", Name: "A", Status: test}}}
	}
	red, green := run(checks.Fail, checks.Failed), run(checks.Pass, checks.Passed)
	lacking := red
	lacking.Lacks = []checks.Lack{{Text: "A fails without your ignored .env.", Tests: []string{"A"}}}
	for name, c := range map[string]struct {
		base  checks.Run
		now   []checks.Run
		known []string
		halts bool
	}{
		"from the base alone":  {lacking, nil, nil, true},
		"on the change too":    {lacking, []checks.Run{red}, nil, true},
		"mended by the change": {lacking, []checks.Run{green}, nil, false},
		"a known failure":      {lacking, nil, []string{"A"}, false},
		"an old failure":       {red, nil, nil, false},
	} {
		v := Judge(Input{Policy: Policy{KnownFailures: c.known}, Evidence: &evidence.Evidence{BaseChecks: []checks.Run{c.base}, Checks: c.now}})
		if halts := slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Lacking() && f.Halts }); halts != c.halts {
			t.Errorf("%s: it halts is %v, with %+v", name, halts, v.Findings)
		}
	}
}
