//go:build e2e

package evidence_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence"
	"gateloop/evidence/checks"
)

// TestBearings judges the changes to the project in each archive of testdata/old.
//
// A file "CHANGE + path" is added to the end of path, and "CHANGE ~ path" has lines "old => new". A line "CHANGE: test=bearing ..." in the
// archive's comment gives the bearing of every old failure, by the end of its name. A line "check: command" replaces detection.
func TestBearings(t *testing.T) {
	names, _ := filepath.Glob("testdata/old/*.txtar")
	if len(names) == 0 {
		t.Fatal("there are no archives")
	}
	for _, name := range names {
		archive := must(txtar.ParseFile(name))
		var plan evidence.CheckPlan
		for line := range strings.Lines(string(archive.Comment)) {
			change, want, _ := strings.Cut(strings.TrimSpace(line), ": ")
			if change == "check" {
				plan.Given = []evidence.PlannedCheck{{Check: must(checks.FromCommand(want, "", checks.Config))}}
				continue
			}
			plan := plan
			t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar")+"/"+change, func(t *testing.T) {
				t.Parallel()
				expectBearings(t, collect(t, archive, change, plan), strings.Fields(want))
			})
		}
	}
}

func collect(t *testing.T, archive *txtar.Archive, change string, plan evidence.CheckPlan) *evidence.Evidence {
	before, after := map[string]string{}, map[string]string{}
	for _, f := range archive.Files {
		switch words := strings.Fields(f.Name); {
		case len(words) == 1:
			before[f.Name] = string(f.Data)
		case words[0] == change && words[1] == "+":
			after[words[2]] = before[words[2]] + string(f.Data)
		case words[0] == change:
			after[words[2]] = before[words[2]]
			for line := range strings.Lines(string(f.Data)) {
				old, now, _ := strings.Cut(strings.TrimSpace(line), " => ")
				after[words[2]] = strings.Replace(after[words[2]], old, strings.ReplaceAll(now, `\n`, "\n"), 1)
			}
		}
	}
	dir, ctx := gittest.New(t, before), t.Context()
	gittest.Write(t, dir, after)
	repo := must(checkpoint.Open(ctx, dir))
	defer repo.Close()
	base := must(repo.TreeOf(ctx, repo.Head))
	c := evidence.Collector{Repo: repo, Base: base, Plan: plan, Runner: checks.NewRunner(repo, base, checks.Options{}), Task: evidence.Task{Type: evidence.Refactor}}
	e := must(c.Collect(ctx, must(repo.Snapshot(ctx)), false))
	if len(e.Changes) != len(after) || len(after) == 0 || len(e.Blind) > 0 {
		t.Fatalf("%d of %d files changed; blind: %v", len(e.Changes), len(after), e.Blind)
	}
	return e
}

func expectBearings(t *testing.T, e *evidence.Evidence, want []string) {
	got := e.OldFailures.Tests
	for _, pair := range want {
		name, bearing, _ := strings.Cut(pair, "=")
		if !slices.ContainsFunc(got, func(f evidence.OldFailure) bool { return strings.HasSuffix(f.ID, name) && string(f.Bearing) == bearing }) {
			t.Error("missing:", pair)
		}
	}
	if t.Failed() || len(got) != len(want) {
		t.Errorf("got %+v\nfrom %s", got, e.Checks[0].Output)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
