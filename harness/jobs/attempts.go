package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"gateloop/evidence/paths"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/apply"
	"gateloop/harness/config"
	"gateloop/harness/examiner"
	"gateloop/harness/loop"
	"gateloop/harness/notify"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/trace"
)

// Compete runs a job of several attempts on its own. Its budgets cover them all.
func Compete(ctx context.Context, job harness.Job, progress harness.Progress) (*record.Summary, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	p, err := OpenPool(ctx, job.Repo, 0, config.Options{})
	if err != nil {
		return nil, err
	}
	defer p.Close()
	job.ID = cmp.Or(job.ID, harness.TaskID(job.Task))
	if err := p.Vet(ctx, job); err != nil {
		return nil, err
	}
	return p.Run(ctx, job, false, progress)
}

// Resume is [loop.Resume], but for a task whose attempts were stopped before the best was picked: it resumes each, and picks.
func Resume(ctx context.Context, dir, id string, more config.Options, progress harness.Progress, dropTests ...string) (*record.Summary, error) {
	if err := more.Validate(); err != nil {
		return nil, err
	}
	attempt := runs.Unpicked(ctx, dir, id)
	if attempt == nil {
		return loop.Resume(ctx, dir, id, loop.Request{Request: harness.Request{Options: more}, DropTests: dropTests}, progress)
	} else if len(dropTests) > 0 {
		return nil, errors.New("--drop-test: no attempt has been picked yet; resume without it first")
	}
	p, err := OpenPool(ctx, dir, 0, more)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return p.compete(ctx, id, *attempt, progress, func(number int, progress harness.Progress) (*record.Summary, error) {
		return p.resume(ctx, runstate.AttemptID(id, number), more, progress)
	})
}

// attemptsOf returns the job's attempts as jobs of their own, or the job itself if it has but one. Executors take turns.
func attemptsOf(job harness.Job) ([]harness.Job, error) {
	n := cmp.Or(job.Attempts, max(len(job.Executors), 1))
	switch {
	case n < 1 || n > runstate.MaxAttempts:
		return nil, fmt.Errorf("--attempts: %d is not between 1 and %d", n, runstate.MaxAttempts)
	case n < len(job.Executors):
		return nil, fmt.Errorf("--attempts %d is too few for %d executors", n, len(job.Executors))
	case len(job.Executors) > 1 && job.ExecutorCommand != "":
		return nil, errors.New("--executor-command would replace every --executor; give one or the other")
	case n == 1:
		return []harness.Job{job}, nil
	}
	attempts := slices.Repeat([]harness.Job{job}, n)
	for i := range attempts {
		a := &attempts[i]
		a.ID, a.Attempts, a.Executors, a.Apply = runstate.AttemptID(job.ID, i+1), 0, nil, false
		if len(job.Executors) > 0 {
			a.Executor = job.Executors[i%len(job.Executors)]
		}
	}
	return attempts, nil
}

// runAttempt brings the attempt with this number, from 1, to an ending.
type runAttempt func(number int, progress harness.Progress) (*record.Summary, error)

