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
	"gateloop/harness/record"
	"gateloop/trace"
)

// MaxAttempts bounds the runs of one task.
const MaxAttempts = 64

// rivals returns the job's attempts as jobs of their own, or nil if it has but one. Executors take turns.
func (job Job) rivals() ([]Job, error) {
	n := cmp.Or(job.Attempts, max(len(job.Executors), 1))
	switch {
	case n < 1 || n > MaxAttempts:
		return nil, fmt.Errorf("--attempts: %d is not between 1 and %d", n, MaxAttempts)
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
		rival.ID, rival.Attempts, rival.Executors, rival.Apply = fmt.Sprintf("%s.%d", job.ID, i+1), 0, nil, false
		if rival.attempt = i + 1; len(job.Executors) > 0 {
			rival.Executor = job.Executors[i%len(job.Executors)]
		}
		rivals[i] = rival
	}
	return rivals, nil
}

// compete runs the rivals side by side, and makes a copy of the best the job's own run.
// With goOn, rivals that have a verdict keep it, and those that stopped are resumed.
func (p *Pool) compete(ctx context.Context, job Job, rivals []Job, goOn bool, progress Progress) (*record.Summary, error) {
	store := trace.NewStore(p.repo.Root)
	unlock, err := store.Lock(job.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	sums, errs := make([]*record.Summary, len(rivals)), make([]error, len(rivals))
	var running sync.WaitGroup
	var telling sync.Mutex
	for i, rival := range rivals {
		running.Go(func() {
			resumable := false
			if goOn {
				if sums[i], resumable = Done(store, rival); sums[i] != nil {
					return
				}
			}
			sums[i], errs[i] = p.Run(ctx, rival, resumable, func(n Note) {
				telling.Lock()
				defer telling.Unlock()
				n.Text = fmt.Sprintf("attempt %d: %s", i+1, n.Text)
				progress.tell(n)
			})
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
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
	if err := Retire(ctx, p.repo, job.ID); err != nil {
		return nil, err
	}
	rec := store.Record(job.ID)
	sum, err := adopt(store.Record(ranked[0].ID), rec, func(s *State) {
		s.Summary.Attempts, s.Summary.Usage, s.Apply = ranked, total, job.Apply
		if err := errors.Join(errs...); err != nil {
			s.Summary.Notes = append(s.Summary.Notes, "Not every attempt came to its end: "+err.Error())
		}
	})
	if err == nil && job.Apply && sum.Finalized() {
		_, err = apply(ctx, p.repo, rec, sum, ApplyOptions{})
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
		cmp.Compare(a.Lines, b.Lines), cmp.Compare(a.Iterations, b.Iterations),
	)
}

// adopt copies a run that has ended under another id, and seals the copy.
func adopt(from, to trace.Record, change func(*State)) (*record.Summary, error) {
	s, err := loadState(from)
	if err != nil {
		return nil, err
	}
	for _, part := range [][2]string{{from.Run(), to.Run()}, {from.Orchestrator(), to.Orchestrator()}, {from.Worktree(), to.Worktree()}} {
		if err := copyFiles(part[0], part[1]); err != nil {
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
	if err := errors.Join(trace.WriteJSON(to.Trace(), t), s.save(to)); err != nil {
		return nil, err
	}
	return sum, sum.Seal(to)
}

// copyFiles copies a folder's regular files, but for the summary: until Seal writes that, the copy is no run.
func copyFiles(from, to string) error {
	return filepath.WalkDir(from, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || d.Name() == "orchestrator.json" || d.Name() == "state.json" {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return trace.WriteFile(to+strings.TrimPrefix(path, from), data)
	})
}
