package harness

import (
	"context"

	"gateloop/workflows"
)

// play runs the workflow from the cursor to its end, saving the state before each move.
// Orchestrate is a workflow with one agent in its loop, whose every pass goes to the gate.
func (r *run) play(ctx context.Context) error {
	s := r.state
	facts := func() (gate, checks any, err error) { return r.facts(ctx) }
	for {
		move, err := s.Cursor.Next(s.Workflow, facts)
		for _, note := range move.Notes {
			r.note(Warning, "%s", note)
		}
		if err == nil {
			err = r.save()
		}
		switch {
		case err != nil || move.Kind == workflows.End:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case StopAsked(r.record) != "":
			return ErrStopped
		case move.Kind == workflows.RunGate:
			err = r.passGate(ctx)
		case s.Flow == nil:
			err = r.work(ctx)
		default:
			err = r.step(ctx, move)
		}
		if err != nil {
			return err
		}
	}
}
