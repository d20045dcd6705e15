//go:build e2e

package langtest

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
)

// TestRealRunners runs each project that lists results with its real tools, and judges its changes.
func TestRealRunners(t *testing.T) {
	for _, p := range projects(t) {
		if len(p.keys["result"]) == 0 {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			c, check := open(t, p)
			runs, err := c.Runner.Base(t.Context(), []checks.Check{check})
			noError(t, err)
			var got []string
			for _, test := range runs[0].Tests {
				got = append(got, fmt.Sprintf("%s %s %s:%d", test.Status, test.ID, test.File, test.Line))
			}
			if !runs[0].Reported || !slices.Equal(got, p.keys["result"]) {
				t.Errorf("reported %v:\n%s\n%s\n%s", runs[0].Reported, strings.Join(got, "\n"), runs[0].Detail, runs[0].Output)
			}
			for change, files := range p.folders {
				if change != "base" {
					t.Run(change, func(t *testing.T) { judge(t, c, files, p.key(change)) })
				}
			}
		})
	}
}

func open(t *testing.T, p project) (*evidence.Collector, checks.Check) {
	root := gittest.New(t, p.folders["base"])
	setup := exec.Command("sh", "-ec", p.key("setup"))
	setup.Dir = root
	if output, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	repo, err := checkpoint.Open(t.Context(), root)
	noError(t, err)
	t.Cleanup(func() { repo.Close() })
	base, err := repo.Snapshot(t.Context())
	noError(t, err)
	check, err := checks.FromCommand(cmp.Or(p.key("command"), p.key("check")), "", checks.Flag)
	noError(t, err)
	runner := checks.NewRunner(repo, base, checks.Options{})
	noError(t, runner.Preflight(t.Context(), []checks.Check{check}))
	return &evidence.Collector{
		Repo: repo, Base: base, Runner: runner,
		Task: evidence.Task{Type: evidence.Auto, Text: "Fix add"}, Plan: evidence.CheckPlan{Given: []evidence.PlannedCheck{{Check: check}}},
	}, check
}

func judge(t *testing.T, c *evidence.Collector, files map[string]string, want string) {
	var over []checkpoint.File
	for name, content := range files {
		f := checkpoint.File{Path: name}
		if content != "" {
			var err error
			f.Blob, err = c.Repo.WriteBlob(t.Context(), []byte(content))
			noError(t, err)
		}
		over = append(over, f)
	}
	tree, err := c.Repo.Overlay(t.Context(), c.Base, over)
	noError(t, err)
	e, err := c.Collect(t.Context(), tree, false)
	noError(t, err)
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

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
