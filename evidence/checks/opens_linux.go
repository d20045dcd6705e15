package checks

import (
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// watchOpens begins to note which of the files any process opens. Those that do not exist are passed over.
// stop ends that, and returns them.
func watchOpens(files []string) (stop func() []string, err error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	names := map[uint32][]string{}
	for _, file := range files {
		watch, err := unix.InotifyAddWatch(fd, file, unix.IN_OPEN|unix.IN_ONESHOT|unix.IN_DONT_FOLLOW)
		if errors.Is(err, unix.ENOSPC) {
			unix.Close(fd)
			return nil, errors.New("the limit fs.inotify.max_user_watches is reached")
		} else if err == nil {
			names[uint32(watch)] = append(names[uint32(watch)], file)
		}
	}
	return func() (opened []string) {
		// Each watch gives two events at most, and they carry no name.
		events := make([]byte, (2*len(names)+1)*unix.SizeofInotifyEvent)
		n, _ := unix.Read(fd, events)
		for events = events[:max(n, 0)]; len(events) > 0; events = events[unix.SizeofInotifyEvent:] {
			if watch, mask := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[4:]); mask&unix.IN_OPEN != 0 {
				opened = append(opened, names[watch]...)
			}
		}
		go unix.Close(fd) // the kernel takes some milliseconds
		return opened
	}, nil
}
