package checks

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gateloop/checkpoint"
	"gateloop/trace"
)

const (
	turnPoll = 10 * time.Millisecond
	// lessonMemory is how long a [lesson] holds.
	lessonMemory = 24 * time.Hour
)

// turns orders the checks of one project, in all its checkouts and in every Gateloop process of the user's.
// They run side by side until one needs the project's ports and services to itself.
//
// Each of "checks" and "agents" is a lock file that is held shared while one runs. Its door is held for the moment of
// entering, and by whoever waits to be alone, so that newcomers cannot keep them waiting.
type turns struct {
	dir      string
	patience time.Duration
}

func turnsOf(repo *checkpoint.Repo, checkTimeout time.Duration) turns {
	cache, _ := trace.CacheDir() // the repository could not have been opened without it
	return turns{filepath.Join(cache, "turns", fmt.Sprintf("%.8x", sha256.Sum256([]byte(repo.Project())))), time.Hour + checkTimeout}
}

// beside calls run while other checks may run too, and reports whether one did.
func (t turns) beside(ctx context.Context, run func() error) (crowded bool, err error) {
	if asideOf(ctx) != nil {
		return false, run()
	}
	if t.remembers(collided) {
		return false, t.alone(ctx, "checks", run)
	}
	ticket := rand.Text()
	err = t.holding(ctx, "checks", run, func(ctx context.Context, lock *flock.Flock) error {
		first, err := lock.TryLock()
		crowded = !first
		return errors.Join(err, lock.Unlock(), os.WriteFile(t.file("latest"), []byte(ticket), 0o600), share(ctx, lock))
	})
	latest, _ := os.ReadFile(t.file("latest"))
	return crowded || string(latest) != ticket, err
}

// alone calls run once none of the others, "checks" or "agents", is running. None starts until it returns.
func (t turns) alone(ctx context.Context, others string, run func() error) error {
	if asideOf(ctx) != nil { // it shares nothing with them
		return run()
	}
	return t.holding(ctx, others, run, own)
}

// A lesson is something that was found out about the project's checks. It names a file.
type lesson string

const (
	collided   lesson = "collided"    // two of them did, so they take turns
	sharing    lesson = "sharing"     // their tests need more than an [Aside] allows
	misled     lesson = "misled"      // tests failed by themselves, and passed in the whole check
	slowStart  lesson = "slow-start"  // a part of one ran out of time with no result
	needsBuild lesson = "needs-build" // one did better once a deferred build was made
)

func (t turns) learn(l lesson) error { return os.WriteFile(t.file(string(l)), nil, 0o600) }

// remembers reports whether the lesson was learnt lately.
func (t turns) remembers(l lesson) bool {
	info, err := os.Stat(t.file(string(l)))
	return err == nil && time.Since(info.ModTime()) < lessonMemory
}

// isQuiet reports whether no check of the project is running.
func (t turns) isQuiet() bool {
	lock := flock.New(t.file("checks.lock"))
	defer lock.Close()
	_ = os.MkdirAll(t.dir, 0o700)
	free, _ := lock.TryLock()
	return free
}

// holding calls run with the named lock, which take gets once the door is free.
func (t turns) holding(ctx context.Context, name string, run func() error, take func(context.Context, *flock.Flock) error) error {
	late := fmt.Errorf("it did not come in %s; end any other Gateloop on this project that is suspended", t.patience)
	waiting, cancel := context.WithTimeoutCause(ctx, t.patience, late)
	defer cancel()
	door, lock := flock.New(t.file(name+".door")), flock.New(t.file(name+".lock"))
	defer lock.Close()
	err := os.MkdirAll(t.dir, 0o700)
	if err == nil {
		err = own(waiting, door)
	}
	if err == nil {
		err = errors.Join(take(waiting, lock), door.Close())
	}
	if err != nil {
		return fmt.Errorf("wait for a turn among the project's %s: %w", name, err)
	}
	return run()
}

func (t turns) file(name string) string { return filepath.Join(t.dir, name) }

func own(ctx context.Context, lock *flock.Flock) error {
	_, err := lock.TryLockContext(ctx, turnPoll)
	return withCause(ctx, err)
}

func share(ctx context.Context, lock *flock.Flock) error {
	_, err := lock.TryRLockContext(ctx, turnPoll)
	return withCause(ctx, err)
}

func withCause(ctx context.Context, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return context.Cause(ctx)
	}
	return err
}

// WhileAgentWorks calls work, in which an agent may start servers of its own.
// A check that has found its port taken waits for it to return.
func (r *Runner) WhileAgentWorks(ctx context.Context, work func() error) error {
	return r.turns.holding(ctx, "agents", work, share)
}

// ForgetTurns removes the files by which the project's checks take turns, unless a check or an agent is running.
func ForgetTurns(repo *checkpoint.Repo) error {
	t := turnsOf(repo, 0)
	for _, name := range []string{"checks.door", "checks.lock", "agents.door", "agents.lock"} {
		lock := flock.New(t.file(name))
		defer lock.Close()
		if free, _ := lock.TryLock(); !free {
			return nil
		}
	}
	return os.RemoveAll(t.dir)
}
