//go:build e2e

package proc

import (
	"os"
	"os/exec"
	"testing"
)

// Nothing else on Linux compiles this package's files for macOS.
func TestBuildsForMacOS(t *testing.T) {
	cmd := exec.Command("go", "vet", ".")
	cmd.Env = append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
