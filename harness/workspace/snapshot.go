package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
)

// snapshot returns the files as they are on disk, but for the executors' own and the dependencies.
func (w *Workspace) snapshot(ctx context.Context) (checkpoint.ID, error) {
	if w.worktree == nil {
		return w.Record.Repo.Snapshot(ctx)
	}
	exclude := w.OwnFiles
	if w.Deps != nil {
		exclude = slices.Concat(exclude, w.Deps.Exclude)
	}
	return w.worktree.Snapshot(ctx, exclude...)
}

// noteLeftOut keeps for the gate what the snapshot tree lacks of what was on disk, and names what the gate will not stop for.
func (w *Workspace) noteLeftOut(tree checkpoint.ID) {
	rec := w.Record
	if w.worktree == nil {
		w.State.LeftOut = rec.Repo.LeftOut(tree)
	} else {
		w.State.LeftOut = w.worktree.LeftOut()
		for _, sentence := range checkpoint.DescribeLeftOut(rec.Repo.LeftOut(rec.Summary.BaseTree), true) {
			rec.Remark("The run started without some of your uncommitted changes. %s", sentence)
		}
	}
	for _, sentence := range checkpoint.DescribeLeftOut(w.State.LeftOut, false) {
		rec.Remark("%s", sentence)
	}
}

// noteProvided remembers what the setup command, or a generator, did to files that git does not ignore, such as a new lockfile.
// That is not the agent's work, and each check tree gets it from its own setup.
func (w *Workspace) noteProvided(ctx context.Context) error {
	tree, err := w.snapshot(ctx)
	if err == nil {
		w.State.Provided, err = w.Record.Repo.Diff(ctx, w.Result.Tree(), tree)
	}
	if err != nil {
		return fmt.Errorf("see what the setup command changed: %w", err)
	}
	return nil
}

// withoutProvided undoes in tree those changes of the setup command that the agent has left as they were.
func (w *Workspace) withoutProvided(ctx context.Context, tree checkpoint.ID) (checkpoint.ID, error) {
	if len(w.State.Provided) == 0 {
		return tree, nil
	}
	files, err := w.Record.Repo.Files(ctx, tree)
	if err != nil {
		return "", err
	}
	blobOf := func(path string) checkpoint.ID {
		if i, found := slices.BinarySearchFunc(files, path, func(f checkpoint.File, path string) int { return strings.Compare(f.Path, path) }); found {
			return files[i].Blob
		}
		return ""
	}
	var undo []checkpoint.File
	for _, c := range w.State.Provided {
		switch {
		case blobOf(c.Path) != c.New:
		case c.Status != checkpoint.Renamed:
			undo = append(undo, checkpoint.File{Path: c.Path, Blob: c.Old, Mode: c.OldMode})
		case blobOf(c.OldPath) == "":
			undo = append(undo, checkpoint.File{Path: c.Path}, checkpoint.File{Path: c.OldPath, Blob: c.Old, Mode: c.OldMode})
		}
	}
	return w.Record.Repo.Overlay(ctx, tree, undo)
}
