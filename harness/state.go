package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/workflows"
)

// State is state.json: all that a run needs to go on from where it stopped.
// Saving it is what makes a step done; every other file can be written again.
type State struct {
	SchemaVersion int            `json:"schemaVersion"`
	Summary       record.Summary `json:"summary"`

	// Config has the flags laid over it, and is fixed when the run starts.
	Config     config.Config `json:"config"`
	Sub        string        `json:"sub,omitempty"`
	StartDir   string        `json:"startDir"`
	BaseRef    string        `json:"baseRef,omitempty"`
	Transcript string        `json:"transcript,omitempty"`
	Apply      bool          `json:"apply,omitempty"`
	Attempt    *Attempt      `json:"attempt,omitempty"`

	Workflow *workflows.Workflow `json:"workflow"`
	Cursor   *workflows.Cursor   `json:"cursor"`
	// Flow is nil in orchestrate.
	Flow *Flow `json:"flow,omitempty"`
	// Editing is true while the worktree may hold edits that no snapshot has.
	// At any other time it may be half made, and is never read.
	Editing bool `json:"editing,omitempty"`

	// Provided is what the setup command changed in the worktree.
	Provided []checkpoint.Change `json:"provided,omitempty"`
	// LeftOut is what the last snapshot could not take.
	LeftOut []checkpoint.LeftOut `json:"leftOut,omitempty"`

	// Judged is the tree that the gate compares with: Summary.BaseTree, unless there is a BaseRef, whose merge base is JudgedCommit.
	JudgedCommit checkpoint.ID `json:"judgedCommit,omitempty"`
	Judged       checkpoint.ID `json:"judged"`
	// Accepted is the last tree that the gate saw whole and found nothing forbidden in, and Open what it asked of it.
	Accepted checkpoint.ID   `json:"accepted"`
	Open     []gates.Finding `json:"open,omitempty"`
	// PassStart is the tree at the start of this iteration.
	PassStart checkpoint.ID `json:"passStart"`

	History  []gates.Pass     `json:"history,omitempty"`
	Feedback *prompt.Feedback `json:"feedback,omitempty"`
	// Agent is the account of this iteration's last call.
	Agent *evidence.Agent `json:"agent,omitempty"`
	// Outside is set while unconfined code runs, and Escapes lists what such code has changed.
	Outside *Outside `json:"outside,omitempty"`
	Escapes []string `json:"escapes,omitempty"`
	// Repack is the evidence that the context was last packed around.
	Repack []gates.Finding `json:"repack,omitempty"`

	// Elapsed is the time of earlier sittings, and Waited that spent on rate limits.
	Elapsed time.Duration `json:"elapsed"`
	Waited  time.Duration `json:"waited,omitempty"`

	// Starved is true where the last sitting met the end of its batch's budget.
	Starved bool `json:"starved,omitempty"`

	// pool is this sitting's.
	pool *Pool
}

// iteration returns the round of the outermost loop, which is 0 before the first.
func (s *State) iteration() int { return s.Cursor.Root().Iteration }

func loadState(r trace.Record) (*State, error) {
	var s State
	err := trace.ReadJSON(record.StateFile(r), &s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w", r.Name(), record.ErrNoAgent)
	}
	if err == nil && (s.Workflow == nil || s.Cursor == nil || len(s.Cursor.Frames) == 0) {
		err = fmt.Errorf("%s has no loop to go on with", r.Name())
	}
	return &s, err
}

// Save writes state.json, with its secrets masked.
func (s *State) Save(r trace.Record) error {
	hidden, err := s.rewritten(secret.NewMasker(s.environ()).Hide)
	if err != nil {
		return err
	}
	return trace.WriteJSON(record.StateFile(r), hidden)
}
