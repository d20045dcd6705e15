package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gateloop/trace"
)

// capture describes a working tree to take a snapshot of.
type capture struct {
	dir string
	// own says that the tree is Gateloop's and not the user's.
	own bool
	// index lists the tracked files.
	index *index
	// recent names a second index, of the files that differed from the first at
	// the last snapshot. It only saves hashing them again.
	recent string
	// folders names the file of a [folderCache].
	folders string
	// like is a tree or commit that the result will mostly equal.
	like ID
	// exclude has paths and globs of new files to leave out.
	exclude []string
	// staged lists the agent's index: new files in it are taken though ignored.
	staged func() []File
	// gitlink returns the commit that a submodule is at.
	gitlink func(File) ID
}

// captured is a snapshot, and what was passed over in taking it.
type captured struct {
	tree    ID
	ignored []string
	// repositories are the new folders that have a .git of their own.
	repositories []string
	// strays are the outermost paths that the index does not list.
	strays []stray
}

// Snapshot returns the tree of what the user sees: the tracked files as they
// are on disk, and the untracked ones that are not ignored.
func (r *Repo) Snapshot(ctx context.Context) (ID, error) {
	x, err := r.readUserIndex(ctx)
	if err != nil {
		return "", err
	}
	got, err := r.capture(ctx, &capture{
		dir: r.Root, index: x, recent: filepath.Join(r.CacheDir, "recent-"+r.config.digest[:8]), like: r.Head,
		folders: filepath.Join(r.CacheDir, "folders"),
		gitlink: func(f File) ID {
			if gitDir := gitDirOf(filepath.Join(r.Root, f.Path)); gitDir != "" {
				if head := plainHead(gitDir); len(head) == len(f.Blob) {
					return head
				}
			}
			return f.Blob
		},
	})
	if err != nil {
		return "", fmt.Errorf("snapshot %s: %w", r.Root, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ignored = &got.ignored
	return got.tree, nil
}

// Ignored lists the paths that the last [Repo.Snapshot] found to be ignored,
// sorted. An ignored folder is one path, which ends in a slash.
func (r *Repo) Ignored(ctx context.Context) ([]string, error) {
	r.mu.Lock()
	ignored := r.ignored
	r.mu.Unlock()
	if ignored != nil {
		return slices.DeleteFunc(slices.Clone(*ignored), func(name string) bool { return within(name, trace.ContextDir) }), nil
	}
	if _, err := r.Snapshot(ctx); err != nil {
		return nil, err
	}
	return r.Ignored(ctx)
}

func (r *Repo) capture(ctx context.Context, c *capture) (captured, error) {
	s, err := r.scan(ctx, c.dir, c.index, c.own, c.folders)
	if err != nil {
		return captured{}, err
	}
	var changes []File
	var edits []*edit
	for i, f := range c.index.files {
		switch now := s.seen[i]; {
		case now.mode == 0:
			if !c.index.sparse[i] {
				changes = append(changes, File{Path: f.Path})
			}
		case now.mode == ModeSubmodule:
			changes = append(changes, File{f.Path, c.gitlink(f), ModeSubmodule})
		case !c.index.vouches(i, now.stat):
			edits = append(edits, &edit{stray: stray{f.Path, now}, old: f})
		}
	}
	got := captured{strays: s.strays}
	fresh, err := r.untracked(ctx, c, &got)
	if err != nil {
		return captured{}, err
	}
	for _, f := range fresh {
		edits = append(edits, &edit{stray: f})
	}
	if err := r.hashEdits(ctx, c, edits); err != nil {
		return captured{}, err
	}
	for _, e := range edits {
		if f := (File{e.path, e.blob, r.recordedMode(e.mode, e.old.Mode)}); f != e.old {
			changes = append(changes, f)
		}
	}
	got.tree, err = r.writeTree(ctx, overlay(c.index.files, changes), c.like)
	if errors.Is(err, errMissingObject) {
		err = fmt.Errorf("%w: run `git fsck`", err)
	}
	return got, err
}

// recordedMode returns the mode that git would record, which is the old one
// where the config says that the file system cannot be trusted with it.
func (r *Repo) recordedMode(onDisk, old Mode) Mode {
	switch {
	case !onDisk.IsRegular() || onDisk == old:
	case old == ModeSymlink && !r.config.flag("core.symlinks", true):
		return old
	case old.IsRegular() && !r.config.flag("core.filemode", true):
		return old
	case onDisk == ModeExecutable && !r.config.flag("core.filemode", true):
		return ModeFile
	}
	return onDisk
}
