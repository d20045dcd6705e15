package proc

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// streams connects a child's standard files to a Spec's reader and writers.
// Unlike os/exec, it never waits for a stray process that holds a pipe open, nor for a reader that blocks.
type streams struct {
	childEnds []*os.File // closed once the child has its copies
	finishers []func()   // each delivers what is left of one stream
	onFailure func()     // if set, called when a writer fails

	opened  time.Time
	writing sync.Mutex    // held while a Spec's writer runs
	active  time.Duration // time of the last output, since opened
	err     error         // the first that a writer returned
}

const largestPipe = 1 << 20

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// duplex returns a pipe to a child, a pipe from it, and the child's ends of those two.
func duplex() (to, from *os.File, theirs []*os.File, err error) {
	theirIn, to, inErr := os.Pipe()
	from, theirOut, outErr := os.Pipe()
	if err = cmp.Or(inErr, outErr); err != nil {
		closeAll(theirIn, to, from, theirOut)
	}
	return to, from, []*os.File{theirIn, theirOut}, err
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// start starts cmd with spec's streams. After it succeeds, the caller waits for cmd and then calls finish.
func (s *streams) start(cmd *exec.Cmd, spec Spec) error {
	s.opened = time.Now()
	err := s.connect(cmd, spec)
	if err == nil {
		err = cmd.Start()
	}
	closeAll(s.childEnds...)
	if err != nil {
		s.finish()
	}
	return err
}

func (s *streams) connect(cmd *exec.Cmd, spec Spec) (err error) {
	if spec.Stdin != nil {
		if cmd.Stdin, err = s.feed(spec.Stdin); err != nil {
			return err
		}
	}
	switch {
	case spec.Spool && spec.Reopens:
		cmd.Stdout, err = s.reopenable(spec.Stdout)
	case spec.Spool:
		cmd.Stdout, err = s.spool(spec.Stdout)
	case cmd.Stdout == nil:
		cmd.Stdout, err = s.relay(spec.Stdout)
	}
	if err != nil {
		return err
	}
	if spec.Stdout != nil && reflect.ValueOf(spec.Stdout).Comparable() && spec.Stdout == spec.Stderr {
		cmd.Stderr = cmd.Stdout
		return nil
	}
	cmd.Stderr, err = s.relay(spec.Stderr)
	return err
}

// finish delivers the output that is left after the child has ended.
func (s *streams) finish() {
	for _, finish := range s.finishers {
		finish()
	}
}

func (s *streams) feed(from io.Reader) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, r)
	s.finishers = append(s.finishers, func() { w.Close() })
	go func() {
		// A child need not read its input, so a broken pipe is no fault.
		// The wrapper hides File.ReadFrom, which would block Close for as long as the reader blocks.
		_, _ = io.Copy(struct{ io.Writer }{w}, from)
		w.Close()
	}()
	return r, nil
}

func (s *streams) relay(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	buf := buffers.Get().(*[64 << 10]byte)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			n, err := r.Read(buf[:])
			if err != nil {
				return
			}
			s.deliver(to, buf[:n])
		}
	}()
	s.childEnds = append(s.childEnds, w)
	s.finishers = append(s.finishers, func() {
		_ = r.SetReadDeadline(time.Unix(0, 1))
		<-done
		s.drain(r, to, buf[:])
		r.Close()
		buffers.Put(buf)
	})
	return w, nil
}

// drain delivers what a pipe holds now, without waiting for more.
func (s *streams) drain(pipe *os.File, to io.Writer, buf []byte) {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) {
		for total := 0; total < largestPipe; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			s.deliver(to, buf[:n])
			total += n
		}
	})
}

// deliver passes output on. A writer's failure is remembered, and does not block the child.
func (s *streams) deliver(to io.Writer, data []byte) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if to != nil {
		if _, err := to.Write(data); err != nil && s.err == nil {
			s.err = err
			if s.onFailure != nil {
				s.onFailure()
			}
		}
	}
	s.active = time.Since(s.opened)
}

// silence is how long the child has printed nothing. A child that waits for a slow writer is not silent.
func (s *streams) silence() time.Duration {
	if !s.writing.TryLock() {
		return 0
	}
	defer s.writing.Unlock()
	return time.Since(s.opened) - s.active
}
