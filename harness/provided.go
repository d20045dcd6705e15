package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
)

// noteProvided remembers what the setup command did to files that git does not ignore, such as a new lockfile.
// That is not the agent's work, and each check tree gets it from its own setup.
func (r *run) noteProvided(ctx context.Context) error {
	s := r.state
	if s.Config.Setup == "" {
		return nil
	}
	tree, err := r.space.snapshot(ctx, r.repo, r.ownFiles)
	if err == nil {
		s.Provided, err = r.repo.Diff(ctx, s.Summary.Tree, tree)
	}
	if err != nil {
		return fmt.Errorf("see what the setup command changed: %w", err)
	}
	return nil
}

// withoutProvided undoes in tree those changes of the setup command that the agent has left as they were.
func (r *run) withoutProvided(ctx context.Context, tree checkpoint.ID) (checkpoint.ID, error) {
	if len(r.state.Provided) == 0 {
		return tree, nil
	}
	files, err := r.repo.Files(ctx, tree)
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
	for _, c := range r.state.Provided {
		switch {
		case blobOf(c.Path) != c.New:
		case c.Status != checkpoint.Renamed:
			undo = append(undo, checkpoint.File{Path: c.Path, Blob: c.Old, Mode: c.OldMode})
		case blobOf(c.OldPath) == "":
			undo = append(undo, checkpoint.File{Path: c.Path}, checkpoint.File{Path: c.OldPath, Blob: c.Old, Mode: c.OldMode})
		}
	}
	return r.repo.Overlay(ctx, tree, undo)
}
