package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

const (
	// maxKeptTrees bounds how many check trees, and how many worktrees, a repository keeps for reuse.
	maxKeptTrees = 3
	// maxKeptBytes bounds the files that each of the two kinds keeps.
	maxKeptBytes = 2 << 30
)

// worthKeeping reports whether a tree of this size may stay in the numbered place.
func worthKeeping(place int, size int64) bool {
	return place < maxKeptTrees && int64(place+1)*size <= maxKeptBytes
}

// CheckTree is a clean checkout for checks to run in.
type CheckTree struct {
	// Dir lies outside the repository and has the same base name. It has a git
	// directory of its own, in which the tree is committed on top of Head.
	Dir string
	// Gaps says what could not be checked out, and why.
	Gaps []string

	checkout checkout
	index    *index
	release  func()
}

// Release gives the folder back. It may be called more than once.
func (t *CheckTree) Release() { t.release() }

// Rewritten returns the tree's files whose content is no longer as it was checked out. One that is gone has no blob.
func (t *CheckTree) Rewritten(ctx context.Context) (files []File, err error) {
	s, err := scan(ctx, t.Dir, t.index, true)
	if err != nil {
		return nil, err
	}
	var edits []*edit
	for i, f := range t.index.files {
		switch now := s.seen[i]; {
		case t.index.sparse[i] || f.Mode == ModeSubmodule:
		case now.mode == 0 || now.size > maxNewFile && now.stat.size != t.index.stats[i].size:
			files = append(files, File{Path: f.Path})
		case now.stat != t.index.stats[i]:
			edits = append(edits, &edit{stray: stray{f.Path, now}, old: f})
		}
	}
	c := capture{repo: t.checkout.repo, dir: t.Dir, own: true, index: t.index}
	if err := c.hashEdits(ctx, edits); err != nil {
		return nil, err
	}
	for _, e := range edits {
		if e.blob != e.old.Blob {
			files = append(files, File{e.path, e.blob, e.mode})
		}
	}
	return files, nil
}

// Snapshot returns the tree of the files as they are now, without the new ones that are ignored or that exclude has.
func (t *CheckTree) Snapshot(ctx context.Context, like ID, exclude []string) (ID, error) {
	c := capture{repo: t.checkout.repo, dir: t.Dir, own: true, index: t.index, like: like, exclude: exclude}
	got, err := c.take(ctx)
	return got.tree, err
}

// CheckTree checks tree out in a folder that is the caller's alone until
// Release. It holds nothing else, whatever its last user did to it.
//
// The first free place is reused, so that paths stay the same from run to run
// and build caches stay warm.
func (r *Repo) CheckTree(ctx context.Context, tree ID) (*CheckTree, error) {
	return r.CheckTreeFrom(ctx, tree, 0)
}

// CheckTreeFrom is [Repo.CheckTree], but leaves the places before first to other callers.
func (r *Repo) CheckTreeFrom(ctx context.Context, tree ID, first int) (*CheckTree, error) {
	place, lock, err := r.lockCheckTree(first)
	if err != nil {
		return nil, fmt.Errorf("reserve a check tree: %w", err)
	}
	c := r.checkTreeAt(place)
	neighbours, _ := os.ReadDir(filepath.Dir(c.dir)) // an unconfined check can write beside its tree
	for _, e := range neighbours {
		if name := filepath.Join(filepath.Dir(c.dir), e.Name()); name != c.dir {
			err = errors.Join(err, RemoveAll(name))
		}
	}
	var p populated
	if err == nil {
		p, err = c.populate(ctx, tree, r.Head, filepath.Join(c.dir, ".git"))
	}
	if err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("check out tree %s: %w", tree.Short(), err)
	}
	return &CheckTree{Dir: c.dir, Gaps: p.gaps, checkout: c, index: p.index, release: sync.OnceFunc(func() {
		if !worthKeeping(place, p.index.size()) {
			_ = RemoveAll(c.state) // what stays is removed by the next user, or by a sweep
		}
		_ = lock.Close()
	})}, nil
}

func (r *Repo) checkTreeAt(place int) checkout {
	state := filepath.Join(r.CacheDir, "trees", strconv.Itoa(place))
	name := filepath.Base(r.Root)
	if name == "/" {
		name = "root"
	}
	return checkout{r, filepath.Join(state, "in", name), state}
}

// lockCheckTree takes the first place that no process holds. The lock ends with its process.
func (r *Repo) lockCheckTree(first int) (int, *flock.Flock, error) {
	if err := os.MkdirAll(filepath.Join(r.CacheDir, "trees"), 0o700); err != nil {
		return 0, nil, err
	}
	for place := first; ; place++ {
		lock := flock.New(r.checkTreeAt(place).state + ".lock")
		if held, err := lock.TryLock(); held || err != nil {
			return place, lock, err
		}
	}
}
