package trace

import (
	"time"

	"golang.org/x/sys/unix"
)

// birthTime returns when a folder was made, if the file system says so. An overlay makes it anew at the first write in it.
func birthTime(name string) (made time.Time, known bool) {
	var s unix.Statx_t
	var system unix.Statfs_t
	if unix.Statx(unix.AT_FDCWD, name, 0, unix.STATX_BTIME, &s) != nil || unix.Statfs(name, &system) != nil || system.Type == unix.OVERLAYFS_SUPER_MAGIC {
		return made, false
	}
	return time.Unix(s.Btime.Sec, int64(s.Btime.Nsec)), s.Btime.Sec > 0
}
