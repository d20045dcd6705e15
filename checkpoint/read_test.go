package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"gateloop/checkpoint/gittest"
)

type tree = map[string]string

func TestMain(m *testing.M) {
	if dir := os.Getenv(playEnv); dir != "" {
		play(dir, os.Args[1], os.Args[2] == "forever")
		return
	}
	gittest.Main(m)
}

// must returns value, and panics, which fails the test, if there is an error.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func open(t *testing.T, dir string) *Repo {
	t.Helper()
	r := must(Open(t.Context(), dir))
	t.Cleanup(func() { check(r.Close()) })
	return r
}

// contents reads a whole tree.
func contents(t *testing.T, r *Repo, id ID) tree {
	got := tree{}
	for _, f := range must(r.Files(t.Context(), id)) {
		if f.Mode != ModeSubmodule {
			got[f.Path] = string(must(r.ReadBlob(t.Context(), f.Blob)))
		}
	}
	return got
}

func TestDiffAndPatch(t *testing.T) {
	t.Parallel()
	ctx, long := t.Context(), strings.Repeat("a line\n", 20)
	dir := gittest.New(t, tree{"edit": "1\n2\n3\n", "gone": "x\ny\n", "old": long, "link": "file\n", "crlf": "a\r\nb\r\n", "endings": "c\r\n"})
	r := open(t, dir)
	base := must(r.Snapshot(ctx))
	equal(t, "clean snapshot", string(base), gittest.Git(t, dir, "rev-parse", "HEAD^{tree}"))
	for _, name := range []string{"gone", "old", "link"} {
		check(os.Remove(filepath.Join(dir, name)))
	}
	check(os.Symlink("edit", filepath.Join(dir, "link")))
	gittest.Write(t, dir, tree{"edit": "1\ntwo\n3\n4\n", "sub/new": long, "bin": "\x00\x01",
		"crlf": "a\nB\n", "endings": "c\n", ".gitattributes": "edit -diff\n"})
	now := must(r.Snapshot(ctx))

	changes := must(r.Diff(ctx, base, now))
	for i := range changes {
		c := &changes[i]
		c.Old, c.New, c.OldMode, c.NewMode = "", "", 0, 0
	}
	equal(t, "changes", changes, []Change{
		{Path: ".gitattributes", Status: Added, Size: 11, Added: []Lines{{1, 1}}},
		{Path: "bin", Status: Added, Size: 2, Binary: true},
		{Path: "crlf", Status: Modified, Size: 4, Added: []Lines{{2, 1}}, Removed: []Lines{{2, 1}}, Endings: true},
		{Path: "edit", Status: Modified, Size: 10, Added: []Lines{{2, 1}, {4, 1}}, Removed: []Lines{{2, 1}}},
		{Path: "endings", Status: Modified, Size: 2, Endings: true},
		{Path: "gone", Status: Deleted, Removed: []Lines{{1, 2}}},
		{Path: "link", Status: Modified, Size: 4, Added: []Lines{{1, 1}}, Removed: []Lines{{1, 1}}},
		{Path: "sub/new", OldPath: "old", Status: Renamed, Size: 140},
	})
	equal(t, "patched tree", must(r.PatchTree(ctx, base, must(r.Patch(ctx, base, now)))), now)

	checked := must(r.CheckTree(ctx, now))
	defer checked.Release()
	equal(t, "check tree", gittest.Git(t, checked.Dir, "rev-parse", "HEAD^{tree}"), string(now))
	equal(t, "its status", gittest.Git(t, checked.Dir, "status", "--porcelain"), "")
}

func TestFS(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a.txt": "a", "a/b": "b", "a/c/d": "#!d"})
	check(os.Symlink("c/d", filepath.Join(dir, "a/link")))
	r := open(t, dir)
	id := must(r.Snapshot(t.Context()))
	view := r.FS(t.Context(), id)
	check(fstest.TestFS(view, "a.txt", "a/b", "a/c/d"))
	equal(t, "through a link", string(must(fs.ReadFile(view, "a/link"))), "#!d")
	equal(t, "the link itself", string(must(r.ReadFile(t.Context(), id, "a/link"))), "c/d")
	for _, name := range []string{"none", "a", "a.txt/x", "../a.txt"} {
		if _, err := r.ReadFile(t.Context(), id, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("ReadFile(%q): %v", name, err)
		}
	}
}

