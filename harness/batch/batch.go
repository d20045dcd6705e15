// Package batch runs many tasks side by side, each as an ordinary run with its own record.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/jobs"
	"gateloop/harness/record"
	"gateloop/trace"
)

// DefaultJobs is how many tasks run at once unless the user says.
const DefaultJobs = 4

// Request is a file of tasks.
type Request struct {
	// File may be "-", for standard input.
	File string
	// Defaults lie under each task's options. Its ID names the batch, and its budgets cover the batch as a whole.
	Defaults harness.Job
	// Jobs bounds the tasks that run at once, and CheckJobs those that run their checks at once. 0 is the default.
	Jobs, CheckJobs int
	// Branch, if set, gets the finalized patches that work together.
	Branch string
	// Again runs tasks that have finished before.
	Again bool
}

// Update is a task's progress: a note while it runs, and its result when it has ended. With no ID, it is a warning about the file.
type Update struct {
	// Total counts the batch's tasks.
	Total  int
	ID     string
	Note   harness.Note
	Result *Result
}

// Batch is a file that has been read, in an open repository.
type Batch struct {
	Request
	Name  string
	Tasks []Task
	Pool  *jobs.Pool
	Store trace.Store

	passedOver string
	// local is true where agents run on this machine, so that a patch can go back to its agent. mends has the runs of that, by task.
	local bool
	mends map[string]*record.Summary
}

