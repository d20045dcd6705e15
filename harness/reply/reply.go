// Package reply takes what a person says to a run's agent, whether the run has ended or is live.
package reply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/trace"
)

// MaxText bounds a reply.
const MaxText = 256 << 10

// Request is one reply.
type Request struct {
	// Repo is a folder in the repository, and ID names the run.
	Repo, ID string
	Text     string
	// Options may name another executor, or other limits. Its MaxLoops counts from the reply.
	config.Options
	// Apply applies what is new, if it is finalized.
	Apply bool
	// KeepExam is as in [record.Reply].
	KeepExam bool
}

// ErrPosted is no failure: the run is live in another process, and has been given the reply.
var ErrPosted = errors.New("the run is live, and gets the reply at its next step")

// Check refuses a text that cannot be a reply.
func Check(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("the reply is empty; say what the agent should know or do")
	case len(text) > MaxText:
		return fmt.Errorf("the reply is longer than the limit of %d KiB", MaxText>>10)
	}
	return nil
}

// Send takes a run on to its next ending with the reply. Its results are as those of [loop.Orchestrate], or else [ErrPosted].
func Send(ctx context.Context, req Request, progress harness.Progress) (*record.Summary, error) {
	if err := errors.Join(Check(req.Text), req.Validate()); err != nil {
		return nil, err
	}
	if runs.Unpicked(ctx, req.Repo, req.ID) != nil {
		return nil, fmt.Errorf("the best attempt at %s has not been picked; wait for that or resume it, or reply to one attempt, such as %s",
			req.ID, runstate.AttemptID(req.ID, 1))
	}
	store, rec, err := runs.Find(ctx, req.Repo, req.ID)
	if err != nil {
		return nil, err
	}
	reply := record.Reply{Text: harness.Masked(strings.TrimSpace(req.Text)), By: harness.Account(), At: time.Now().UTC(), KeepsExam: req.KeepExam}
	more := loop.Request{Request: harness.Request{Options: req.Options, Apply: req.Apply}, Reply: &reply}
	// A run that holds its lock with no inbox is just starting or ending, or is being applied.
	for told := false; ; told = true {
		if rec.Earlier > 0 || !store.Live(rec.ID) {
			if sum, err := loop.Resume(ctx, req.Repo, req.ID, more, progress); sum != nil || !errors.Is(err, trace.ErrLive) {
				return sum, err
			}
		}
		if err := req.post(store, rec, reply); err != nil {
			return nil, err
		}
		if !told {
			progress.Tell(harness.Note{Kind: harness.Stage, Text: "waiting until " + req.ID + " can take the reply"})
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// post returns [ErrPosted] if a live run has taken the reply, and nil if none takes one now.
func (req Request) post(store trace.Store, rec trace.Record, reply record.Reply) error {
	if sum, err := record.Load(store, rec); err != nil || sum.Status != record.Running {
		return nil //nolint:nilerr // the next try tells what is wrong
	}
	s, err := runstate.Load(rec)
	if err != nil {
		return err
	}
	if err := loop.CheckRepliable(s); err != nil {
		return err
	}
	if req.Apply || !reflect.DeepEqual(req.Options, config.Options{}) {
		return fmt.Errorf("%s is running, and keeps its agent and its limits; reply with no flags, or stop it first", req.ID)
	}
	if posted, err := runs.InboxOf(rec).Post(reply); !posted {
		return err
	}
	return ErrPosted
}
