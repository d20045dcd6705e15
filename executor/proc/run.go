package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Ending says why a process ended.
type Ending string

// The ways for a process to end.
const (
	Exited    Ending = "exited"    // by itself
	TimedOut  Ending = "timed-out" // at Spec.Timeout
	Idled     Ending = "idled"     // at Spec.Idle
	Cancelled Ending = "cancelled" // with its context
)

// Result is how a supervised process ended.
type Result struct {
	// ExitCode is 128 plus the signal's number for a process that a signal ended.
	// A process that was stopped may still exit with 0, so look at Ending too.
	ExitCode int           `json:"exitCode"`
	Ending   Ending        `json:"ending"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	// Confined is false if no policy was given, or if [Confinement] says that the system has none.
	Confined bool `json:"confined"`
	// ReachedOut is set if a [Policy.Closed] refused it something.
	ReachedOut bool `json:"-"`
}

// stopGrace is the time between SIGTERM and SIGKILL.
var stopGrace = 2 * time.Second

// Run runs a program under a supervisor, and returns when it and all its descendants are gone.
// They are also ended if this process dies.
//
// The error is nil unless the program could not start: it is missing ([exec.ErrNotFound]),
// or the system can confine but could not apply the policy.
func Run(ctx context.Context, spec Spec) (Result, error) {
	if spec.Confine == nil || confinementFault() != nil {
		return runIn(ctx, nil, spec)
	}
	return runIn(ctx, &system, spec)
}

// runIn has box enforce spec.Confine. With no box, the program runs unconfined.
func runIn(ctx context.Context, box *sandbox, spec Spec) (Result, error) {
	p, err := spec.resolve()
	if err != nil {
		return Result{}, err
	}
	result := Result{Started: time.Now()}
	if ctx.Err() != nil {
		result.ExitCode, result.Ending = 128+int(syscall.SIGTERM), Cancelled
		return result, nil
	}
	job := job{Program: p, Spool: spec.Spool, Grace: stopGrace}
	if box != nil {
		job = box.confine(job, spec.Confine.access())
	}
	s, err := startSupervised(job, spec)
	if err != nil {
		return Result{}, err
	}
	exited := make(chan exitReport, 1)
	go func() { exited <- s.wait() }()
	result.Ending = s.watch(ctx, spec)
	if result.Ending != Exited {
		s.stop()
	}
	exit := <-exited
	result.ExitCode, result.ReachedOut = exit.Code, exit.ReachedOut
	result.Duration, result.Confined = time.Since(result.Started), box != nil
	s.close()
	return result, nil
}

// supervised is our side of a supervisor.
type supervised struct {
	cmd              *exec.Cmd
	streams          streams
	control, reports *os.File
	decoder          *gob.Decoder
	child            int           // the program's pid
	exited           chan struct{} // closed when the program has ended; its descendants may not have
}

func startSupervised(job job, spec Spec) (*supervised, error) {
	s := &supervised{exited: make(chan struct{})}
	if err := s.spawn(spec); err != nil {
		return nil, fmt.Errorf("cannot start a supervisor for %q: %w", spec.Argv[0], err)
	}
	var report startReport
	err := gob.NewEncoder(s.control).Encode(job)
	if err == nil {
		err = s.decoder.Decode(&report)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("the supervisor of %q ended early: %w", spec.Argv[0], err)
	case report.Errno != 0:
		err = job.Program.startError(report.Errno)
	case report.Failure != "":
		err = errors.New(report.Failure)
	default:
		s.child = report.Pid
		return s, nil
	}
	s.control.Close()
	_ = s.cmd.Wait()
	s.close()
	return nil, err
}

func (s *supervised) spawn(spec Spec) error {
	self, err := ownBinary()
	if err != nil {
		return err
	}
	control, reports, theirs, err := duplex()
	if err != nil {
		return err
	}
	defer closeAll(theirs...)
	s.control, s.reports, s.decoder = control, reports, gob.NewDecoder(reports)
	s.cmd = &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Dir: "/",
		// The supervisor shares the child's standard error, where the runtime's debug output must not go.
		Env:        append(inherited(spec.Env), "GODEBUG=", "GOMAXPROCS=1"),
		ExtraFiles: theirs,
		// In its own session, it survives a signal to our process group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := s.streams.start(s.cmd, spec); err != nil {
		closeAll(control, reports)
		return err
	}
	return nil
}

// watch returns when the program has ended, or must be stopped.
func (s *supervised) watch(ctx context.Context, spec Spec) Ending {
	var timeout, idle <-chan time.Time
	if spec.Timeout > 0 {
		timeout = time.After(spec.Timeout)
	}
	if spec.Idle > 0 {
		idle = time.After(spec.Idle)
	}
	for {
		select {
		case <-s.exited:
			return Exited
		case <-ctx.Done():
			return Cancelled
		case <-timeout:
			return TimedOut
		case <-idle:
			left := spec.Idle - s.streams.silence()
			if left <= 0 {
				return Idled
			}
			idle = time.After(left)
		}
	}
}

func (s *supervised) stop() {
	_, _ = s.control.Write([]byte{0})
	// An unconfined child may have suspended its supervisor.
	_ = s.cmd.Process.Signal(syscall.SIGCONT)
}

// wait says how the program exited, once the supervisor has ended all its descendants.
func (s *supervised) wait() (exit exitReport) {
	if s.decoder.Decode(&exit) != nil {
		exit.Code = 128 + int(syscall.SIGKILL)
	}
	close(s.exited)
	if s.cmd.Wait() != nil {
		// The supervisor was killed. The program's process group is all that we can still reach.
		_ = syscall.Kill(-s.child, syscall.SIGKILL)
	}
	return exit
}

func (s *supervised) close() {
	closeAll(s.control, s.reports)
	s.streams.finish()
}
