package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Trace is traces/ID.json: what happened for one task, in order.
type Trace struct {
	SchemaVersion int    `json:"schemaVersion"`
	ID            string `json:"id"`
	Task          string `json:"task"`
	// Type is the task's type, where one was given or inferred.
	Type      string    `json:"type,omitempty"`
	Agent     string    `json:"agent"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	// FinalState is the latest decision, or "open" before the first.
	FinalState string `json:"finalState"`
	Steps      []Step `json:"steps"`
}

// Step is one entry of a Trace.
type Step struct {
	At        time.Time `json:"at"`
	Iteration int       `json:"iteration,omitempty"`
	// Action says what was done: plan, executor, check, decision.
	Action  string `json:"action"`
	Summary string `json:"summary"`
	// Trusted is true for what Gateloop did itself, and false for an agent's account.
	Trusted  bool     `json:"trusted"`
	Command  string   `json:"command,omitempty"`
	ExitCode *int     `json:"exitCode,omitempty"`
	Files    []string `json:"files,omitempty"`
}

// NewTrace opens a trace.
func NewTrace(id, task, agent string) *Trace {
	now := time.Now().UTC()
	return &Trace{SchemaVersion: SchemaVersion, ID: id, Task: task, Agent: agent, CreatedAt: now, UpdatedAt: now, FinalState: "open", Steps: []Step{}}
}

// Add appends steps, dating those that have no time.
func (t *Trace) Add(steps ...Step) {
	t.UpdatedAt = time.Now().UTC()
	for _, s := range steps {
		if s.At.IsZero() {
			s.At = t.UpdatedAt
		}
		t.Steps = append(t.Steps, s)
	}
}

// ErrNoTrace means that a trace has not been opened.
var ErrNoTrace = errors.New("there is no trace")

// OpenTrace reads the trace with the given id. What a link leads to is no trace.
func (s Store) OpenTrace(id string) (*Trace, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	path := s.Record(id).Trace()
	for name, kind := range map[string]fs.FileMode{s.Dir: fs.ModeDir, filepath.Dir(path): fs.ModeDir, path: 0} {
		if info, err := os.Lstat(name); err != nil && !errors.Is(err, fs.ErrPermission) || err == nil && info.Mode().Type() != kind {
			return nil, fmt.Errorf("%w %q here; `gateloop run TASK` opens one and prints its id", ErrNoTrace, id)
		}
	}
	var t Trace
	return &t, ReadJSON(path, &t)
}
