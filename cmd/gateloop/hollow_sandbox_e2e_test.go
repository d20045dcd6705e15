//go:build e2e && linux

package main

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"gateloop/checkpoint/gittest"
	"gateloop/executor/proc"
	"gateloop/harness/record"
)

// hollowOutLandlock has the kernel report success to this thread and its children when they confine themselves, and do nothing.
func hollowOutLandlock(t *testing.T) {
	runtime.LockOSThread() // never unlocked, so the thread ends with the test
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_RESTRICT_SELF, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program))); errno != 0 {
		t.Fatal(errno)
	}
}

// A sandbox that starts and confines nothing is called so, and the run is watched as an unconfined one.
func TestSandboxThatConfinesNothing(t *testing.T) {
	if _, err := proc.Confinement(); err != nil {
		t.Skip(err)
	}
	repo, home := gittest.New(t, map[string]string{"a.txt": "a\n"}), t.TempDir()
	hollowOutLandlock(t)
	gateloop := func(args ...string) string {
		cmd := exec.Command("gateloop", args...)
		cmd.Dir, cmd.Env = repo, append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME=", "XDG_STATE_HOME=", "PATH="+pathWithNoAgent(t))
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	const fault = "landlock does not hold: in a trial, a confined process could write outside its folder"
	out := gateloop("orchestrate", "edit", "--id", "r", "--check", "true", "--executor-command", "touch b.txt "+repo+"/escaped")
	var summary record.Summary
	var call record.ExecutorFile
	readRecord(t, repo, "orchestrator/r/orchestrator.json", &summary)
	readRecord(t, repo, "runs/r/iterations/001/executor.result.json", &call)
	if !strings.Contains(out, fault) || summary.Sandbox.Confinement != "none" || call.ExecutorResult.Confined || summary.Decision.Action != "block" {
		t.Errorf("the run was %+v, and said\n%s", summary, out)
	}
	if out := gateloop("doctor"); !strings.Contains(out, fault) {
		t.Errorf("doctor said\n%s", out)
	}
}

// pathWithNoAgent returns a PATH that has only what the test needs.
func pathWithNoAgent(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"git", "touch", "true"} {
		program, err := exec.LookPath(name)
		if err == nil {
			err = os.Symlink(program, dir+"/"+name)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
