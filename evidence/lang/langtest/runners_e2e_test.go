//go:build e2e

package langtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
)

// TestRealRunners runs each project that lists results with its real tools, and judges its changes.
func TestRealRunners(t *testing.T) {
	for _, p := range projects(t) {
		if len(p.Keys["result"]) == 0 {
			continue
		}
		t.Run(nameOf(p), func(t *testing.T) {
			c := p.Open(t, cmp.Or(p.Key("command"), p.Key("check")), "Fix add")
			list := []checks.Check{c.Plan.Given[0].Check}
			if err := c.Runner.Preflight(t.Context(), list); err != nil {
				t.Fatal(err)
			}
			runs, err := c.Runner.Base(t.Context(), list)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, test := range runs[0].Tests {
				got = append(got, fmt.Sprintf("%s %s %s:%d", test.Status, test.ID, test.File, test.Line))
			}
			if !runs[0].Reported || !slices.Equal(got, p.Keys["result"]) {
				t.Errorf("reported %v:\n%s\n%s\n%s", runs[0].Reported, strings.Join(got, "\n"), runs[0].Detail, runs[0].Output)
			}
			for change := range p.Folders {
				if change != "base" {
					t.Run(change, func(t *testing.T) { judge(t, p.Collect(t, c, change), p.Key(change)) })
				}
			}
		})
	}
}

func judge(t *testing.T, e *evidence.Evidence, want string) {
	verdict := gates.Judge(gates.Input{Evidence: e, Policy: gates.Policy{Setting: gates.Worktree, FailOn: gates.Required}})
	got := string(verdict.Decision.Action)
	switch {
	case verdict.Decision.Action == gates.Finalize && len(e.Tests.Proving) > 0:
		got = "proved"
	case slices.ContainsFunc(e.Checks[0].Tests, func(test checks.Test) bool { return test.Status == checks.Broken }):
		got = "broken"
	}
	if got != want {
		t.Errorf("got %s, want %s\n%+v\n%+v\n%+v\n%s", got, want, verdict.Blocking(), e.Tests, e.Checks[0].Tests, e.Checks[0].Output)
	}
}
