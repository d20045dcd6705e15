package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// ErrLive means that another process is running the task.
var ErrLive = errors.New("is running now")

// probeWait is how long Lock outwaits a Live call, which holds the lock for a moment.
const probeWait = 300 * time.Millisecond

// Lock prepares the store and claims a task until unlock is called or the process dies. unlock brings its backup up to date.
//
// There are two lock files. The store's is seen by every user of the checkout, and the one in Home outlives `git clean`.
func (s Store) Lock(id string) (unlock func(), err error) {
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	outer := flock.New(s.outerLockPath(id))
	if s.MakeHome() == nil && MakeDir(filepath.Dir(outer.Path())) == nil { // a sandbox may forbid both, and the other lock holds
		if err := take(outer, id); errors.Is(err, ErrLive) {
			return nil, err
		}
	}
	inner := flock.New(s.lockPath(id))
	if err = s.Restore(id); err == nil {
		err = s.makeLockFile(id)
	}
	if err == nil {
		err = take(inner, id)
	}
	if err != nil {
		_ = outer.Unlock()
		return nil, err
	}
	return func() {
		if s.hasBackup(id) || exists(s.Record(id).Journal()) {
			_ = s.Backup(id, 0) // the record itself is whole
		}
		_, _ = inner.Unlock(), outer.Unlock()
	}, nil
}

func take(lock *flock.Flock, id string) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeWait)
	defer cancel()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		_, err = lock.TryLockContext(ctx, probeWait/30)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("run %s %w; wait for it, or give this one another --id", id, ErrLive)
	}
	return err
}

// makeLockFile makes the task's lock file in the store, in place of whatever else has its name.
func (s Store) makeLockFile(id string) error {
	path := s.lockPath(id)
	err := MakeDir(filepath.Dir(path))
	if info, statErr := os.Lstat(path); err == nil && statErr == nil && !info.Mode().IsRegular() {
		err = os.RemoveAll(path)
	}
	var f *os.File
	if err == nil {
		f, err = Append(path)
	}
	if err != nil {
		return s.unwritable(err)
	}
	return f.Close()
}

// Live reports whether a process holds the task's lock.
func (s Store) Live(id string) bool {
	return held(s.lockPath(id)) || s.Home != "" && held(s.outerLockPath(id))
}

// Idle reports whether no task is live.
func (s Store) Idle() bool {
	for _, dir := range []string{s.Dir, cmp.Or(s.Home, s.Dir)} {
		entries, _ := os.ReadDir(filepath.Join(dir, "locks"))
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return held(filepath.Join(dir, "locks", e.Name())) }) {
			return false
		}
	}
	return true
}

func held(path string) bool {
	lock := flock.New(path, flock.SetFlag(0)) // read-only: a probe creates nothing
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}

func (s Store) lockPath(id string) string { return filepath.Join(s.Dir, "locks", id+".lock") }

func (s Store) outerLockPath(id string) string { return filepath.Join(s.Home, "locks", id+".lock") }
