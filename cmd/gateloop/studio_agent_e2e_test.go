//go:build e2e

package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"gateloop/executor/agenttest"
)

// The browser runs in the agents' box, where alone it can reach their studio.
func TestStudioWithRealAgents(t *testing.T) {
	driver, err := exec.LookPath("playwright-core")
	if err != nil {
		t.Fatalf("%v; put what .ci/install-browser prints on PATH", err)
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	box := agenttest.New(t, agenttest.Claude, agenttest.OpenCode1)
	box.InstallSelf("gateloop")
	// The box's user may not be able to read these where they are.
	const scripts = "../../harness/studio/browser/"
	library := filepath.Join(filepath.Dir(driver), "..", "playwright-core")
	if out, err := exec.Command("cp", "-r", library, scripts+"helpers.cjs", scripts+"agent.cjs", box.Repo).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	box.MustRun([]agenttest.Step{
		{Write: "one.md", Content: "One.\n"}, {Shell: "sh hold.sh"},
		{Write: "two.md", Content: "Two.\n"}, {Shell: "sh hold.sh"},
		{Write: "three.md", Content: "Three.\n"}, {Text: "I have counted to three."},
	}, "env", "NODE_PATH="+box.Repo, "node", "--test-reporter=spec", "agent.cjs", chromium)
}
