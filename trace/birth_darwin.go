package trace

import (
	"time"

	"golang.org/x/sys/unix"
)

// birthTime returns when a file was made, or a constant where the file system does not say.
func birthTime(name string) time.Time {
	var s unix.Stat_t
	_ = unix.Stat(name, &s)
	return time.Unix(s.Btim.Unix())
}
