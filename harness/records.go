package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/trace"
)

// openRecords opens the repository around dir, or else a plain folder in which a workflow has run.
func openRecords(ctx context.Context, dir string) (*checkpoint.Repo, error) {
	if _, err := os.Stat(filepath.Join(dir, trace.ContextDir)); err != nil {
		return checkpoint.Open(ctx, dir)
	}
	repo, _, err := openAnywhere(ctx, dir)
	return repo, err
}

// Root returns the folder that holds the records of runs started in dir: its repository's root, or else dir itself.
func Root(ctx context.Context, dir string) (string, error) {
	repo, _, err := openAnywhere(ctx, dir)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	return repo.Root, nil
}

// Runs lists the runs of the repository in dir, newest first.
func Runs(ctx context.Context, dir string, history bool) ([]record.Entry, error) {
	repo, err := openRecords(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	store := trace.NewStore(repo.Root)
	store.BackupNew()
	return record.List(store, history)
}

// Find returns the record that name stands for in the repository in dir.
func Find(ctx context.Context, dir, name string) (trace.Store, trace.Record, error) {
	repo, err := openRecords(ctx, dir)
	if err != nil {
		return trace.Store{}, trace.Record{}, err
	}
	defer repo.Close()
	store := trace.NewStore(repo.Root)
	rec, err := store.Find(name)
	return store, rec, err
}

// Shown is a run with the place of its files.
type Shown struct {
	*record.Summary
	Record trace.Record
}

// Patch returns the run's patch as it stands.
func (s Shown) Patch() ([]byte, error) {
	if err := s.MissingPatch(); err != nil {
		return nil, err
	}
	return os.ReadFile(record.PatchFile(s.Record))
}

// Show returns a run. If it crashed, the work in its worktree is first brought into its patch.
func Show(ctx context.Context, dir, id string) (Shown, error) {
	repo, err := openRecords(ctx, dir)
	if err != nil {
		return Shown{}, err
	}
	defer repo.Close()
	store := trace.NewStore(repo.Root)
	rec, err := store.Find(id)
	if err != nil {
		return Shown{}, err
	}
	store.BackupNew()
	sum, err := record.Load(store, rec)
	if rec.Earlier == 0 && (err != nil || sum.Status == record.Interrupted) {
		unsaved := whileLocked(store, rec.ID, func() error { return rescue(ctx, repo, rec) })
		if sum, err = record.Load(store, rec); err != nil {
			return Shown{}, errors.Join(unsaved, err)
		} else if unsaved != nil {
			sum.Notes = append(sum.Notes, "The patch may lack the last edits: "+unsaved.Error())
		}
	}
	return Shown{sum, rec}, err
}

// whileLocked calls do with the task's lock held, unless the task is running.
func whileLocked(store trace.Store, id string, do func() error) error {
	if store.Live(id) {
		return nil
	}
	unlock, err := store.Lock(id)
	if errors.Is(err, trace.ErrLive) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	return do()
}
