package apply

import (
	"testing"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/impact"
)

func TestWorkIsNotDeliveredWhereItsTestsCannotRun(t *testing.T) {
	test := func(file string, status checks.TestStatus) checks.Test {
		return checks.Test{ID: file + string(status), Name: file, File: file, Status: status}
	}
	runOf := func(tests ...checks.Test) []checks.Run { return []checks.Run{{Tests: tests}} }
	a, b, brokenA, brokenB := test("a", checks.Passed), test("b", checks.Passed), test("a", checks.Broken), test("b", checks.Broken)
	for name, c := range map[string]struct {
		changed, related string
		merged           []checks.Run
		refused          bool
	}{
		"its test does not load":       {"a.py", "a", runOf(brokenA, b), true},
		"another test does not load":   {"a.py", "a", runOf(a, brokenB), false},
		"the user removed its test":    {"a.py", "a", runOf(test("b", checks.Failed)), false},
		"no test loads":                {"a.json", "", runOf(brokenA, brokenB), true},
		"no test loads, nor is needed": {"README.md", "", runOf(brokenA, brokenB), false},
	} {
		own := &evidence.Evidence{Changes: []checkpoint.Change{{Path: c.changed}}, Checks: runOf(a, b), BaseChecks: runOf(a, b)}
		own.Impact.Tests = []impact.Test{{Path: c.related}}
		if lost, _ := lostTest(own, &evidence.Evidence{Checks: c.merged}, nil); (lost != "") != c.refused {
			t.Errorf("%s: lost %q", name, lost)
		}
	}
}
