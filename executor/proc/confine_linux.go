package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// devices are writable under every policy.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"}

const (
	fileWrites   = ll.AccessFSWriteFile | ll.AccessFSTruncate
	folderWrites = fileWrites | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	// Device nodes are allowed nowhere: through one of its own, root could write to the disk.
	allWrites = folderWrites | ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

var system = sandbox{name: "landlock", offered: landlockOffered, confine: func(j job, a access) job {
	j.Access = &a
	return j
}}

// systemTemp lists the folders that programs use whatever TMPDIR says.
func systemTemp() []string { return []string{"/tmp"} }

// spelledOnDisk has nothing to do, as Landlock's rules go by inodes.
func spelledOnDisk(path string) string { return path }

func landlockOffered() error {
	version, err := ll.LandlockGetABIVersion()
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		return errors.New("the kernel has Landlock switched off; add landlock to its lsm= boot parameter")
	case err != nil:
		return fmt.Errorf("the kernel offers no Landlock (%w); use Linux 5.19 or later, and in a container allow the landlock system calls", err)
	case version < 2:
		return errors.New("this kernel's Landlock forbids all renames across folders, which breaks builds; use Linux 5.19 or later")
	}
	return nil
}

// execConfined starts p from a thread that confines itself and then ends.
// So the supervisor stays outside the domain, where the program cannot signal or trace it.
func execConfined(p program, a access) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked, which ends the thread
		if err = confineThread(a); err != nil {
			// Not wrapped: a system error in the chain would be taken for the program's.
			err = fmt.Errorf("cannot confine %q, so it was not started: %s", p.Argv[0], err.Error())
			return
		}
		if listener, unheld := holdCalls(a.callsToVet()); unheld == nil { // or else see GuardsModes
			go a.answerCalls(listener)
		} else if a.Closed {
			err = fmt.Errorf("cannot close %q off, so it was not started: %s", p.Argv[0], unheld.Error())
			return
		}
		pid, err = p.exec()
	}()
	<-done
	return pid, err
}

func confineThread(a access) error {
	var reads landlock.AccessFSSet
	var rules []landlock.Rule
	if len(a.Hide) > 0 {
		reads = ll.AccessFSReadFile
		for _, path := range a.readable() {
			if _, err := os.Lstat(path); err == nil { // not so for a broken mount, or another user's
				rules = append(rules, landlock.PathAccess(reads, path).IgnoreIfMissing())
			}
		}
	}
	for _, path := range a.Write {
		access := landlock.AccessFSSet(fileWrites)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			access = folderWrites
		}
		rules = append(rules, landlock.PathAccess(access|reads, path).IgnoreIfMissing())
	}
	// Best effort drops only what an older kernel cannot restrict: truncation before 6.2, signals without the fix of erratum 2.
	config := landlock.Config{HandledAccessFS: allWrites | reads, Scoped: ll.ScopeSignal}.BestEffort()
	ruleset, flags, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	if ruleset < 0 {
		return errors.New("the kernel's Landlock cannot enforce the policy")
	}
	defer unix.Close(ruleset)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// With either of these, root reads other processes' environments in spite of Landlock. Other users do not have them.
	for _, capability := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_PERFMON} {
		_ = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
	}
	err = ll.LandlockRestrictSelf(ruleset, flags)
	if errors.Is(err, unix.E2BIG) {
		return errors.New("too many Landlock sandboxes are nested; run Gateloop outside some of them")
	}
	return err
}
