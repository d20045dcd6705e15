//go:build e2e

package ci

import (
	"os/exec"
	"testing"
)

func TestActionlintOnOurOwnWorkflow(t *testing.T) {
	if out, err := exec.Command("actionlint", "../../.github/workflows/test.yml").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
