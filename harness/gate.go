package harness

import (
	"context"
	"fmt"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/harness/setup/initfiles"
	"gateloop/trace"
)

// gate judges the work so far, records the verdict, and readies the next iteration if there is one.
// unfinished says why a workflow stops short of its end, if it does.
func (r *run) gate(ctx context.Context, unfinished string) (gates.Decision, error) {
	s, sum := r.state, &r.state.Summary
	r.note(Stage, "running the checks")
	e, err := r.gather(ctx)
	if err != nil {
		return gates.Decision{}, err
	}
	// A later verdict on one iteration, as after finalization, takes the earlier one's place.
	if last := len(sum.Iterations) - 1; last >= 0 && sum.Iterations[last].Iteration == s.iteration() {
		sum.Iterations, s.History = sum.Iterations[:last], s.History[:len(s.History)-1]
	}
	result, err := r.judge.Decide(gates.Input{Evidence: e, History: s.History, Spent: r.spent(), State: s.Cursor.State().Digest(), Unfinished: unfinished})
	if err != nil {
		return gates.Decision{}, err
	}
	verdict, d, n := record.Verdict{Result: result, Base: sum.Base}, result.Decision, s.iteration()
	it := verdict.Iteration(r.record, n)
	r.trace.Add(verdict.Steps(n)...)
	r.trace.FinalState = string(d.Action)
	if err := trace.WriteFile(r.record.Iteration(n, "diff.patch"), r.patch); err != nil {
		return d, err
	}
	if err := record.WriteIteration(r.record, it, verdict, *r.trace); err != nil {
		return d, err
	}
	r.tell(Note{Kind: Decided, Action: string(d.Action), Text: d.Reasons[0]})

	r.advise(result.Verdict)

	// From here the iteration counts as judged, so an interrupt waits for the state to say so.
	ctx = context.WithoutCancel(ctx)
	feedback := &prompt.Feedback{Action: d.Action, Findings: verdict.Blocking()}
	switch {
	case d.Action == gates.Rollback:
		if err := r.rollBack(ctx, feedback); err != nil {
			return d, err
		}
	case !e.Partial() && d.Action != gates.Block:
		s.Accepted, s.Open = sum.Tree, feedback.Findings
	}
	if d.Action == gates.Repack {
		s.Repack = feedback.Findings
		if err := r.pack(ctx); err != nil {
			return d, err
		}
	}
	s.Feedback, s.Agent, s.PassStart = feedback, nil, sum.Tree
	s.History = append(s.History, result.Input.Remember(result.Verdict))
	sum.Judged(it, verdict)
	if d.Final {
		return d, nil // the ending reports
	}
	return d, r.report()
}

// gather collects the evidence on the latest snapshot, and adds what only the loop knows.
func (r *run) gather(ctx context.Context) (*evidence.Evidence, error) {
	s, sum := r.state, &r.state.Summary
	if err := r.watchOutside(ctx); err != nil {
		return nil, err
	}
	e, err := r.collect(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.compareOutside(ctx); err != nil { // the checks ran the agent's code
		return nil, err
	}
	e.Agent, e.Context, e.Escapes, e.LeftOut = s.Agent, r.context, s.Escapes, s.LeftOut
	if s.Judged != sum.BaseTree {
		e.Inherited = slices.DeleteFunc(e.Paths(), func(p string) bool { return slices.Contains(sum.ChangedFiles, r.mask.String(p)) })
		e.Initialized = slices.DeleteFunc(initfiles.Initialized(ctx, r.repo, e.Base, e.Tree, e.Changes), func(p string) bool { return !slices.Contains(e.Inherited, p) })
	}
	return e, nil
}

// collect gathers the evidence on the latest snapshot. A workflow can ask several times about one tree, and pays once.
func (r *run) collect(ctx context.Context) (e *evidence.Evidence, err error) {
	tree := r.state.Summary.Tree
	if r.state.Agent.CannotWork() {
		return r.judge.Compare(ctx, tree)
	}
	if r.cast == nil {
		return r.check(ctx, r.spent() == "")
	}
	if r.cast.evidence == nil || r.cast.evidence.Tree != tree {
		if e, err = r.check(ctx, false); err != nil {
			return nil, err
		}
		r.cast.evidence = e
	}
	return new(*r.cast.evidence), nil
}

// check collects the evidence on the latest snapshot, when it is this run's turn.
func (r *run) check(ctx context.Context, quick bool) (e *evidence.Evidence, err error) {
	err = r.state.pool.checking(ctx, func() (err error) {
		e, err = r.judge.Collect(ctx, r.state.Summary.Tree, quick)
		return err
	})
	return e, err
}

// rollBack returns to the last acceptable tree, and offers the agent the part of its patch that no finding names.
func (r *run) rollBack(ctx context.Context, f *prompt.Feedback) error {
	s := r.state
	changes, err := r.repo.Diff(ctx, s.Accepted, s.Summary.Tree)
	if err != nil {
		return err
	}
	var innocent []checkpoint.File
	for _, c := range changes {
		guilty := func(f gates.Finding) bool {
			return f.Action == gates.Rollback && f.File != "" && (f.File == c.Path || f.File == c.OldPath)
		}
		if c.Binary || slices.ContainsFunc(f.Findings, guilty) {
			continue
		}
		if c.Status == checkpoint.Renamed {
			innocent = append(innocent, checkpoint.File{Path: c.OldPath})
		}
		innocent = append(innocent, checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode})
	}
	if len(innocent) > 0 {
		tree, err := r.repo.Overlay(ctx, s.Accepted, innocent)
		if err != nil {
			return err
		}
		patch, err := r.repo.Patch(ctx, s.Accepted, tree)
		if err != nil {
			return err
		}
		if err := trace.WriteFile(r.record.Iteration(s.iteration(), "reuse.patch"), patch); err != nil {
			return err
		}
		if f.Reuse = r.judge.Mask.String(string(patch)); len(f.Reuse) > prompt.MaxReuse {
			f.Reuse = f.Reuse[:prompt.MaxReuse] + "\n[the rest is too long to show]"
		}
	}
	f.Open, s.LeftOut = s.Open, nil
	if err := r.space.worktree.Reset(ctx, s.Accepted); err != nil {
		return fmt.Errorf("roll the worktree back: %w", err)
	}
	return r.export(ctx, s.Accepted)
}
