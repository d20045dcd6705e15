package harness

// NoteKind says what a progress note is about.
type NoteKind string

// The kinds of notes.
const (
	// Stage starts a stretch of work: the agent's turn, the checks, a wait.
	Stage NoteKind = "stage"
	// Ran says how a run of a check ended. Its start is a Stage.
	Ran NoteKind = "ran"
	// Activity is one thing that the agent did.
	Activity NoteKind = "activity"
	// Decided carries a decision's action, and its first reason as the text.
	Decided NoteKind = "decision"
	Warning NoteKind = "warning"
	// Output is what an agent or a script printed, and may have many lines.
	Output NoteKind = "output"
	// Updated carries a step's update of the state.
	Updated NoteKind = "update"
	// Yielding says that another program may now ask on the terminal, so nothing is to be redrawn until the next stage.
	Yielding NoteKind = "yield"
	// Asking carries a Question.
	Asking NoteKind = "question"
)

// Note is one line of progress. Its text may come from an agent or a repository.
type Note struct {
	Kind      NoteKind  `json:"kind"`
	Iteration int       `json:"iteration,omitempty"`
	Action    string    `json:"action,omitempty"`
	Text      string    `json:"text"`
	Question  *Question `json:"-"`
}

// Question asks a person for a yes. A Progress that can ask sets Yes before it returns, and gives up when Cancel closes.
type Question struct {
	Yes    bool
	Cancel <-chan struct{}
}

// Progress receives a run's notes, one at a time. It may be nil.
type Progress func(Note)

// Tell passes n on, unless p is nil.
func (p Progress) Tell(n Note) {
	if p != nil {
		p(n)
	}
}

// OfChecks returns what tells p of each run of a check, in the form of a checks.Follower.
func (p Progress) OfChecks(iteration int) func(line string, ended bool) {
	return func(line string, ended bool) {
		n := Note{Kind: Stage, Iteration: iteration, Text: line}
		if ended {
			n.Kind = Ran
		}
		p.Tell(n)
	}
}
