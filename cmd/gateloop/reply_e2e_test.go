//go:build e2e

package main

import (
	"strings"
	"testing"

	"gateloop/executor/agenttest"
	"gateloop/harness/record"
)

// Each real CLI gets a reply in the session that it had, from another process. If it has lost that, a new one is told what was said.
func TestRealAgentsGoOnInTheirSessions(t *testing.T) {
	const question, remembered = "Should an even count give the mean of the middle two?", "echo only-in-the-session"
	for _, agent := range agenttest.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			box := agenttest.New(t, agent)
			box.InstallSelf("gateloop")
			box.Commit(medianProject)
			asked := box.Run([]agenttest.Step{{Shell: remembered}, {Text: question}}, "gateloop", "orchestrate", "fix the median", "--id", "r")
			if asked.ExitCode != 1 || len(asked.Requests) != 2 || !strings.Contains(asked.Stdout, question) {
				t.Fatalf("the question was not heard at once: %d requests\n%s%s", len(asked.Requests), asked.Stdout, asked.Stderr)
			}

			fix := []agenttest.Step{{Read: "stats.go"}, {Edit: "stats.go", From: medianBuggy, To: medianRight}, {Text: "It gives the mean now."}}
			first := box.MustRun(fix, "gateloop", "reply", "r", "yes, the mean").Requests[0]
			if !strings.Contains(first, remembered) || !strings.Contains(first, "yes, the mean") {
				t.Errorf("the first request lacks the session or the reply:\n%s", first)
			}
			var summary record.Summary
			if readRecord(t, box.Repo, "orchestrator/r/orchestrator.json", &summary); summary.Usage.Tokens() != 5*1050 {
				t.Errorf("the run counts %d tokens for 5 requests", summary.Usage.Tokens())
			}

			box.MustRun(nil, "sh", "-c", "cd && rm -rf .claude/projects .codex/sessions .codex/*.sqlite* .gemini/tmp .local/*/opencode .local/*/mimocode")
			note := []agenttest.Step{{Write: "README.md", Content: "Median gives the mean of the middle two.\n"}, {Text: "It is in the README."}}
			first = box.MustRun(note, "gateloop", "reply", "r", "say so in the README").Requests[0]
			if strings.Contains(first, remembered) || !strings.Contains(first, question) || !strings.Contains(first, "It gives the mean now.") {
				t.Errorf("a new session must be told the conversation:\n%s", first)
			}
		})
	}
}
