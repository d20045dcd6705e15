package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/trace"
)

// Resume goes on with a run that was stopped, crashed, or whose executor failed.
// The interrupted step runs again, on the edits that it had made.
// more may raise the run's limits or name another executor; a higher MaxLoops or budget also reopens a run that the gate ended.
// For a run that has nothing left to do it returns the summary. Its results are as those of [Orchestrate].
func Resume(ctx context.Context, dir, id string, more config.Options, progress Progress) (*record.Summary, error) {
	if err := more.Validate(); err != nil {
		return nil, err
	}
	if attempt := unpicked(ctx, dir, id); attempt != nil {
		return resumeAttempts(ctx, dir, id, *attempt, more, progress)
	}
	return resume(ctx, dir, id, WorkflowRequest{Request: Request{Options: more}}, nil, progress)
}

// resume also takes what only a workflow's run can use: its flags, and resume_reasons in place of the stored ones.
func resume(ctx context.Context, dir, id string, more WorkflowRequest, reasons []string, progress Progress) (*record.Summary, error) {
	repo, rec, unlock, err := claim(ctx, dir, id)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if rec.Earlier > 0 {
		return nil, fmt.Errorf("%s is in the history; only a task's latest run can be resumed", id)
	}
	forgetStop(rec)
	if err := rescue(ctx, repo, rec); err != nil {
		return nil, err
	}
	s, err := loadState(rec)
	if err != nil {
		return nil, err
	}
	// What happens to a run after its end, such as a review, is not in its state.
	shown, err := record.Load(trace.NewStore(repo.Root), rec)
	if err != nil {
		return nil, err
	}
	s.Summary = *shown
	repo.Sub, s.pool = s.Sub, more.pool
	if err := s.Reveal(repo.Root, true, more.Options, more.InitScript, more.OpenCode, more.job); err != nil {
		return nil, err
	}
	isNew := func(given config.Check) bool {
		return !slices.ContainsFunc(s.Config.Checks, func(c config.Check) bool { return c.Command == given.Command })
	}
	if more.Resume == "" { // only `workflow run --resume` takes other checks
		if slices.ContainsFunc(more.Checks, isNew) {
			return nil, errors.New("--check: a resumed run keeps its checks; give one again only as it was, for the secret in it")
		}
		more.Checks = nil
	}
	r := newRun(repo, s, progress)
	if reasons != nil {
		s.Config.ResumeReasons = reasons
	}
	if open, err := s.reopenLoop(more); err != nil {
		return nil, err
	} else if !open {
		return &s.Summary, r.applyIfAsked(ctx)
	}
	if err := s.canRun(); err != nil {
		return nil, err
	}
	r.mask = s.masker(r.repo.Root)
	if err := errors.Join(r.chooseExecutor(ctx), r.reopen(ctx)); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	if err := r.unseal(); err != nil {
		return nil, err
	}
	return r.sit(ctx)
}

// unseal makes the record that of a running run again.
func (r *run) unseal() error {
	rec, sum := r.record, &r.state.Summary
	if err := record.Intact(rec); err != nil && !errors.Is(err, os.ErrNotExist) {
		r.remark("The record had been altered when the run was resumed: %v.", err)
	}
	r.lapseReviews()
	sum.Status, sum.Applied, sum.Artifacts = record.Running, "", record.ArtifactsOf(rec)
	errs := []error{r.report(), r.save()}
	for _, stale := range []string{rec.Run(record.AttestationName), rec.Worktree("diff.patch"), rec.Applied()} {
		errs = append(errs, os.RemoveAll(stale))
	}
	return errors.Join(errs...)
}

// reopenLoop lays more over the run's config, and reports whether there is anything left to do.
func (s *State) reopenLoop(more WorkflowRequest) (bool, error) {
	sum := &s.Summary
	fed := more.pool != nil && s.cutShort(sum) // a new pool has a new budget
	if s.Starved = false; fed {
		sum.MaxLoops = max(sum.MaxLoops, s.iteration()+1)
	}
	s.Config = s.Config.With(more.Options)
	if s.Flow == nil && s.Attempt == nil && more.pool == nil { // elsewhere the script may be another step's, attempt's or task's
		chosen := config.Options{Executor: s.Config.Executor, ExecutorCommand: s.Config.ExecutorCommand, MockScript: more.MockScript}
		if err := (Job{Request: Request{Options: chosen}}).CheckScript(); err != nil {
			return false, err
		}
	}
	if more.MaxLoops != nil {
		sum.MaxLoops = *more.MaxLoops
	}
	s.Workflow.MaxLoops = sum.MaxLoops
	raised := fed || more.MaxLoops != nil || more.MaxTokens > 0 || more.MaxCost > 0 || more.MaxTime > 0
	switch {
	case s.Flow != nil:
		return s.reopenWorkflow(more, raised)
	case !s.Cursor.Ended():
		return true, nil
	case sum.Finalized():
		return false, nil
	case slices.ContainsFunc(sum.Findings, gates.Finding.ExecutorFailed):
		// The agent never had its turn, so the pass is neither counted nor remembered.
		sum.MaxLoops++
		s.History = s.History[:len(s.History)-1]
		s.Feedback.Findings = slices.DeleteFunc(s.Feedback.Findings, gates.Finding.ExecutorFailed)
		if len(s.History) == 0 {
			s.Feedback = nil
		}
	case !raised || sum.MaxLoops <= s.iteration():
		return false, nil
	}
	s.Workflow.MaxLoops, s.Waited = sum.MaxLoops, 0
	s.Cursor.Reopen()
	return true, nil
}

var errLostStart = errors.New("the tree that the run started from cannot be rebuilt, so it cannot go on, but `gateloop apply` still takes its patch")

// reopen reads what an earlier sitting left. If the cache has lost the run's trees, it rebuilds them from the patches.
func (r *run) reopen(ctx context.Context) error {
	sum := &r.state.Summary
	r.trace = trace.NewTrace(r.record.ID, sum.Task, sum.Executor)
	_ = trace.ReadJSON(r.record.Trace(), r.trace) // a crash may have come before the first

	if _, err := StartTree(ctx, r.repo, r.record.Run(), sum); err != nil {
		return fmt.Errorf("%w: %w", errLostStart, err)
	}
	files := []string{record.PatchFile(r.record), r.record.Iteration(r.state.iteration(), "diff.patch")}
	for _, it := range sum.Iterations {
		if it.Tree == r.state.Accepted {
			files = append(files, r.record.Iteration(it.Iteration, "diff.patch"))
		}
	}
	for _, file := range files {
		if patch, err := os.ReadFile(file); err == nil {
			_, _ = r.repo.PatchTree(ctx, sum.BaseTree, patch) // whichever tree is still missing shows below
		}
	}
	return r.export(ctx, sum.Tree)
}

// claim opens the repository in dir and locks the run that name stands for. release undoes both.
func claim(ctx context.Context, dir, name string) (repo *checkpoint.Repo, rec trace.Record, release func(), err error) {
	if repo, err = openRecords(ctx, dir); err != nil {
		return nil, rec, nil, err
	}
	store := trace.NewStore(repo.Root)
	unlock := func() {}
	if rec, err = store.Find(name); err == nil && rec.Earlier == 0 {
		unlock, err = store.Lock(rec.ID)
	}
	if err != nil {
		_ = repo.Close()
		return nil, rec, nil, err
	}
	return repo, rec, func() { unlock(); _ = repo.Close() }, nil
}
