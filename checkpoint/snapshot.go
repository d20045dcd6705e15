package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"gateloop/internal/text"
	"gateloop/trace"
)

// capture describes a working tree to take a snapshot of.
type capture struct {
	repo *Repo
	dir  string
	// own says that the tree is Gateloop's and not the user's.
	own bool
	// index lists the tracked files.
	index *index
	// recent names the file of a [hashCache], if there is to be one.
	recent string
	// like is a tree or commit that the result will mostly equal.
	like ID
	// exclude has paths and globs of new files to leave out.
	exclude []string
	// staged lists the agent's index: new files in it are taken though ignored.
	staged func() []File
}

// captured is a snapshot, and what was passed over in taking it.
type captured struct {
	tree    ID
	ignored []string
	leftOut []LeftOut
	// repositories are the new folders that have a .git of their own.
	repositories []string
	// strays are the outermost paths that the index does not list.
	strays []stray
}

// Snapshot returns the tree of what the user sees: the tracked files as they
// are on disk, and the untracked ones that are not ignored.
func (r *Repo) Snapshot(ctx context.Context) (ID, error) {
	if r.outer != nil {
		return r.outer.Snapshot(ctx)
	}
	if r.Head != "" { // git starts, and reads what writeTree will need, while the disk is scanned
		var early sync.WaitGroup
		early.Go(func() { _, _ = r.folder(ctx, r.Head) })
		defer early.Wait()
	}
	x, err := r.readUserIndex(ctx)
	if err != nil {
		return "", err
	}
	c := capture{repo: r, dir: r.Root, index: x, recent: filepath.Join(r.CacheDir, "recent-"+r.config.digest[:8]), like: r.Head}
	got, err := c.take(ctx)
	if err != nil {
		return "", fmt.Errorf("snapshot %s: %w", r.Root, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = &got
	return got.tree, nil
}

// Ignored lists the paths that the last [Repo.Snapshot] found to be ignored,
// sorted. An ignored folder is one path, which ends in a slash.
func (r *Repo) Ignored(ctx context.Context) ([]string, error) {
	r = r.Outer()
	r.mu.Lock()
	last := r.last
	r.mu.Unlock()
	if last != nil {
		return slices.DeleteFunc(slices.Clone(last.ignored), func(name string) bool { return within(name, trace.ContextDir) }), nil
	}
	if _, err := r.Snapshot(ctx); err != nil {
		return nil, err
	}
	return r.Ignored(ctx)
}

// take stores the tree of the files as they are on disk.
func (c *capture) take(ctx context.Context) (captured, error) {
	s, err := scan(ctx, c.dir, c.index, c.own)
	if err != nil {
		return captured{}, err
	}
	got := captured{strays: s.strays}
	var changes []File
	var edits []*edit
	for i, f := range c.index.files {
		switch now := s.seen[i]; {
		case now.mode == modeLocked:
			got.leftOut = append(got.leftOut, LeftOut{f.Path, reasonUnreadable, true})
		case now.mode == 0 && c.index.sparse[i]:
		case now.mode == 0 && s.strayAt(f.Path).mode == modeSpecial:
			got.leftOut = append(got.leftOut, LeftOut{f.Path, reasonSpecial, true})
		case now.mode == 0:
			changes = append(changes, File{Path: f.Path})
		case now.mode == ModeSubmodule:
			head, err := c.submoduleHead(ctx, f)
			if err != nil {
				got.leftOut = append(got.leftOut, LeftOut{f.Path, "is a submodule whose commit cannot be read (" + text.Line(err.Error()) + ")", true})
			} else {
				changes = append(changes, File{f.Path, head, ModeSubmodule})
			}
		case !c.index.unchanged(i, now.stat):
			edits = append(edits, &edit{stray: stray{f.Path, now}, old: f, oldSize: int64(c.index.stats[i].size)})
		}
	}
	fresh, err := c.untracked(ctx, &got)
	if err != nil {
		return captured{}, err
	}
	for _, f := range fresh {
		edits = append(edits, &edit{stray: f})
	}
	if err := c.limitGrowth(ctx, edits); err != nil {
		return captured{}, err
	}
	if err := c.hashEdits(ctx, slices.DeleteFunc(slices.Clone(edits), func(e *edit) bool { return e.leftOut != "" })); err != nil {
		return captured{}, err
	}
	for _, e := range edits {
		if e.leftOut != "" {
			got.leaveOut(c, e)
		} else if f := (File{e.path, e.blob, c.repo.recordedMode(e.mode, e.old.Mode)}); f != e.old {
			changes = append(changes, f)
		}
	}
	slices.Sort(got.ignored)
	got.tree, err = c.repo.writeTree(ctx, overlay(c.index.files, changes), c.like)
	if errors.Is(err, errMissingObject) {
		err = fmt.Errorf("%w: run `git fsck`", err)
	}
	return got, err
}

// leaveOut notes an edit that was not taken. A large new file of the user's counts as ignored too, so that it can be carried into a tree.
func (got *captured) leaveOut(c *capture, e *edit) {
	tracked := e.old.Blob != "" || c.agentTracks(e.stray)
	got.leftOut = append(got.leftOut, LeftOut{e.path, e.leftOut, tracked})
	if tooLarge := e.leftOut == reasonHuge || e.leftOut == reasonTooMany; tooLarge && !tracked && !c.own {
		got.ignored = append(got.ignored, e.path)
	}
}

// recordedMode returns the mode that git would record, which is the old one
// where the config says that the file system cannot be trusted with it.
func (s *Store) recordedMode(onDisk, old Mode) Mode {
	switch {
	case !onDisk.IsRegular() || onDisk == old:
	case old == ModeSymlink && !s.config.flag("core.symlinks", true):
		return old
	case old.IsRegular() && !s.config.flag("core.filemode", true):
		return old
	case onDisk == ModeExecutable && !s.config.flag("core.filemode", true):
		return ModeFile
	}
	return onDisk
}
