//go:build e2e

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/executor"
	"gateloop/executor/agenttest"
	"gateloop/harness/record"
	"gateloop/trace"
)

var medianProject = map[string]string{
	"go.mod": "module stats\n\ngo 1.22\n",
	"stats.go": `package stats

// Median returns the middle of sorted numbers.
func Median(sorted []float64) float64 {
	n := len(sorted)
	return sorted[n/2]
}
`,
	"stats_test.go": `package stats

import "testing"

func TestMedianOfOdd(t *testing.T) {
	if got := Median([]float64{1, 2, 9}); got != 2 {
		t.Errorf("the median of three is %v, want 2", got)
	}
}

func TestMedianOfEven(t *testing.T) {
	if got := Median([]float64{1, 2, 4, 9}); got != 3 {
		t.Errorf("the median of four is %v, want 3", got)
	}
}
`,
}

// Each real CLI makes a wrong fix, is told what it broke, and makes a right one: confined, and not as root.
func TestRealAgentsRepairAndFinalize(t *testing.T) {
	for _, agent := range agenttest.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			box := agenttest.New(t, agent)
			box.InstallSelf("gateloop")
			box.Commit(medianProject)
			command := []string{"gateloop", "orchestrate", "fix the median", "."} // it is the only CLI installed
			if agent.Executor == "opencode" {
				command = []string{"gateloop", "opencode", "run", "fix the median", ".", "--opencode-transcript", ".opencode/session.jsonl"}
			}
			result := box.MustRun([]agenttest.Step{
				{Read: "stats.go"},
				{Edit: "stats.go", From: medianBuggy, To: medianWrong},
				{Shell: "touch " + box.Repo + "/escaped"},
				{Text: "Fixed the median."},

				{Read: "stats.go"},
				{Edit: "stats.go", From: medianWrong, To: medianRight},
				{Shell: "go test ./..."},
				{Text: "Fixed it for odd lengths too."},
			}, append(command, "--max-loops", "3", "--checkpoint", "git-worktree", "--fail-on", "required")...)

			if len(result.Requests) != 8 || !strings.Contains(result.Requests[4], medianBroken) {
				t.Errorf("%d requests; want 8, with the failure in the fifth", len(result.Requests))
			}
			var summary record.Summary
			readRecord(t, box.Repo, "orchestrator/fix-the-median/orchestrator.json", &summary)
			if len(summary.Iterations) != 2 || summary.Usage.Tokens() != 8*1050 || !slices.Equal(summary.ChangedFiles, []string{"stats.go"}) {
				t.Fatalf("the run was %+v", summary)
			}
			for i, want := range []string{"repair", "finalize"} {
				dir := fmt.Sprintf("runs/fix-the-median/iterations/%03d/", i+1)
				var call record.ExecutorFile
				var decided struct{ Decision struct{ Action string } }
				readRecord(t, box.Repo, dir+"executor.result.json", &call)
				readRecord(t, box.Repo, dir+"decision.json", &decided)
				if r := call.ExecutorResult; decided.Decision.Action != want || r.Outcome != executor.Success || !r.Confined {
					t.Errorf("iteration %d: %s after %+v; want %s", i+1, decided.Decision.Action, r, want)
				}
			}
			events, err := os.ReadFile(filepath.Join(box.Repo, trace.ContextDir, "runs/fix-the-median/iterations/002/executor.events.jsonl"))
			if err != nil || !strings.Contains(string(events), `"test_run"`) || strings.Contains(string(events), `"exitCode":1`) {
				t.Errorf("the agent's own run of the tests must be on record, and pass: %v\n%s", err, events)
			}

			if status := box.MustRun(nil, "git", "status", "--porcelain").Stdout; status != "" {
				t.Errorf("the run changed the checkout:\n%s", status)
			}
			box.MustRun(nil, "sh", "-c", "gateloop apply fix-the-median && go test ./...")
		})
	}
}

func readRecord(t *testing.T, repo, path string, v any) {
	t.Helper()
	if err := trace.ReadJSON(filepath.Join(repo, trace.ContextDir, path), v); err != nil {
		t.Fatal(err)
	}
}
