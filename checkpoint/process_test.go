package checkpoint

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"gateloop/checkpoint/gittest"
)

// playEnv makes the test binary play runs in the repository that it names.
const playEnv = "CHECKPOINT_TEST_PLAY"

// play does a whole run, and panics if any tree is not what it should be.
func play(dir, runID string, forever bool) {
	ctx := context.Background()
	same := func(dir string, want tree) {
		if got := onDisk(dir); !maps.Equal(got, want) {
			panic(fmt.Sprintf("%s holds %v, not %v", dir, got, want))
		}
	}
	for ok := true; ok; ok = forever {
		fmt.Println("started")
		r := must(Open(ctx, dir))
		w := must(r.NewWorktree(ctx, runID, must(r.Snapshot(ctx))))
		same(w.Dir, onDisk(dir))
		check(os.RemoveAll(filepath.Join(w.Dir, fmt.Sprint("d", rand.IntN(3)))))
		check(os.WriteFile(filepath.Join(w.Dir, "a"), fmt.Append(nil, rand.Int()), 0o644))
		c := must(r.CheckTree(ctx, must(w.Snapshot(ctx))))
		same(c.Dir, onDisk(w.Dir))
		c.Release()
		check(w.Discard(ctx))
		check(r.Close())
	}
}

func player(t *testing.T, dir, runID, how string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], runID, how)
	cmd.Env, cmd.Stderr = append(os.Environ(), playEnv+"="+dir), os.Stderr
	return cmd
}

func playground(t *testing.T) string {
	files := tree{"a": "1"}
	for n := range 12 {
		files[fmt.Sprint("d", n%3, "/", n)] = fmt.Sprint(n)
	}
	dir := gittest.New(t, files)
	gittest.Write(t, dir, tree{"draft": "d"})
	return dir
}

func TestManyRunsAtOnceNeedNoLockOfGits(t *testing.T) {
	t.Parallel()
	dir := playground(t)
	gittest.Write(t, dir, tree{".git/config.lock": "", ".git/index.lock": ""})
	defer untouched(t, dir)()
	var players []*exec.Cmd
	for n := range processes {
		players = append(players, player(t, dir, fmt.Sprint("run", n), "once"))
		check(players[n].Start())
	}
	for _, p := range players {
		if err := p.Wait(); err != nil {
			t.Error(err)
		}
	}
	cache := open(t, dir).CacheDir
	equal(t, "worktrees left", folderNames(filepath.Join(dir, ".agent-context/worktrees")), nil)
	for _, kind := range []string{"trees", "parked"} {
		if kept := folderNames(filepath.Join(cache, kind)); len(kept) > maxKeptTrees {
			t.Errorf("%s: kept %v", kind, kept)
		}
	}
}

func TestKilledAtAnyMoment(t *testing.T) {
	t.Parallel()
	dir, random := playground(t), rand.New(rand.NewPCG(1, 1))
	defer untouched(t, dir)()
	for range kills {
		p := player(t, dir, "run", "forever")
		out := must(p.StdoutPipe())
		check(p.Start())
		must(bufio.NewReader(out).ReadString('\n'))
		time.Sleep(time.Duration(random.IntN(80_000)) * time.Microsecond)
		check(p.Process.Kill())
		if err := p.Wait(); p.ProcessState.Exited() {
			t.Fatalf("the run after a kill failed: %v", err)
		}
	}
	check(player(t, dir, "run", "once").Run())
}

func TestSweep(t *testing.T) {
	gittest.Isolate(t)
	ctx, dir, deleted := t.Context(), gittest.New(t, tree{"a": "1"}), open(t, gittest.New(t, nil))
	r := open(t, dir)
	old, used := must(r.WriteBlob(ctx, []byte("old"))), must(r.WriteBlob(ctx, []byte("used")))
	check(r.Close())
	check(os.RemoveAll(deleted.Root))
	then := time.Now().Add(-objectLife - day)
	for _, name := range []string{r.objectPath(old), r.objectPath(used),
		r.CacheDir + "/swept", r.CacheDir + "/../swept", r.CacheDir + "/root", deleted.CacheDir + "/root"} {
		check(os.Chtimes(name, then, then))
	}
	must(r.WriteBlob(ctx, []byte("used")))
	check(r.Close())
	equal(t, "kept", []bool{exists(r.objectPath(old)), exists(r.objectPath(used)), exists(deleted.CacheDir)}, []bool{false, true, false})
}
