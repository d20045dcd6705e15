package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// litter leaves descendants of every stubborn kind, all holding standard output and the file "lock".
const litter = `exec 9>>lock; flock 9
trap '' TERM HUP INT
sleep 600 &
setsid sleep 600 &
(setsid sh -c 'env -i sleep 600 &' &)
sh -c 'kill -STOP $$' &
spread() { if [ $1 -gt 0 ]; then spread $(($1-1)) & spread $(($1-1)) & else exec sleep 600; fi; }
spread 4
sh -c 'hop="[ -e lock ] && setsid sh -c \"\$hop\" &"; export hop; eval "$hop"'
echo ready
`

// lockIsFree reports whether all of a litter is gone.
func lockIsFree(t *testing.T, dir string) bool {
	t.Helper()
	f, err := os.Open(dir + "/lock")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	return unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
}

func TestNoDescendantSurvivesRun(t *testing.T) {
	for _, want := range []Ending{Exited, Cancelled} {
		for _, confine := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			dir := tempDir(t)
			spec := Spec{Argv: sh(litter), Dir: dir, Spool: confine}
			if confine {
				spec.Confine = &Policy{Write: []string{dir}}
			}
			if want == Cancelled {
				spec.Argv = sh(litter + "sleep 600")
				spec.Stdout = onReady(func() {
					if lockIsFree(t, dir) {
						t.Error("the litter holds no lock")
					}
					cancel()
				})
			}
			result, err := Run(ctx, spec)
			if cancel(); err != nil || result.Ending != want || !lockIsFree(t, dir) {
				t.Errorf("%s, confined %v: got %+v, %v; all gone: %v", want, confine, result, err, lockIsFree(t, dir))
			}
		}
	}
}

// gateloop is the test binary, running argv as Gateloop would.
func gateloop(t *testing.T, role, dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(self(t), argv...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), roleVariable+"="+role)
	return cmd
}

func TestNoDescendantSurvivesGateloop(t *testing.T) {
	for name, kill := range map[string]func(pid int) error{
		"SIGKILL":              func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
		"SIGKILL to its group": func(pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) },
		"Ctrl-C":               func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
		"SIGTERM":              func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
	} {
		dir, ready := tempDir(t), make(chan struct{})
		cmd := gateloop(t, "confining", dir, sh(litter+"sleep 600")...)
		cmd.Stdout, cmd.SysProcAttr = onReady(func() { close(ready) }), &syscall.SysProcAttr{Setpgid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		<-ready
		if err := kill(cmd.Process.Pid); err != nil {
			t.Fatal(err)
		}
		if cmd.Wait() == nil || !eventually(func() bool { return lockIsFree(t, dir) }) {
			t.Errorf("%s: Gateloop succeeded, or a descendant lives on", name)
		}
	}
}

func TestChildEndsWithItsSupervisor(t *testing.T) {
	dir, ready := tempDir(t), make(chan struct{})
	spec := Spec{Argv: sh("exec 9>>lock; flock 9; echo ready; exec sleep 600"), Dir: dir, Stdout: onReady(func() { close(ready) })}
	p, err := spec.resolve()
	if err != nil {
		t.Fatal(err)
	}
	s, err := startSupervised(job{Program: p}, spec)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	<-ready
	if err := s.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if code := s.wait().Code; code == 0 || !eventually(func() bool { return lockIsFree(t, dir) }) {
		t.Errorf("got code %d, or the child lives on", code)
	}
}

func TestChildHasNoTerminal(t *testing.T) {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	n, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	if err != nil || unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0) != nil {
		t.Fatal("cannot unlock a terminal", err)
	}
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	cmd := gateloop(t, "plain", "", sh("cat; cat /dev/tty || echo refused")...)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if out, err := cmd.Output(); err != nil || !strings.HasSuffix(string(out), "refused\n") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestBothWaysToListChildrenAgree(t *testing.T) {
	name := tempDir(t) + "/a) S 1 (b"
	if err := os.Symlink("/bin/sh", name); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Run(ctx, Spec{Argv: []string{name, "-c", "sleep 600 & echo ready; wait"}, Stdout: onReady(func() {
		defer cancel()
		if scanned := below(scanChildren(), os.Getpid()); len(scanned) != 3 || !slices.Equal(scanned, descendants(0)) {
			t.Errorf("scanned %v, listed %v; want a supervisor, a shell and its child", scanned, descendants(0))
		}
	})})
	if err != nil {
		t.Fatal(err)
	}
}

func TestSpoolPausesAChildThatOutrunsItsReader(t *testing.T) {
	dir := tempDir(t)
	inState := func(pid, state string) bool {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		return strings.Contains(string(stat), ") "+state+" ")
	}
	// A shell whose child was stopped between vfork and exec cannot stop itself: it waits, in state D.
	paused := func() bool {
		written, _ := os.ReadFile(dir + "/pid")
		pid := strings.TrimSpace(string(written))
		child, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
		return inState(pid, "T") || inState(pid, "D") && inState(strings.TrimSpace(string(child)), "T")
	}
	// The child prints until the reader, which starts only once it is paused, has seen twice the limit.
	total := 0
	var stderr strings.Builder
	result, err := Run(t.Context(), Spec{
		Argv: sh(`echo $$ > pid; until [ -e enough ]; do head -c 2000000 /dev/zero; done
			until [ $(stat -L -c %b /proc/$$/fd/1) -lt $1 ]; do sleep 0.01; done`, strconv.Itoa(spoolLow/512)),
		Dir: dir, Spool: true, Timeout: 2 * time.Minute, Stderr: &stderr,
		Stdout: writerFunc(func(p []byte) {
			if total == 0 && !eventually(paused) {
				t.Error("the child was never paused")
			}
			if total += len(p); total > 2*spoolHigh {
				writeFile(t, dir+"/enough", "", 0o644)
			}
		}),
	})
	succeeded := err == nil && result.Ending == Exited && result.ExitCode == 0
	if !succeeded || total%2000000 != 0 || stderr.Len() > 0 {
		t.Errorf("got %+v, %v, after %d bytes: %s", result, err, total, &stderr)
	}
}
