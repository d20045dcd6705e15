package trace

import (
	"time"

	"golang.org/x/sys/unix"
)

// birthTime returns when a file was made, or a constant where the file system does not say.
func birthTime(name string) time.Time {
	var s unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, name, 0, unix.STATX_BTIME, &s)
	return time.Unix(s.Btime.Sec, int64(s.Btime.Nsec))
}
