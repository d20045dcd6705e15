// Package clean removes what runs leave behind: worktrees, cached trees and, if asked, the records.
package clean

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/deps"
	"gateloop/harness/runs"
	"gateloop/trace"
)

// Result is what [Run] did.
type Result struct {
	// Removed lists folders, and Records the runs whose records are gone.
	Removed []string `json:"removed"`
	Records []string `json:"records"`
	// Running lists the runs that were left alone.
	Running []string `json:"running"`
	// Kept is what still takes room.
	Kept []Kept `json:"kept"`
}

// Kept is a folder that [Run] left. A file with hard links counts once, in the first that has it.
type Kept struct {
	What  string `json:"what"`
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Run removes the worktrees that crashes left, after saving their work, and the repository's cached trees.
// With all, it also deletes every record but those of live runs, and the whole cache unless that is in use.
func Run(ctx context.Context, dir string, all bool) (Result, error) {
	done := Result{Removed: []string{}, Records: []string{}, Running: []string{}}
	repo, err := runs.Open(ctx, dir)
	if err != nil {
		return done, err
	}
	defer repo.Close()
	store := trace.NewStore(repo.Root)
	records, err := store.Records(true)
	if err != nil {
		return done, err
	}
	var errs []error
	for _, rec := range records {
		if store.Live(rec.ID) {
			done.Running = append(done.Running, rec.Name())
		} else if rec.Earlier == 0 && !all {
			errs = append(errs, runs.WhileLocked(store, rec.ID, func() error { return runs.RemoveWorktree(ctx, repo, rec) }))
		}
	}
	for _, side := range slices.DeleteFunc([]*checkpoint.Repo{repo, repo.UsedPrivate()}, func(r *checkpoint.Repo) bool { return r == nil }) {
		removed, err := side.Clean(ctx, side.Records().Live)
		copies, depsErr := deps.Clean(side)
		done.Removed, errs = append(append(done.Removed, removed...), copies...), append(errs, err, depsErr)
	}
	if all {
		errs = append(errs, done.removeAll(repo, store))
	}
	done.measure(repo, store)
	return done, errors.Join(errs...)
}

func (done *Result) removeAll(repo *checkpoint.Repo, store trace.Store) error {
	records, err := store.Records(true) // with those that the worktrees were just saved in
	errs := []error{err}
	for _, rec := range records {
		errs = append(errs, runs.WhileLocked(store, rec.ID, func() error {
			done.Records = append(done.Records, rec.Name())
			return store.Remove(rec)
		}))
	}
	if !store.Idle() {
		return errors.Join(errs...)
	}
	gone, err := repo.RemoveCache()
	if gone {
		done.Removed = append(done.Removed, repo.CacheDir)
	}
	return errors.Join(append(errs, err, checks.ForgetTurns(repo), store.RemoveAll(), checkpoint.RemoveAll(store.Home))...)
}

func (done *Result) measure(repo *checkpoint.Repo, store trace.Store) {
	done.Kept = []Kept{}
	seen := map[[2]uint64]bool{}
	for _, k := range []Kept{
		{What: "records", Path: store.Dir},
		{What: "backups of the records, and worktrees", Path: store.Home},
		{What: "snapshots, the index and check results", Path: repo.CacheDir},
	} {
		_ = filepath.WalkDir(k.Path, func(path string, d fs.DirEntry, _ error) error {
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && path != filepath.Join(store.Dir, ".gitignore") {
				stat := info.Sys().(*syscall.Stat_t)
				if file := [2]uint64{uint64(stat.Dev), stat.Ino}; !seen[file] { //nolint:unconvert // Dev is narrower on macOS
					seen[file], k.Bytes = true, k.Bytes+info.Size()
				}
			}
			return nil
		})
		if k.Bytes > 0 {
			done.Kept = append(done.Kept, k)
		}
	}
}
