package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gateloop/trace"
)

// RunStart is what a run's record knows of its beginning: the tree, which may be lost, and the time.
type RunStart struct {
	Tree ID
	At   time.Time
}

// Rescued is what [Repo.RescueFrom] saved.
type Rescued struct {
	// Found says that there was a worktree.
	Found bool
	// Patch leads from Base to Tree, which is empty if no files were left to read.
	// Base is the tree that the run started from, or an estimate of it.
	Base, Tree ID
	Patch      []byte
	// Folder, under runs/RUN-ID, has the patch and the Leftovers.
	Folder    string
	Leftovers Leftovers
}

// rescuer saves the work of one run.
type rescuer struct {
	Rescued
	record trace.Record
	start  RunStart
}

// Rescue discards the worktree of a run that is not live. First it saves the
// edits as diff.patch, and the leftovers, in a new folder runs/RUN-ID/rescued-N
// of the record. It reports whether there was a worktree.
func (r *Repo) Rescue(ctx context.Context, runID string) (found bool, err error) {
	saved, err := r.RescueFrom(ctx, runID, RunStart{})
	return saved.Found, err
}

// RescueFrom is [Repo.Rescue] for a caller that knows how the run began.
func (r *Repo) RescueFrom(ctx context.Context, runID string, start RunStart) (Rescued, error) {
	s := &rescuer{record: r.Records().Record(runID), start: start}
	err := s.saveForeign(ctx, r)
	if err == nil {
		s.Found, err = s.saveOwn(ctx, r)
	}
	return s.Rescued, err
}

