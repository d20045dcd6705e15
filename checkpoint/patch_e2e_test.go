//go:build e2e

package checkpoint

import (
	"fmt"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestTheLinesOfALargeFileAreNotCompared(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, map[string]string{"a": "a\n"})
	r := start(t, dir)
	r.agent(fmt.Sprintf("echo b >a; yes | head -c %d >'large [1]'", maxComparedSize+1))
	patch := r.patch()
	if !strings.Contains(string(patch), "\n+b\n") || !strings.Contains(string(patch), "GIT binary patch") {
		t.Fatalf("the patch has %d bytes", len(patch))
	}
	equal(t, "the patched tree", must(r.repo.PatchTree(t.Context(), r.base, patch)), r.tree())
}
