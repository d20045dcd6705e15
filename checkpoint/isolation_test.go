package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestTheAgentCannotPopTheUsersStash(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n"})
	gittest.Write(t, dir, tree{"a": "stashed by the user\n"})
	gittest.Git(t, dir, "stash")
	gittest.Write(t, dir, tree{"draft": "uncommitted\n"})
	defer untouched(t, dir)()
	r := start(t, dir)
	r.agent("git stash -u; ! git stash pop; git clean -fdx; git reset --hard")
	equal(t, "changes", r.changed(), "")

	r.agent("echo one >a; git stash; echo two >a; git stash")
	l, saved := r.leftovers()
	equal(t, "leftovers", l, Leftovers{Bundle: "agent.bundle", Stashes: 2})
	check(r.Discard(t.Context()))
	gittest.Git(t, saved, "clone", "-q", "--no-hardlinks", dir, "clone")
	equal(t, "the older stash", sh(t, saved, "cd clone; git fetch -q ../agent.bundle refs/gateloop/stash/1; git show FETCH_HEAD:a"), "one")
}

func TestNoHookRunsAndGitVariablesAreIgnored(t *testing.T) {
	dir, other := gittest.New(t, tree{"a": "1\n"}), gittest.New(t, tree{"other": ""})
	ran := filepath.Join(t.TempDir(), "ran")
	hook := "#!/bin/sh\ntouch " + ran + "\n"
	for _, name := range []string{"post-checkout", "post-index-change", "reference-transaction", "pre-commit", "monitor"} {
		gittest.Write(t, dir, tree{".git/hooks/" + name: hook})
	}
	gittest.Git(t, dir, "config", "core.fsmonitor", filepath.Join(dir, ".git/hooks/monitor"))
	defer untouched(t, other)()
	t.Setenv("GIT_DIR", filepath.Join(other, ".git"))
	t.Setenv("GIT_INDEX_FILE", filepath.Join(other, ".git/index"))
	t.Setenv("GIT_DIFF_OPTS", "-u0")
	t.Setenv("GIT_LITERAL_PATHSPECS", "1")

	r := start(t, dir)
	before := must(r.repo.Fingerprint(t.Context()))
	gittest.Write(t, r.Dir, tree{"a": "2\n", ".gitattributes": "* filter=own diff=own\n"})
	for _, key := range []string{"core.fsmonitor", "filter.own.clean", "filter.own.smudge", "diff.own.textconv"} {
		gittest.Git(t, r.Dir, "config", key, filepath.Join(dir, ".git/hooks/monitor"))
	}
	equal(t, "changes", r.changed(), "added .gitattributes, modified a")
	must(r.repo.CheckTree(t.Context(), r.tree())).Release()
	r.finish()
	equal(t, "a hook ran", exists(ran), false)

	gittest.Git(t, dir, "config", "core.bare", "true")
	equal(t, "changed", before.Changed(must(r.repo.Fingerprint(t.Context()))), []string{"config"})
}

func TestCommittedWorkIsStillInThePatch(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n"})
	first := start(t, dir)
	first.agent("echo 2 >a; echo new >b")
	want := first.patchOf(first.finish())
	second := start(t, dir)
	second.agent("echo 2 >a; git commit -qam one; git checkout -qb topic; echo new >b; git add b; git commit -qm two; git tag v1")
	equal(t, "patch", string(second.patch()), string(want))
	l, saved := second.leftovers()
	equal(t, "leftovers", l, Leftovers{Bundle: "agent.bundle", Commits: 2, Refs: []string{"refs/heads/topic", "refs/tags/v1"}})
	gittest.Git(t, dir, "bundle", "verify", filepath.Join(saved, l.Bundle))
}

func withSubmodule(t *testing.T) string {
	inner, lib, dir := gittest.New(t, tree{"deep": "inner\n"}), gittest.New(t, tree{"data": "old\n"}), gittest.New(t, tree{"a": "1\n"})
	gittest.Git(t, lib, "submodule", "add", "-q", inner, "inner")
	gittest.Commit(t, lib, "Add inner", tree{"data": "lib\n"})
	gittest.Git(t, dir, "submodule", "add", "-q", lib, "third/lib")
	gittest.Git(t, dir, "submodule", "update", "-q", "--init", "--recursive")
	gittest.Commit(t, dir, "Add lib", nil)
	check(errors.Join(os.RemoveAll(lib), os.RemoveAll(inner))) // there is nowhere to fetch from
	return dir
}

