//go:build e2e

package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/executor/agenttest"
	"gateloop/trace"
)

// The median's last line: as it is, as it breaks another test, and as it should be.
const (
	medianBuggy = "\treturn sorted[n/2]"
	medianWrong = "\treturn (sorted[n/2-1] + sorted[n/2]) / 2"
	medianRight = "\treturn (sorted[(n-1)/2] + sorted[n/2]) / 2"
	// medianBroken is the failure that the wrong line causes.
	medianBroken = "the median of three is 1.5, want 2"
)

// The client checks each answer against the tool's schema, and fails on any line of output that is not the protocol's.
func TestTheTypeScriptClientCallsEveryTool(t *testing.T) {
	tools := cmp.Or(os.Getenv("GATELOOP_TOOLS"), cmp.Or(os.Getenv("XDG_CACHE_HOME"), os.Getenv("HOME")+"/.cache")+"/gateloop-ci")
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	script, err := os.Open("../../testdata/mcp-client.mjs")
	if err != nil {
		t.Fatal(err)
	}
	defer script.Close()
	gittest.Isolate(t)
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	node := exec.CommandContext(t.Context(), "node", "--input-type=module", "-", gittest.New(t, medianProject), medianBuggy, medianWrong, medianRight)
	node.Dir, node.Stdin = filepath.Join(tools, "mcp-client"), script
	if out, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v (.ci/install-mcp-client installs the client)\n%s", err, out)
	}
}

// connectedBox returns a box with the median project, in which `init --for` has just run.
func connectedBox(t *testing.T, agent agenttest.Agent) *agenttest.Box {
	box := agenttest.New(t, agent)
	box.InstallSelf("gateloop")
	box.Commit(medianProject)
	box.MustRun(nil, "gateloop", "init", "--for", agent.Executor)
	return box
}

