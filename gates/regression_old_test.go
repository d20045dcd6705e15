package gates

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence"
)

// beside returns a change beside n old failures of one bearing, for a task of one type.
func beside(n int, bearing evidence.Bearing, kind evidence.TaskType) Input {
	tests := []string{"A:pass"}
	var old evidence.OldFailures
	for i := range n {
		tests = append(tests, fmt.Sprintf("Old%03d:fail:no database", i))
		old.Tests = append(old.Tests, evidence.OldFailure{Check: "suite", ID: fmt.Sprintf("pkg.Old%03d", i), Bearing: bearing})
	}
	in := edit(suite(tests...), suite(tests...), "a.go")
	in.Evidence.OldFailures, in.Evidence.Task = old, evidence.Task{Text: "a task", Type: kind}
	return in
}

func TestOldFailures(t *testing.T) {
	with := func(in Input, change func(*Input)) Input { change(&in); return in }
	apart := func() Input { return beside(1, evidence.Apart, evidence.Refactor) }
	for name, c := range map[string]struct {
		in     Input
		action Action
	}{
		"apart":                    {apart(), Finalize},
		"apart, under --fail-on":   {with(apart(), func(in *Input) { in.Policy.FailOn = Risk }), Review},
		"apart is no proof":        {beside(1, evidence.Apart, evidence.Bugfix), Repair},
		"apart, in another check":  {with(apart(), func(in *Input) { in.Evidence.OldFailures.Tests[0].Check = "other" }), Review},
		"apart, but passed before": {with(apart(), func(in *Input) { in.Evidence.BaseChecks = suite("A:pass", "Old000:pass") }), Repair},
		"verify with no change": {with(apart(), func(in *Input) {
			in.Policy.Setting, in.Policy.NeedsChange, in.Evidence.Changes = WorkingTree, false, nil
		}), Repair},
		"asked":                  {beside(1, evidence.Asked, evidence.Refactor), Repair},
		"altered":                {beside(1, evidence.Altered, evidence.Refactor), Repair},
		"meets a feature":        {beside(1, evidence.Meets, evidence.Feature), Review},
		"meets an unproven fix":  {beside(1, evidence.Meets, evidence.Bugfix), Repair},
		"hundreds meet":          {beside(300, evidence.Meets, evidence.Refactor), Review},
		"unknown, in a refactor": {beside(1, evidence.Unknown, evidence.Refactor), Review},
		"unknown, with no test":  {beside(1, evidence.Unknown, evidence.Feature), Repair},
		"meets, and is listed":   {with(beside(1, evidence.Meets, evidence.Refactor), func(in *Input) { in.Policy.KnownFailures = []string{"Old*"} }), Finalize},
	} {
		if d := Judge(c.in).Decision; d.Action != c.action {
			t.Errorf("%s: got %s, want %s: %v", name, d.Action, c.action, d.Reasons)
		}
	}
}

func TestExcusedFailuresAreNamed(t *testing.T) {
	v := Judge(beside(300, evidence.Apart, evidence.Refactor))
	i := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Rule == testOldFailure.ID })
	if i < 0 || len(v.Findings[i].Evidence) != 300 || !strings.Contains(v.Decision.OldFailures, "Old000") {
		t.Errorf("got %+v", v)
	}
}

func TestClaimsBesideOldFailures(t *testing.T) {
	for _, c := range []struct {
		bearing        evidence.Bearing
		count          int
		isContradicted bool
	}{{evidence.Apart, 0, false}, {evidence.Apart, 2, false}, {evidence.Apart, 3, true}, {evidence.Asked, 0, true}} {
		in := beside(1, c.bearing, evidence.Refactor)
		in.Evidence.Agent = &evidence.Agent{Edited: true, Claims: []evidence.Claim{{Passes: true, Count: c.count}}}
		if got := slices.ContainsFunc(Judge(in).Findings, func(f Finding) bool { return f.Rule == claimFalse.ID }); got != c.isContradicted {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