func TestSubmodulesAreFilledAndWorkInThemIsKept(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), withSubmodule(t)
	verify, r := untouched(t, dir), start(t, dir)
	const show = "cat third/lib/data third/lib/inner/deep; git status --porcelain"
	equal(t, "worktree", r.agent(show), "lib\ninner")
	equal(t, "check tree", inCheckTree(t, r.repo, r.base, show+"; echo dirt | tee third/lib/data >third/lib/inner/new"), "lib\ninner")
	equal(t, "recycled check tree", inCheckTree(t, r.repo, r.base, show), "lib\ninner")

	verify()

	r.agent("cd third/lib; echo edited >data; git commit -qam edit; echo more >inner/deep")
	verify = untouched(t, dir) // the agent's git has touched objects that it borrows
	equal(t, "changes", r.changed(), "")
	l, saved := r.leftovers()
	equal(t, "work in submodules", l.Submodules, []SubmoduleWork{
		{"third/lib", "submodule-1-lib.patch", "submodule-1-lib.bundle"}, {"third/lib/inner", "submodule-2-inner.patch", ""}})
	check(r.Discard(ctx))
	equal(t, "worktree is left", exists(r.Dir) || exists(r.GitDir), false)

	r = start(t, dir)
	equal(t, "recycled worktree", r.agent(show), "lib\ninner")
	r.agent("git -C third/lib checkout -q HEAD~")
	equal(t, "moved to a known commit", r.changed(), "modified third/lib")
	check(r.Reset(ctx, r.base))
	equal(t, "after reset", r.changed()+r.agent(show), "lib\ninner")
	r.finish()
	verify()
	gittest.Git(t, filepath.Join(dir, "third/lib"), "apply", filepath.Join(saved, l.Submodules[0].Patch))
	if gaps := start(t, dir).Gaps; len(gaps) != 1 || !strings.Contains(gaps[0], "uncommitted changes in the submodule third/lib") {
		t.Errorf("gaps: %q", gaps)
	}

	gittest.Git(t, dir, "submodule", "-q", "deinit", "-f", "--all")
	r = start(t, dir)
	if len(r.Gaps) != 1 || !strings.Contains(r.Gaps[0], "third/lib is empty") {
		t.Errorf("gaps: %q", r.Gaps)
	}
	equal(t, "an empty submodule", r.changed()+r.agent("ls -A third/lib"), "")
}

func TestAMissingFilterProgramStopsNoRun(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{".gitattributes": "*.dat filter=gone\n", "a.dat": "1\n"})
	sh(t, dir, "git config filter.gone.process 'no-such-program filter-process'; git config filter.gone.required true")
	r := start(t, dir)
	if len(r.Gaps) != 1 || !strings.Contains(r.Gaps[0], `"gone" is not installed`) {
		t.Errorf("gaps: %q", r.Gaps)
	}
	r.agent("echo 2 >a.dat; git commit -qam edit")
	equal(t, "changes", r.changed(), "modified a.dat")
	r.finish()
	equal(t, "worktree is left", exists(r.Dir), false)
}

func TestLFSNeedsNoProgram(t *testing.T) {
	t.Parallel()
	const oid = "98ea6e4f216f2fb4b69fff9b3a44842c38686ca685f3f55dc48c5d3fb1107be4" // of "hi\n"
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + oid + "\nsize 3\n"
	dir := gittest.New(t, tree{".gitattributes": "*.bin filter=lfs -text\n", "a.bin": pointer})
	gittest.Write(t, dir, tree{"a.bin": "hi\n", ".git/lfs/objects/98/ea/" + oid: "hi\n"})
	sh(t, dir, "git config filter.lfs.process 'no-such-lfs filter-process'; git config filter.lfs.required true")
	r := start(t, dir)
	equal(t, "the user's tree", r.base, must(r.repo.TreeOf(t.Context(), r.repo.Head)))
	equal(t, "content", r.agent("cat a.bin; touch a.bin")+r.changed(), "hi")
	r.agent("echo ho >a.bin")
	equal(t, "check tree", inCheckTree(t, r.repo, r.tree(), "cat a.bin"), "ho")
	must(r.repo.Apply(t.Context(), r.finish()))
	equal(t, "applied", onDisk(dir)["a.bin"], "ho\n")
}

