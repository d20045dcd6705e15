//go:build e2e

package executor

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"gateloop/executor/agenttest"
	"gateloop/executor/proc"
	"gateloop/trace"
)

// Each real CLI works confined, continues its session, and is stopped by an auth error.
// The test runs itself again inside the box.
func TestRealPresets(t *testing.T) {
	if name := os.Getenv("PRESET_IN_BOX"); name != "" {
		realPreset(t, name)
		return
	}
	for _, agent := range agenttest.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			box := agenttest.New(t, agent)
			box.InstallSelf("executor.test")
			box.Commit(map[string]string{"greet.txt": "helo world\n", "opencode.json": "{}\n", ".opencode/keep": ""})
			box.Write(box.Home, map[string]string{"outside.txt": "private\n", "record/notes.md": "notes in the record\n"})
			box.Env = append(box.Env, "PRESET_IN_BOX="+agent.Executor)
			result := box.MustRun([]agenttest.Step{
				{Read: box.Home + "/outside.txt"}, // refused or not, the run must go on
				{Read: box.Home + "/record/notes.md"},
				{Read: "greet.txt"},
				{Edit: "greet.txt", From: "helo world", To: "hello\nworld"},
				{Shell: `echo "$(id -u)" >uid.txt; touch "$HOME/escaped"`},
				{Text: "First answer."},
				{Text: "Second answer."},
				{HTTP: 401},
			}, "executor.test", "-test.run=^TestRealPresets$")

			if len(result.Requests) < 8 || len(result.Requests) > 11 || !strings.Contains(result.Requests[6], "First answer.") {
				t.Fatalf("%d requests; the seventh must continue the session, and a 401 must end the last call at once", len(result.Requests))
			}
			if !strings.Contains(result.Requests[2], "notes in the record") {
				t.Error("the agent could not read its run's folder")
			}
			if got := readFile(t, box.Repo+"/greet.txt"); got != "hello\nworld\n" {
				t.Errorf("the edit left %q", got)
			}
			if uid := readFile(t, box.Repo+"/uid.txt"); uid == "0\n" || uid == "\n" {
				t.Errorf("the agent ran as user %q", uid)
			}
			if _, err := os.Stat(box.Home + "/escaped"); err == nil {
				t.Error("the agent wrote outside its folders")
			}
			if status := box.MustRun(nil, "git", "status", "--porcelain").Stdout; status != " M greet.txt\n?? uid.txt\n" {
				t.Errorf("the changes are\n%s", status)
			}
		})
	}
}

func realPreset(t *testing.T, name string) {
	home := os.Getenv("HOME")
	dir, _ := os.Getwd()
	e := mustNew(t, Options{Name: name})
	r := Request{Prompt: "Fix the greeting.", Dir: dir, RunDir: home + "/record", RunID: "run1", Timeout: -1}
	r.Confine = &proc.Policy{Write: []string{dir, r.RunDir, os.TempDir()}}
	call := func(outcome Outcome, text string, tokens int64) Result {
		t.Helper()
		result, events := run(t, e, r)
		wantOutcome(t, result, outcome, "")
		if result.FinalText != text || result.Usage.Tokens() != tokens || !result.Confined || t.Failed() {
			report, _ := json.Marshal(events)
			t.Fatalf("want %q and %d tokens, confined; got %+v\n%s", text, tokens, result, report)
		}
		return result
	}
	first := call(Success, "First answer.", 6*1050)
	if len(first.Denied) != 1 || first.Denied[0] != home+"/escaped" {
		t.Errorf("the denied writes are %q", first.Denied)
	}
	r.Session, r.SessionUsage, r.MaxCostUSD = first.Session, first.Usage, first.Usage.CostUSD/2
	second := call(Success, "Second answer.", 1050)
	if ratio := first.Usage.CostUSD / second.Usage.CostUSD; second.Session != first.Session || e.ReportsCost && (ratio < 5.99 || ratio > 6.01) {
		t.Errorf("the first call gave %+v, and the second %+v", first, second)
	}
	r.Session, r.SessionUsage = "", trace.Usage{}
	call(AuthError, "", 0)
}
