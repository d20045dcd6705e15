package proc

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adoptsOrphans is false because macOS has no subreaper: an orphan in a new session is out of reach.
const adoptsOrphans = false

func ownBinary() (string, error) { return os.Executable() }

func (j job) start() (pid int, err error) {
	// A file that Gateloop inherited open would be writable under any policy.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd >= controlFD {
			unix.CloseOnExec(fd)
		}
	}
	return j.Program.exec()
}

// descendants lists the live processes in the program's session, and all those under them.
func descendants(root int) []int {
	const zombie = 5 // SZOMB in sys/proc.h
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	children := map[int][]int{}
	var session []int
	for _, p := range all {
		pid, parent := int(p.Proc.P_pid), int(p.Eproc.Ppid)
		if pid == 0 || p.Proc.P_stat == zombie {
			continue
		}
		children[parent] = append(children[parent], pid)
		if sid, err := unix.Getsid(pid); err == nil && sid == root {
			session = append(session, pid)
		}
	}
	return append(below(func(pid int) []int { return children[pid] }, session...), session...)
}

func newSpoolFile() (*os.File, error) {
	f, err := os.CreateTemp("", "gateloop-stdout-")
	if err != nil {
		return nil, err
	}
	for _, err := range []error{os.Remove(f.Name()), f.Truncate(spoolStep), punchHole(f, 0, spoolStep), f.Truncate(0)} {
		if err != nil {
			f.Close()
			return nil, fmt.Errorf("the temp folder cannot hold a sparse file (%s); set TMPDIR to a folder on APFS", err.Error())
		}
	}
	return f, nil
}

func punchHole(f *os.File, offset, length int64) error {
	// This is fpunchhole_t. It is pinned because its address travels as an integer.
	hole := &struct {
		flags, reserved uint32
		offset, length  int64
	}{offset: offset, length: length}
	var pin runtime.Pinner
	pin.Pin(hole)
	defer pin.Unpin()
	_, err := unix.FcntlInt(f.Fd(), unix.F_PUNCHHOLE, int(uintptr(unsafe.Pointer(hole))))
	return err
}

// reopenable returns a standard output that the child may open anew by the name /dev/stdout.
// On macOS that only copies the descriptor, so a spool loses nothing.
func (s *streams) reopenable(to io.Writer) (*os.File, error) { return s.spool(to) }