func TestOverlay(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := open(t, gittest.New(t, tree{"a": "1", "b/c": "2", "d": "3", "e": "4"}))
	blob := must(r.WriteBlob(ctx, []byte("new")))
	got := must(r.Overlay(ctx, r.Head, []File{{Path: "a/x", Blob: blob}, {Path: "b", Blob: blob}, {Path: "d"}}))
	equal(t, "overlay", contents(t, open(t, r.Root), got), tree{"a/x": "new", "b": "new", "e": "4"})
	for _, name := range []string{"../x", ".git/config", "a/.GIT/x", "/x", ""} {
		if _, err := r.Overlay(ctx, r.Head, []File{{Path: name, Blob: blob}}); err == nil {
			t.Errorf("a tree took the path %q", name)
		}
	}
}

func TestReadBlobs(t *testing.T) {
	t.Parallel()
	files := tree{}
	for n := range 40 {
		files[strings.Repeat("x", n+1)] = strings.Repeat("y", n+1)
	}
	r := open(t, gittest.New(t, files))
	var ids []ID
	for _, f := range must(r.Files(t.Context(), r.Head)) {
		ids = append(ids, f.Blob)
	}
	for _, limit := range []int{3, 30} { // one by one, and all at once
		count := 0
		check(r.ReadBlobs(t.Context(), ids, int64(limit), func(id ID, data []byte) error {
			count++
			equal(t, "blob", r.hashObject("blob", data), id)
			return nil
		}))
		equal(t, "blobs within the limit", count, limit)
	}
	stop := errors.New("stop")
	equal(t, "the caller's error", r.ReadBlobs(t.Context(), ids, 0, func(ID, []byte) error { return stop }), stop)
	if err := r.ReadBlobs(t.Context(), []ID{ID(strings.Repeat("1", 40))}, 0, nil); !errors.Is(err, errMissingObject) {
		t.Errorf("a missing blob: %v", err)
	}
}

func TestHistoryAndMergeBase(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	dir := gittest.New(t, tree{"a": "1"})
	gittest.Git(t, dir, "branch", "-m", "master")
	fork := gittest.Git(t, dir, "rev-parse", "HEAD")
	gittest.Git(t, dir, "checkout", "-qb", "topic")
	gittest.Commit(t, dir, "Empty", nil)
	gittest.Commit(t, dir, "Two files", tree{"b": "", "é\nc": ""})
	r := open(t, dir)
	var got []string
	for _, c := range must(r.Commits(ctx, must(r.Ancestors(ctx, r.Head, 10)))) {
		got = append(got, c.Subject+":"+strings.Join(c.Paths, ","))
	}
	equal(t, "history", got, []string{"Two files:b,é\nc", "Empty:", "Start:a"})
	base := must(r.MergeBase(ctx, ""))
	equal(t, "default base", base.Ref+string(base.Commit), "master"+fork)
	if _, err := r.MergeBase(ctx, "--nope"); err == nil || !strings.Contains(err.Error(), "--base") {
		t.Errorf("unknown base: %v", err)
	}

	// A clone in CI has the base only as a remote branch, and may not have its history.
	gittest.Git(t, dir, "clone", "-q", "--depth=1", "--no-single-branch", "file://"+dir, "../ci")
	ci := filepath.Join(dir, "../ci")
	if _, err := open(t, ci).MergeBase(ctx, "master"); err == nil || !strings.Contains(err.Error(), "--unshallow") {
		t.Errorf("shallow clone: %v", err)
	}
	gittest.Git(t, ci, "fetch", "-q", "--unshallow")
	base = must(open(t, ci).MergeBase(ctx, "master"))
	equal(t, "remote base", base.Ref+string(base.Commit), "origin/master"+fork)

	// Its default branch is topic. Work committed straight onto that is still judged.
	gittest.Git(t, ci, "remote", "set-head", "origin", "topic")
	gittest.Commit(t, ci, "Unpushed", nil)
	equal(t, "base of unpushed work", must(open(t, ci).MergeBase(ctx, "")).Commit, r.Head)
}

func TestOpenErrors(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if _, err := Open(t.Context(), dir); !errors.Is(err, ErrNoRepository) {
		t.Errorf("no repository: %v", err)
	}
	gittest.Write(t, dir, tree{".gitignore": "out/\n", "out/x": "", "src/a": "a"})
	plain := must(OpenPlain(t.Context(), dir))
	defer plain.Close()
	equal(t, "plain folder", contents(t, plain, must(plain.Snapshot(t.Context()))), tree{".gitignore": "out/\n", "src/a": "a"})
	gittest.Git(t, dir, "init", "-q")
	if _, err := Open(t.Context(), dir); !errors.Is(err, ErrNoCommit) {
		t.Errorf("no commit: %v", err)
	}
}
