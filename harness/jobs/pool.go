// Package jobs runs tasks side by side under one budget: those of a batch, and the attempts that compete for one task.
package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/budget"
	"gateloop/harness/config"
	"gateloop/harness/examiner"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/environ"
	"gateloop/trace"
	"gateloop/workflows/initscript"
)

// Pool runs jobs in one repository.
type Pool struct {
	*budget.Pool
	// Admission, if it is set before the first run, may refuse any.
	Admission loop.Admission

	repo *checkpoint.Repo
	// vetted holds the answer for each set of options, which most of a batch's jobs have in common.
	vetted *sync.Map
}

// OpenPool opens the repository in dir. checkJobs and limits are as for [budget.NewPool].
func OpenPool(ctx context.Context, dir string, checkJobs int, limits config.Options) (*Pool, error) {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &Pool{Pool: budget.NewPool(checkJobs, limits), repo: repo, vetted: new(sync.Map)}, nil
}

// Repo returns the pool's repository.
func (p *Pool) Repo() *checkpoint.Repo { return p.repo }

// Close closes the repository.
func (p *Pool) Close() error { return p.repo.Close() }

// request returns the job as a run of the pool's.
func (p *Pool) request(job harness.Job) loop.Request {
	return loop.Request{Request: job.Request, Workflow: job.Workflow, Shared: loop.Shared{Repo: p.repo, Pool: p.Pool, Admission: p.Admission}}
}

// with opens a run that has not begun, and calls do with it.
func (p *Pool) with(ctx context.Context, req loop.Request, progress harness.Progress, do func(*loop.Run) error) error {
	r, err := loop.Open(ctx, req, progress)
	if err != nil {
		return err
	}
	defer r.Close()
	switch {
	case r.Repo.Root != p.repo.Root:
		return fmt.Errorf("the workdir of workflow %s is in %s, and a batch keeps to its own repository; run the batch there", req.Workflow, r.Repo.Root)
	case r.State.InPlace():
		return errors.New("runs side by side need a worktree each, so the checkpoint cannot be none")
	}
	return do(r)
}

// Run runs a job, or with goOn resumes its run. Its results are as those of [loop.Orchestrate].
func (p *Pool) Run(ctx context.Context, job harness.Job, goOn bool, progress harness.Progress) (*record.Summary, error) {
	attempts, err := attemptsOf(job)
	if err != nil {
		return nil, err
	} else if len(attempts) == 1 {
		return p.run(ctx, job, nil, goOn, progress)
	}
	part := *p // the job's budgets cover all of its attempts
	part.Pool = p.Part(job.Options)
	all := runstate.Attempt{Of: len(attempts), Apply: job.Apply, Exam: examiner.NewID()}
	if earlier := runs.Unpicked(ctx, p.repo.Root, job.ID); goOn && earlier != nil {
		all.Exam = earlier.Exam
	}
	return part.compete(ctx, job.ID, all, progress, func(number int, progress harness.Progress) (sum *record.Summary, err error) {
		attempt, resumable := attempts[number-1], false
		if goOn { // those that have come to their end keep it
			if sum, resumable = Done(trace.NewStore(p.repo.Root), attempt); sum != nil {
				return sum, nil
			}
		}
		own := all
		own.Number = number
		return part.run(ctx, attempt, &own, resumable, progress)
	})
}

func (p *Pool) run(ctx context.Context, job harness.Job, attempt *runstate.Attempt, goOn bool, progress harness.Progress) (sum *record.Summary, err error) {
	if goOn {
		more := config.Options{Executor: job.Executor, ExecutorCommand: job.ExecutorCommand, Model: job.Model, Agent: job.Agent, Timeout: job.Timeout}
		return p.resume(ctx, job.ID, more, progress, job)
	}
	req := p.request(job)
	req.Attempt = attempt
	err = p.with(ctx, req, progress, func(r *loop.Run) (err error) {
		sum, err = r.Start(ctx)
		return err
	})
	return sum, err
}

