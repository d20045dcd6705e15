// Package runs finds, lists, shows and stops runs, and gives one that crashed its ending.
package runs

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/trace"
)

// OpenAnywhere opens the repository around dir, or else dir as a plain folder.
func OpenAnywhere(ctx context.Context, dir string) (repo *checkpoint.Repo, plain bool, err error) {
	repo, err = checkpoint.Open(ctx, dir)
	if plain = errors.Is(err, checkpoint.ErrNoRepository) || errors.Is(err, checkpoint.ErrNoCommit); plain {
		repo, err = checkpoint.OpenPlain(ctx, dir)
	}
	return repo, plain, err
}

// Open opens the repository around dir, or else a plain folder in which a workflow has run.
func Open(ctx context.Context, dir string) (*checkpoint.Repo, error) {
	if _, err := os.Stat(filepath.Join(dir, trace.ContextDir)); err != nil {
		return checkpoint.Open(ctx, dir)
	}
	repo, _, err := OpenAnywhere(ctx, dir)
	return repo, err
}

// Root returns the folder that holds the records of runs started in dir: its repository's root, or else dir itself.
func Root(ctx context.Context, dir string) (string, error) {
	repo, _, err := OpenAnywhere(ctx, dir)
	if err != nil {
		return "", err
	}
	defer repo.Close()
	return repo.Root, nil
}

// Store returns the store of the repository in dir.
func Store(ctx context.Context, dir string) (trace.Store, error) {
	repo, err := Open(ctx, dir)
	if err != nil {
		return trace.Store{}, err
	}
	defer repo.Close()
	return trace.NewStore(repo.Root), nil
}

// List lists the runs of the repository in dir, newest first. With history, each task's earlier runs are among them.
func List(ctx context.Context, dir string, history bool) ([]record.Entry, error) {
	store, err := Store(ctx, dir)
	if err != nil {
		return nil, err
	}
	store.BackupNew()
	return record.List(store, history)
}

// Find returns the record that name stands for in the repository in dir. It returns the store even if there is no such record.
func Find(ctx context.Context, dir, name string) (store trace.Store, rec trace.Record, err error) {
	if store, err = Store(ctx, dir); err == nil {
		rec, err = store.Find(name)
	}
	return store, rec, err
}

// Unpicked returns an attempt at the task, if it has some and the best has not been picked.
func Unpicked(ctx context.Context, dir, id string) *runstate.Attempt {
	store, _, err := Find(ctx, dir, id)
	if err == nil || store.Dir == "" || trace.CheckID(id) != nil {
		return nil
	}
	for number := 1; number <= runstate.MaxAttempts; number++ {
		if s, err := runstate.Load(store.Record(runstate.AttemptID(id, number))); err == nil {
			return s.Attempt
		}
	}
	return nil
}

// Claim opens the repository in dir and locks the run that name stands for. release undoes both.
func Claim(ctx context.Context, dir, name string) (repo *checkpoint.Repo, rec trace.Record, release func(), err error) {
	if repo, err = Open(ctx, dir); err != nil {
		return nil, rec, nil, err
	}
	store := trace.NewStore(repo.Root)
	unlock := func() {}
	if rec, err = store.Find(name); err == nil && rec.Earlier == 0 {
		unlock, err = store.Lock(rec.ID)
	}
	if err != nil {
		_ = repo.Close()
		return nil, rec, nil, err
	}
	return repo, rec, func() { unlock(); _ = repo.Close() }, nil
}

// WhileLocked calls do with the task's lock held, unless the task is running.
func WhileLocked(store trace.Store, id string, do func() error) error {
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
	repo, err := Open(ctx, dir)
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
		unsaved := WhileLocked(store, rec.ID, func() error { return Rescue(ctx, repo, rec) })
		if sum, err = record.Load(store, rec); err != nil {
			return Shown{}, errors.Join(unsaved, err)
		} else if unsaved != nil {
			sum.Notes = append(sum.Notes, "The patch may lack the last edits: "+unsaved.Error())
		}
	}
	if err == nil && sum.Status == record.Running {
		sum.Replies = append(sum.Replies, InboxOf(rec).Posted()...)
	}
	return Shown{sum, rec}, err
}
