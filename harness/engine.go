package harness

import "context"

// Phase is a part of a program.
type Phase string

// The phases, in order. Done has no steps.
const (
	Preparation  Phase = "preparation"
	Loop         Phase = "loop"
	Finalization Phase = "finalization"
	Done         Phase = "done"
)

// Cursor is the next thing that a run does. A Step past the loop's last is the gate.
type Cursor struct {
	Phase     Phase `json:"phase"`
	Iteration int   `json:"iteration"`
	Step      int   `json:"step"`
}

// step is one slot of a phase. After a stop or a crash it runs again, on the edits it had made.
type step func(context.Context) error

// program is what the engine plays: steps once, steps in a loop that the gate ends, and steps once more.
type program struct {
	preparation, loop, finalization []step
	// ends is asked after each step of the loop whether the work so far goes to the gate.
	ends func() bool
}

// play runs p from the cursor to its end, saving the state after each step.
func (r *run) play(ctx context.Context, p *program) error {
	for at := &r.state.Cursor; at.Phase != Done; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.advance(ctx, p, at); err != nil {
			return err
		}
		if err := r.save(); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) advance(ctx context.Context, p *program, at *Cursor) error {
	steps := map[Phase][]step{Preparation: p.preparation, Loop: p.loop, Finalization: p.finalization}[at.Phase]
	switch {
	case at.Step < len(steps):
		if err := steps[at.Step](ctx); err != nil {
			return err
		}
		if at.Step++; at.Phase == Loop && p.ends() {
			at.Step = len(steps)
		}
	case at.Phase == Preparation:
		*at = Cursor{Phase: Loop, Iteration: 1}
	case at.Phase == Finalization:
		at.Phase = Done
	default:
		decision, err := r.gate(ctx)
		switch {
		case err != nil:
			return err
		case !decision.Final:
			*at = Cursor{Phase: Loop, Iteration: at.Iteration + 1}
		case decision.Blocking || len(p.finalization) == 0:
			at.Phase = Done
		default:
			at.Phase, at.Step = Finalization, 0
		}
	}
	return nil
}