// Mend runs a job from an accepted patch, on a base that the patch does not fit. Its results are as those of [loop.Orchestrate].
func (p *Pool) Mend(ctx context.Context, job harness.Job, m loop.Mending, progress harness.Progress) (sum *record.Summary, err error) {
	err = p.with(ctx, p.request(job), progress, func(r *loop.Run) (err error) {
		if err = r.StartFrom(ctx, m); err == nil {
			sum, err = r.Start(ctx)
		}
		return err
	})
	return sum, err
}

func (p *Pool) resume(ctx context.Context, id string, more config.Options, progress harness.Progress, given ...any) (*record.Summary, error) {
	if _, err := runstate.Load(trace.NewStore(p.repo.Root).Record(id)); err != nil {
		return nil, err
	}
	return loop.Resume(ctx, p.repo.Root, id, p.request(harness.Job{Request: harness.Request{Options: more}}), progress, given...)
}

// Done returns the summary of the job's run, if that came to its end. With resumable, there is one that stopped short of it.
func Done(store trace.Store, job harness.Job) (sum *record.Summary, resumable bool) {
	rec := store.Record(job.ID)
	sum, err := record.Load(store, rec)
	if err != nil {
		return nil, job.Attempts > 1 || len(job.Executors) > 1 // each attempt may have its own
	}
	ofAnotherJob := job.Task != "" && sum.Task != harness.Masked(job.Task) || (sum.Workflow == nil) != (job.Workflow == "")
	if ofAnotherJob {
		return nil, false
	} else if sum.Accepted() {
		return sum, false
	}
	switch s, err := runstate.Load(rec); {
	case err != nil:
		return nil, false
	case sum.Status == record.Finished && !slices.ContainsFunc(sum.Findings, gates.Finding.ExecutorFailed) && !s.CutShort(sum):
		return sum, false
	case sum.OutOfRounds(): // with the gate off, there is no verdict
		return sum, false
	default:
		return nil, sum.Workflow == nil || s.MayResume(sum.Workflow)
	}
}

// Vet reports all that would keep the job from starting, and starts nothing.
func (p *Pool) Vet(ctx context.Context, job harness.Job) error { return p.vet(ctx, job, true) }

// VetPortable is Vet for a job that another machine is to run, so it looks for no program.
func (p *Pool) VetPortable(ctx context.Context, job harness.Job) error { return p.vet(ctx, job, false) }

func (p *Pool) vet(ctx context.Context, job harness.Job, here bool) error {
	attempts, err := attemptsOf(job)
	// Each executor has a turn among the last, whose ids are the longest.
	for _, attempt := range attempts[max(len(attempts)-max(len(job.Executors), 1), 0):] {
		err = errors.Join(err, p.vetOne(ctx, attempt, here))
	}
	return err
}

func (p *Pool) vetOne(ctx context.Context, job harness.Job, here bool) error {
	req := p.request(job)
	if err := req.Validate(); err != nil {
		return err
	}
	job.ID, job.Task = "", fmt.Sprint(job.Task != "", here)
	key, err := json.Marshal(job)
	if err != nil {
		return err
	}
	answer, known := p.vetted.Load(string(key))
	if !known {
		answer = p.with(ctx, req, nil, func(r *loop.Run) error { return r.Vet(ctx, here) })
		p.vetted.Store(string(key), answer)
	}
	err, _ = answer.(error)
	return err
}

// ConfigOf returns the config that the job's run would have.
func (p *Pool) ConfigOf(ctx context.Context, job harness.Job) (cfg config.Config, err error) {
	err = p.with(ctx, p.request(job), nil, func(r *loop.Run) error {
		cfg = r.State.Config
		return nil
	})
	return cfg, err
}

// Environment returns what the init_scripts of these jobs set, as their checks had it. Each sees what the earlier ones set.
// The scripts are read from the workflows' files: a record may come from another machine.
func (p *Pool) Environment(ctx context.Context, jobs []harness.Job) (env environ.Changes, err error) {
	seen := map[string]bool{"": true}
	for _, job := range jobs {
		if err == nil && !seen[job.Workflow] {
			seen[job.Workflow] = true
			err = p.with(ctx, p.request(job), nil, func(r *loop.Run) error {
				s := r.State
				more, err := initscript.Run(ctx, s.InitScript(), filepath.Join(p.repo.Root, s.Sub), s.StartDir, env, io.Discard)
				env = append(env, more...)
				return err
			})
		}
	}
	return env, err
}
