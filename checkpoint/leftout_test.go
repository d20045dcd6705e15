package checkpoint

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gateloop/checkpoint/gittest"
)

// sparse is a shell function that makes the file $1 as large as $2 MiB, at no cost.
const sparse = "sparse() { dd if=/dev/null of=$1 bs=1048576 seek=$2 2>/dev/null; }\n"

// summarize names the reason for each path. A tracked one has a star.
func summarize(list []LeftOut) map[string]string {
	reasons := map[string]string{}
	for _, l := range list {
		name := l.Path[:min(len(l.Path), 20)]
		if l.Tracked {
			name += "*"
		}
		reasons[name] = l.Reason
	}
	return reasons
}

func TestWhateverLiesOnDiskTheRestIsTaken(t *testing.T) {
	t.Parallel()
	type reasons = map[string]string
	for name, c := range map[string]struct {
		script, changed string
		leftOut         reasons
	}{
		"pipes that git would read": {
			"mkdir -p s/out t; mkfifo s/.gitignore t/.gitmodules t/.git x.log; touch s/new s/a.log s/out/x t/new", "added s/new, added t/new",
			reasons{"s/.gitignore": reasonSpecial, "t/.gitmodules": reasonSpecial},
		},
		"a pipe for attributes":     {`mkdir s; mkfifo s/.gitattributes; printf '1\r\n' >s/new`, "added s/new", reasons{"s/.gitattributes": reasonSpecial}},
		"a pipe for a tracked file": {"rm a; mkfifo a", "", reasons{"a*": reasonSpecial}},
		"huge files":                {"sparse a 65536; sparse dump 4096", "", reasons{"a*": reasonHuge, "dump": reasonHuge}},
		"a huge .gitignore":         {"sparse .gitignore 4096; touch new x.log", "added new", reasons{".gitignore*": reasonHuge}},
		"names that git refuses": {
			`mkdir git~1 s; touch git~1/x 's/.git.' 's/a\.git' s/.github; ln -s x s/.gitmodules`, "added s/.github",
			reasons{"git~1": reasonName, "s/.git.": reasonName, `s/a\.git`: reasonName, "s/.gitmodules": reasonName},
		},
		"a path too long to open": {
			`n=$(printf %0200d 0); mkdir long; touch long/x; for i in $(seq 25); do mkdir up; mv long up/$n; mv up long; done`, "",
			reasons{"long/000000000000000": reasonLongPath},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := gittest.New(t, map[string]string{"a": "a\n", "b": "b\n", ".gitignore": "*.log\nout/\n", ".gitattributes": "* text=auto\n"})
			script, changed := sparse+"echo edited >b\n"+c.script, strings.TrimSuffix("modified b, "+c.changed, ", ")
			r := start(t, dir)
			r.agent(script)
			equal(t, "the agent's changes", r.changed(), changed)
			equal(t, "left out of them", summarize(r.LeftOut()), c.leftOut)
			tree := r.tree()
			check(r.Reset(t.Context(), r.base))
			check(r.Discard(t.Context()))

			sh(t, dir, script)
			users := must(r.repo.Snapshot(t.Context()))
			equal(t, "the user's tree", users, tree)
			equal(t, "left out of it", summarize(r.repo.LeftOut(users)), c.leftOut)
		})
	}
}

func TestManyLargeFilesShareOneLimit(t *testing.T) {
	t.Parallel()
	r := open(t, gittest.New(t, map[string]string{"a": "a\n"}))
	for own, want := range map[bool][]string{true: {"old"}, false: {"new"}} {
		file := func(name string, mib int64, made uint32) *edit {
			return &edit{stray: stray{name, fileState{ModeFile, stat{ctime: made}, mib << 20}}}
		}
		wasLarge := file("was large", 300, 3)
		wasLarge.oldSize = 200 << 20
		edits := []*edit{file("old", 90, 1), file("new", 80, 2), file("small", 0, 4), wasLarge}
		check((&capture{repo: r, own: own}).limitGrowth(t.Context(), edits))
		var got []string
		for _, e := range slices.DeleteFunc(edits, func(e *edit) bool { return e.leftOut == "" }) {
			got = append(got, e.path)
		}
		equal(t, "left out", got, want)
	}
}

func TestAPipeAmongTheAgentsObjectsIsNotWaitedOn(t *testing.T) {
	t.Parallel()
	r := start(t, gittest.New(t, map[string]string{"a": "a\n"}))
	r.agent("echo b >a; git commit -qam b; cd $(git rev-parse --git-dir)/objects/info; rm alternates; mkfifo alternates")
	l, _ := r.leftovers()
	equal(t, "lost", l.Lost, []string{"the agent's commits could not be read: read objects/info/alternates: not a regular file"})
}

