package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gateloop/checkpoint"
	"gateloop/checkpoint/remote"
	"gateloop/harness"
	"gateloop/harness/clean"
	"gateloop/harness/config"
	"gateloop/harness/jobs"
	"gateloop/harness/record"
	"gateloop/internal/fspath"
	"gateloop/internal/secret"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// Worker carries out orders. It is safe for concurrent use, and several may share a folder.
type Worker struct {
	served    Served
	dir, host string
	mask      *secret.Masker
}

// NewWorker returns a worker that keeps its clones, and the records that it withholds, in dir.
func NewWorker(dir string, served Served) (*Worker, error) {
	if err := served.normalise(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	return &Worker{served, fspath.Resolve(dir), host, secret.NewMasker(os.Environ())}, err
}

// Do brings an order to its result, unless it has one. Whatever the gate says is a result.
// After an error another attempt may do better, unless that is [ErrRefused]. No error holds a secret.
func (w *Worker) Do(ctx context.Context, o Order, progress harness.Progress) (Receipt, error) {
	commit, err := w.do(ctx, o, progress)
	if err != nil {
		err = masked{err, text.Clip(w.mask.String(err.Error()), 4000)}
	}
	return Receipt{commit}, err
}

type masked struct {
	cause   error
	message string
}

func (m masked) Error() string        { return m.message }
func (m masked) Is(target error) bool { return errors.Is(m.cause, target) }

func (w *Worker) do(ctx context.Context, o Order, progress harness.Progress) (checkpoint.ID, error) {
	url, err := w.served.admit(o)
	if err != nil {
		return "", err
	}
	root, release, err := w.claimClone(o.Remote)
	if err != nil {
		return "", err
	}
	defer release()
	store := trace.NewStore(root)
	if _, err := os.Stat(store.Dir); err == nil { // a crash left it, with a worktree
		_, _ = clean.Run(ctx, root, true)
		_ = store.Destroy()
	}
	origin, err := remote.Clone(ctx, root, url, o.Commit)
	if errors.Is(err, remote.ErrNotPushed) {
		return "", refuse("%w", err)
	} else if err != nil {
		return "", err
	}
	if refs, err := origin.Refs(ctx, o.Ref()); err != nil || refs[o.Ref()] != "" {
		return refs[o.Ref()], err
	}

	defer func() { _ = store.Destroy() }() // the next job destroys what is left
	sum, err := w.run(ctx, root, o, progress)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(w.dir, "kept", o.Name()+"-"+strings.ToLower(rand.Text()[:6]))
	out := &outgoing{store: store, remote: origin, mask: w.mask, kept: trace.NewStore(kept), place: w.host + ":" + kept}
	files, err := out.pack(ctx, sum)
	if err == nil {
		var commit checkpoint.ID
		if commit, err = publish(ctx, origin, o.Ref(), fmt.Sprintf("%s: %s\n\nWorker: %s\n", o.Job.ID, sum.Outcome(), w.host), files); err == nil {
			return commit, nil
		}
	}
	return "", errors.Join(fmt.Errorf("the record could not be sent, and is at %s: %w", out.place, err), out.keep())
}

// claimClone locks the first of a remote's clones that no other task is using. They stay, so that their caches do.
func (w *Worker) claimClone(address string) (root string, release func(), err error) {
	dir := filepath.Join(w.dir, "clones", trace.TaskID(filepath.Base(address))+"-"+chain.Digest([]byte(address))[:8])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	for n := 1; ; n++ {
		root = filepath.Join(dir, strconv.Itoa(n))
		lock := flock.New(root + ".lock")
		if got, err := lock.TryLock(); got || err != nil {
			return root, func() { _ = lock.Close() }, err
		}
	}
}

// run returns the summary of a run that came to its end, or else an error.
func (w *Worker) run(ctx context.Context, root string, o Order, progress harness.Progress) (*record.Summary, error) {
	admit, job := admission{w.served, root}, o.Job
	if job.Repo = filepath.Join(root, o.Sub); job.MockScript != "" {
		job.MockScript = filepath.Join(root, job.MockScript)
	}
	for _, name := range config.Files {
		if err := errors.Join(admit.inside(filepath.Join(root, name)), admit.inside(filepath.Join(job.Repo, name))); err != nil {
			return nil, err
		}
	}
	if file := filepath.Join(root, job.Workflow); isFile(file) {
		if job.Workflow = file; admit.inside(file) != nil {
			return nil, admit.inside(file)
		}
	}
	pool, err := jobs.OpenPool(ctx, job.Repo, 0, o.Budget)
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	pool.Admission = admit
	sum, err := pool.Run(ctx, job, false, progress)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case sum != nil && ended(sum):
		return sum, nil
	case err == nil:
		err = errors.New("the run did not come to its end")
	}
	return nil, err
}

func ended(sum *record.Summary) bool {
	return sum.Status == record.Finished || sum.Status == record.Aborted
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func publish(ctx context.Context, origin remote.Remote, ref, message string, files map[string][]byte) (commit checkpoint.ID, err error) {
	// The agent has been paid for, so a remote that is down is waited for rather than the task run again.
	err = retry(ctx, 5*time.Minute, func() error {
		commit, err = origin.Publish(ctx, ref, message, files)
		return err
	})
	return commit, err
}

// retry calls do until it succeeds, with waits that double from a second up to longest.
func retry(ctx context.Context, longest time.Duration, do func() error) error {
	for wait := time.Second; ; wait *= 2 {
		err := do()
		if err == nil || wait > longest {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(wait):
		}
	}
}
