package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gateloop/gates/cond"
)

// The termination reasons that take no name.
const (
	Completed       = "completed"
	MaxLoopsReached = "max_loops_reached"
	Stopped         = "stopped"
)

// Cursor is a run's place in its workflow. It survives a JSON round trip at any point.
type Cursor struct {
	// Frames has one entry for the workflow, and one more for each sub-workflow under way.
	Frames []Frame `json:"frames"`
	// Halt is why the run was stopped short, if it was. It leaves the place as it is, for a resume.
	Halt string `json:"halt,omitempty"`
}

// Frame is the place in one workflow.
type Frame struct {
	State State `json:"state"`
	// Index counts the finished steps of the phase, or of the iteration.
	Index int `json:"index"`
	Due   due `json:"due,omitempty"`
	// Outcome is how the loop ended.
	Outcome string `json:"outcome,omitempty"`
	// Judged is true while no step has run since the gate did.
	Judged bool `json:"judged,omitempty"`
}

// due is what a frame must do before its next step.
type due string

const (
	dueCondition due = "condition"
	dueGate      due = "gate"
	dueIteration due = "iteration"
	dueEnd       due = "end"
)

// MoveKind says what the engine must do.
type MoveKind int

// The kinds of move.
const (
	// RunStep is answered with Finish or Stop.
	RunStep MoveKind = iota
	// RunGate is answered with Accept or Reject. The gate also sees the work of a loop whose rounds ran out.
	RunGate
	End
)

// Move is the next thing to do. Next gives the same one until it is answered.
type Move struct {
	Kind MoveKind
	Step *Step
	// Layers holds the settings of the step's workflows, outermost first, and then its own.
	Layers []Settings
	// Within names the sub-workflows that hold the step, outermost first.
	Within []string
	// Notes tells the log what happened since the last move.
	Notes []string
}

// Facts returns the values of gate and checks for the work so far. It is called only if a condition reads them.
type Facts func() (gate, checks any, err error)

// Start returns the cursor before w's first step.
func Start(w *Workflow, meta Meta) *Cursor {
	return &Cursor{Frames: []Frame{newFrame(w, json.RawMessage("{}"), meta)}}
}

func newFrame(w *Workflow, payload json.RawMessage, meta Meta) Frame {
	f := Frame{State: State{Phase: Preparation, Payload: payload, Meta: meta}}
	if len(w.Preparation) == 0 {
		f.Due = dueIteration
	}
	return f
}

func (c *Cursor) top() *Frame { return &c.Frames[len(c.Frames)-1] }

// State returns the state that the next step sees: inside a sub-workflow, that one's.
func (c *Cursor) State() State { return c.top().State }

// Root returns the outermost workflow's state, with the termination reason once there is one.
func (c *Cursor) Root() State {
	state := c.Frames[0].State
	if c.Halt != "" {
		state.TerminationReason = c.Halt
	}
	return state
}

// inner returns the workflow of the top frame, and a move with the way to it.
func (c *Cursor) inner(w *Workflow) (*Workflow, Move) {
	move := Move{Layers: []Settings{w.Settings}}
	for _, f := range c.Frames[:len(c.Frames)-1] {
		step := w.Steps(f.State.Phase)[f.Index]
		w = step.Workflow
		move.Layers, move.Within = append(move.Layers, w.Settings), append(move.Within, step.Name)
	}
	return w, move
}

// Next advances to the next thing that the engine must do. Its error is that of facts, or of a condition that does not compile.
func (c *Cursor) Next(root *Workflow, facts Facts) (Move, error) {
	var notes []string
	for c.Halt == "" {
		f, nested := c.top(), len(c.Frames) > 1
		w, move := c.inner(root)
		move.Notes = notes
		steps := w.Steps(f.State.Phase)
		switch {
		case f.Due == dueEnd && nested:
			notes = append(notes, fmt.Sprintf("workflow %s ended: %s", strings.Join(move.Within, "/"), f.Outcome))
			c.leave(root)
		case f.Due == dueEnd:
			f.State.TerminationReason = f.Outcome
			return Move{Kind: End, Notes: notes}, nil
		case f.Due == dueGate && f.Judged:
			f.Due = dueEnd
		case f.Due == dueGate && (nested || w.Ungated):
			c.Accept()
		case f.Due == dueGate:
			move.Kind = RunGate
			return move, nil
		case f.Due == dueCondition:
			holds, why, err := f.State.satisfies(w.Condition, facts)
			if err != nil {
				return Move{}, err
			}
			if why != "" {
				notes = append(notes, fmt.Sprintf("the end condition `%s` counts as false: %s", w.Condition, why))
			}
			if f.Due = ""; holds {
				f.Due = dueGate
			}
		case f.Due == dueIteration:
			f.iterate(w)
		case f.Index < len(steps) && steps[f.Index].Workflow != nil:
			c.Frames = append(c.Frames, newFrame(steps[f.Index].Workflow, f.State.Payload, f.State.Meta))
		case f.Index < len(steps):
			move.Step = &steps[f.Index]
			move.Layers = append(move.Layers, move.Step.Settings)
			return move, nil
		case f.State.Phase != Finalization:
			f.Due = dueIteration
		default:
			f.Due = dueGate
		}
	}
	return Move{Kind: End}, nil
}

// iterate starts the loop's next round, if there is one.
func (f *Frame) iterate(w *Workflow) {
	switch {
	case len(w.Loop) == 0:
		f.State.IsComplete, f.Due, f.Judged = true, dueGate, false
	case f.State.Iteration < w.MaxLoops:
		f.State.Phase, f.Index, f.Due = Loop, 0, ""
		f.State.Iteration++
	case w.FinalizeOnAbort:
		f.finalize(MaxLoopsReached)
	default:
		f.Outcome, f.Due = MaxLoopsReached, dueGate
	}
}

