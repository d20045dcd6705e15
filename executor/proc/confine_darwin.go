package proc

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

var system = seatbelt("/usr/bin/sandbox-exec")

// devices are writable under every policy.
var devices = []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/fd", "/dev/dtracehelper"}

// GuardsModes reports whether a confined process is kept from changing modes where it may not write.
func GuardsModes() bool { return true }

// systemTemp lists the folders that programs use whatever TMPDIR says: Apple's libraries, compilers and mktemp ask the system for the user's two.
var systemTemp = sync.OnceValue(func() []string {
	folders := []string{"/tmp", "/var/tmp"}
	for _, name := range []string{"DARWIN_USER_TEMP_DIR", "DARWIN_USER_CACHE_DIR"} {
		if out, err := Output(context.Background(), Spec{Argv: []string{"/usr/bin/getconf", name}, Dir: "/"}); err == nil {
			folders = append(folders, filepath.Clean(strings.TrimSpace(string(out))))
		}
	}
	return folders
})

// spelledOnDisk returns a path without links as the kernel names its folders.
// Other spellings lead to the same place: in another case, in another form of Unicode, or through /System/Volumes/Data.
func spelledOnDisk(path string) string {
	if fd, err := unix.Open(path, unix.O_EVTONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		name := new([unix.PathMax]byte) // pinned, because its address travels as an integer
		var pin runtime.Pinner
		pin.Pin(name)
		defer pin.Unpin()
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(name)))); err == nil {
			return unix.ByteSliceToString(name[:])
		}
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(spelledOnDisk(parent), filepath.Base(path))
	}
	return path
}
