package harness

import "fmt"

// NoteKind says what a progress note is about.
type NoteKind string

// The kinds of notes.
const (
	// Stage starts a stretch of work: the agent's turn, the checks, a wait.
	Stage NoteKind = "stage"
	// Activity is one thing that the agent did.
	Activity NoteKind = "activity"
	// Decided carries a decision's action, and its first reason as the text.
	Decided NoteKind = "decision"
	Warning NoteKind = "warning"
)

// Note is one line of progress. Its text may come from an agent or a repository.
type Note struct {
	Kind      NoteKind `json:"kind"`
	Iteration int      `json:"iteration,omitempty"`
	Action    string   `json:"action,omitempty"`
	Text      string   `json:"text"`
}

// Progress receives a run's notes, one at a time. It may be nil.
type Progress func(Note)

func (r *run) note(kind NoteKind, format string, args ...any) {
	r.tell(Note{Kind: kind, Text: fmt.Sprintf(format, args...)})
}

func (r *run) tell(n Note) {
	if r.progress != nil {
		n.Iteration = r.state.Cursor.Iteration
		r.progress(n)
	}
}
