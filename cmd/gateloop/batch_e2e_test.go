//go:build e2e

package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/gates"
	"gateloop/harness/audit"
	"gateloop/harness/batch"
)

// TestSixtyFourRunsAtOnce gives each run a change whose verdict is known. No agent ends before all have started.
func TestSixtyFourRunsAtOnce(t *testing.T) {
	const runs = 64
	meeting := t.TempDir()
	repo := gittest.New(t, map[string]string{
		"n.sh":          "1\n",
		"gateloop.json": fmt.Sprintf(`{"checks": ["grep -q good n.sh"], "allow_write": [%q]}`, meeting),
	})
	gittest.Write(t, repo, map[string]string{"untracked.sh": "u\n"})
	kinds := []struct {
		edit string
		want gates.Action
	}{
		{"echo good $0 > n.sh; git commit -qam done", gates.Finalize},
		{"echo bad $0 > n.sh", gates.Review},
		{"echo good $0 > n.sh; echo {} > gateloop.json", gates.Rollback},
		{"exit 1", gates.Block},
	}
	var tasks strings.Builder
	for i := range runs {
		script := fmt.Sprintf("touch %s/$0; until [ $(ls %[1]s | wc -l) -eq %d ]; do sleep 1; done; %s", meeting, runs, kinds[i%len(kinds)].edit)
		fmt.Fprintf(&tasks, `{"task": "task %d", "executor_command": "sh -c '%s' %[1]d"}`+"\n", i, script)
	}
	frozen := digestOf(repo)

	cmd := exec.Command("gateloop", "batch", "-", repo, "--jobs", fmt.Sprint(runs), "--max-loops", "1", "--timeout", "600", "--json")
	cmd.Stdin = strings.NewReader(tasks.String())
	out, _ := cmd.Output() // it exits with 1
	var sum batch.Summary
	if err := json.Unmarshal(out, &sum); err != nil || len(sum.Tasks) != runs {
		t.Fatalf("%v\n%s", err, out)
	}
	for i, r := range sum.Tasks {
		if want := kinds[i%len(kinds)].want; r.Outcome != string(want) {
			t.Errorf("%s ended as %s, want %s: %s", r.ID, r.Outcome, want, r.Reason)
		}
		if report := must(audit.Run(t.Context(), audit.Request{Name: r.ID, Repo: repo})); !report.Agrees {
			t.Errorf("%s: %s", r.ID, report.Difference)
		}
		if patch := gittest.Git(t, repo, "apply", "--stat", "--allow-empty", r.Patch); r.Accepted && !strings.Contains(patch, "n.sh") {
			t.Errorf("%s has the patch %s", r.ID, patch)
		}
	}
	if digestOf(repo) != frozen {
		t.Error("the repository has changed")
	}
}
