package proc

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// adoptsOrphans says that every descendant of the program stays a descendant of the supervisor.
const adoptsOrphans = true

// ownBinary works even after the file has been replaced or deleted.
func ownBinary() (string, error) { return "/proc/self/exe", nil }

func (j job) start() (pid int, err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("cannot adopt the orphans of %q: %s", j.Program.Argv[0], err.Error())
	}
	// A file that Gateloop inherited open would be writable under any policy.
	// Kernels that lack this call lack Landlock too.
	_ = unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if j.Access != nil {
		return execConfined(j.Program, *j.Access)
	}
	return j.Program.exec()
}

// descendants lists every process under this one.
func descendants(int) []int {
	self := os.Getpid()
	if _, err := os.Stat(fmt.Sprintf("/proc/%d/task/%[1]d/children", self)); err != nil {
		return below(scanChildren(), self)
	}
	return below(listedChildren, self)
}

func listedChildren(pid int) (children []int) {
	dir := fmt.Sprintf("/proc/%d/task/", pid)
	threads, _ := os.ReadDir(dir)
	for _, thread := range threads {
		list, _ := os.ReadFile(dir + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// scanChildren reads every process's parent, for kernels built without the lists of children.
func scanChildren() func(pid int) []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The format is "pid (name) state parent ...", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	return func(pid int) []int { return children[pid] }
}

// newSpoolFile makes a file in memory: it needs no folder, no policy forbids it, and it always has holes.
func newSpoolFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("stdout", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "stdout"), nil
}

func punchHole(f *os.File, offset, length int64) error {
	return unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
}

// reopenable returns a standard output that the child may open anew by the name /dev/stdout.
// Linux would truncate a spool then, so it is a pipe, of the largest size that any user may have.
func (s *streams) reopenable(to io.Writer) (*os.File, error) {
	pipe, err := s.relay(to)
	if err == nil {
		_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, largestPipe) // if that is refused, the usual size serves
	}
	return pipe, err
}
