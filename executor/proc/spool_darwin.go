package proc

import (
	"io"
	"os"
)

// reopenable returns a standard output that the child may open anew by the name /dev/stdout.
// On macOS that only copies the descriptor, so a spool loses nothing.
func (s *streams) reopenable(to io.Writer) (*os.File, error) { return s.spool(to) }
