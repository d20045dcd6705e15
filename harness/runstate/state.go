// Package runstate holds state.json: all that a run needs to go on from where it stopped, or to be judged again.
package runstate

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
	"gateloop/internal/environ"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/trace/chain"
	"gateloop/workflows"
)

// State is state.json. Saving it is what makes a step done; every other file can be written again.
type State struct {
	SchemaVersion int            `json:"schemaVersion"`
	Summary       record.Summary `json:"summary"`

	// Config has the flags laid over it, and is fixed when the run starts.
	Config config.Config `json:"config"`
	// Sub is the folder that agents start in, from the repository's root. StartDir is where the user's relative paths start.
	Sub      string `json:"sub,omitempty"`
	StartDir string `json:"startDir"`
	// BaseRef, Transcript and Apply are the request's Base, Transcript and Apply.
	BaseRef    string `json:"baseRef,omitempty"`
	Transcript string `json:"transcript,omitempty"`
	Apply      bool   `json:"apply,omitempty"`
	// Attempt is nil unless the run competes with others.
	Attempt *Attempt `json:"attempt,omitempty"`

	// Exam is nil unless an examiner writes tests for the run. DroppedTests names those of any exam that a person has dropped.
	Exam         *Exam    `json:"exam,omitempty"`
	DroppedTests []string `json:"droppedTests,omitempty"`

	// Workflow has the run's steps, and Cursor its place among them. Both are nil in a record of `verify`.
	Workflow *workflows.Workflow `json:"workflow"`
	Cursor   *workflows.Cursor   `json:"cursor"`
	// Flow is nil unless the workflow was read from a file.
	Flow *Flow `json:"flow,omitempty"`
	// Work is that of the workspace whose edits are the run's patch.
	Work

	// Judged is the tree that the gate compares with: Summary.BaseTree, unless there is a BaseRef, whose merge base is JudgedCommit.
	JudgedCommit checkpoint.ID `json:"judgedCommit,omitempty"`
	Judged       checkpoint.ID `json:"judged"`
	// Accepted is the last tree that the gate saw whole and found nothing forbidden in, and Open what it asked of it.
	Accepted checkpoint.ID   `json:"accepted"`
	Open     []gates.Finding `json:"open,omitempty"`
	// History is what the gate remembers of each iteration, and Feedback what it said of the last.
	History  []gates.Pass     `json:"history,omitempty"`
	Feedback *prompt.Feedback `json:"feedback,omitempty"`
	// Replied counts the passes of History that came before the last reply. Rework is what that reply, or a batch, wants changed.
	Replied int              `json:"replied,omitempty"`
	Rework  *evidence.Rework `json:"rework,omitempty"`
	// Mend is nil unless a batch has sent an accepted patch back to its agent.
	Mend *Mend `json:"mend,omitempty"`
	// Session is that of the task's own agent, and nil if it has none.
	Session *Session `json:"session,omitempty"`
	// Repack is the evidence that the context was last packed around.
	Repack []gates.Finding `json:"repack,omitempty"`

	// Elapsed is how long processes have worked on the run, as of the last [State.Tick]. Waited is the part spent on rate limits.
	Elapsed time.Duration `json:"elapsed"`
	Waited  time.Duration `json:"waited,omitempty"`
	// Starved is true if the run's batch had spent its budget when the run last looked.
	Starved bool `json:"starved,omitempty"`

	// Env is what the init_script sets, once [State.RunInitScript] has run it. It is never stored.
	Env           environ.Changes `json:"-"`
	initScriptRan bool
	// ticked is when Elapsed was last brought up to date.
	ticked time.Time
}

