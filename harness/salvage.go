package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/harness/record"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// CannotResume is the note of a crashed run that has lost what it would go on from.
const CannotResume = "The run cannot be resumed, as what it would go on from is lost. Its patch can still be applied."

// Retire moves a task's latest run to the history, with any work that a crash left in its worktree.
// The caller holds the task's lock.
func Retire(ctx context.Context, repo *checkpoint.Repo, id string) error {
	store := trace.NewStore(repo.Root)
	if err := clearAway(ctx, repo, store.Record(id)); err != nil {
		return fmt.Errorf("%w; give this run another --id", err)
	}
	return store.Archive(id)
}

// clearAway removes the worktree that a run left. What cannot be brought into the run's patch is saved beside it.
func clearAway(ctx context.Context, repo *checkpoint.Repo, rec trace.Record) error {
	if err := rescue(ctx, repo, rec); err != nil && ctx.Err() != nil {
		return err
	}
	_, err := repo.Rescue(ctx, rec.ID)
	return err
}

// rescue gives a run that crashed the ending it did not get. It leaves every other record alone.
// The caller holds the task's lock, so a run that says it is running is not.
func rescue(ctx context.Context, repo *checkpoint.Repo, rec trace.Record) error {
	var shown record.Summary
	err := trace.ReadJSON(rec.Orchestrator("orchestrator.json"), &shown)
	if err == nil && (shown.Status == record.Finished || shown.Status == record.Interrupted || shown.Status == record.Aborted) {
		return nil
	}
	if _, sealErr := os.Lstat(rec.Run(record.AttestationName)); err != nil && sealErr == nil {
		return nil // no crash leaves that, and a new seal would hide the damage
	}
	switch s, stateErr := loadState(rec); {
	case stateErr == nil:
		err = newRun(repo, s, nil).salvage(ctx)
	case err == nil && shown.Status == record.Running && shown.TaskID == rec.ID && !errors.Is(stateErr, record.ErrNoAgent):
		err = newRun(repo, &State{Summary: shown, Editing: true}, nil).salvageWithoutState(ctx)
	default:
		return nil // no agent ever ran, or nothing says what its worktree holds; the files stay as they are
	}
	if err != nil {
		return fmt.Errorf("save the work that run %s left: %w", rec.ID, err)
	}
	return nil
}

func (r *run) salvage(ctx context.Context) error {
	if err := r.reopen(ctx); errors.Is(err, errLostStart) && ctx.Err() == nil {
		return r.abandon(ctx)
	} else if err != nil {
		return err
	}
	r.space = &workspace{}
	if err := r.repo.AdoptWorktree(ctx, r.record.ID, r.state.Summary.BaseTree); err != nil {
		return err
	}
	worktree, err := r.repo.OpenWorktree(ctx, r.record.ID)
	if errors.Is(err, fs.ErrNotExist) {
		err = r.takeRescued(ctx) // its git directory may be left, or half of it, or it is that of the repository which this is a copy of
	} else if err == nil {
		r.space.worktree = worktree
	}
	if err != nil {
		return err
	}
	if r.state.Editing && r.state.Flow == nil {
		_ = r.tidy(r.record.Iteration(r.state.iteration())) // the work is saved all the same
	}
	if r.state.Cursor.Ended() {
		return r.finish(ctx, nil)
	}
	return r.finish(ctx, context.Canceled)
}

// abandon ends a crashed run whose start is lost.
func (r *run) abandon(ctx context.Context) error {
	if err := r.takeRescued(ctx); err != nil {
		return err
	}
	sum := &r.state.Summary
	if _, err := StartTree(ctx, r.repo, r.record.Run(), sum); err != nil { // the worktree may have had what was missing
		r.remark("%s", CannotResume)
	}
	if r.state.Editing, sum.Status = false, record.Interrupted; r.state.Cursor.Ended() && sum.Workflow == nil {
		sum.Status = record.Finished
	}
	return errors.Join(r.save(), sum.Seal(r.record))
}

// salvageWithoutState ends a crashed run whose state.json is damaged. The record stays unsealed.
func (r *run) salvageWithoutState(ctx context.Context) error {
	if err := r.takeRescued(ctx); err != nil {
		return err
	}
	r.remark("%s", CannotResume)
	r.state.Summary.Status = record.Interrupted
	return r.state.Summary.Write(r.record)
}

// takeRescued makes the run's own what is left of a worktree that cannot be opened as usual.
func (r *run) takeRescued(ctx context.Context) error {
	sum := &r.state.Summary
	saved, err := r.repo.RescueFrom(ctx, r.record.ID, checkpoint.RunStart{Tree: sum.BaseTree, At: sum.StartedAt})
	if err != nil {
		return err
	}
	r.noteLeftovers(saved.Folder, saved.Leftovers)
	if !r.state.Editing || len(saved.Patch) == 0 {
		return nil
	}
	changes, err := r.repo.Diff(ctx, saved.Base, saved.Tree)
	if err != nil {
		return err
	}
	if saved.Base != sum.BaseTree {
		r.remark("The patch was made against an estimate of the files that the run started from. " +
			"Read it first: in a file that you have changed since, it may undo that.")
	}
	sum.Tree, sum.ChangedFiles, sum.PatchSHA256 = saved.Tree, r.masked(evidence.PathsOf(changes)), chain.Digest(saved.Patch)
	return errors.Join(trace.WriteDurable(record.PatchFile(r.record), saved.Patch), record.WriteMaskedPatch(r.record, saved.Patch, r.mask))
}
