package proc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// stderrLimit bounds the standard error that an [ExitError] keeps.
const stderrLimit = 16 << 10

// ExitError is a helper's exit with a code other than 0.
type ExitError struct {
	Program string
	Code    int
	Stderr  string // its start and its end
}

func (e *ExitError) Error() string {
	message := fmt.Sprintf("%s exited with code %d", e.Program, e.Code)
	if e.Stderr != "" {
		message += ": " + e.Stderr
	}
	return message
}

// Output runs a trusted helper, such as git, and returns its standard output, also when it fails.
// If spec.Stdout is set, the output goes there instead.
//
// A code other than 0 is an [*ExitError]; a helper that was stopped gives its context's error.
// There is no supervisor, so Confine, Idle and Spool are refused: use [Run] for those.
func Output(ctx context.Context, spec Spec) ([]byte, error) {
	var out bytes.Buffer
	if spec.Stdout == nil {
		spec.Stdout = &out
	}
	h, err := startHelper(ctx, spec, &exec.Cmd{})
	if err == nil {
		err = h.wait()
	}
	return out.Bytes(), err
}

// Pipe is a trusted helper that lives on, reading In and writing Out.
type Pipe struct {
	In  io.WriteCloser
	Out io.Reader

	close func() error
}

// Start starts a trusted helper as [Output] does, and leaves it running until [Pipe.Close] or the end of ctx.
// The pipe takes the place of spec.Stdin and spec.Stdout.
func Start(ctx context.Context, spec Spec) (*Pipe, error) {
	in, out, theirs, err := duplex()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirs...)
	spec.Stdin, spec.Stdout = nil, nil
	h, err := startHelper(ctx, spec, &exec.Cmd{Stdin: theirs[0], Stdout: theirs[1]})
	if err != nil {
		closeAll(in, out)
		return nil, err
	}
	return &Pipe{In: in, Out: out, close: sync.OnceValue(func() error {
		closeAll(in, out)
		defer time.AfterFunc(stopGrace, h.cancel).Stop()
		err := h.wait()
		if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == 128+int(syscall.SIGPIPE) {
			return nil // it had more to say than the caller wanted
		}
		return err
	})}, nil
}

// Close closes both pipes and waits for the helper, stopping it if it lingers.
// Its error is like that of [Output]. It may be called more than once.
func (p *Pipe) Close() error { return p.close() }

type helper struct {
	ctx     context.Context
	cancel  context.CancelFunc
	cmd     *exec.Cmd
	streams streams
	stderr  *Tail
	exited  chan struct{}
}

func startHelper(ctx context.Context, spec Spec, cmd *exec.Cmd) (*helper, error) {
	if spec.Confine != nil || spec.Idle != 0 || spec.Spool {
		return nil, errors.New("a helper has no supervisor: Confine, Idle and Spool need proc.Run")
	}
	p, err := spec.resolve()
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args, cmd.Dir, cmd.Env = p.Path, p.Argv, p.Dir, p.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !spec.Attended}
	h := &helper{cmd: cmd, stderr: NewTail(stderrLimit), exited: make(chan struct{})}
	if spec.Stderr == nil {
		spec.Stderr = h.stderr
	} else {
		spec.Stderr = io.MultiWriter(h.stderr, spec.Stderr)
	}
	if spec.Timeout > 0 {
		h.ctx, h.cancel = context.WithTimeout(ctx, spec.Timeout)
	} else {
		h.ctx, h.cancel = context.WithCancel(ctx)
	}
	// Output that cannot be delivered is not worth waiting for.
	h.streams.onFailure = h.cancel
	if err := h.streams.start(cmd, spec); err != nil {
		h.cancel()
		return nil, p.startError(err)
	}
	go h.stopWhenCancelled(stopGrace)
	return h, nil
}

// stopWhenCancelled sends SIGTERM first, on which git removes its lock files.
func (h *helper) stopWhenCancelled(grace time.Duration) {
	<-h.ctx.Done()
	select {
	case <-h.exited:
		return
	default:
	}
	group := -h.cmd.Process.Pid
	if !h.cmd.SysProcAttr.Setsid { // its group is ours
		group = h.cmd.Process.Pid
	}
	_ = syscall.Kill(group, syscall.SIGTERM)
	select {
	case <-h.exited:
	case <-time.After(grace):
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
}

func (h *helper) wait() error {
	defer h.cancel()
	err := h.cmd.Wait()
	close(h.exited)
	h.streams.finish()
	name := h.cmd.Args[0]
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case h.streams.err != nil:
		return fmt.Errorf("pass on the output of %s: %w", name, h.streams.err)
	case err != nil && h.ctx.Err() != nil:
		return fmt.Errorf("%s was stopped: %w", name, h.ctx.Err())
	case failed:
		return &ExitError{Program: name, Code: exitCode(exit.Sys().(syscall.WaitStatus)), Stderr: strings.TrimSpace(h.stderr.String())}
	}
	return err
}
