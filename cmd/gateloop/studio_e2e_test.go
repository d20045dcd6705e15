//go:build e2e

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/executor/mock"
)

// TestStudioInChromium builds a workflow, runs it, stops it, continues it, reviews it and applies it, all in a browser.
func TestStudioInChromium(t *testing.T) {
	const hostile = `"><img src=x onerror=alert(1)>`
	tools := map[string]string{}
	for _, name := range []string{"chromium", "playwright-core"} {
		var err error
		if tools[name], err = exec.LookPath(name); err != nil {
			t.Fatalf("%v; put what .ci/install-browser prints on PATH", err)
		}
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	gittest.Isolate(t)
	signals := t.TempDir()
	await := func(name string) []string {
		return []string{fmt.Sprintf(`sh -c "until [ -e %[1]s/%[2]s ] || [ ! -d %[1]s ]; do sleep 0.1; done"`, signals, name)}
	}
	code := func(n int) map[string]string {
		return map[string]string{
			"n.go":      fmt.Sprintf("package n\n\nfunc N() int { return %d }\n", n),
			"n_test.go": fmt.Sprintf("package n\n\nimport \"testing\"\n\nfunc TestN(t *testing.T) {\n\tif N() != %d {\n\t\tt.Fail()\n\t}\n}\n", n),
		}
	}
	edits := code(3)
	edits[hostile+".md"] = "<script>alert(2)</script>\n"
	for i := range 700 {
		edits["notes.md"] += fmt.Sprintln("line", i)
	}
	script, err := json.Marshal(mock.Script{Iterations: []mock.Play{{Say: "Nothing yet."}, {Write: map[string]string{"usage.md": "Call N.\n"}}},
		Agents: map[string][]mock.Play{
			"writer": {{Write: edits, Run: await("writer"), Say: hostile + ` <state_update>{"done": 1}</state_update>`,
				Usage: mock.Usage{Input: 1000, Output: 200, Cost: 0.25}}},
			"reviewer": {{Run: await("reviewer"), Say: `<state_update>{"is_complete": true}</state_update>`}},
		}})
	if err != nil {
		t.Fatal(err)
	}
	files := code(2)
	files["go.mod"], files["mock.json"] = "module n\n\ngo 1.21\n", string(script)
	files["gateloop.json"] = `{"executor": "mock", "mock_script": "mock.json"}`
	files["agents/team/writer.md"] = "---\nname: writer\ndescription: '" + hostile + "'\n---\nWork **carefully**. " + hostile +
		"\n\n<script>alert(3)</script>\n\n[go](javascript:alert(4)) ![](x)\n"

	journey, err := filepath.Abs("../../harness/studio/browser/journey.cjs")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("node", journey, tools["chromium"], signals, hostile)
	cmd.Dir = gittest.New(t, files)
	cmd.Env = append(os.Environ(), "NODE_PATH="+filepath.Dir(filepath.Dir(tools["playwright-core"])), "GOCACHE="+strings.TrimSpace(string(goCache)),
		"GOFLAGS=-vet=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
