//go:build e2e

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestStudioInChromium(t *testing.T) { testStudio(t, "chromium", "test") }
func TestStudioInFirefox(t *testing.T)  { testStudio(t, "firefox-esr", "testInBoth") }

// testStudio runs, as a subtest, each of the studio's browser scripts that declares a test in that way.
// $STUDIO_TESTS is a pattern that picks among a script's tests, and $STUDIO_SECONDS is how long they wait for a page.
func testStudio(t *testing.T, browser, declares string) {
	tools := map[string]string{}
	for _, name := range []string{browser, "playwright-core"} {
		var err error
		if tools[name], err = exec.LookPath(name); err != nil {
			t.Fatalf("%v; put what .ci/install-browser prints on PATH", err)
		}
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	scripts, err := filepath.Glob("../../harness/studio/browser/*.test.cjs")
	if len(scripts) == 0 {
		t.Fatal("there are no scripts: ", err)
	}
	args := []string{"--test-reporter=spec"}
	if pattern := os.Getenv("STUDIO_TESTS"); pattern != "" {
		args = append(args, "--test-name-pattern="+pattern)
	}
	for _, script := range scripts {
		if source, err := os.ReadFile(script); err == nil && !strings.Contains(string(source), "\n"+declares) {
			continue
		}
		t.Run(strings.TrimSuffix(filepath.Base(script), ".test.cjs"), func(t *testing.T) {
			gittest.Isolate(t)
			cmd := exec.Command("node", append(args, script, tools[browser])...)
			cmd.Env = append(os.Environ(), "NODE_PATH="+filepath.Dir(filepath.Dir(tools["playwright-core"])),
				"GOCACHE="+strings.TrimSpace(string(goCache)), "GOFLAGS=-vet=off")
			out, err := cmd.CombinedOutput()
			if t.Logf("%s", out); err != nil {
				t.Error(err)
			}
		})
	}
}
