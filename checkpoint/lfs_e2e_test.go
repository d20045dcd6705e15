//go:build e2e

package checkpoint

import (
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestRealLFS(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, nil)
	sh(t, dir, "git lfs install --local; git lfs track '*.bin'")
	gittest.Commit(t, dir, "Add", tree{"a.bin": "a\x00", "b.bin": "b\x00"})
	verify, r := untouched(t, dir), start(t, dir)
	equal(t, "worktree", onDisk(r.Dir), onDisk(dir))
	gittest.Write(t, r.Dir, tree{"a.bin": "A\x00", "b.bin": "b\x00", "c.bin": "c\x00"})
	equal(t, "changes", r.changed(), "modified a.bin, added c.bin")
	verify()
	equal(t, "the agent's git", r.agent("git add -A; git commit -qm edit; git show --format= --name-only"), "a.bin\nc.bin")
	want, req := onDisk(r.Dir), r.finish()

	gitApply(t, dir, r.patchOf(req))
	equal(t, "after git apply", onDisk(dir), want)
	sh(t, dir, "git checkout -q .; rm c.bin")
	req.Branch = "result"
	must(r.repo.Apply(t.Context(), req))
	if stored := gittest.Git(t, dir, "show", "result:c.bin"); !strings.HasPrefix(stored, "version https://git-lfs") {
		t.Errorf("the branch holds %q, not a pointer", stored)
	}
	req.Extend, req.Since = true, req.Result
	req.Result = must(r.repo.Overlay(t.Context(), req.Since, []File{{"c.bin", must(r.repo.WriteBlob(t.Context(), []byte("C\x00"))), 0o100644}}))
	must(r.repo.Apply(t.Context(), req))
	sh(t, dir, "git checkout -q result")
	equal(t, "extended", sh(t, dir, "head -c1 c.bin; git checkout -q result~"), "C")
	equal(t, "on the branch", onDisk(dir), want)
}
