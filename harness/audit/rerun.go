package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/harness/uncommitted"
	"gateloop/trace"
)

// rerun rebuilds the last judged tree from the base commit and the record's patches, and judges it afresh.
func (a *audit) rerun(ctx context.Context, req Request) error {
	sum := &a.state.Summary
	if len(sum.Iterations) == 0 || sum.BaseCommit == "" {
		return errors.New("there is nothing to run again: the gate never judged this run, or it ran outside git")
	}
	repo, err := checkpoint.Open(ctx, req.Repo)
	if err != nil {
		return err
	}
	defer repo.Close()
	repo.Sub = a.state.Sub
	last := sum.Iterations[len(sum.Iterations)-1]
	for _, commit := range []checkpoint.ID{sum.BaseCommit, cmp.Or(a.state.JudgedCommit, sum.BaseCommit)} {
		if _, err := repo.TreeOf(ctx, commit); err != nil {
			return fmt.Errorf("this repository lacks the run's base commit; run `git fetch origin %s`", commit)
		}
	}
	if err := errors.Join(a.state.Reveal(repo.Root, false, req.Checks), a.state.CanJudge()); err != nil {
		return err
	}
	start, err := uncommitted.StartTree(ctx, repo, a.run, sum)
	if err := a.leadsTo(ctx, record.BasePatchName, sum.BaseTree, start, err); err != nil {
		return err
	}
	for _, step := range []struct {
		to    checkpoint.ID
		patch string
	}{{sum.Tree, "diff.patch"}, {last.Tree, filepath.Join("iterations", trace.Number(last.Iteration), "diff.patch")}} {
		var tree checkpoint.ID
		patch, err := os.ReadFile(filepath.Join(a.run, step.patch))
		if err == nil {
			tree, err = repo.PatchTree(ctx, start, patch)
		}
		if err := a.leadsTo(ctx, step.patch, step.to, tree, err); err != nil {
			return err
		}
	}

	stored, err := a.input(last.Iteration)
	if err != nil {
		return err
	}
	fresh, err := a.judgeAgain(ctx, repo, stored, req.Holdout)
	if err != nil {
		return err
	}
	a.Rerun = true
	if err := cmp.Or(compareRuns(stored.Evidence, fresh.Input.Evidence), compareExams(stored.Evidence.Exams, fresh.Input.Evidence.Exams)); err != nil {
		return err
	}
	if got, was := fresh.Decision, last.Decision; got.Blocking != was.Blocking || got.Action != was.Action && !stored.Evidence.Partial() {
		return differs("run again, the gate says %s, not %s: %s", got.Action, was.Action, got.Reasons[0])
	}
	return nil
}

// leadsTo explains a patch that should have led to the tree want, and led to got or failed with err.
func (a *audit) leadsTo(ctx context.Context, patch string, want, got checkpoint.ID, err error) error {
	switch {
	case err == nil && got == want:
		return nil
	case errors.Is(err, uncommitted.ErrFileNeeded):
		return err
	case errors.Is(err, fs.ErrNotExist) && a.withheld != nil:
		return fmt.Errorf("%s was withheld, so the checks can be run again only from %s", patch, a.withheld.Place)
	}
	return errors.Join(ctx.Err(), differs("%s does not lead to the tree %s", patch, want.Short()), err)
}

func (a *audit) judgeAgain(ctx context.Context, repo *checkpoint.Repo, in gates.Input, holdout string) (*judge.Result, error) {
	local, err := config.Load(repo.Root)
	if err != nil {
		return nil, err
	}
	flags := config.Options{ExamOptions: config.ExamOptions{Holdout: holdout}}
	if err := flags.Validate(); err != nil {
		return nil, err
	}
	cfg := a.state.Config.WithAccessOf(local.With(flags))
	cfg.Options = config.Defaults().With(cfg.Options).Options
	cfg.FlakyRetries = local.FlakyRetries
	was := in.Evidence
	j, err := judge.New(repo, was.Base, was.Task, cfg)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(j.Runner.Preflight(ctx, j.Checks(ctx, was.Paths())), a.addExams(ctx, j, cfg, was.Exams)); err != nil {
		return nil, err
	}
	j.Policy = in.Policy
	if was.Agent.CannotWork() { // the loop runs no check then
		in.Evidence, err = j.Compare(ctx, was.Tree)
	} else {
		in.Evidence, err = j.Collect(ctx, was.Tree, false)
	}
	if err != nil {
		return nil, err
	}
	e := in.Evidence // what only the run could see stays as it is on record
	e.Agent, e.Context, e.Escapes, e.Inherited, e.Initialized = was.Agent, was.Context, was.Escapes, was.Inherited, was.Initialized
	e.Rework, e.Undone = was.Rework, was.Undone
	return j.Decide(in)
}

// compareRuns returns the first check, or test, that ends otherwise now.
func compareRuns(stored, fresh *evidence.Evidence) error {
	if !equal(stored.Paths(), fresh.Paths()) {
		return differs("the patch changes other files than the evidence lists")
	}
	if len(fresh.Checks) != len(stored.Checks) && !stored.Partial() {
		return differs("%d checks judge the change, and the record has %d", len(fresh.Checks), len(stored.Checks))
	}
	paired := evidence.Evidence{BaseChecks: stored.Checks}
	for _, run := range fresh.Checks {
		was, ok := paired.OnBase(run)
		if !ok && !stored.Partial() {
			return differs("the record has no run of check %q", run.Check.Name)
		}
		for _, r := range paired.Results(run) {
			// A test that is skipped on one machine may run on another.
			if r.Before.ID != "" && r.Fails() != (evidence.Result{Now: r.Before}).Fails() {
				return differs("run again, %s is %s; the record says %s", r.Now.Name, r.Now.Status, r.Before.Status)
			}
		}
		if ok && was.Status != run.Status {
			return differs("run again, check %q ends as %s; the record says %s", run.Check.Name, run.Status, was.Status)
		}
	}
	return nil
}
