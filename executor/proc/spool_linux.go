package proc

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// reopenable returns a standard output that the child may open anew by the name /dev/stdout.
// Linux would truncate a spool then, so it is a pipe, of the largest size that any user may have.
func (s *streams) reopenable(to io.Writer) (*os.File, error) {
	pipe, err := s.relay(to)
	if err == nil {
		_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, largestPipe) // if that is refused, the usual size serves
	}
	return pipe, err
}