// compete runs a task's attempts side by side, and makes a copy of the best the task's own run. Until then it has none.
// all is what they have in common.
func (p *Pool) compete(ctx context.Context, id string, all runstate.Attempt, progress harness.Progress, run runAttempt) (*record.Summary, error) {
	store := trace.NewStore(p.repo.Root)
	unlock, err := store.Lock(id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	rec := store.Record(id)
	runs.ForgetStop(rec)
	defer runs.ForgetStop(rec)
	if err := runs.Retire(ctx, p.repo, id); err != nil {
		return nil, err
	}
	sums, errs := make([]*record.Summary, all.Of), make([]error, all.Of)
	var running sync.WaitGroup
	var telling sync.Mutex
	for i := range all.Of {
		running.Go(func() {
			sums[i], errs[i] = run(i+1, func(n harness.Note) {
				telling.Lock()
				defer telling.Unlock()
				n.Text = fmt.Sprintf("attempt %d: %s", i+1, n.Text)
				progress.Tell(n)
			})
		})
	}
	running.Wait()
	if ctx.Err() != nil || runs.StopAsked(rec) != "" {
		progress.Tell(harness.Note{Kind: harness.Warning, Text: fmt.Sprintf("each attempt's work is kept; `gateloop resume %s` goes on with them all", id)})
		p.notify(ctx, &runstate.State{Summary: record.Summary{TaskID: id, Status: record.Interrupted}}, progress)
		return nil, cmp.Or(ctx.Err(), runs.ErrStopped)
	}

	if all.Exam != "" {
		examiner.Forget(p.repo, all.Exam)
	}
	var ranked []record.Attempt
	var total trace.Usage
	for _, sum := range sums {
		if sum != nil {
			attempt, err := p.measure(ctx, sum)
			ranked, errs, total = append(ranked, attempt), append(errs, err), total.Add(sum.Usage)
		}
	}
	if len(ranked) == 0 {
		return nil, errors.Join(errs...)
	}
	slices.SortStableFunc(ranked, better)
	s, err := copyRun(store.Record(ranked[0].ID), rec, func(s *runstate.State) {
		s.Summary.Attempts, s.Summary.Usage, s.Apply = ranked, total, all.Apply
		if err := errors.Join(errs...); err != nil {
			s.Summary.Notes = append(s.Summary.Notes, "Not every attempt came to its end: "+err.Error())
		}
	})
	if err != nil {
		return nil, err
	}
	defer p.notify(ctx, s, progress)
	return &s.Summary, apply.IfAsked(ctx, p.repo, s, progress)
}

// notify tells the user of a task whose attempts have ended. A fleet's order runs no command of the user's.
func (p *Pool) notify(ctx context.Context, s *runstate.State, progress harness.Progress) {
	if p.Admission == nil {
		notify.Ended(ctx, p.repo.Root, s, progress)
	}
}

func (p *Pool) measure(ctx context.Context, sum *record.Summary) (record.Attempt, error) {
	a := record.Attempt{ID: sum.TaskID, Executor: sum.Executor, Outcome: sum.Outcome(), Risks: len(sum.Findings), Iterations: sum.Rounds(), Usage: sum.Usage}
	if a.Passed, _ = sum.Exams.Score(); sum.Decision != nil {
		a.Confidence = sum.Decision.Confidence
	}
	changes, err := p.repo.Diff(ctx, sum.BaseTree, sum.Tree)
	for _, c := range changes {
		count := &a.Lines
		if paths.IsTestPath(c.Path) || paths.IsTestSupport(c.Path) {
			count = &a.TestLines
		}
		for _, lines := range slices.Concat(c.Added, c.Removed) {
			*count += lines.Count
		}
	}
	return a, err
}

// better puts finalized attempts first, then those that await review; among equals, the best exam, the best evidence and then the smallest change.
func better(a, b record.Attempt) int {
	standing := func(a record.Attempt) int {
		return slices.Index([]string{string(gates.Review), string(gates.Finalize)}, a.Outcome)
	}
	return cmp.Or(
		cmp.Compare(standing(b), standing(a)), cmp.Compare(b.Passed, a.Passed), cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.Risks, b.Risks),
		cmp.Compare(a.Lines, b.Lines), cmp.Compare(a.TestLines, b.TestLines), cmp.Compare(a.Iterations, b.Iterations),
	)
}

// copyRun copies a run that has ended under another id, and seals the copy.
func copyRun(from, to trace.Record, change func(*runstate.State)) (*runstate.State, error) {
	s, err := runstate.Load(from)
	if err != nil {
		return nil, err
	}
	for _, part := range [][2]string{{from.Run(), to.Run()}, {from.Orchestrator(), to.Orchestrator()}, {from.Worktree(), to.Worktree()}} {
		// Until the state and the summary are written, the copy is no run.
		if err := trace.CopyFiles(part[0], part[1], record.StateFile(from), record.SummaryFile(from)); err != nil {
			return nil, err
		}
	}
	var t trace.Trace
	if err := trace.ReadJSON(from.Trace(), &t); err != nil {
		return nil, err
	}
	sum := &s.Summary
	t.ID, sum.TaskID, sum.Artifacts = to.ID, to.ID, record.ArtifactsOf(to)
	sum.Artifacts.Patch = record.Relative(to, to.Worktree("diff.patch"))
	for i, it := range sum.Iterations {
		sum.Iterations[i].Directory = record.Relative(to, to.Iteration(it.Iteration))
	}
	change(s)
	if err := errors.Join(trace.WriteJSON(to.Trace(), t), s.Save(to)); err != nil {
		return nil, err
	}
	return s, sum.Seal(to)
}