func (s *rescuer) saveOwn(ctx context.Context, r *Repo) (found bool, err error) {
	w, err := r.OpenWorktree(ctx, s.record.ID)
	if errors.Is(err, fs.ErrNotExist) {
		w, _ = r.worktree(s.record.ID)
		switch {
		case w.load():
			// Dir has been deleted, but the agent's commits may be left.
			w.last, w.index, err = &captured{tree: w.saved.Base}, &index{}, nil
		case exists(w.stateFile()) && w.present(): // a power cut has emptied the file
		case exists(w.checkout.state):
			return true, w.remove() // it was half made, or half discarded
		case !w.orphaned():
			return false, w.site.clear()
		default:
			w.saved = worktreeState{Base: cmp.Or(s.start.Tree, r.Head), Start: r.Head, Parent: r.Head}
			if err := w.adopt(); err != nil {
				return true, err
			}
		}
	}
	if err == nil {
		err = s.save(ctx, w, nil)
	}
	if err != nil && w != nil && w.present() {
		err = s.saveWithoutState(ctx, w) // that is lost, or its base has gone with rewritten history
	}
	if err != nil && w != nil && ctx.Err() == nil {
		err = w.setAside(s.record, err)
	}
	if err != nil {
		return true, fmt.Errorf("save the work in the abandoned worktree of %s: %w", s.record.ID, err)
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

// saveForeign saves the edits in a worktree of the repository that this one is a copy of, and leaves that as it is.
func (s *rescuer) saveForeign(ctx context.Context, r *Repo) error {
	w, err := r.worktree(s.record.ID)
	if err != nil || w.site.foreignTree() == "" {
		return err
	}
	state, remove, err := r.scratch()
	if err != nil {
		return err
	}
	defer remove()
	w.checkout.state = state
	w.setDir(w.site.foreignTree())
	_ = s.saveWithoutState(ctx, w) // the edits stay where they are in any case
	return errors.Join(ctx.Err(), w.site.hide())
}

// saveWithoutState saves a worktree that cannot say what it started from.
func (s *rescuer) saveWithoutState(ctx context.Context, w *Worktree) error {
	r := w.checkout.repo
	countFrom := func(base ID) error {
		files, err := r.Files(ctx, base)
		if err != nil {
			return err
		}
		w.index, w.saved.Base, w.saved.Parent = indexOf(files), base, r.Head
		return w.capture(ctx)
	}
	if s.start.Tree != "" && countFrom(s.start.Tree) == nil && s.save(ctx, w, nil) == nil {
		return nil
	}
	if err := countFrom(r.Head); err != nil {
		return err
	}
	unsure, err := w.estimateBase(ctx, s.start.At)
	if err != nil {
		return err
	}
	if len(unsure) == 0 || w.saved.Base == s.start.Tree {
		return s.save(ctx, w, nil)
	}
	return s.save(ctx, w, []string{"the worktree lacked " + ListPaths(unsure) + ", which may be newer than the run, so the patch does not delete that"})
}

// estimateBase sets the base to the last snapshot with the agent's edits undone. Counted from Head, the patch would
// also hold the user's uncommitted files, and take back all that the user has done since the run started.
// The times of files tell who changed what. It returns the files that the agent may or may not have deleted.
func (w *Worktree) estimateBase(ctx context.Context, started time.Time) (unsure []string, err error) {
	r, checkedOut := w.checkout.repo, checkedOutAt(w.Dir)
	if checkedOut.IsZero() { // in a worktree of an earlier release
		return nil, nil
	}
	started = cmp.Or(started, checkedOut)
	snapshot, err := r.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	users, usersErr := r.Files(ctx, snapshot)
	agents, agentsErr := r.Files(ctx, w.last.tree)
	if err := errors.Join(usersErr, agentsErr); err != nil {
		return nil, err
	}
	committed := w.index.files
	var undo []File
	for _, f := range agents {
		if !changedSince(w.Dir, f.Path, checkedOut, users) {
			continue
		}
		old := lookup(users, f.Path)
		if changedSince(r.Root, f.Path, started, agents) {
			old = lookup(committed, f.Path)
		}
		undo = append(undo, File{f.Path, old.Blob, old.Mode})
	}
	for _, f := range users {
		switch {
		case lookup(agents, f.Path).Blob != "" || !exists(filepath.Join(r.Root, f.Path)):
		case f == lookup(committed, f.Path) && !changedSince(r.Root, f.Path, started, agents):
			undo = append(undo, f)
		default:
			unsure = append(unsure, f.Path)
		}
	}
	w.saved.Base, err = r.Overlay(ctx, w.last.tree, undo)
	return unsure, err
}

// changedSince reports whether a file below root has been written or removed since t, or has moved with a folder that others lack.
func changedSince(root, file string, t time.Time, others []File) bool {
	changed := func(name string) bool {
		now, _ := look(unix.AT_FDCWD, filepath.Join(root, name))
		return now.mode == 0 || !time.Unix(int64(now.stat.ctime), int64(now.stat.ctimeNano)).Before(t)
	}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if start, end := below(others, dir); start == end && changed(dir) {
			return true
		}
	}
	return changed(file)
}

func pointsIntoCache(dir, runID string) bool {
	target := gitDirOf(dir)
	return strings.Contains(target, "/gateloop/repos/") && strings.HasSuffix(target, "/worktrees/"+runID+"/git")
}

// orphaned reports whether Dir is a worktree of Gateloop's whose state went with the cache, or stayed behind when the repository moved.
func (w *Worktree) orphaned() bool {
	ours := w.Dir != w.site.shown || pointsIntoCache(w.Dir, filepath.Base(w.Dir))
	return ours && !exists(w.checkout.state) && w.present()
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

// save writes the patch and the leftovers into a new folder of the record.
func (s *rescuer) save(ctx context.Context, w *Worktree, notes []string) error {
	if w.last == nil {
		if err := w.capture(ctx); err != nil {
			return err
		}
	}
	patch, err := w.checkout.repo.Patch(ctx, w.saved.Base, w.last.tree)
	if err != nil {
		return err
	}
	dir := rescueFolder(s.record)
	if len(patch) > 0 {
		if err := trace.WriteDurable(filepath.Join(dir, "diff.patch"), patch); err != nil {
			return err
		}
	}
	left, err := w.Leftovers(ctx, dir)
	if err != nil {
		return err
	}
	left.Lost = slices.Concat(left.Lost, notes, DescribeLeftOut(w.last.leftOut, true), DescribeLeftOut(w.last.leftOut, false))
	if w.present() {
		s.Base, s.Tree, s.Patch = w.saved.Base, w.last.tree, patch
	}
	if s.Leftovers.Empty() {
		s.Folder, s.Leftovers = filepath.Base(dir), left
	}
	return nil
}

func rescueFolder(record trace.Record) string {
	dir := record.Run("rescued-1")
	for n := 2; exists(dir); n++ {
		dir = record.Run("rescued-" + strconv.Itoa(n))
	}
	return dir
}
