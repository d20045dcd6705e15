package proc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock does not cover a file's mode, nor sockets, nor a hidden path in a writable folder.
// So a seccomp filter holds those system calls until the supervisor has looked at their path.
// A program that swaps the path meanwhile gets past it: this stops accidents, not attacks.

// effect is what a system call does to its path.
type effect int

const (
	setsMode     effect = iota // its argument after the path, or after the descriptor, is the mode
	setsMetadata               // the owner or an attribute, such as an access control list
	opens
	moves
	connects
	binds
	listens
)

// none stands for an argument that a call does not have.
const none = -1

// call describes a system call. fd, path and flags are positions among its arguments.
type call struct {
	number          uint32
	does            effect
	fd, path, flags int
	onLink          bool // it does not follow a link at the end of its path
}

var calls = append([]call{
	{number: unix.SYS_FCHMOD, does: setsMode, fd: 0, path: none, flags: none},
	{number: unix.SYS_FCHMODAT, does: setsMode, fd: 0, path: 1, flags: none},
	{number: unix.SYS_FCHMODAT2, does: setsMode, fd: 0, path: 1, flags: 3},
	{number: unix.SYS_FCHOWN, does: setsMetadata, fd: 0, path: none, flags: none},
	{number: unix.SYS_FCHOWNAT, does: setsMetadata, fd: 0, path: 1, flags: 4},
	{number: unix.SYS_SETXATTR, does: setsMetadata, fd: none, path: 0, flags: none},
	{number: unix.SYS_LSETXATTR, does: setsMetadata, fd: none, path: 0, flags: none, onLink: true},
	{number: unix.SYS_FSETXATTR, does: setsMetadata, fd: 0, path: none, flags: none},
	{number: unix.SYS_OPENAT, does: opens, fd: 0, path: 1, flags: none},
	{number: unix.SYS_OPENAT2, does: opens, fd: 0, path: 1, flags: none},
	{number: unix.SYS_RENAMEAT2, does: moves, fd: 0, path: 1, flags: none, onLink: true},
	{number: unix.SYS_LINKAT, does: moves, fd: 0, path: 1, flags: none, onLink: true},
	{number: unix.SYS_CONNECT, does: connects, fd: none, path: 1, flags: none},
	{number: unix.SYS_BIND, does: binds, fd: none, path: 1, flags: none},
	{number: unix.SYS_LISTEN, does: listens, fd: none, path: none, flags: none},
}, olderCalls...)

func (c call) isAboutSocket() bool { return c.does == connects || c.does == binds || c.does == listens }

// callsToVet leaves out the frequent calls unless a needs them.
func (a access) callsToVet() []call {
	hiddenInWritable := slices.ContainsFunc(a.Hide, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().Type() != os.ModeSocket && withinAny(path, a.Write)
	})
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool {
		reachesFile := c.does == opens || c.does == moves
		needsSockets := a.Closed || c.does == connects && a.Sockets
		return reachesFile && !hiddenInWritable || c.isAboutSocket() && !needsSockets
	})
}

// GuardsModes reports whether a confined process is kept from changing modes where it may not write.
// The kernel allows one listener for a process, so that is not so under another, such as an outer Gateloop's.
var GuardsModes = sync.OnceValue(func() bool {
	works := make(chan bool)
	go func() {
		runtime.LockOSThread() // never unlocked, which ends the thread and its filter
		if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
			works <- false
			return
		}
		listener, err := holdCalls(nil)
		works <- err == nil && unix.Close(listener) == nil
	}()
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	mayReadChildren := string(scope) < "2"
	return <-works && mayReadChildren
})