// Open reads a file of tasks. The caller closes the batch's pool.
func Open(ctx context.Context, req Request) (*Batch, error) {
	if req.Jobs < 0 || req.CheckJobs < 0 {
		return nil, errors.New("--jobs and --check-jobs must be at least 1")
	}
	if err := req.Defaults.Options.Validate(); err != nil {
		return nil, err
	}
	stem := strings.TrimSuffix(filepath.Base(req.File), filepath.Ext(req.File))
	if req.File == "-" {
		stem = "stdin"
	}
	name := cmp.Or(req.Defaults.ID, trace.TaskID(stem))
	if err := trace.CheckID(name); err != nil {
		return nil, err
	}
	data, err := read(req.File)
	if err != nil {
		return nil, err
	}
	defaults := req.Defaults
	defaults.MaxTokens, defaults.MaxCost, defaults.MaxTime = 0, 0, 0
	file, err := Parse(req.File, data, defaults)
	if err != nil {
		return nil, err
	}
	pool, err := jobs.OpenPool(ctx, req.Defaults.Repo, req.CheckJobs, req.Defaults.Options)
	if err != nil {
		return nil, err
	}
	b := &Batch{
		Request: req, Name: name, Tasks: file.Tasks, Pool: pool, Store: trace.NewStore(pool.Repo().Root),
		passedOver: file.PassedOver, mends: map[string]*record.Summary{},
	}
	if _, err = config.Load(pool.Repo().Root); err == nil && req.Branch != "" && !pool.Repo().BranchRests(ctx, req.Branch, b.lastCommit()) {
		err = pool.Repo().CheckBranch(ctx, req.Branch)
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return b, nil
}

func read(file string) ([]byte, error) {
	f := os.Stdin
	if file != "-" {
		var err error
		if f, err = os.Open(file); err != nil {
			return nil, fmt.Errorf("read the tasks: %w", err)
		}
		defer f.Close()
	}
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

// Vet calls check on every task, and returns the mistakes with their lines.
func (b *Batch) Vet(check func(harness.Job) error) error {
	const maxShown = 20
	var errs []error
	seen := map[string]bool{}
	for _, t := range b.Tasks {
		if err := check(t.Job); err != nil && !seen[err.Error()] && len(errs) < maxShown {
			seen[err.Error()] = true // a wrong default is said once
			errs = append(errs, fmt.Errorf("%s:%d: %w", b.File, t.Line, err))
		}
	}
	return errors.Join(errs...)
}

// Run checks the whole file, runs what has not finished, and writes the summary.
// With a nil summary nothing was run. watch gets one update at a time.
func Run(ctx context.Context, req Request, watch func(Update)) (*Summary, error) {
	b, err := Open(ctx, req)
	if err != nil {
		return nil, err
	}
	defer b.Pool.Close()
	if err := b.Vet(func(job harness.Job) error { return b.Pool.Vet(ctx, job) }); err != nil {
		return nil, err
	}
	b.local = true
	return b.Play(ctx, cmp.Or(req.Jobs, DefaultJobs), watch, func(job harness.Job, resumable bool, progress harness.Progress) (*record.Summary, error) {
		if spent := b.Pool.Spent(); spent != "" {
			return nil, fmt.Errorf("the batch has spent %s", spent)
		}
		return b.Pool.Run(ctx, job, resumable, progress)
	})
}

// Runner brings one job to an ending, and leaves its record in the batch's store. Its results are as those of [loop.Orchestrate].
type Runner func(job harness.Job, resumable bool, progress harness.Progress) (*record.Summary, error)

// Play gives each task that has not finished to run, so many at a time, then stacks the branch, applies what is to be applied, and writes the summary.
func (b *Batch) Play(ctx context.Context, jobs int, watch func(Update), run Runner) (*Summary, error) {
	unlock, err := b.Store.Lock("batch." + b.Name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var watching sync.Mutex
	tell := func(u Update) {
		watching.Lock()
		defer watching.Unlock()
		u.Total = len(b.Tasks)
		watch(u)
	}
	if b.passedOver != "" {
		tell(Update{Note: harness.Note{Kind: harness.Warning, Text: b.passedOver}})
	}
	// Side by side, a patch is applied only once it is known to work with the others. One at a time, the next task can build on it.
	atOnce := jobs == 1 && b.Branch == ""
	summary := b.newSummary()
	var group errgroup.Group
	group.SetLimit(jobs)
	for i, t := range b.Tasks {
		group.Go(func() (err error) {
			progress := func(n harness.Note) { tell(Update{ID: t.ID, Note: n}) }
			if summary.Tasks[i] = b.play(ctx, t, progress, run); atOnce && ctx.Err() == nil {
				err = b.apply(ctx, b.Tasks[i:i+1], summary.Tasks[i:i+1], progress)
			}
			tell(Update{ID: t.ID, Result: &summary.Tasks[i]})
			return err
		})
	}
	together := func(n harness.Note) { tell(Update{ID: cmp.Or(b.Branch, b.Name), Note: n}) }
	if err = errors.Join(group.Wait(), ctx.Err()); err == nil && b.Branch != "" {
		summary.Branch, err = b.branch(ctx, together)
	}
	if err == nil && !atOnce {
		err = b.apply(ctx, b.Tasks, summary.Tasks, together)
	}
	for i, t := range b.Tasks {
		if mended, result := b.mends[t.ID], &summary.Tasks[i]; mended != nil {
			result.Mended, result.Usage = mended.TaskID, result.Usage.Add(mended.Usage)
		}
	}
	return summary, errors.Join(err, summary.write(b.dir(), err == nil))
}

// play brings one task to its result, and applies nothing.
func (b *Batch) play(ctx context.Context, t Task, progress harness.Progress, run Runner) Result {
	var sum *record.Summary
	var resumable bool
	if !b.Again {
		sum, resumable = jobs.Done(b.Store, t.Job)
	}
	switch {
	case sum != nil:
		return resultOf(t, sum, nil, true)
	case ctx.Err() != nil:
		return resultOf(t, nil, errors.New("the batch was interrupted before its turn"), false)
	}
	t.Apply = false
	sum, err := run(t.Job, resumable, progress)
	result := resultOf(t, sum, err, false)
	if errors.Is(err, context.Canceled) {
		result.Outcome, result.Reason = string(record.Interrupted), "Run the batch again to go on with it."
	}
	return result
}

// dir is where the batch's own files are.
func (b *Batch) dir() string { return filepath.Join(b.Store.Dir, "batches", b.Name) }
