package trace

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestABackupStaysWithItsOwnCheckout(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	after := func(script, checkout string) string {
		t.Helper()
		if out, err := exec.Command("sh", "-ec", `cd "$HOME"; `+script).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", script, err, out)
		}
		return homeOf(filepath.Join(dir, checkout))
	}
	main := after("git init -q a; cd a; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; git worktree add -q ../w", "a")
	linked := homeOf(filepath.Join(dir, "w"))
	if main == "" || linked == "" || main == linked {
		t.Fatalf("got %q and %q", main, linked)
	}
	if after("mv a b; git -C b worktree repair", "w") != linked {
		t.Error("a repaired worktree lost its backup")
	}
	if after("mkdir -p copy/.git; ln b/.git/description copy/.git", "copy") == main {
		t.Error("a copy made of hard links shares the backup")
	}
	if _, known := birthTime(dir); known && after("echo mine > b/.git/description", "b") != main {
		t.Error("a new description lost the backup")
	}
}