// holdCalls makes these calls, by this thread and its descendants, wait for an answer on listener.
func holdCalls(held []call) (listener int, err error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return 0, errors.ErrUnsupported
	}
	const load, jumpIfEqual, numberOffset, archOffset = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, 0, 4
	filter := []unix.SockFilter{
		{Code: load, K: archOffset},
		{Code: jumpIfEqual, K: arch, Jf: uint8(len(held) + 1)},
		{Code: load, K: numberOffset},
	}
	for i, c := range held {
		filter = append(filter, unix.SockFilter{Code: jumpIfEqual, K: c.number, Jt: uint8(len(held) - i)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// heldCall is the kernel's struct seccomp_notif, and answer its struct seccomp_notif_resp.
type (
	heldCall struct {
		id             uint64
		pid, _, number uint32
		_              uint32
		_              uint64
		args           [6]uint64
	}
	answer struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// answerCalls serves listener until no process is left under its filter.
func (a access) answerCalls(listener int) {
	defer unix.Close(listener)
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // faster, from Linux 6.6
	own := ownPorts{}
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var held heldCall
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&held))); errno != 0 {
			continue // a signal has taken the call back
		}
		reply := answer{id: held.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		c := calls[slices.IndexFunc(calls, func(c call) bool { return c.number == held.number })]
		reaches := a.Closed && c.isAboutSocket() && own.reachesOut(held, c, a)
		if reaches {
			reachedOut.Store(true)
		}
		if reaches || a.refuses(held, c) {
			reply = answer{id: held.id, errno: -int32(unix.EACCES)}
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&reply)))
	}
}

// refuses leaves a call whose file it cannot find to the kernel, which has the right error.
func (a access) refuses(held heldCall, c call) bool {
	if c.does == binds || c.does == listens {
		return false
	}
	path, stat, found := held.file(c)
	if !found {
		return false
	}
	switch c.does {
	case setsMode:
		same := uint32(held.args[max(c.fd, c.path)+1])&0o7777 == stat.Mode&0o7777
		return !same && !withinAny(path, a.Write)
	case setsMetadata:
		return !withinAny(path, a.Write)
	case moves:
		return a.hides(path) || a.holdsHidden(path)
	default:
		return a.hides(path) && stat.Mode&unix.S_IFMT != unix.S_IFDIR
	}
}

// file describes what the call is about. A pipe, or a file in no folder, is not found.
func (held heldCall) file(c call) (path string, stat unix.Stat_t, found bool) {
	fd, err := held.open(c)
	if err != nil {
		return "", stat, false
	}
	defer unix.Close(fd)
	path, err = os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
	found = err == nil && strings.HasPrefix(path, "/") && unix.Fstat(fd, &stat) == nil && stat.Nlink > 0
	return path, stat, found
}

// open finds the file that the call is about, as the caller sees it.
func (held heldCall) open(c call) (fd int, err error) {
	process := fmt.Sprint("/proc/", held.pid)
	path, flags := process+"/cwd", unix.O_PATH|unix.O_CLOEXEC
	if c.fd != none && int32(held.args[c.fd]) != unix.AT_FDCWD {
		path = fmt.Sprint(process, "/fd/", int32(held.args[c.fd]))
	}
	name, err := held.name(c)
	switch {
	case err != nil:
		return 0, err
	case name == "":
		return unix.Open(path, flags, 0)
	case strings.HasPrefix(name, "/proc/self/"): // C libraries reach an open file in this way
		path = process + strings.TrimPrefix(name, "/proc/self")
	case name[0] == '/':
		path = process + "/root" + name
	default:
		path += "/" + name
	}
	if c.onLink || c.flags != none && held.args[c.flags]&unix.AT_SYMLINK_NOFOLLOW != 0 {
		flags |= unix.O_NOFOLLOW
	}
	return unix.Open(path, flags, 0)
}

// read copies the call's path, or a socket's address, from the caller's memory.
func (held heldCall) read(c call) ([]byte, error) {
	data := make([]byte, unix.PathMax)
	if c.isAboutSocket() {
		data = data[:min(max(uint32(held.args[c.path+1]), 1), unix.SizeofSockaddrUnix)]
	}
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(len(data))
	_, err := unix.ProcessVMReadv(int(held.pid), local, []unix.RemoteIovec{{Base: uintptr(held.args[c.path]), Len: len(data)}}, 0)
	return data, err
}

// name returns the call's path.
func (held heldCall) name(c call) (string, error) {
	if c.path == none {
		return "", nil
	}
	data, err := held.read(c)
	if err != nil {
		return "", err
	}
	if c.isAboutSocket() {
		if len(data) < 3 || binary.NativeEndian.Uint16(data) != unix.AF_UNIX || data[2] == 0 {
			return "", errors.ErrUnsupported // the address is no path
		}
		data = data[2:]
	}
	name, _, _ := bytes.Cut(data, []byte{0})
	return string(name), nil
}