// Work is what is stored of one workspace, and of the agents' calls in it.
type Work struct {
	// Editing is true while the worktree may hold edits that no snapshot has.
	// At any other time it may be half made, and is never read.
	Editing bool `json:"editing,omitempty"`
	// Provided is what the setup command changed in the worktree.
	Provided []checkpoint.Change `json:"provided,omitempty"`
	// LeftOut is what the last snapshot could not take.
	LeftOut []checkpoint.LeftOut `json:"leftOut,omitempty"`
	// PassStart is the tree at the start of this iteration.
	PassStart checkpoint.ID `json:"passStart"`
	// Agent is the account of this iteration's last call, and nil once the gate has seen it.
	Agent *evidence.Agent `json:"agent,omitempty"`
	// Outside is set while unconfined code runs, and Escapes lists what such code has changed.
	Outside *Outside `json:"outside,omitempty"`
	Escapes []string `json:"escapes,omitempty"`
}

// Outside is the state of all that unconfined code could change and must not.
type Outside struct {
	Git checkpoint.Fingerprint `json:"git"`
	// Checkout is the user's tree, unless the agent is meant to edit it.
	Checkout checkpoint.ID `json:"checkout,omitempty"`
	// Files holds a digest of each file in the run's record that Gateloop is done with.
	Files chain.Files `json:"files"`
}

// Mend is where a run starts that makes an accepted patch anew.
type Mend struct {
	evidence.Mend
	// Key is the batch's name for that patch.
	Key string `json:"key"`
	// Carried is the base with as much of the patch as could be merged, and Told the part of the prompt that explains it.
	Carried checkpoint.ID `json:"carried"`
	Told    string        `json:"told"`
}

// Session is an agent CLI's conversation.
type Session struct {
	ID string `json:"id"`
	// Usage is what it has cost so far.
	Usage trace.Usage `json:"usage"`
	// Owner is a digest of the executor and the folder that it began with.
	Owner string `json:"owner"`
}

// Attempt is a run's place among those that compete for a task.
type Attempt struct {
	// Number counts from 1 up to Of.
	Number int `json:"number"`
	Of     int `json:"of"`
	// Apply asks for the best one's patch to be applied.
	Apply bool `json:"apply,omitempty"`
	// Exam is the ID of the one exam that all of them have, if they have any.
	Exam string `json:"exam,omitempty"`
}

// Exam says where a run's exam is.
type Exam struct {
	// ID names it on the repository's private side, where it is written.
	ID string `json:"id"`
	// Adopted is true once it is in the run's own record.
	Adopted bool `json:"adopted,omitempty"`
}

// MaxAttempts bounds the runs of one task.
const MaxAttempts = 64

// AttemptID returns the id of an attempt at the task with this id.
func AttemptID(id string, number int) string { return fmt.Sprintf("%s.%d", id, number) }

// Iteration returns the round of the outermost loop, which is 0 before the first.
func (s *State) Iteration() int { return s.Cursor.Root().Iteration }

// SetMaxLoops sets the round with which the outermost loop ends.
func (s *State) SetMaxLoops(n int) { s.Summary.MaxLoops, s.Workflow.MaxLoops = n, n }

// GoOn lets a run that has ended have more rounds, or go on after the step at which it was halted.
func (s *State) GoOn() {
	s.Cursor.Reopen()
	if w := s.Summary.Workflow; w != nil {
		w.TerminationReason, w.Detail = "", ""
	}
}

// InPlace reports whether agents edit the user's own checkout.
func (s *State) InPlace() bool { return s.Config.Checkpoint == gates.InPlace }

// Tick adds to Elapsed the time since the last call, if there was one, and returns it.
func (s *State) Tick() time.Duration {
	now := time.Now()
	if !s.ticked.IsZero() {
		s.Elapsed += now.Sub(s.ticked)
	}
	s.ticked = now
	return s.Elapsed
}

// Load reads the state of a run that has a loop. For a record with no state.json, its error is a [record.ErrNoAgent].
func Load(r trace.Record) (*State, error) {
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

// SaveVerdict writes the state.json of a verdict that no loop led to: its summary, and the config that it was judged under in the folder sub.
func SaveVerdict(r trace.Record, sum record.Summary, cfg config.Config, sub string) error {
	return (&State{SchemaVersion: trace.SchemaVersion, Summary: sum, Config: cfg, Sub: sub, Judged: sum.BaseTree}).Save(r)
}
