//go:build e2e

package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// TestQuickStart runs the page's sh blocks, in order, as a reader would.
func TestQuickStart(t *testing.T) {
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(must(os.ReadFile("../../docs/quickstart.md")), -1) {
		script.Write(block[1])
	}
	goCache := strings.TrimSpace(string(must(exec.Command("go", "env", "GOCACHE").Output())))
	cmd := exec.Command("sh", "-exc", script.String())
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Environ(), "GOCACHE="+goCache, "XDG_CACHE_HOME="+t.TempDir(), "TMPDIR="+t.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(out), "\nfinalize ") < 4 {
		t.Errorf("%v\n%s", err, out)
	}
}
