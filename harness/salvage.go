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
	if err := rescue(ctx, repo, store.Record(id)); err != nil {
		return fmt.Errorf("%w; give this run another --id", err)
	}
	if _, err := repo.Rescue(ctx, id); err != nil { // a worktree that no record speaks of
		return err
	}
	return store.Archive(id)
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
	if err := r.reopen(ctx); err != nil {
		return err
	}
	r.space = &workspace{}
	worktree, err := r.repo.OpenWorktree(ctx, r.record.ID)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = r.repo.Rescue(ctx, r.record.ID) // its git directory may be left, or half of it
	} else if err == nil {
		r.space.worktree = worktree
	}
	if err != nil {
		return err
	}
	if r.state.Cursor.Ended() {
		return r.finish(ctx, nil)
	}
	return r.finish(ctx, context.Canceled)
}
