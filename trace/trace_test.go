package trace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTaskID(t *testing.T) {
	for task, want := range map[string]string{
		"fix login timeout bug":      "fix-login-timeout-bug",
		"  Fix: the `LOGIN` bug!\n":  "fix-the-login-bug",
		"café":                       "cafe",
		strings.Repeat("a", maxSlug): strings.Repeat("a", maxSlug),
	} {
		if got := TaskID(task); got != want {
			t.Errorf("TaskID(%q) = %q, want %q", task, got, want)
		}
	}
	long := strings.Repeat("word ", 20)
	for _, pair := range [][2]string{{long + "a", long + "b"}, {"修复登录", "修复注册"}, {"fix вход", "fix выход"}, {"???", "!!!"}} {
		a, b := TaskID(pair[0]), TaskID(pair[1])
		if a == b || len(a) > maxSlug || CheckID(a) != nil {
			t.Errorf("%q gave the ids %q and %q", pair, a, b)
		}
	}
}

func TestCheckIDRefusesPaths(t *testing.T) {
	for _, id := range []string{"", ".", "..", "a/b", "../a", "-x", "a b", "a@1", strings.Repeat("a", maxID+1)} {
		if CheckID(id) == nil {
			t.Errorf("%q was accepted", id)
		}
	}
}

func TestWriteFileFollowsNoLink(t *testing.T) {
	outside := t.TempDir()
	victim := filepath.Join(outside, "victim")
	must(t, os.WriteFile(victim, []byte("mine"), 0o644))
	r := NewStore(t.TempDir()).Record("x")
	must(t, MakeDir(r.Iteration(1, "folder", "deep")))
	must(t, os.Symlink(victim, r.Iteration(1, "link")))
	must(t, os.Symlink(outside, r.Iteration(1, "parent")))

	for _, name := range []string{"link", "folder", "parent/victim"} {
		must(t, WriteFile(r.Iteration(1, name), []byte("ours")))
		if info, err := os.Lstat(r.Iteration(1, name)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if got, _ := os.ReadFile(victim); string(got) != "mine" {
		t.Errorf("the file outside holds %q", got)
	}
}

func TestArchiveKeepsEachRunWhole(t *testing.T) {
	s := NewStore(t.TempDir())
	r := s.Record("x")
	for _, run := range []string{"one", "two"} {
		for _, path := range []string{r.Run("f"), r.Trace(), r.Worktree("diff.patch")} {
			must(t, WriteFile(path, []byte(run)))
		}
		if run == "two" { // a crash after the first part had moved
			must(t, MakeDir(filepath.Dir(s.earlier("x", 2).Worktree())))
			must(t, os.Rename(r.Worktree(), s.earlier("x", 2).Worktree()))
		}
		must(t, s.Archive("x"))
	}
	for name, want := range map[string]string{"x@1": "one", "x@2": "two"} {
		old, err := s.Find(name)
		must(t, err)
		for _, path := range []string{old.Run("f"), old.Trace(), old.Worktree("diff.patch")} {
			if got, _ := os.ReadFile(path); string(got) != want {
				t.Errorf("%s holds %q, want %q", path, got, want)
			}
		}
	}
	if _, err := s.Find("x"); err == nil {
		t.Error("the archived run is still the latest")
	}
}

func TestSecondLiveRunIsRefused(t *testing.T) {
	s := NewStore(t.TempDir())
	unlock, err := s.Lock("x")
	must(t, err)
	if _, err := s.Lock("x"); !errors.Is(err, ErrLive) || !s.Live("x") || s.Live("y") {
		t.Errorf("second lock: %v; live x %v, y %v", err, s.Live("x"), s.Live("y"))
	}
	unlock()
	if s.Live("x") {
		t.Error("live after unlock")
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.json")
	must(t, WriteJSON(path, Trace{SchemaVersion: SchemaVersion + 1}))
	if err := ReadJSON(path, new(Trace)); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
