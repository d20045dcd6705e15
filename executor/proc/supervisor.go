package proc

import (
	"bufio"
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// The supervisor is a copy of our own binary that stands between us and a program.
// It adopts the program's orphans, and ends them all when the program exits, when it is told to,
// or when the control pipe closes because we died.
//
// It reads a job from the control pipe, and then at most one byte, which means stop.
// It writes a startReport to the report pipe, and then an exitReport.
const (
	// supervisorName leaves out the product's name, so that killing Gateloop by name spares its supervisors.
	supervisorName = "child-process-supervisor"
	controlFD      = 3
	reportFD       = 4

	// orphanGrace is the time between SIGTERM and SIGKILL when nobody is left to read the program's last words.
	orphanGrace = 200 * time.Millisecond
	// killPatience bounds the wait for a process that SIGKILL does not end, such as one stuck in the kernel.
	killPatience = 30 * time.Second
)

// reachedOut is set once a [Policy.Closed] has refused the program something.
var reachedOut atomic.Bool

type job struct {
	Program program
	Access  *access // if the supervisor is to enforce it
	Spool   bool
	Grace   time.Duration
}

type startReport struct {
	Pid     int
	Errno   syscall.Errno // why the system would not run the program
	Failure string        // any other reason for not starting it
}

type exitReport struct {
	Code       int
	ReachedOut bool
}

// Entering here works in any binary that links this package, tests included,
// and comes before the costly start-up work of the libraries, which build patterns and tables.
func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		syscall.Exit(supervise())
	}
}

func supervise() int {
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(reportFD)
	control := bufio.NewReader(os.NewFile(controlFD, "control"))
	reports := gob.NewEncoder(os.NewFile(reportFD, "reports"))
	var job job
	if gob.NewDecoder(control).Decode(&job) != nil {
		return 1
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	pid, err := job.start()
	report := startReport{Pid: pid}
	if err != nil && !errors.As(err, &report.Errno) {
		report.Failure = err.Error()
	}
	// If our parent is gone, the control pipe says so below.
	_ = reports.Encode(report)
	if err != nil {
		return 1
	}

	stop := make(chan time.Duration, 2)
	go func() {
		if _, err := control.ReadByte(); err != nil {
			stop <- orphanGrace
		} else {
			stop <- job.Grace
		}
	}()
	tree := tree{root: pid, spooled: job.Spool, reaped: make(chan struct{})}
	go tree.reap(func(code int) {
		_ = reports.Encode(exitReport{code, reachedOut.Load()})
		stop <- job.Grace
	})
	var poll <-chan time.Time
	if job.Spool {
		poll = time.Tick(spoolPoll)
	}
	for {
		select {
		case <-poll:
			tree.throttle()
		case <-signals:
			tree.end(job.Grace)
			return 0
		case grace := <-stop:
			tree.end(grace)
			return 0
		}
	}
}

// exec starts the program in a new session, on the supervisor's standard files.
func (p program) exec() (pid int, err error) {
	return syscall.ForkExec(p.Path, p.Argv, &syscall.ProcAttr{
		Dir: p.Dir, Env: p.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
}

// tree is a program and its descendants, as the supervisor sees them.
type tree struct {
	root    int
	reaped  chan struct{} // closed when the supervisor has no child left
	spooled bool          // its standard output is a spool
	paused  bool
}

func (t *tree) reap(onExit func(code int)) {
	defer close(t.reaped)
	for exited := false; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		// In a long run, a later orphan may be given the same pid.
		if pid == t.root && !exited {
			exited = true
			onExit(exitCode(status))
		}
	}
}

// signal reports whether there was any process to signal.
func (t *tree) signal(sig syscall.Signal) bool {
	pids := descendants(t.root)
	for _, pid := range pids {
		// A signal to a group also reaches a child that is being forked. The program has its own session,
		// so these groups hold only its descendants. SIGTERM can be caught, and must come only once.
		if group, err := syscall.Getpgid(pid); err == nil && group > 1 && sig != syscall.SIGTERM {
			_ = syscall.Kill(-group, sig)
		}
		_ = syscall.Kill(pid, sig)
	}
	return len(pids) > 0
}

// throttle pauses the tree while the reader of the spool catches up.
func (t *tree) throttle() {
	switch backlog := spoolBacklog(syscall.Stdout); {
	case backlog > spoolHigh:
		t.paused = true
		t.signal(syscall.SIGSTOP)
	case t.paused && backlog <= spoolLow:
		t.paused = false
		t.signal(syscall.SIGCONT)
	}
}

// end asks every process to stop, and after the grace kills until none is left.
func (t *tree) end(grace time.Duration) {
	if t.signal(syscall.SIGTERM) && !t.paused {
		t.signal(syscall.SIGCONT)
	}
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); {
		if t.gone(spoolPoll) {
			return
		}
		if t.spooled {
			t.throttle()
		}
	}
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); {
		t.signal(syscall.SIGKILL)
		if t.gone(time.Millisecond) {
			return
		}
	}
}

// gone waits a moment for the tree to be empty.
func (t *tree) gone(wait time.Duration) bool {
	timeout := time.After(wait)
	select {
	case <-t.reaped:
		if adoptsOrphans || len(descendants(t.root)) == 0 {
			return true
		}
		<-timeout
	case <-timeout:
	}
	return false
}

// below lists the processes under the given ones, parents first.
func below(children func(pid int) []int, pids ...int) []int {
	seen := map[int]bool{}
	for _, pid := range pids {
		seen[pid] = true
	}
	roots := len(pids)
	for i := 0; i < len(pids); i++ {
		for _, child := range children(pids[i]) {
			if !seen[child] {
				seen[child] = true
				pids = append(pids, child)
			}
		}
	}
	return pids[roots:]
}