func TestAPipeAsTheAgentsIndexOrAmongItsRefsIsNotWaitedOn(t *testing.T) {
	t.Parallel()
	r := start(t, gittest.New(t, map[string]string{".gitignore": "*.log\n"}))
	r.agent("git commit -qm b --allow-empty; touch x.log; cd $(git rev-parse --git-dir); rm index; mkfifo index refs/pipe")
	l, _ := r.leftovers()
	equal(t, "leftovers", l, Leftovers{Bundle: "agent.bundle", Commits: 1, Ignored: []string{"x.log"}, IgnoredCount: 1})
}

func TestALinkAmongTheRefsOrABadPackedRefLosesNoCommit(t *testing.T) {
	t.Parallel()
	r := start(t, gittest.New(t, map[string]string{"a": "a\n"}))
	r.agent("echo b >a; git commit -qam b; git branch side; cd $(git rev-parse --git-dir); ln -s side refs/heads/alias; echo junk >>packed-refs")
	l, _ := r.leftovers()
	equal(t, "leftovers", l, Leftovers{Bundle: "agent.bundle", Commits: 1, Refs: []string{"refs/heads/side"}})
}

func TestABrokenRefOrHeadLosesNoOtherBranch(t *testing.T) {
	t.Parallel()
	r := start(t, gittest.New(t, map[string]string{"a": "a\n"}))
	r.agent("git checkout -qb wide\u3000space; echo b >a; git commit -qam b")
	r.agent("cd $(git rev-parse --git-dir); echo junk | tee HEAD >refs/heads/junk; echo '[junk' >config")
	l, _ := r.leftovers()
	equal(t, "leftovers", l, Leftovers{Bundle: "agent.bundle", Commits: 1, Refs: []string{"refs/heads/wide\u3000space"}})
}

// Root may read anything, so as root this runs itself again as nobody.
func TestLockedFoldersAreNamedAndCanBeRemoved(t *testing.T) {
	t.Parallel()
	if os.Getuid() == 0 {
		home := must(os.MkdirTemp("", "nobody"))
		defer os.RemoveAll(home)
		check(os.Chmod(home, 0o777))
		sh(t, home, `cp "$SELF" test`, "SELF="+must(os.Executable()))
		cmd := exec.Command(filepath.Join(home, "test"), "-test.run", t.Name())
		cmd.Dir, cmd.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	dir := gittest.New(t, map[string]string{"a": "a\n", "b": "b\n", "d/x": "x\n"})
	r := open(t, dir)
	sh(t, dir, `echo 1 >a; echo 1 >b; mkdir new; n=$(printf %060d 0)
		for i in $(seq 100); do mkdir up; mv new up/$n; chmod 0 up/$n; mv up new; done; chmod 0 a d new`)
	tree := must(r.Snapshot(t.Context()))
	equal(t, "changes", len(must(r.Diff(t.Context(), r.Head, tree))), 1)
	equal(t, "left out", summarize(r.LeftOut(tree)), map[string]string{"a*": reasonUnreadable, "d/x*": reasonUnreadable, "new": reasonUnreadable})
	check(RemoveAll(dir))
}

func TestASubmoduleIsReadWhereverItsGitDirectoryIs(t *testing.T) {
	t.Parallel()
	lib, dir := gittest.New(t, map[string]string{"v": "1"}), gittest.New(t, nil)
	gittest.Commit(t, lib, "Two", map[string]string{"v": "2"})
	gittest.Git(t, dir, "submodule", "-q", "add", lib, "lib")
	gittest.Commit(t, dir, "Add lib", nil)
	r := start(t, dir)
	r.agent(`mv lib/.git "$(git rev-parse --git-dir)/lib"; echo "gitdir: $(git rev-parse --git-dir)/lib" >lib/.git; git -C lib checkout -q HEAD~`)
	equal(t, "the agent's changes", r.changed(), "modified lib")

	at := func() ID {
		return lookup(must(r.repo.Files(t.Context(), must(r.repo.Snapshot(t.Context())))), "lib").Blob
	}
	want := sh(t, dir+"/lib", `git branch old HEAD~; git symbolic-ref refs/heads/alias refs/heads/old
		git symbolic-ref HEAD refs/heads/alias; git rev-parse old`)
	equal(t, "through two symbolic refs", at(), ID(want))

	sh(t, dir+"/lib", "git config core.repositoryformatversion 1; git config extensions.refstorage unheard-of")
	left := r.repo.LeftOut(must(r.repo.Snapshot(t.Context())))
	if len(left) != 1 || !left[0].Tracked || !strings.Contains(left[0].Reason, "refstorage") {
		t.Errorf("in a format that git does not know: %v", left)
	}
}
