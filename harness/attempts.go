package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/paths"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/trace"
)

// maxAttempts bounds the runs of one task.
const maxAttempts = 64

// Attempt is a run's place among those that compete for a task.
type Attempt struct {
	// Number counts from 1 up to Of.
	Number int `json:"number"`
	Of     int `json:"of"`
	// Apply asks for the best one's patch to be applied.
	Apply bool `json:"apply,omitempty"`
}

func attemptID(id string, number int) string { return fmt.Sprintf("%s.%d", id, number) }

// rivals returns the job's attempts as jobs of their own, or nil if it has but one. Executors take turns.
func (job Job) rivals() ([]Job, error) {
	n := cmp.Or(job.Attempts, max(len(job.Executors), 1))
	switch {
	case n < 1 || n > maxAttempts:
		return nil, fmt.Errorf("--attempts: %d is not between 1 and %d", n, maxAttempts)
	case n < len(job.Executors):
		return nil, fmt.Errorf("--attempts %d is too few for %d executors", n, len(job.Executors))
	case len(job.Executors) > 1 && job.ExecutorCommand != "":
		return nil, errors.New("--executor-command would replace every --executor; give one or the other")
	case n == 1:
		return nil, nil
	}
	rivals := make([]Job, n)
	for i := range rivals {
		rival := job
		rival.ID, rival.Attempts, rival.Executors, rival.Apply = attemptID(job.ID, i+1), 0, nil, false
		rival.attempt = &Attempt{i + 1, n, job.Apply}
		if len(job.Executors) > 0 {
			rival.Executor = job.Executors[i%len(job.Executors)]
		}
		rivals[i] = rival
	}
	return rivals, nil
}

// runAttempts has the rivals compete under the job's budgets.
// With goOn, those that have come to their end keep it, and those that stopped are resumed.
func (p *Pool) runAttempts(ctx context.Context, job Job, rivals []Job, goOn bool, progress Progress) (*record.Summary, error) {
	p = p.part(job.Options)
	return p.compete(ctx, job.ID, *rivals[0].attempt, progress, func(number int, progress Progress) (sum *record.Summary, err error) {
		rival, resumable := rivals[number-1], false
		if goOn {
			if sum, resumable = Done(trace.NewStore(p.repo.Root), rival); sum != nil {
				return sum, nil
			}
		}
		return p.Run(ctx, rival, resumable, progress)
	})
}

// unpicked returns an attempt at the task, if it has some and was stopped before the best was picked.
func unpicked(ctx context.Context, dir, id string) *Attempt {
	store, _, err := Find(ctx, dir, id)
	if err == nil || store.Dir == "" || trace.CheckID(id) != nil {
		return nil
	}
	for number := 1; number <= maxAttempts; number++ {
		if s, err := loadState(store.Record(attemptID(id, number))); err == nil {
			return s.Attempt
		}
	}
	return nil
}

// resumeAttempts resumes each attempt at a task, and picks the best.
func resumeAttempts(ctx context.Context, dir, id string, attempt Attempt, more config.Options, progress Progress) (*record.Summary, error) {
	p, err := OpenPool(ctx, dir, 0, more)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return p.compete(ctx, id, attempt, progress, func(number int, progress Progress) (*record.Summary, error) {
		return p.resume(ctx, attemptID(id, number), more, progress)
	})
}

// compete runs a task's attempts side by side, and makes a copy of the best the task's own run. Until then it has none.
func (p *Pool) compete(ctx context.Context, id string, field Attempt, progress Progress, run func(number int, progress Progress) (*record.Summary, error)) (*record.Summary, error) {
	store := trace.NewStore(p.repo.Root)
	unlock, err := store.Lock(id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	rec := store.Record(id)
	forgetStop(rec)
	defer forgetStop(rec)
	if err := Retire(ctx, p.repo, id); err != nil {
		return nil, err
	}
	sums, errs := make([]*record.Summary, field.Of), make([]error, field.Of)
	var running sync.WaitGroup
	var telling sync.Mutex
	for i := range field.Of {
		running.Go(func() {
			sums[i], errs[i] = run(i+1, func(n Note) {
				telling.Lock()
				defer telling.Unlock()
				n.Text = fmt.Sprintf("attempt %d: %s", i+1, n.Text)
				progress.tell(n)
			})
		})
	}
	running.Wait()
	if ctx.Err() != nil || StopAsked(rec) != "" {
		progress.tell(Note{Kind: Warning, Text: fmt.Sprintf("each attempt's work is kept; `gateloop resume %s` goes on with them all", id)})
		return nil, cmp.Or(ctx.Err(), ErrStopped)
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
	sum, err := adopt(store.Record(ranked[0].ID), rec, func(s *State) {
		s.Summary.Attempts, s.Summary.Usage, s.Apply = ranked, total, field.Apply
		if err := errors.Join(errs...); err != nil {
			s.Summary.Notes = append(s.Summary.Notes, "Not every attempt came to its end: "+err.Error())
		}
	})
	if err == nil && field.Apply && sum.Finalized() {
		_, err = apply(ctx, p.repo, rec, sum, ApplyOptions{Progress: progress})
	}
	return sum, err
}

func (p *Pool) measure(ctx context.Context, sum *record.Summary) (record.Attempt, error) {
	a := record.Attempt{ID: sum.TaskID, Executor: sum.Executor, Outcome: sum.Outcome(), Risks: len(sum.Findings), Iterations: sum.Rounds(), Usage: sum.Usage}
	if sum.Decision != nil {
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

// better puts finalized attempts first, then those that await review; among equals, the best evidence and then the smallest change.
func better(a, b record.Attempt) int {
	standing := func(a record.Attempt) int {
		return slices.Index([]string{string(gates.Review), string(gates.Finalize)}, a.Outcome)
	}
	return cmp.Or(
		cmp.Compare(standing(b), standing(a)), cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.Risks, b.Risks),
		cmp.Compare(a.Lines, b.Lines), cmp.Compare(a.TestLines, b.TestLines), cmp.Compare(a.Iterations, b.Iterations),
	)
}

// adopt copies a run that has ended under another id, and seals the copy.
func adopt(from, to trace.Record, change func(*State)) (*record.Summary, error) {
	s, err := loadState(from)
	if err != nil {
		return nil, err
	}
	for _, part := range [][2]string{{from.Run(), to.Run()}, {from.Orchestrator(), to.Orchestrator()}, {from.Worktree(), to.Worktree()}} {
		// Until the state and the summary are written, the copy is no run.
		if err := copyFiles(part[0], part[1], record.StateFile(from), from.Orchestrator("orchestrator.json")); err != nil {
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
	return sum, sum.Seal(to)
}

// copyFiles copies a folder's regular files, if it is there, but for some.
func copyFiles(from, to string, but ...string) error {
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !d.Type().IsRegular() || slices.Contains(but, path) {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return trace.WriteFile(to+strings.TrimPrefix(path, from), data)
	})
}
