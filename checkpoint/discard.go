package checkpoint

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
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
	} else if s, err := scan(ctx, tree, w.index, true); err == nil {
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
