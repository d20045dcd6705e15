//go:build e2e

package main

import (
	"strings"
	"testing"

	"gateloop/executor/agenttest"
	"gateloop/harness/record"
)

// Each real CLI writes an exam while a script does the task. Claude Code and Codex keep no session of it.
func TestRealAgentsWriteExams(t *testing.T) {
	const mark = "OnlyTheExaminerKnows"
	const exam = "package stats\n\nimport \"testing\"\n\nfunc Test" + mark + "(t *testing.T) {\n" +
		"\tif Median([]float64{1, 3}) != 2 {\n\t\tt.Fail()\n\t}\n}\n"
	for _, agent := range agenttest.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			box := agenttest.New(t, agent)
			box.InstallSelf("gateloop")
			box.Commit(medianProject)
			box.Write(box.Home, map[string]string{"stats.go": strings.Replace(medianProject["stats.go"], medianBuggy, medianRight, 1)})
			result := box.MustRun([]agenttest.Step{
				{Write: "exam_test.go", Content: exam},
				{Shell: "git status --short; go test ./..."},
				{Text: "One test fails today."},
			}, "gateloop", "orchestrate", "fix the median", "--executor-command", "cp "+box.Home+"/stats.go .", "--examiner", agent.Executor)

			if last := result.Requests[len(result.Requests)-1]; !strings.Contains(last, "?? exam_test.go") || !strings.Contains(last, "FAIL: Test"+mark) {
				t.Errorf("git and the tests must work for the examiner: %s", last[max(0, len(last)-2000):])
			}
			var summary record.Summary
			readRecord(t, box.Repo, "orchestrator/fix-the-median/orchestrator.json", &summary)
			if summary.Decision.Exam != "The change passed 1 of 1 independent test." || summary.Usage.Tokens() != 3*1050 {
				t.Errorf("the run was %+v", summary)
			}
			kept := box.MustRun(nil, "sh", "-c", `grep -rl `+mark+` "$HOME" "$TMPDIR" | grep -v /gateloop/; true`).Stdout
			if forgets := agent.Executor == "claude-code" || agent.Executor == "codex"; forgets != (kept == "") {
				t.Errorf("these files hold the examiner's session: %q", kept)
			}
		})
	}
}
