package langtest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence"
	"gateloop/gates"
)

func TestAbsentOrForgedResults(t *testing.T) { judgeArchives(t, "testdata/reports/*.txtar") }

// judgeArchives judges changes to small projects with their real runners.
//
// An archive's first lines give the "check", a "known" failure if any, and for each change either "finalize", a rule that must block,
// or "receipts" for one that finalizes with no further run.
func judgeArchives(t *testing.T, glob string) {
	for _, p := range readProjects(t, glob) {
		t.Run(strings.TrimSuffix(filepath.Base(p.Path), ".txtar"), func(t *testing.T) {
			collector := p.Open(t, p.Key("check"), "")
			for _, change := range slices.Sorted(maps.Keys(p.Folders)) {
				if change != "base" {
					t.Run(change, func(t *testing.T) { judgeChange(t, p.Collect(t, collector, change), p.Key("known"), p.Key(change)) })
				}
			}
		})
	}
}

func judgeChange(t *testing.T, e *evidence.Evidence, known, want string) {
	verdict := gates.Judge(gates.Input{Evidence: e, Policy: gates.Policy{Setting: gates.Worktree, FailOn: gates.Required, KnownFailures: strings.Fields(known)}})
	holds := slices.ContainsFunc(verdict.Blocking(), func(f gates.Finding) bool { return f.Rule == want })
	if want == "finalize" || want == "receipts" {
		holds = verdict.Decision.Action == gates.Finalize && (want == "finalize" || e.Tests.ExtraRuns == 0)
	}
	if !holds {
		var found string
		for _, f := range verdict.Blocking() {
			found += fmt.Sprintf("%s: %s %q\n", f.Rule, f.Message, f.Evidence)
		}
		t.Errorf("want %s, got %s after %d further runs\n%s%s", want, verdict.Decision.Action, e.Tests.ExtraRuns, found, e.Checks[0].Output)
	}
}
