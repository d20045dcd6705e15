package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/evidence/deps"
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
	return record.List(trace.NewStore(repo.Root), history)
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
	sum, err := record.Load(store, rec)
	if rec.Earlier == 0 && (err != nil || sum.Status == record.Interrupted) {
		if err := whileLocked(store, rec.ID, func() error { return rescue(ctx, repo, rec) }); err != nil {
			return Shown{}, err
		}
		sum, err = record.Load(store, rec)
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

// Cleaned is what [Clean] did.
type Cleaned struct {
	// Removed lists folders, and Records the runs whose records are gone.
	Removed []string `json:"removed"`
	Records []string `json:"records"`
	// Running lists the runs that were left alone.
	Running []string `json:"running"`
}

// Clean removes the worktrees that crashes left, after saving their work, and the repository's cached trees.
// With records, it also deletes every record but those of live runs.
func Clean(ctx context.Context, dir string, records bool) (Cleaned, error) {
	done := Cleaned{Removed: []string{}, Records: []string{}, Running: []string{}}
	repo, err := openRecords(ctx, dir)
	if err != nil {
		return done, err
	}
	defer repo.Close()
	store := trace.NewStore(repo.Root)
	all, err := store.Records(true)
	if err != nil {
		return done, err
	}
	var errs []error
	unsaved := map[string]bool{}
	for _, rec := range all {
		if store.Live(rec.ID) {
			done.Running = append(done.Running, rec.Name())
			continue
		}
		err := whileLocked(store, rec.ID, func() error {
			switch {
			case records:
				done.Records = append(done.Records, rec.Name())
				return store.Remove(rec)
			case rec.Earlier == 0:
				return rescue(ctx, repo, rec)
			}
			return nil
		})
		unsaved[rec.ID] = unsaved[rec.ID] || err != nil
		errs = append(errs, err)
	}
	removed, err := repo.Clean(ctx, func(id string) bool { return unsaved[id] || store.Live(id) })
	copies, depsErr := deps.Clean(repo)
	done.Removed = append(append(done.Removed, removed...), copies...)
	return done, errors.Join(append(errs, err, depsErr)...)
}
