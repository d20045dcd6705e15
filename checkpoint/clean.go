package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"gateloop/trace"
)

const (
	day = 24 * time.Hour
	// objectLife is how long the store keeps an object that no snapshot has used.
	objectLife = 14 * day
	// cacheLife is how long a repository's cache folder outlives its last use.
	cacheLife = 30 * day
)

// Clean removes the worktrees of the runs that are not live, after saving their
// work as [Repo.Rescue] does, and the trees that are kept for reuse. It returns
// the folders that it removed. It touches nothing that Gateloop did not make,
// and follows no link.
func (r *Repo) Clean(ctx context.Context, live func(runID string) bool) (removed []string, err error) {
	worktrees := filepath.Dir(r.Records().Record("any").Worktree())
	ids := slices.Concat(folderNames(r.Sites()), folderNames(filepath.Join(r.CacheDir, "worktrees")))
	shown, _ := os.ReadDir(worktrees)
	for _, e := range shown {
		ids = append(ids, e.Name())
	}
	slices.Sort(ids)
	var errs []error
	for _, id := range slices.Compact(ids) {
		if !validPath(id) || live(id) {
			continue
		}
		dir := r.siteOf(id).tree()
		found, err := r.Rescue(ctx, id)
		if errs = append(errs, err); found && err == nil {
			removed = append(removed, dir)
		}
	}
	trash, empty, err := r.scratch()
	if err != nil {
		return removed, errors.Join(append(errs, err)...)
	}
	defer empty()
	for place := range maxKeptTrees {
		if os.Rename(r.parkingPlace(place), filepath.Join(trash, strconv.Itoa(place))) == nil {
			removed = append(removed, r.parkingPlace(place))
		}
	}
	removed = append(removed, r.removeCheckTrees(0)...)
	r.sweepStore()
	return removed, errors.Join(errs...)
}

// RemoveCache deletes the repository's cache folder, after [Repo.Clean], and reports whether it could:
// it stays while a check tree or a worktree is in use. Only Close may follow.
func (r *Repo) RemoveCache() (bool, error) {
	for _, used := range []string{"trees", "worktrees", privateFolder + "/trees", privateFolder + "/worktrees"} {
		if len(folderNames(filepath.Join(r.CacheDir, used))) > 0 {
			return false, nil
		}
	}
	err := removeCache(r.CacheDir)
	if repos := filepath.Dir(r.CacheDir); len(folderNames(repos)) == 0 { // what repositories share goes with the last
		shared, _ := os.ReadDir(filepath.Dir(repos))
		for _, e := range shared {
			if e.Name() != trace.StateInCache {
				err = errors.Join(err, RemoveAll(filepath.Join(filepath.Dir(repos), e.Name())))
			}
		}
	}
	return true, err
}

func removeCache(dir string) error {
	_ = RemoveAll(filepath.Join(dir, "store", "HEAD")) // first, so that a half-removed store is made anew
	return RemoveAll(dir)
}

// RemoveFromKeptTrees deletes files from the parked worktrees, and from the check trees that are not in use. Their next user writes them again.
func (r *Repo) RemoveFromKeptTrees(paths []string) {
	if private := r.UsedPrivate(); private != nil {
		private.RemoveFromKeptTrees(paths)
	}
	remove := func(dir string) {
		if root, err := os.OpenRoot(dir); err == nil {
			for _, name := range paths {
				_ = root.Remove(name) // not every tree has it
			}
			_ = root.Close()
		}
	}
	trash, empty, err := r.scratch()
	if err != nil {
		return
	}
	defer empty()
	for place := range maxKeptTrees {
		if taken := filepath.Join(trash, strconv.Itoa(place)); os.Rename(r.parkingPlace(place), taken) == nil {
			remove(filepath.Join(taken, "tree"))
			_ = os.Rename(taken, r.parkingPlace(place))
		}
		lock := flock.New(r.checkTreeAt(place).state + ".lock")
		if held, _ := lock.TryLock(); held {
			remove(r.checkTreeAt(place).dir)
		}
		_ = lock.Close()
	}
}

func folderNames(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names
}

// removeCheckTrees removes the check trees that are not in use, from a place on.
func (r *Repo) removeCheckTrees(from int) (removed []string) {
	for _, name := range folderNames(filepath.Join(r.CacheDir, "trees")) {
		place, err := strconv.Atoi(name)
		if err != nil || place < from {
			continue
		}
		state := r.checkTreeAt(place).state
		lock := flock.New(state + ".lock")
		if held, _ := lock.TryLock(); held && RemoveAll(state) == nil {
			removed = append(removed, state)
		}
		_ = lock.Close()
	}
	return removed
}

// sweep bounds the cache. It does its work once a day, and what it fails to remove waits for the next.
func (r *Repo) sweep() {
	if r.due(filepath.Join(r.CacheDir, "swept")) {
		r.removeCheckTrees(maxKeptTrees)
		r.sweepStore()
	}
	repos := filepath.Dir(r.CacheDir)
	if r.outer != nil || !r.due(filepath.Join(repos, "swept")) {
		return
	}
	for _, name := range folderNames(repos) {
		dir := filepath.Join(repos, name)
		root := filepath.Join(dir, "root")
		_, err := os.Lstat(readLine(root))
		deleted, resumable := errors.Is(err, fs.ErrNotExist), len(folderNames(filepath.Join(dir, "worktrees"))) > 0
		life := cacheLife
		if deleted && !resumable {
			life = day
		}
		if (deleted || !resumable) && age(root) > life {
			_ = removeCache(dir)
		}
	}
	for _, home := range trace.AbandonedHomes(cacheLife) {
		_ = RemoveAll(home)
	}
}

// due reports whether a day has passed since it last said so.
func (r *Repo) due(stamp string) bool {
	if !exists(stamp) {
		_ = r.replaceFile(stamp, nil)
	}
	return age(stamp) > day && touch(stamp)
}

// age returns how long ago a file was written or touched, or 0 if there is none.
func age(name string) time.Duration {
	info, err := os.Lstat(name)
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// sweepStore removes old objects, though none that a worktree may need, and what killed processes left.
func (r *Repo) sweepStore() {
	life := objectLife
	for _, id := range folderNames(filepath.Join(r.CacheDir, "worktrees")) {
		life = max(life, age(filepath.Join(r.CacheDir, "worktrees", id, "git", startRefs))+day)
	}
	_ = filepath.WalkDir(filepath.Join(r.storeDir, "objects"), func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && age(name) > life {
			_ = os.Remove(name)
		}
		return nil
	})
	temporary, _ := os.ReadDir(r.tempDir())
	for _, e := range temporary {
		if name := filepath.Join(r.tempDir(), e.Name()); age(name) > day {
			_ = RemoveAll(name)
		}
	}
}
