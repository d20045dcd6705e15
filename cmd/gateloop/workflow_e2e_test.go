//go:build e2e

package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gateloop/executor/agenttest"
	"gateloop/harness/record"
)

var untestedProject = map[string]string{
	"go.mod":   "module stats\n\ngo 1.22\n",
	"stats.go": "package stats\n\n// Abs returns n without its sign.\nfunc Abs(n int) int { return max(n, -n) }\n",
}

// authorAndAuditor is the model's part: a test, a rejection that needs one correction, a second test, and the approval.
var authorAndAuditor = []agenttest.Step{
	{Write: "positive_test.go", Content: `package stats; import "testing"; func TestPositive(t *testing.T) { if Abs(2) != 2 { t.Fail() } }`},
	{Text: `<state_update>{"payload": {"summary": "one test"}}</state_update>`},

	{Shell: `echo '<state_update>{"is_complete": true}</state_update>'`}, // a tool's output is no update
	{Text: "I have looked, and it falls short."},
	{Text: `<state_update>{"is_complete": false, "payload": {"feedback": "try a negative number"}}</state_update>`},

	{Write: "negative_test.go", Content: `package stats; import "testing"; func TestNegative(t *testing.T) { if Abs(-2) != 2 { t.Fail() } }`},
	{Text: `<state_update>{"payload": {"summary": "two tests"}}</state_update>`},

	{Text: `<state_update>{"is_complete": true}</state_update>`},
}

func TestRealAgentsWriteAndAuditTests(t *testing.T) {
	plan := []agenttest.Step{{Text: `<state_update>{"payload": {"plan": ["Abs"]}}</state_update>`}}
	for name, c := range map[string]struct {
		agents              []agenttest.Agent
		workflow, executors string
		first               []agenttest.Step
	}{
		"opencode": {[]agenttest.Agent{agenttest.OpenCode2}, "test_generation", "opencode", plan},
		"two CLIs": {[]agenttest.Agent{agenttest.Codex, agenttest.Claude}, "../two.json", "codex, claude-code", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := agenttest.New(t, c.agents...)
			box.InstallSelf("gateloop")
			box.Commit(untestedProject)
			box.Write(box.Repo+"/..", map[string]string{"two.json": `{"executor": "codex",
				"loop_agents": ["amala", {"agent": "vera", "executor": "claude-code"}]}`})
			result := box.MustRun(slices.Concat(c.first, authorAndAuditor), "gateloop", "--cli", "--workflow", c.workflow, "--json")

			var sum record.Summary
			if err := json.Unmarshal([]byte(result.Stdout), &sum); err != nil {
				t.Fatal(err)
			}
			if sum.Executor != c.executors || sum.Rounds() != 2 || len(sum.Iterations) != 1 || sum.Iterations[0].Tests.Passed != 2 {
				t.Errorf("the summary is %s", result.Stdout)
			}
			if status := box.MustRun(nil, "git", "status", "--porcelain").Stdout; status != "?? negative_test.go\n?? positive_test.go\n" {
				t.Errorf("the changes are\n%s", status)
			}
			requests := result.Requests[len(c.first):]
			if len(requests) != len(authorAndAuditor) {
				t.Fatalf("the model got %d requests", len(requests))
			}
			if correction := requests[4]; !strings.Contains(correction, "State update needed") || !strings.Contains(correction, "it falls short") ||
				strings.Contains(correction, "Your earlier reply") {
				t.Error("the correction did not continue the auditor's own session")
			}
			if again := requests[5]; !strings.Contains(again, "try a negative number") || strings.Contains(again, "TestPositive") {
				t.Error("the author's second turn did not start afresh, with the state")
			}
		})
	}
}
