package trace

import (
	"time"

	"golang.org/x/sys/unix"
)

// birthTime returns when a folder was made, if the file system says so.
func birthTime(name string) (made time.Time, known bool) {
	var s unix.Stat_t
	err := unix.Stat(name, &s)
	return time.Unix(s.Btim.Unix()), err == nil && s.Btim.Sec > 0
}
