package runs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"gateloop/harness/runstate"
	"gateloop/trace"
)

// StopWhen says how soon a run should stop.
type StopWhen string

// The two ways to stop. Both keep the work, and `resume` goes on from either.
const (
	// AfterStep lets the agent, the script or the gate that is at work finish.
	AfterStep StopWhen = "after-step"
	// Now is as an interrupt.
	Now StopWhen = "now"
)

// ErrStopped ends a run that was asked to [Stop]. It is a context.Canceled.
var ErrStopped error = stopped{}

type stopped struct{}

func (stopped) Error() string { return "stopped on request" }

func (stopped) Unwrap() error { return context.Canceled }

// stopFile lies beside the run's lock: no agent can write there, and no seal covers it.
func stopFile(r trace.Record) string { return filepath.Join(r.Dir, "locks", r.ID+".stop") }

// StopAsked returns the request that a live run has not yet met, or "".
func StopAsked(r trace.Record) StopWhen {
	when, _ := os.ReadFile(stopFile(r))
	return StopWhen(when)
}

// Stop asks a live run to stop, whichever process runs it. It does not wait.
func Stop(ctx context.Context, dir, id string, when StopWhen) error {
	store, rec, err := Find(ctx, dir, id)
	if store.Dir != "" && StartingNow(store, id) != nil {
		return trace.WriteFile(stopFile(store.Record(id)), []byte(when))
	}
	if attempt := Unpicked(ctx, dir, id); attempt != nil && store.Live(id) {
		err = trace.WriteFile(stopFile(store.Record(id)), []byte(when))
		for number := range attempt.Of {
			_ = Stop(ctx, dir, runstate.AttemptID(id, number+1), when) // it may have ended
		}
		return err
	}
	switch {
	case err != nil:
		return err
	case rec.Earlier > 0 || !store.Live(rec.ID):
		return fmt.Errorf("%s is not running", id)
	case StopAsked(rec) == Now:
		return nil
	}
	return trace.WriteFile(stopFile(rec), []byte(when))
}

// ForgetStop drops a request that came too late to be met, and what a crash left of a start. The caller holds the task's lock.
func ForgetStop(r trace.Record) { _, _ = os.Remove(stopFile(r)), os.Remove(startingFile(r)) }
