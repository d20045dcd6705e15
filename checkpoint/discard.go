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
		return w.site.clear() // done before, and Dir may hold the exported patch by now
	}
	if err := errors.Join(RemoveAll(w.stateFile()), w.site.hide()); err != nil {
		return err
	}
	if w.present() && w.park(ctx) {
		return w.site.clear()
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
	return errors.Join(w.site.clear(), RemoveAll(w.checkout.state))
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
	record := trace.NewStore(r.Root).Record(runID)
	if err := r.rescueStranger(ctx, record); err != nil {
		return false, err
	}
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
		case !w.orphaned():
			return false, w.site.clear()
		default:
			if err = w.countFromHead(ctx); err == nil {
				err = w.adopt()
			}
		}
	}
	if err == nil {
		err = w.rescue(ctx, record)
	}
	if err != nil && w != nil && w.present() && w.countFromHead(ctx) == nil {
		err = w.rescue(ctx, record) // the base may have gone with rewritten history
	}
	if err != nil && w != nil && ctx.Err() == nil {
		err = w.setAside(record, err)
	}
	if err != nil {
		return true, fmt.Errorf("save the work in the abandoned worktree of %s: %w", runID, err)
	}
	return true, w.Discard(ctx)
}

// setAside moves files that cannot be made a patch to where no later run meets them, and says so in the record.
func (w *Worktree) setAside(record trace.Record, cause error) error {
	if !w.present() {
		return nil
	}
	kept, err := w.site.keepAside(w.Dir)
	if err != nil {
		return errors.Join(cause, err)
	}
	note := fmt.Sprintf("The worktree could not be saved as a patch: %v\nIts files are in %s, until `gateloop clean --all`.\n", cause, kept)
	return trace.WriteDurable(filepath.Join(rescueFolder(record), "README.txt"), []byte(note))
}

// rescueStranger saves the edits in a worktree of the repository that this one is a copy of, and leaves that as it is.
func (r *Repo) rescueStranger(ctx context.Context, record trace.Record) error {
	w, err := r.worktree(record.ID)
	if err != nil || w.site.stranger() == "" {
		return err
	}
	state, remove, err := r.scratch()
	if err != nil {
		return err
	}
	defer remove()
	w.checkout.state = state
	if w.setDir(w.site.stranger()); w.countFromHead(ctx) == nil {
		_ = w.rescue(ctx, record) // the edits stay where they are in any case
	}
	return errors.Join(ctx.Err(), w.site.hide())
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

// orphaned reports whether Dir is a worktree of Gateloop's whose state went with the cache, or stayed behind when the repository moved.
func (w *Worktree) orphaned() bool {
	return !exists(w.checkout.state) && w.present() && (w.Dir != w.site.shown || pointsIntoCache(w.Dir, filepath.Base(w.Dir)))
}

// AdoptWorktree lets [Repo.OpenWorktree] open a run's worktree that has lost its state. base is the tree that it started from.
func (r *Repo) AdoptWorktree(ctx context.Context, runID string, base ID) error {
	w, err := r.worktree(runID)
	if err != nil || !w.orphaned() {
		return err
	}
	start, err := r.commitOf(ctx, base, r.Head)
	if err != nil {
		return err
	}
	w.saved = worktreeState{Base: base, Start: start, Parent: r.Head}
	return w.adopt()
}

// adopt writes a state in place of the lost one.
func (w *Worktree) adopt() error {
	r := w.checkout.repo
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
	dir := rescueFolder(record)
	if len(patch) > 0 {
		if err := trace.WriteDurable(filepath.Join(dir, "diff.patch"), patch); err != nil {
			return err
		}
	}
	_, err = w.Leftovers(ctx, dir)
	return err
}

func rescueFolder(record trace.Record) string {
	dir := record.Run("rescued-1")
	for n := 2; exists(dir); n++ {
		dir = record.Run("rescued-" + strconv.Itoa(n))
	}
	return dir
}
