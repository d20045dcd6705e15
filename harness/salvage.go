package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/trace"
)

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
	s, err := loadState(rec)
	if err != nil {
		return nil // no agent ever ran, or nothing says what its worktree holds; the files stay as they are
	}
	if err := newRun(repo, s, nil).salvage(ctx); err != nil {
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
		_, err = r.repo.Rescue(ctx, r.record.ID) // its git directory may be left, or half of it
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

// abandon ends a crashed run whose start is lost. Its patch stays as it is.
func (r *run) abandon(ctx context.Context) error {
	found, err := r.repo.Rescue(ctx, r.record.ID)
	if err != nil {
		return err
	}
	sum := &r.state.Summary
	if found {
		r.remark("The tree that the run started from is lost, so what its worktree held is saved apart from the patch, in %s/rescued-*.", sum.Artifacts.Run)
	}
	if r.state.Editing, sum.Status = false, record.Interrupted; r.state.Cursor.Ended() && sum.Workflow == nil {
		sum.Status = record.Finished
	}
	return errors.Join(r.save(), sum.Seal(r.record))
}
