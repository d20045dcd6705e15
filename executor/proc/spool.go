package proc

import (
	"bytes"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A spool's storage is given back as it is read. If the reader lags, the supervisor pauses the child
// while the spool holds more than spoolHigh bytes, until it is down to spoolLow.
const (
	spoolStep = 1 << 20 // storage is given back in steps of this size
	spoolLow  = 4 * spoolStep
	spoolHigh = 16 * spoolStep
	spoolPoll = 10 * time.Millisecond
)

// spool returns a regular file for the child to append to, and tails it.
func (s *streams) spool(to io.Writer) (*os.File, error) {
	file, err := newSpoolFile()
	if err != nil {
		return nil, err
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_APPEND); err != nil {
		file.Close()
		return nil, err
	}
	ended, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		reader := spoolReader{file: file, buf: make([]byte, 256<<10)}
		poll := time.NewTicker(spoolPoll)
		defer poll.Stop()
		for last := false; !last; {
			select {
			case <-ended:
				last = true
			case <-poll.C:
			}
			for data := reader.next(); len(data) > 0; data = reader.next() {
				s.deliver(to, data)
			}
		}
	}()
	s.finishers = append(s.finishers, func() {
		close(ended)
		<-done
		file.Close()
	})
	return file, nil
}

type spoolReader struct {
	file          *os.File
	buf           []byte
	offset, freed int64
	// seen is the last few bytes before offset. If they change, the child has truncated the file,
	// as `echo > /dev/stdout` does, and reading starts over.
	seen []byte
}

// next returns the bytes that have not been read yet, or as many as fit its buffer.
func (r *spoolReader) next() []byte {
	const overlap = 256
	n, _ := r.file.ReadAt(r.buf, r.offset-int64(len(r.seen)))
	data, intact := bytes.CutPrefix(r.buf[:n], r.seen)
	if !intact {
		r.offset, r.freed, r.seen = 0, 0, r.seen[:0]
		return r.next()
	}
	r.offset += int64(len(data))
	r.seen = append(r.seen[:0], r.buf[max(0, n-overlap):n]...)
	if end := (r.offset - overlap) / spoolStep * spoolStep; end > r.freed {
		// newSpoolFile has made sure that the file supports this.
		_ = punchHole(r.file, r.freed, end-r.freed)
		r.freed = end
	}
	return data
}

// spoolBacklog is the storage that the spool takes up.
func spoolBacklog(fd int) int64 {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return 0
	}
	return stat.Blocks * 512
}