// mustTell checks that the model's nth request ends with news that holds each of want.
func mustTell(t *testing.T, result agenttest.Result, n int, want ...string) {
	t.Helper()
	if len(result.Requests) <= n {
		t.Fatalf("only %d requests\n%s%s", len(result.Requests), result.Stdout, result.Stderr)
	}
	plain := strings.NewReplacer(`\`, "", `": `, `":`)
	before, now := plain.Replace(result.Requests[n-1]), plain.Replace(result.Requests[n])
	for _, w := range want {
		if strings.Count(now, w) <= strings.Count(before, w) {
			t.Fatalf("request %d does not bring %q\n%s%s", n, w, result.Stdout, result.Stderr)
		}
	}
}

var claudeCommand = []string{"claude", "-p", "fix the median", "--permission-mode", "dontAsk", "--allowedTools", "Edit(./**),mcp__gateloop"}

func TestRealAgentsUseTheServer(t *testing.T) {
	for _, c := range []struct {
		agent   agenttest.Agent
		prefix  string
		command []string
	}{
		{agenttest.Claude, "mcp__gateloop__", claudeCommand},
		{agenttest.OpenCode1, "gateloop_", []string{"opencode", "run", "--title", "test", "fix the median"}},
	} {
		t.Run(c.agent.Name, func(t *testing.T) {
			t.Parallel()
			box := connectedBox(t, c.agent)
			tool := func(name string) agenttest.Step {
				return agenttest.Step{Call: &agenttest.ToolCall{Name: c.prefix + "opencode_plusplus_" + name,
					Args: map[string]string{"task": "fix the median"}}}
			}
			result := box.MustRun([]agenttest.Step{
				{Read: "stats.go"},
				tool("plan"),
				{Edit: "stats.go", From: medianBuggy, To: medianWrong},
				tool("evaluate"),
				tool("repair"),
				{Edit: "stats.go", From: medianWrong, To: medianRight},
				tool("finalize"),
				{Text: "Fixed."},
			}, c.command...)
			mustTell(t, result, 2, `"traceId":"fix-the-median"`, `"path":"stats.go"`)
			mustTell(t, result, 4, `"nextAction":"repair"`)
			mustTell(t, result, 5, medianBroken)
			mustTell(t, result, 7, `"finalized":true`, `"changedFiles":["stats.go"]`)
			var traced trace.Trace
			if readRecord(t, box.Repo, "traces/fix-the-median.json", &traced); traced.FinalState != "finalize" || len(result.Requests) != 8 {
				t.Errorf("%d requests, and the trace is %+v", len(result.Requests), traced)
			}
		})
	}
}

func TestTheHookSendsRealAgentsBack(t *testing.T) {
	for _, c := range []struct {
		agent   agenttest.Agent
		command []string
	}{
		{agenttest.Claude, claudeCommand},
		// The flag stands in for the user's trust under /hooks.
		{agenttest.Codex, []string{"codex", "exec", "--sandbox", "workspace-write", "--dangerously-bypass-hook-trust", "fix the median"}},
		{agenttest.Gemini, []string{"gemini", "--approval-mode", "auto_edit", "-p", "fix the median"}},
	} {
		t.Run(c.agent.Name, func(t *testing.T) {
			t.Parallel()
			box := connectedBox(t, c.agent)
			// The user trusts the folder.
			box.Env = append(box.Env, "GEMINI_CLI_TRUST_WORKSPACE=true")
			trustInCodex(box)
			result := box.MustRun([]agenttest.Step{
				{Read: "stats.go"},
				{Edit: "stats.go", From: medianBuggy, To: medianWrong},
				{Text: "Fixed the median, and all tests pass."},
				{Edit: "stats.go", From: medianWrong, To: medianRight},
				{Text: "Fixed it for odd lengths too."},
			}, c.command...)
			mustTell(t, result, 3, medianBroken)
			if len(result.Requests) != 5 || !strings.Contains(result.Requests[4], "opencode_plusplus_finalize") {
				t.Errorf("%d requests; want 5, with the server's tools\n%s%s", len(result.Requests), result.Stdout, result.Stderr)
			}
			box.MustRun(nil, "sh", "-c", `grep -q '"finalState": "finalize"' .agent-context/traces/hook-*.json`)
		})
	}
}

func trustInCodex(box *agenttest.Box) {
	box.MustRun(nil, "sh", "-c", `mkdir -p ~/.codex && printf '[projects."%s"]\ntrust_level = "trusted"\n' "$(pwd)" >>~/.codex/config.toml`)
}

// The entry is one that names a single variable, and `init` brings it up to date.
func TestChecksUnderCodexHaveTheUsersVariables(t *testing.T) {
	t.Parallel()
	box := agenttest.New(t, agenttest.Codex)
	box.InstallSelf("gateloop")
	box.Commit(map[string]string{
		"gateloop.json": `{"checks": ["sh check.sh"], "pass_env": ["SHOP_TOKEN"]}`,
		"check.sh":      `echo "seen: $JAVA_HOME, ${SHOP_TOKEN:+the token}, ${OTHER_TOKEN:-no other}"; exit 1`,
		".codex/config.toml": `[mcp_servers.gateloop]
command = "gateloop"
args = ["mcp"]
env_vars = ["XDG_CACHE_HOME"]
default_tools_approval_mode = "approve"
`,
	})
	box.Env = append(box.Env, "JAVA_HOME=/opt/jdk", "SHOP_TOKEN=correct-horse", "OTHER_TOKEN=battery-staple")
	trustInCodex(box)
	box.MustRun(nil, "gateloop", "init", "--for", "codex")
	steps := []agenttest.Step{{Write: "shop.sh", Content: "true\n"}, {MCP: "_evaluate"}, {Text: "Done."}}
	mustTell(t, box.MustRun(steps, "codex", "exec", "--sandbox", "workspace-write", "add a shop"), 2, "seen: /opt/jdk, the token, no other")
}
