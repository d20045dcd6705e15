//go:build e2e && linux

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gateloop/checkpoint/gittest"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/trace/chain"
)

var (
	kills    = flag.Int("kills", 25, "how many runs TestKillAndResume kills")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of the moments at which it kills them")
)

// threePasses is rolled back, repaired and finalized. Each step leaves a daemon, and the second a commit and a new file.
const threePasses = `{"iterations": [
  {"write": {"gateloop.json": "{}", "n.sh": "7\n"}, "run": ["setsid -f sleep 600"], "delay": 0.02, "say": "Done."},
  {"write": {"n.sh": "3\n", "lib/new.sh": "new\n"}, "run": ["setsid -f sleep 600", "git commit -qam wip --allow-empty"], "delay": 0.02, "say": "Done."},
  {"write": {"n.sh": "2\n"}, "delete": ["old.sh"], "run": ["setsid -f sleep 600"], "delay": 0.02, "say": "Done."}
]}`

// TestKillAndResume kills runs, and their resumes, at random moments.
// Each must come to the verdict and the patch of a run that was left alone, leave no process, and not touch the repository.
func TestKillAndResume(t *testing.T) {
	repo := gittest.New(t, map[string]string{"n.sh": "1\n", "old.sh": "old\n", "wip.sh": "a\n", "gateloop.json": `{"checks": ["grep -q 2 n.sh"]}`})
	gittest.Write(t, repo, map[string]string{"wip.sh": "stashed\n"})
	gittest.Git(t, repo, "stash")
	gittest.Write(t, repo, map[string]string{"wip.sh": "uncommitted\n", "untracked.sh": "u\n"})
	script := filepath.Join(t.TempDir(), "mock.json")
	gittest.Write(t, filepath.Dir(script), map[string]string{"mock.json": threePasses})
	frozen, mark := digestOf(repo), "GATELOOP_KILL_TEST="+repo

	// gateloop runs a command, and reports whether it was killed before it ended.
	gateloop := func(killAfter time.Duration, group bool, args ...string) (stdout, stderr []byte, killed bool) {
		var out, errOut bytes.Buffer
		cmd := exec.Command("gateloop", append(args, "--json")...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = repo, append(os.Environ(), mark), &out, &errOut
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		target := cmd.Process.Pid
		if group {
			target = -target
		}
		timer := time.AfterFunc(killAfter, func() { _ = syscall.Kill(target, syscall.SIGKILL) })
		_ = cmd.Wait()
		timer.Stop()
		return out.Bytes(), errOut.Bytes(), !cmd.ProcessState.Exited()
	}
	orchestrate := []string{"orchestrate", "task", "--mock-script", script}
	verdict := func(stdout, stderr []byte) (sum record.Summary, actions []gates.Action) {
		t.Helper()
		if err := json.Unmarshal(stdout, &sum); err != nil {
			t.Fatalf("%v\n%s", err, stderr)
		}
		for _, it := range sum.Iterations {
			actions = append(actions, it.Decision.Action)
		}
		return sum, actions
	}

	start := time.Now()
	stdout, stderr, _ := gateloop(time.Hour, false, orchestrate...)
	whole := time.Since(start)
	want, wantActions := verdict(stdout, stderr)
	if !slices.Equal(wantActions, []gates.Action{gates.Rollback, gates.Repair, gates.Finalize}) {
		t.Fatalf("left alone, the run decides %v", wantActions)
	}

	random := rand.New(rand.NewPCG(*killSeed, 0))
	moment := func() time.Duration { return time.Duration(random.Float64() * float64(whole)) }
	runs := 0
	for done := 0; done < *kills; runs++ {
		gateloop(time.Hour, false, "clean", "--all")
		args := orchestrate
		for attempt := 0; ; attempt++ {
			after := time.Hour
			if attempt == 0 || attempt < 3 && random.IntN(3) == 0 {
				after = moment()
			}
			var killed bool
			stdout, stderr, killed = gateloop(after, random.IntN(2) == 0, args...)
			if left := survivors(mark); len(left) > 0 {
				t.Fatalf("run %d: processes are left: %q", runs, left)
			}
			if !killed {
				break
			}
			done++
			// A kill may come before there is a run to resume.
			if _, err := os.Stat(filepath.Join(repo, ".agent-context", "runs", "task", "state.json")); err == nil {
				args = []string{"resume", "task"}
			}
		}
		got, actions := verdict(stdout, stderr)
		patch, err := os.ReadFile(filepath.Join(repo, got.Artifacts.Patch))
		sameWork := got.Tree == want.Tree && err == nil && chain.Digest(patch) == want.PatchSHA256
		if !got.Finalized() || !slices.Equal(actions, wantActions) || !sameWork {
			t.Fatalf("run %d ended as %s after %v, with %v (%v):\n%s\n%s", runs, got.Outcome(), actions, got.ChangedFiles, err, stderr, patch)
		}
		if stdout, _, _ := gateloop(time.Hour, false, "audit", "task"); !bytes.Contains(stdout, []byte(`"agrees": true`)) {
			t.Fatalf("run %d fails its audit: %s", runs, stdout)
		}
		if digestOf(repo) != frozen {
			t.Fatalf("run %d changed the repository", runs)
		}
	}
	t.Logf("%d kills in %d runs", *kills, runs)
}

// survivors returns the command lines of the processes that carry mark in their environment and do not go away.
func survivors(mark string) (left []string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		left = nil
		environs, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range environs {
			if env, _ := os.ReadFile(path); slices.Contains(strings.Split(string(env), "\x00"), mark) {
				line, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
				left = append(left, string(line))
			}
		}
		if len(left) == 0 || time.Now().After(deadline) {
			return left
		}
	}
}
