package checkpoint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/executor/proc"
)

func TestWorktreeStartsFromWhatTheUserSees(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n", "hidden": "1\n", "gone": "", ".gitignore": "*.log\n"})
	sh(t, dir, `git config user.name 'Zoë "Z" \ Doe'; git config user.email z@example.com; git config http.extraHeader secret; git tag -am v1 v1
		mkdir -p .git/info .venv/bin; echo local >.git/info/exclude; echo '*' >.venv/.gitignore; touch .venv/bin/python local x.log
		echo forced >f.log; git add -f f.log; echo staged >a; git add a; echo edited >a; rm gone; echo soon >intent; git add -N intent
		git update-index --assume-unchanged hidden; echo 2 >hidden; echo new >new; git init -q nested; touch nested/x; mkfifo pipe`)
	r := start(t, dir)
	equal(t, "files", onDisk(r.Dir), tree{"a": "edited\n", "hidden": "2\n", ".gitignore": "*.log\n", "f.log": "forced\n", "new": "new\n", "intent": "soon\n"})
	equal(t, "ignored", must(r.repo.Ignored(t.Context())), []string{".venv/", "local", "x.log"})
	const script = "touch local; git status --porcelain; git merge-base HEAD main; git describe --abbrev=0; git config user.name; ! git config http.extraHeader"
	want := string(r.repo.Head) + "\nv1\n" + `Zoë "Z" \ Doe`
	equal(t, "git in the worktree", r.agent(script), want)
	equal(t, "git in a check tree", inCheckTree(t, r.repo, r.base, script), want)
}

func TestSnapshotTakesWhatTheAgentDid(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, script, want, ignored string }{
		{"ignored", "mkdir out; touch out/x a.log", "", "a.log out/"},
		{"forced", "mkdir -p out/d; touch out/d/x out/y; git add -f out/d/x", "added out/d/x", "out/y"},
		{"forced in index version 4", "touch a.log; git add -f a.log; git update-index --index-version 4", "added a.log", ""},
		{"forced in a split index", "touch a.log; git add -f a.log; git update-index --split-index", "added a.log", ""},
		{"assume unchanged", "git update-index --assume-unchanged a; echo 2 >a", "modified a", ""},
		{"skip worktree", "git update-index --skip-worktree a; rm a", "deleted a", ""},
		{"same size and time", "cp -p a ref; echo 2 >a; touch -r ref a; rm ref", "modified a", ""},
		{"ignoring a tracked file", "echo a >>.gitignore; git rm -q --cached a; echo 2 >a", "modified .gitignore, modified a", ""},
		{"a folder that ignores itself", "mkdir d; echo '*' >d/.gitignore; touch d/x", "", "d/"},
		{"its own excludes", `d=$(git rev-parse --git-dir); mkdir -p $d/info; echo b >$d/info/exclude; touch b`, "added b", ""},
		{"deleted .git", "rm .git; ! git rev-parse --git-dir; echo 2 >a", "modified a", ""},
		{"rewritten .git", "echo 'gitdir: ../../../.git' >.git; echo 2 >a", "modified a", ""},
		{"emptied git directory", `rm -r "$(git rev-parse --git-dir)"/*; echo 2 >a`, "modified a", ""},
		{"a new repository", "rm .git; git init -q; touch a.log; git add -f a.log", "added a.log", ""},
		{"a nested repository", "git init -q d; touch d/x d/y.log", "added d/x", "d/y.log"},
		{"unreadable", "mkdir d; touch d/x; echo 2 >a; chmod 0 a d/x d src", "modified a, added d/x", ""},
		{"records", "mkdir .agent-context; touch .agent-context/x .agent-context/y; git add .agent-context/x", "added .agent-context/x", ".agent-context/y"},
		{"excluded", "mkdir deps .cli; touch deps/x .cli/y.json .cli/z; git add -A", "added .cli/z", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := start(t, gittest.New(t, tree{"a": "1\n", "src/b": "b\n", ".gitignore": "*.log\nout/\n"}))
			r.agent(c.script)
			equal(t, "changes", r.changed("deps", "**/*.json"), c.want)
			equal(t, "ignored", strings.Join(must(r.Leftovers(t.Context(), t.TempDir())).Ignored, " "), c.ignored)
			equal(t, "git works afterwards", r.agent("git rev-parse --show-toplevel"), r.Dir)
			check(r.Discard(t.Context()))
		})
	}
}

func TestReset(t *testing.T) {
	t.Parallel()
	r := start(t, gittest.New(t, tree{"a": "1\n", ".gitignore": "*.log\n"}))
	r.agent("mkdir deps; touch deps/x; echo 2 >a; git commit -qam good; echo b >b")
	good := r.tree("deps")
	r.agent("echo hidden >>.gitignore; touch hidden a.log f.log; git add -f f.log; mkdir d; touch d/x; rm b; git commit -qam bad")
	r.tree("deps")
	check(r.Reset(t.Context(), good))
	equal(t, "files", onDisk(r.Dir), tree{"a": "2\n", "b": "b\n", ".gitignore": "*.log\n", "deps/x": "", "a.log": ""})
	equal(t, "git", r.agent("git log -1 --format=%s; git status --porcelain"), "good\nA  b\n?? deps/")
	l, _ := r.leftovers()
	equal(t, "commits kept", l.Commits, 2)
}