func (f *Frame) finalize(outcome string) {
	f.Outcome, f.State.TerminationReason = outcome, outcome
	f.State.Phase, f.Index, f.Due = Finalization, 0, ""
}

// Finish merges the update of the step that ran, which may be nil, and moves past that step.
// It returns what the log should say of the update.
func (c *Cursor) Finish(root *Workflow, u *Update) (notes []string) {
	w, _ := c.inner(root)
	f := c.top()
	steps := w.Steps(f.State.Phase)
	if u != nil {
		notes = f.State.apply(*u, steps[f.Index])
	}
	f.Index, f.Judged = f.Index+1, false
	// As in OpenLoop, preparation may find that there is nothing for the loop to do.
	if f.State.Phase == Loop || f.State.Phase == Preparation && f.Index == len(steps) {
		f.Due = dueCondition
	}
	return notes
}

// leave ends a sub-workflow, and merges its state into its parent's.
func (c *Cursor) leave(root *Workflow) {
	child := *c.top()
	c.Frames = c.Frames[:len(c.Frames)-1]
	w, _ := c.inner(root)
	parent := c.top()
	step := w.Steps(parent.State.Phase)[parent.Index]
	ending := object{{"termination_reason", encode(child.Outcome)}, {"iterations", encode(child.State.Iteration)}}
	// The child began with its parent's payload, so its own is the two merged.
	parent.State.Payload = merge(child.State.Payload, object{{"workflows", object{{step.Name, ending.encode()}}.encode()}}.encode())
	if step.CanComplete {
		parent.State.IsComplete = child.Outcome == Completed
	}
	c.Finish(root, nil)
}

// Accept answers RunGate: no agent need do more for the work.
func (c *Cursor) Accept() {
	f := c.top()
	f.State.Payload, f.Judged = without(f.State.Payload, gateKey), true
	if f.Outcome == "" {
		f.finalize(Completed)
	}
}

// Reject answers RunGate: the work needs another round. The verdict, unless it is nil, enters the state as payload.gate.
// Once the loop is over, the workflow ends all the same.
func (c *Cursor) Reject(root *Workflow, verdict any) {
	f := c.top()
	f.State.IsComplete, f.Judged = false, true
	if f.State.Payload = without(f.State.Payload, gateKey); verdict != nil {
		f.State.Payload = merge(f.State.Payload, object{{gateKey, encode(verdict)}}.encode())
	}
	if c.Looping(root) {
		f.Due = dueIteration
	} else {
		f.Outcome = cmp.Or(f.Outcome, Completed)
	}
}

// Looping reports whether the workflow has a loop that is not over.
func (c *Cursor) Looping(root *Workflow) bool { return len(root.Loop) > 0 && c.Outcome() == "" }

// Outcome returns how the outermost loop ended, or "" before it has.
func (c *Cursor) Outcome() string { return c.Frames[0].Outcome }

// Ended reports whether Next has nothing more to give.
func (c *Cursor) Ended() bool { return c.Halt != "" || c.Frames[0].Due == dueEnd }

// Stop ends the run where it stands.
func (c *Cursor) Stop(reason string) { c.Halt = reason }

// Reopen lets a run go on: after its last finished step, or with more rounds if it had come to its end.
func (c *Cursor) Reopen() {
	c.Halt = ""
	if f := &c.Frames[0]; f.Due == dueEnd {
		f.State.Phase, f.State.TerminationReason, f.State.IsComplete = Loop, "", false
		f.Outcome, f.Due = "", dueIteration
	}
}

// RoundsBegun counts the rounds of the outermost loop in which a step has run.
func (c *Cursor) RoundsBegun() int {
	f := c.Frames[0]
	untouched := func(f Frame) bool { return f.Index == 0 && f.Due == "" && f.State.Phase != Finalization }
	if f.State.Phase == Loop && !slices.ContainsFunc(c.Frames, func(f Frame) bool { return !untouched(f) }) {
		return f.State.Iteration - 1
	}
	return f.State.Iteration
}

// Regate has the gate judge the loop's last round again, before anything else.
func (c *Cursor) Regate() {
	f := &c.Frames[0]
	c.Halt, f.State.Phase, f.State.TerminationReason = "", Loop, ""
	f.Outcome, f.Due, f.Judged = "", dueGate, false
}

// ConditionNames lists the variables of an end condition.
var ConditionNames = []string{"is_complete", "iteration", "termination_reason", "phase", "payload", "meta", "gate", "checks"}

func (s State) satisfies(source string, facts Facts) (holds bool, why string, err error) {
	if source == "" {
		return true, "", nil
	}
	condition, err := cond.Compile(source, ConditionNames)
	if err != nil {
		return false, "", err
	}
	vars := map[string]any{
		"is_complete": s.IsComplete, "iteration": s.Iteration, "termination_reason": s.TerminationReason,
		"phase": string(s.Phase), "payload": s.Payload, "meta": s.Meta,
	}
	holds, why = condition.Eval(vars)
	// The checks are costly, so they run only if the answer turns on them.
	if !strings.HasPrefix(why, "NameError") {
		return holds, why, nil
	}
	if vars["gate"], vars["checks"], err = facts(); err != nil {
		return false, "", err
	}
	holds, why = condition.Eval(vars)
	return holds, why, nil
}
