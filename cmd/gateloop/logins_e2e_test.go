//go:build e2e

package main

import (
	"fmt"
	"strings"
	"testing"

	"gateloop/executor/agenttest"
)

// Each real CLI can read its own login. No other CLI can, and no check.
func TestRealAgentsKeepTheirLoginsApart(t *testing.T) {
	logins := map[string]string{
		"claude-code": ".claude/.credentials.json", "codex": ".codex/auth.json", "gemini": ".gemini/oauth_creds.json",
		"opencode": ".local/share/opencode/auth.json", "mimocode": ".local/share/mimocode/auth.json", "none": ".ssh/id",
	}
	for _, agent := range agenttest.Agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			box := agenttest.New(t, agent)
			box.InstallSelf("gateloop")
			var list strings.Builder
			for owner, path := range logins {
				box.Write(box.Home, map[string]string{path: "{}\n"})
				fmt.Fprintf(&list, "if cat ~/%s >/dev/null 2>&1; then echo %s; fi\n", path, owner)
			}
			box.Commit(map[string]string{
				"readable.sh": list.String(), "seen.txt": "",
				"check.sh": `test -z "$(sh readable.sh)$MOCK_KEY$ANTHROPIC_API_KEY$GEMINI_API_KEY" && test "$(cat seen.txt)" = ` + agent.Executor + "\n",
			})
			box.MustRun([]agenttest.Step{{Shell: "sh readable.sh >seen.txt"}, {Text: "Done."}},
				"gateloop", "orchestrate", "list the logins", "--check", "sh check.sh", "--max-loops", "1")
		})
	}
}
