package trace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrLive means that another process is running the task.
var ErrLive = errors.New("is running now")

// probeWait is how long Lock outwaits a Live call, which holds the lock for a moment.
const probeWait = 300 * time.Millisecond

// Lock prepares the store and claims a task until unlock is called or the process dies.
func (s Store) Lock(id string) (unlock func(), err error) {
	if err := s.Prepare(); err != nil {
		return nil, err
	}
	path := s.lockPath(id)
	if err := MakeDir(filepath.Dir(path)); err != nil {
		return nil, s.unwritable(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeWait)
	defer cancel()
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err == nil && !locked {
		_, err = lock.TryLockContext(ctx, probeWait/30)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("run %s %w; wait for it, or give this one another --id", id, ErrLive)
	case err != nil:
		return nil, s.unwritable(err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Live reports whether a process holds the task's lock.
func (s Store) Live(id string) bool {
	lock := flock.New(s.lockPath(id), flock.SetFlag(0)) // read-only: a probe creates nothing
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return err == nil && !free
}

func (s Store) lockPath(id string) string { return filepath.Join(s.Dir, "locks", id+".lock") }
