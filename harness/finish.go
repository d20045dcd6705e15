package harness

import (
	"context"
	"errors"
	"fmt"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/trace"
)

// finish ends a sitting, however it went: it saves the work, discards the worktree and writes the record.
// It may run again after a crash.
func (r *run) finish(ctx context.Context, cause error) error {
	sum := &r.state.Summary
	r.mendRecord()
	err := r.closeWorkspace(ctx)
	switch sum.Error = ""; {
	case errors.Is(cause, context.Canceled):
		sum.Status = record.Interrupted
	case cause != nil || err != nil:
		sum.Status, sum.Error = record.Failed, r.mask.String(errors.Join(cause, err).Error())
	default:
		sum.Status = record.Finished
	}
	if sum.Workflow != nil {
		r.conclude()
	}
	r.trace.FinalState = sum.Outcome()
	return errors.Join(err, r.save(), trace.WriteJSON(r.record.Trace(), r.trace), sum.Seal(r.record))
}

// applyIfAsked carries out --apply.
func (r *run) applyIfAsked(ctx context.Context) error {
	sum := &r.state.Summary
	if !r.state.Apply || !sum.Finalized() || sum.Applied != "" {
		return nil
	}
	_, err := apply(ctx, r.repo, r.record, sum, ApplyOptions{Progress: r.progress, initialised: r.cast != nil})
	return err
}

// closeWorkspace removes the worktree only once all that it holds is in the record.
func (r *run) closeWorkspace(ctx context.Context) error {
	s, sum, w := r.state, &r.state.Summary, r.space
	if w.deps != nil {
		defer w.deps.Close()
	}
	if s.Editing && (w.worktree != nil || r.inPlace()) {
		if err := r.endEdits(ctx); err != nil {
			return err
		}
	}
	s.Editing = false
	if err := r.export(ctx, sum.Tree); err != nil {
		return err
	}
	if err := r.save(); err != nil {
		return err
	}
	if w.worktree != nil {
		if err := r.keepLeftovers(ctx, w.worktree); err != nil {
			return err
		}
		if err := w.worktree.Discard(ctx); err != nil {
			return fmt.Errorf("remove the worktree: %w", err)
		}
		w.worktree = nil
	}
	if len(r.secretFiles) > 0 {
		r.repo.RemoveFromKeptTrees(r.secretFiles)
	}
	if r.inPlace() {
		return nil
	}
	exported := r.record.Worktree("diff.patch")
	sum.Artifacts.Patch = record.Relative(r.record, exported)
	return trace.WriteDurable(exported, r.patch)
}

func (r *run) keepLeftovers(ctx context.Context, w *checkpoint.Worktree) error {
	box := &r.state.Summary.Sandbox
	dir := "leftovers/" + trace.Number(len(box.Leftovers)+1)
	left, err := w.Leftovers(ctx, r.record.Run(dir))
	if err != nil {
		return fmt.Errorf("keep the agent's commits: %w", err)
	}
	if left.Empty() {
		return nil
	}
	r.noteLeftovers(dir, left)
	return r.save()
}

// noteLeftovers lists in the summary what has been saved in dir, a folder under runs/ID.
func (r *run) noteLeftovers(dir string, left checkpoint.Leftovers) {
	if left.Empty() {
		return
	}
	box := &r.state.Summary.Sandbox
	left.Ignored, left.Refs, left.Lost = r.masked(left.Ignored), r.masked(left.Refs), r.masked(left.Lost)
	box.Leftovers = append(box.Leftovers, record.Leftovers{Directory: dir, Leftovers: left})
}