func TestLocksLeftByACrashBlockNothing(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), gittest.New(t, tree{"a": "1\n"})
	theirs := filepath.Join(dir, ".agent-context/worktrees/theirs")
	gittest.Git(t, dir, "worktree", "add", "-q", "--lock", theirs)
	defer untouched(t, dir)()
	r := start(t, dir)
	r.agent(`echo 2 >a; touch "$(git rev-parse --git-dir)/index.lock"`)
	r.Worktree = must(open(t, dir).OpenWorktree(ctx, "run"))
	r.agent("git commit -qam work")

	check(os.RemoveAll(r.Dir))
	if _, err := r.repo.OpenWorktree(ctx, "run"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted worktree: %v", err)
	}
	equal(t, "removed while live", must(r.repo.Clean(ctx, func(string) bool { return true })), nil)
	equal(t, "removed", must(r.repo.Clean(ctx, nobodyLive)), []string{r.Dir})
	equal(t, "its commit is saved", exists(filepath.Join(dir, ".agent-context/runs/run/rescued-1/agent.bundle")), true)
	if _, err := r.repo.NewWorktree(ctx, "theirs", r.base); err == nil {
		t.Error("took over another tool's worktree")
	}
	equal(t, "the other worktree", onDisk(theirs), tree{"a": "1\n"})
}

func TestRemovalFollowsNoLink(t *testing.T) {
	t.Parallel()
	ctx, dir, sentinel := t.Context(), gittest.New(t, tree{"src/a": "1\n", "src/sub/b": "", ".gitignore": "ignored\n"}), t.TempDir()
	gittest.Write(t, sentinel, tree{"a": "keep", "sub/b": "keep", "run/c": "keep"})
	check(os.Mkdir(filepath.Join(sentinel, "empty"), 0o755))
	defer untouched(t, sentinel)()
	plant := "rm -r src; for name in src link ignored; do ln -sn " + sentinel + " $name; done"

	r := start(t, dir)
	r.agent(plant)
	equal(t, "changes", r.changed(), "added link, added src, deleted src/a, deleted src/sub/b")
	check(r.Reset(ctx, r.base))
	equal(t, "after reset", r.changed(), "")
	r.agent("rm ignored;" + plant)
	check(r.Discard(ctx))
	for range 2 {
		inCheckTree(t, r.repo, r.base, plant+"; rm -rf .git; ln -s "+sentinel+" .git")
	}
	r = start(t, dir)
	equal(t, "recycled", onDisk(r.Dir), onDisk(dir))
	r.agent(plant)
	check(os.Symlink(sentinel, filepath.Join(filepath.Dir(r.Dir), "linked")))
	must(r.repo.Clean(ctx, nobodyLive))

	r = start(t, dir)
	check(errors.Join(os.RemoveAll(filepath.Dir(r.Dir)), os.Symlink(sentinel, filepath.Dir(r.Dir))))
	must(r.repo.Clean(ctx, nobodyLive))
}

func TestResumeKeepsTheBase(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), gittest.New(t, tree{"a": "1\n"})
	r := start(t, dir)
	r.agent("echo 2 >a; git commit -qam work; echo new >untracked")
	want := string(r.patch())
	gittest.Commit(t, dir, "The user goes on", tree{"later": ""})
	r.repo = open(t, dir)
	r.Worktree = must(r.repo.OpenWorktree(ctx, "run"))
	equal(t, "patch", string(r.patch()), want)

	// Neither a new run of the same name nor the loss of the cache loses the work.
	r = start(t, dir)
	equal(t, "rescued", string(must(os.ReadFile(filepath.Join(dir, ".agent-context/runs/run/rescued-1/diff.patch")))), want)
	r.agent("echo 2 >a; echo new >untracked")
	check(os.RemoveAll(r.repo.CacheDir))
	start(t, dir)
	equal(t, "rescued with no cache", string(must(os.ReadFile(filepath.Join(dir, ".agent-context/runs/run/rescued-2/diff.patch")))), want)
}

func TestCRLFSurvivesThePatch(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{
		"plain":               "",
		"autocrlf":            "git config core.autocrlf true; git add --renormalize .",
		"committed with CRLF": "git config core.autocrlf true",
		"attributes":          "echo '*.txt text eol=crlf' >.gitattributes; git add --renormalize .",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := gittest.New(t, tree{"a.txt": "1\r\n2\r\n3\r\n", "same.txt": "x\r\n"})
			sh(t, dir, setup)
			gittest.Commit(t, dir, "Set up", nil)
			verify, r := untouched(t, dir), start(t, dir)
			equal(t, "worktree", onDisk(r.Dir), onDisk(dir))
			gittest.Write(t, r.Dir, tree{"a.txt": "1\r\ntwo\r\n3\r\n", "same.txt": "x\r\n", "new.txt": "n\r\n"})
			equal(t, "changes", r.changed(), "modified a.txt, added new.txt")
			want, req := onDisk(r.Dir), r.finish()
			verify()
			gitApply(t, dir, r.patchOf(req))
			equal(t, "after git apply", onDisk(dir), want)
			sh(t, dir, "git checkout -q .; rm new.txt")
			must(r.repo.Apply(t.Context(), req))
			equal(t, "after Apply", onDisk(dir), want)
		})
	}
}