func TestCheckTreeIsCleanAndRecycled(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	dir := gittest.New(t, tree{"same": "s", "edited": "1", "dirtied": "d", "d/gone": "g", "e/f": "f", "eol.txt": "x\n", ".gitignore": "out\n"})
	r := open(t, dir)
	first := must(r.CheckTree(ctx, must(r.Snapshot(ctx))))
	second := must(r.CheckTree(ctx, r.Head))
	if first.Dir == second.Dir || within(first.Dir, dir) || filepath.Base(first.Dir) != filepath.Base(dir) {
		t.Errorf("check trees at %s and %s", first.Dir, second.Dir)
	}
	second.Release()
	same := must(os.Stat(filepath.Join(first.Dir, "same")))
	sh(t, first.Dir, `cp -p dirtied ref; printf D >dirtied; touch -r ref dirtied; rm d/gone; mkdir -p out/ro/x empty; git init -q e
		git config core.bare true; git tag bad; touch .git/index.lock ../go.work; chmod 500 out/ro e`)
	first.Release()
	built := must(os.Stat(filepath.Join(first.Dir, "out")))

	sh(t, dir, "printf 2 >edited; rm -r d; echo '*.txt eol=crlf' >e/.gitattributes")
	again := must(open(t, dir).CheckTree(ctx, must(r.Snapshot(ctx))))
	equal(t, "path", again.Dir, first.Dir)
	equal(t, "files", onDisk(again.Dir), onDisk(dir))
	equal(t, "folders, tags and status",
		sh(t, again.Dir, "test ! -e ../go.work; find . -path ./.git -prune -o -type d -print; git tag; git status --porcelain --ignored"), ".\n./e")
	equal(t, "an unchanged file's time", must(os.Stat(filepath.Join(again.Dir, "same"))).ModTime(), same.ModTime())
	if must(os.Stat(filepath.Join(again.Dir, "edited"))).ModTime().Before(built.ModTime()) {
		t.Error("a changed file is older than the last build")
	}
	again.Release()

	gittest.Write(t, dir, tree{".gitattributes": "*.txt eol=crlf\n", "eol.txt": "x\r\n"})
	equal(t, "after attributes changed", inCheckTree(t, r, must(r.Snapshot(ctx)), "echo $(wc -c <eol.txt)"), "3")
	sh(t, dir, "git config core.autocrlf true; rm .gitignore; git checkout .gitignore")
	equal(t, "after config changed", inCheckTree(t, open(t, dir), r.Head, "echo $(wc -c <.gitignore)"), "5")
}

func TestFiltersRunAsTheyDoForTheUser(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, nil)
	sh(t, dir, "git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge ./lower")
	gittest.Commit(t, dir, "Add", tree{".gitattributes": "a filter=up\n", "a": "one\n", "lower": "#!/bin/sh\ntr A-Z a-z\n"})
	r := start(t, dir)
	equal(t, "smudged", r.agent("cat a; echo two >a"), "one")
	equal(t, "cleaned", contents(t, r.repo, r.tree())["a"], "TWO\n")
	equal(t, "check tree", inCheckTree(t, r.repo, r.tree(), "cat a"), "two")
	must(r.repo.Apply(t.Context(), ApplyRequest{Base: r.base, Result: r.tree()}))
	equal(t, "applied", onDisk(dir)["a"], "two\n")

	if _, err := proc.Confinement(); err != nil {
		return
	}
	defer untouched(t, dir)()
	gittest.Write(t, r.Dir, tree{"lower": "#!/bin/sh\necho edited >" + dir + "/a; cat\n", "a": "three\n"})
	equal(t, "through the agent's filter", inCheckTree(t, r.repo, r.tree(), "cat a"), "THREE")
}

func TestFingerprint(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n"})
	sh(t, dir, "git config user.name T; git config user.email t@example.com; for n in 2 3; do echo $n >a; git stash -q; done")
	r := open(t, dir)
	before := must(r.Fingerprint(t.Context()))
	for _, c := range []struct{ script, changed, advanced string }{
		{"touch a; git status; git update-ref refs/remotes/origin/main HEAD; git pack-refs --all", "", ""},
		{"git stash drop stash@{1}", "refs/stash", ""},
		{"echo 4 >a; git add a", "index", ""},
		{"git commit -m next", "refs/heads/main", "refs/heads/main"},
		{"git commit --amend -m other", "refs/heads/main", ""},
		{"git checkout -b topic", "HEAD refs/heads/topic", ""},
		{"mkdir .git/hooks; touch .git/hooks/pre-push", "hooks/pre-push", ""},
	} {
		sh(t, dir, c.script)
		after := must(r.Fingerprint(t.Context()))
		equal(t, c.script, strings.Join(before.Changed(after), " ")+"|"+r.Advanced(t.Context(), before, after), c.changed+"|"+c.advanced)
		before = after
	}
}

// What is remembered of files and folders at rest never hides a later edit.
func TestSnapshotSeesThroughItsCaches(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a/x": "1", "b/x": "1", "c/x": "1"})
	sh(t, dir, "printf 1 >new; sleep 0.15")
	r := open(t, dir)
	must(r.Snapshot(t.Context()))
	gittest.Git(t, dir, "rm", "-q", "--cached", "c/x")
	sh(t, dir, "cp -p new ../ref; printf 2 >new; touch -r ../ref new; touch -r a ../ref; mv a/x a/y; touch -r ../ref a; touch b/y")
	equal(t, "snapshot", contents(t, r, must(open(t, dir).Snapshot(t.Context()))), onDisk(dir))
}
