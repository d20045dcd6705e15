package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gateloop/trace"
)

// Discard removes the worktree and its git directory. Its tracked files may be
// parked in the cache, to make the next checkout cheap.
func (w *Worktree) Discard(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !exists(w.checkout.state) {
		return nil // done before, and Dir may hold the exported patch by now
	}
	if err := RemoveAll(w.stateFile()); err != nil {
		return err
	}
	if w.present() && w.park(ctx) {
		return nil
	}
	return w.remove()
}

// remove deletes Dir before the state, whose presence is what marks Dir as ours.
func (w *Worktree) remove() error {
	parent := filepath.Dir(w.Dir)
	if resolved, _ := filepath.EvalSymlinks(parent); resolved == parent {
		if err := RemoveAll(w.Dir); err != nil {
			return err
		}
	}
	return RemoveAll(w.checkout.state)
}

func (r *Repo) parkingPlace(n int) string {
	return filepath.Join(r.CacheDir, "parked", strconv.Itoa(n))
}

// park moves the files in with their state, and then both to a free place.
// Each step is one rename, which fails if the cache is on another file system.
func (w *Worktree) park(ctx context.Context) bool {
	r, state, size := w.checkout.repo, w.checkout.state, w.index.size()
	tree := filepath.Join(state, "tree")
	if !worthKeeping(0, size) || os.Rename(w.Dir, tree) != nil {
		return false
	}
	var strays []stray
	if w.last != nil {
		strays = w.last.strays
	} else if s, err := r.scan(ctx, tree, w.index, true, ""); err == nil {
		strays = s.strays
	}
	root, err := os.OpenRoot(tree)
	if err != nil {
		return false
	}
	defer root.Close()
	for _, s := range append(strays, stray{path: ".git"}) {
		err = errors.Join(err, root.RemoveAll(s.path))
	}
	if errors.Join(err, RemoveAll(w.GitDir), RemoveAll(filepath.Join(state, "recent")), os.MkdirAll(filepath.Dir(r.parkingPlace(0)), 0o700)) != nil {
		return false
	}
	for place := 0; worthKeeping(place, size); place++ {
		if os.Rename(state, r.parkingPlace(place)) == nil {
			return true
		}
	}
	return false
}

// unpark takes a parked tree if it can. Of two processes, only one can rename it.
func (w *Worktree) unpark() {
	tree := filepath.Join(w.checkout.state, "tree")
	for place := range maxKeptTrees {
		if os.Rename(w.checkout.repo.parkingPlace(place), w.checkout.state) == nil {
			if os.Rename(tree, w.Dir) != nil {
				_ = RemoveAll(tree) // the checkout starts from nothing
			}
			return
		}
	}
}

// Rescue discards the worktree of a run that is not live. First it saves the
// edits as diff.patch, and the leftovers, in a new folder runs/RUN-ID/rescued-N
// of the record. It reports whether there was a worktree.
func (r *Repo) Rescue(ctx context.Context, runID string) (found bool, err error) {
	w, err := r.OpenWorktree(ctx, runID)
	if errors.Is(err, fs.ErrNotExist) {
		w, _ = r.worktree(runID)
		switch {
		case w.load():
			// Dir has been deleted, but the agent's commits may be left.
			w.last, w.index, err = &captured{tree: w.saved.Base}, &index{}, nil
		case exists(w.stateFile()) && w.present():
			err = w.countFromHead(ctx) // a power cut has emptied the file
		case exists(w.checkout.state):
			return true, w.remove() // it was half made, or half discarded
		case !w.present() || !pointsIntoCache(w.Dir, runID):
			return false, nil
		default:
			err = w.adopt(ctx)
		}
	}
	record := trace.NewStore(r.Root).Record(runID)
	if err == nil {
		err = w.rescue(ctx, record)
	}
	if err != nil && w != nil && w.present() && w.countFromHead(ctx) == nil {
		err = w.rescue(ctx, record) // the base may have gone with rewritten history
	}
	if err != nil {
		return true, fmt.Errorf("save the work in the abandoned worktree of %s: %w", runID, err)
	}
	return true, w.Discard(ctx)
}

func pointsIntoCache(dir, runID string) bool {
	target := gitDirOf(dir)
	return strings.Contains(target, "/gateloop/repos/") && strings.HasSuffix(target, "/worktrees/"+runID+"/git")
}

// countFromHead takes Head for the base, in place of one that is lost.
func (w *Worktree) countFromHead(ctx context.Context) error {
	r := w.checkout.repo
	files, err := r.Files(ctx, r.Head)
	w.index, w.last = indexOf(files), nil
	w.saved.Base, w.saved.Start, w.saved.Parent = r.Head, r.Head, r.Head
	return err
}

// adopt stands in for a state that went with the cache.
func (w *Worktree) adopt(ctx context.Context) error {
	r := w.checkout.repo
	if err := w.countFromHead(ctx); err != nil {
		return err
	}
	// The state folder must not be seen without its file, or Dir would pass for half made.
	dir, _, err := r.scratch()
	if err != nil {
		return err
	}
	state := w.checkout.state
	w.checkout.state = dir
	err = errors.Join(w.save(), os.MkdirAll(filepath.Dir(state), 0o700))
	if w.checkout.state = state; err != nil {
		return err
	}
	return os.Rename(dir, state)
}

func (w *Worktree) rescue(ctx context.Context, record trace.Record) error {
	if w.last == nil {
		if err := w.capture(ctx); err != nil {
			return err
		}
	}
	patch, err := w.checkout.repo.Patch(ctx, w.saved.Base, w.last.tree)
	if err != nil {
		return err
	}
	dir := record.Run("rescued-1")
	for n := 2; exists(dir); n++ {
		dir = record.Run("rescued-" + strconv.Itoa(n))
	}
	if len(patch) > 0 {
		if err := trace.WriteDurable(filepath.Join(dir, "diff.patch"), patch); err != nil {
			return err
		}
	}
	_, err = w.Leftovers(ctx, dir)
	return err
}
