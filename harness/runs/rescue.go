package runs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/harness/recorder"
	"gateloop/harness/runstate"
	"gateloop/harness/uncommitted"
	"gateloop/harness/workspace"
	"gateloop/trace"
)

// CannotResume is the note of a crashed run that has lost what it would go on from.
const CannotResume = "The run cannot be resumed, as what it would go on from is lost. Its patch can still be applied."

// Retire moves a task's latest run to the history, with any work that a crash left in its worktree.
// The caller holds the task's lock.
func Retire(ctx context.Context, repo *checkpoint.Repo, id string) error {
	store := trace.NewStore(repo.Root)
	if err := RemoveWorktree(ctx, repo, store.Record(id)); err != nil {
		return fmt.Errorf("%w; give this run another --id", err)
	}
	return store.Archive(id)
}

// RemoveWorktree removes the worktree that a run left. What cannot be brought into the run's patch is saved beside it.
func RemoveWorktree(ctx context.Context, repo *checkpoint.Repo, rec trace.Record) error {
	if err := Rescue(ctx, repo, rec); err != nil && ctx.Err() != nil {
		return err
	}
	_, err := repo.Rescue(ctx, rec.ID)
	return err
}

// Rescue gives a run that crashed the ending it did not get. It leaves every other record alone.
// The caller holds the task's lock, so a run that says it is running is not.
func Rescue(ctx context.Context, repo *checkpoint.Repo, rec trace.Record) error {
	var shown record.Summary
	err := trace.ReadJSON(record.SummaryFile(rec), &shown)
	if err == nil && slices.Contains([]record.Status{record.Finished, record.Interrupted, record.Aborted}, shown.Status) {
		return nil
	}
	if _, sealErr := os.Lstat(rec.Run(record.AttestationName)); err != nil && sealErr == nil {
		return nil // no crash leaves that, and a new seal would hide the damage
	}
	saysRunning := err == nil && shown.Status == record.Running && shown.TaskID == rec.ID
	switch s, stateErr := runstate.Load(rec); {
	case stateErr == nil:
		err = endCrashed(ctx, recorder.New(repo, s, nil))
	case saysRunning && !errors.Is(stateErr, record.ErrNoAgent):
		err = endWithoutState(ctx, recorder.New(repo, &runstate.State{Summary: shown, Work: runstate.Work{Editing: true}}, nil))
	default:
		return nil // no agent ever ran, or nothing says what its worktree holds; the files stay as they are
	}
	if err != nil {
		return fmt.Errorf("save the work that run %s left: %w", rec.ID, err)
	}
	return nil
}

// endCrashed saves what the run's worktree holds, and seals its record.
func endCrashed(ctx context.Context, rec *recorder.Recorder) error {
	s, space := rec.State, workspace.Main(rec)
	if err := rec.Reopen(ctx); errors.Is(err, recorder.ErrLostStart) && ctx.Err() == nil {
		return endWithoutStart(ctx, rec)
	} else if err != nil {
		return err
	}
	if err := rec.Repo.AdoptWorktree(ctx, space.Name, s.Summary.BaseTree); err != nil {
		return err
	}
	err := space.Reopen(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		err = takeRemains(ctx, rec) // its git directory may be left, or half of it, or it is that of the repository which this is a copy of
	}
	if err != nil {
		return err
	}
	if s.Editing && s.Flow == nil { // the call that was cut short had the iteration's whole folder
		_ = rec.Tidy(rec.Files.Iteration(s.Iteration())) // the work is saved all the same
	}
	if err := InboxOf(rec.Files).Close(rec.AddReply); err != nil {
		return err
	}
	if s.Cursor.Ended() && !s.Summary.HasWaitingReply() {
		return rec.Finish(ctx, nil, space.Close)
	}
	return rec.Finish(ctx, context.Canceled, space.Close)
}

// endWithoutStart ends a crashed run whose base tree is lost.
func endWithoutStart(ctx context.Context, rec *recorder.Recorder) error {
	if err := takeRemains(ctx, rec); err != nil {
		return err
	}
	s, sum := rec.State, rec.Summary
	if _, err := uncommitted.StartTree(ctx, rec.Repo, rec.Files.Run(), sum); err != nil { // the worktree may have had what was missing
		rec.Remark("%s", CannotResume)
	}
	if s.Editing, sum.Status = false, record.Interrupted; s.Cursor.Ended() && sum.Workflow == nil {
		sum.Status = record.Finished
	}
	return errors.Join(rec.Save(), sum.Seal(rec.Files))
}

// endWithoutState ends a crashed run whose state.json is damaged. The record stays unsealed.
func endWithoutState(ctx context.Context, rec *recorder.Recorder) error {
	if err := takeRemains(ctx, rec); err != nil {
		return err
	}
	rec.Remark("%s", CannotResume)
	rec.Summary.Status = record.Interrupted
	return rec.Summary.Write(rec.Files)
}

// takeRemains makes the run's own what is left of a worktree that cannot be opened as usual.
func takeRemains(ctx context.Context, rec *recorder.Recorder) error {
	sum := rec.Summary
	saved, err := rec.Repo.RescueFrom(ctx, rec.Files.ID, checkpoint.RunStart{Tree: sum.BaseTree, At: sum.StartedAt})
	if err != nil {
		return err
	}
	rec.NoteLeftovers(saved.Folder, saved.Leftovers)
	if !rec.State.Editing || len(saved.Patch) == 0 {
		return nil
	}
	if saved.Base != sum.BaseTree {
		rec.Remark("The patch was made against an estimate of the files that the run started from. " +
			"Read it first: in a file that you have changed since, it may undo that.")
	}
	return rec.KeepPatch(ctx, saved.Base, saved.Tree, saved.Patch, trace.WriteDurable)
}
