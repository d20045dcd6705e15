//go:build e2e

package checkpoint

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

// withReftables puts a new git first on PATH, and returns a repository whose submodule lib is at the first of its two commits.
// Every repository that is made from here on keeps its refs in a reftable.
func withReftables(t *testing.T) string {
	git, err := exec.LookPath("git-with-reftable")
	if err != nil {
		t.Fatalf("%v: put the folder that .ci/install-git prints on PATH", err)
	}
	bin := t.TempDir()
	check(os.Symlink(git, filepath.Join(bin, "git")))
	gittest.Write(t, bin, tree{"config": "[init]\ndefaultBranch = main\n[protocol.file]\nallow = always\n[user]\nname = t\nemail = t@example.com\n"})
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(bin, "config"))
	t.Setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
	dir := t.TempDir()
	sh(t, dir, `git init -q lib; cd lib; for v in one two; do echo $v >v; git add v; git commit -qm $v; done; cd ..
		git init -q repo; cd repo; git submodule -q add ../lib; git -C lib checkout -q HEAD~; echo a >a; git add -A; git commit -qm base
		test -d .git/modules/lib/reftable`)
	return filepath.Join(dir, "repo")
}

func TestReftableSubmoduleThatTheUserMovedIsSeen(t *testing.T) {
	dir := withReftables(t)
	r := open(t, dir)
	for _, commit := range []string{"main", "main~", "--detach main"} {
		want := sh(t, dir, "git -C lib checkout -q "+commit+"; git -C lib rev-parse HEAD")
		equal(t, commit, lookup(must(r.Files(t.Context(), must(r.Snapshot(t.Context())))), "lib").Blob, ID(want))
	}
}

func TestReftableWorkOfTheAgentIsKept(t *testing.T) {
	dir := withReftables(t)
	r := start(t, dir)
	r.agent(`rm -rf lib; git clone -q ` + dir + `/../lib; git init -q new; echo n >new/n; git -C new add n; git -C new commit -qm n
		git refs migrate --ref-format=reftable; git switch -qc side; echo b >a; git commit -qm b a
		for v in 1 2; do echo $v >a; git stash -q; done`)
	equal(t, "changes", r.changed(), "modified a, modified lib, added new/n")
	l, _ := r.leftovers()
	equal(t, "commits, stashes and refs", []any{l.Commits, l.Stashes, l.Refs}, []any{1, 2, []string{"refs/heads/side"}})
	if !strings.Contains(strings.Join(l.Lost, "\n"), "new is a repository of its own") {
		t.Errorf("lost: %q", l.Lost)
	}
}

func TestReftableFingerprintSeesADetachedHeadAndAnOlderStash(t *testing.T) {
	dir := withReftables(t)
	sh(t, dir, "for v in 1 2; do echo $v >a; git stash -q; done; git checkout -q --detach")
	r := open(t, dir)
	before := must(r.Fingerprint(t.Context()))
	sh(t, dir, "git commit -q --allow-empty -m moved; git stash drop -q stash@{1}")
	equal(t, "changed", before.Changed(must(r.Fingerprint(t.Context()))), []string{"HEAD", "refs/stash"})
}
