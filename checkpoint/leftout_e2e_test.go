//go:build e2e

package checkpoint

import (
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestAHugeTrackedFileIsLeftOutOnlyIfEdited(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n"})
	sh(t, dir, sparse+"sparse data 101")
	gittest.Commit(t, dir, "Add data", nil)
	r := start(t, dir)
	r.agent("touch data; echo 2 >a")
	equal(t, "changes", r.changed(), "modified a")
	equal(t, "left out when touched", len(r.LeftOut()), 0)
	r.agent("echo z >>data")
	equal(t, "changes", r.changed(), "modified a")
	equal(t, "left out when edited", summarize(r.LeftOut()), map[string]string{"data*": reasonHuge})
}
