package checkpoint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

// A whole run works in each kind of repository, and leaves it as it was.
func TestKindsOfRepository(t *testing.T) {
	t.Parallel()
	const clone = `git -C src config uploadpack.allowFilter true; git clone -q "file://$PWD/src" repo `
	for _, c := range []struct{ name, script, sub string }{
		{"shallow", clone + "--depth 1", ""},
		{"partial", clone + "--filter=blob:none", ""},
		{"treeless", clone + "--filter=tree:0", ""},
		{"sparse", clone + "--sparse; git -C repo sparse-checkout set in", ""},
		{"sparse index and partial", clone + "--sparse --filter=blob:none; git -C repo sparse-checkout set --sparse-index in", ""},
		{"split index", clone + "; git -C repo update-index --split-index", ""},
		{"index version 4", clone + "; git -C repo update-index --index-version 4", ""},
		{"borrowed objects", "git clone -q --shared src repo", ""},
		{"sha256", "git init -qb main --object-format=sha256 repo; cp -R src/* repo; cd repo; git add .; git commit -qm all", ""},
		{"sub-folder", clone, "in"},
		{"linked worktree", "git -C src config extensions.worktreeConfig true; git -C src worktree add -q ../repo", ""},
		{"detached", clone + "; git -C repo checkout -q --detach", ""},
		{"mid-merge", clone + "; cd repo; git checkout -qb topic HEAD~; echo mine >top; git commit -qam mine; ! git merge main", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			ctx, src := t.Context(), gittest.New(t, tree{"top": "old\n", "in/a": "1\n", "out/b": "b\n"})
			gittest.Commit(t, src, "Second", tree{"top": "new\n"})
			parent := filepath.Join(filepath.Dir(src), `odd: "dir" é`)
			sh(t, filepath.Dir(src), `mkdir "$P"; mv repo "$P/src"; cd "$P"; `+c.script, "P="+parent,
				"GIT_AUTHOR_NAME=T", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=T", "GIT_COMMITTER_EMAIL=t@example.com")
			dir := filepath.Join(parent, "repo")
			gittest.Write(t, dir, tree{"draft": "d\n"})
			verify, r := untouched(t, dir), start(t, filepath.Join(dir, c.sub))
			equal(t, "root and sub-folder", r.repo.Root+"|"+r.repo.Sub, dir+"|"+c.sub)
			equal(t, "worktree", onDisk(r.Dir), onDisk(dir))
			equal(t, "its git", r.agent("git status --porcelain; git log -p >/dev/null 2>&1; echo 2 >in/a"), "")
			equal(t, "changes", r.changed(), "modified in/a")
			equal(t, "check tree", inCheckTree(t, r.repo, r.tree(), "cat in/a; git status --porcelain"), "2")
			must(r.repo.MergeBase(ctx, ""))
			history := must(r.repo.Ancestors(ctx, r.repo.Head, 5))
			must(r.repo.Commits(ctx, history))
			must(r.repo.Diff(ctx, history[len(history)-1], r.base)) // a partial clone has to fetch for this
			if c.name != "split index" {                            // git touches the shared index whenever it reads it
				verify()
			}
			r.agent("git commit -qam edit") // only now, as the agent's git touches the objects that it borrows
			want, req := onDisk(r.Dir), r.finish()
			must(r.repo.Apply(ctx, req))
			equal(t, "applied", onDisk(dir), want)
			req.Branch = "result"
			must(r.repo.Apply(ctx, req))
			equal(t, "branch", gittest.Git(t, dir, "show", "--format=%s", "--name-only", "result"), "edit\n\nin/a")
		})
	}
}

func TestStoreSurvivesTheUsersGC(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n"})
	sh(t, dir, "echo staged >b; git add b; sleep 0.02; git status")
	r := open(t, dir)
	base := must(r.Snapshot(t.Context()))
	sh(t, dir, "git rm -qf b; git gc -q --prune=now")
	equal(t, "snapshot", contents(t, r, base), tree{"a": "1\n", "b": "staged\n"})
}

func TestGitReadsTheIndexThatIsWritten(t *testing.T) {
	t.Parallel()
	r := open(t, gittest.New(t, nil))
	blob, x := r.hashObject("blob", nil), &index{}
	x.add(File{"  ctime: 1:2\n", blob, ModeFile}, stat{1, 2, 3, 4, 5, 6, 7, 1<<32 - 1}, false)
	x.add(File{strings.Repeat("long/", 1000) + "link", blob, ModeSymlink}, stat{}, true)
	name := filepath.Join(t.TempDir(), "index")
	check(os.WriteFile(name, r.encodeIndex(x), 0o600))
	again := must(r.readIndex(t.Context(), name))
	equal(t, "files", again.files, x.files)
	equal(t, "stats", again.stats, x.stats)
	equal(t, "sparse", again.sparse, x.sparse)
}

func TestRescueOutlivesTheBase(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n", "b": "1\n"})
	start(t, dir).agent("echo work >a")
	gittest.Write(t, dir, tree{"b": "2\n"})
	gittest.Git(t, dir, "commit", "-qa", "--amend", "-m", "Rewritten")
	sh(t, dir, "git reflog expire --expire=now --all; git gc -q --prune=now")
	must(open(t, dir).Clean(t.Context(), nobodyLive))
	equal(t, "rescued", sh(t, dir, "git apply .agent-context/runs/run/rescued-1/diff.patch; cat a"), "work")

	r := start(t, dir)
	r.agent("echo more >b")
	check(os.Truncate(r.stateFile(), 0))
	must(r.repo.Clean(t.Context(), nobodyLive))
	equal(t, "rescued after a power cut", sh(t, dir, "grep -c more .agent-context/runs/run/rescued-2/diff.patch"), "1")
}
