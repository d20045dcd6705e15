package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/apply"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/workflows"
)

// Resume goes on with a run that was stopped, crashed, or whose executor failed. The interrupted step runs again, on the edits that it had made.
// more may raise the run's limits or name another executor; a higher MaxLoops or budget also reopens a run that the gate ended.
// given is as for [runstate.State.Reveal].
// For a run that has nothing left to do it returns the summary. Its results are as those of [Orchestrate].
func Resume(ctx context.Context, dir, id string, more Request, progress harness.Progress, given ...any) (*record.Summary, error) {
	repo, rec, release, err := runs.Claim(ctx, dir, id)
	if err != nil {
		return nil, err
	}
	defer release()
	if rec.Earlier > 0 {
		return nil, fmt.Errorf("%s is in the history; only a task's latest run can go on", id)
	}
	runs.ForgetStop(rec)
	if err := runs.Rescue(ctx, repo, rec); err != nil {
		return nil, err
	}
	s, err := runstate.Load(rec)
	if err != nil {
		return nil, err
	}
	// What happens to a run after its end, such as a review, is not in its state.
	shown, err := record.Load(trace.NewStore(repo.Root), rec)
	if err != nil {
		return nil, err
	}
	s.Summary, repo.Sub = *shown, s.Sub
	if err := s.Reveal(repo.Root, true, more.Options, more.InitScript, more.OpenCode, given); err != nil {
		return nil, err
	}
	if more.Reply == nil { // the session may be what failed
		s.Session = nil
	}
	open, err := reopen(s, rec.Run(), more)
	if err != nil {
		return nil, err
	}
	r := newRun(repo, s, more.Shared, progress)
	if !open {
		return r.Summary, apply.IfAsked(ctx, repo, s, progress)
	}
	if (asksForMore(more) || hasReply(s, more)) && more.Shared.Pool == nil { // a pool's other runs may have room
		if err := r.budget.CheckRoom(); err != nil {
			return nil, err
		}
	}
	if err := s.CanRun(); err != nil {
		return nil, err
	}
	if err := errors.Join(cmp.Or(r.prepareSteps(ctx), r.createLogCopy()), r.Reopen(ctx)); err != nil {
		return nil, err
	}
	if err := r.beginAgain(ctx); err != nil {
		return nil, err
	}
	if err := r.gate.open(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(r.noteUsersEdits(ctx), r.Unseal()); err != nil {
		return nil, err
	}
	if r.reopened = s.Cursor.Ended(); more.Reply != nil {
		if err := r.AddReply(*more.Reply); err != nil {
			return nil, err
		}
	}
	return r.runToEnd(ctx)
}

// noteUsersEdits names what has changed since a run in place last saw the checkout. Its next snapshot cannot tell that from the agent's work.
func (r *Run) noteUsersEdits(ctx context.Context) error {
	if !r.State.InPlace() {
		return nil
	}
	now, err := r.Repo.Snapshot(ctx)
	if err != nil {
		return fmt.Errorf("read the working tree: %w", err)
	}
	files, err := r.Changed(ctx, r.Summary.Tree, now)
	if len(files) > 0 {
		r.Summary.UsersEdits = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Summary.UsersEdits, files))))
		r.Remark("The run works in place, so its patch also has your own edits of %s.", text.Few(files))
	}
	return err
}

func resumeWorkflow(ctx context.Context, source *flow.Source, req Request, progress harness.Progress) (*record.Summary, string, error) {
	dir, err := source.Workdir(req.Workdir, "")
	if err != nil {
		return nil, "", err
	}
	id, dir, err := flow.RunOf(req.Resume, dir)
	if err != nil {
		return nil, "", err
	}
	if req.Task+req.InitScript+req.LogDir+req.LogFile != "" {
		progress.Tell(harness.Note{Kind: harness.Warning, Text: "a resumed run keeps its task, its init_script and its log"})
	}
	req.resumeReasons = source.Config.ResumeReasons
	sum, err := Resume(ctx, dir, id, req, progress)
	return sum, dir, err
}

// asksForMore reports whether a resume gives the run a new limit.
func asksForMore(more Request) bool {
	return more.MaxLoops != nil || more.MaxTokens > 0 || more.MaxCost > 0 || more.MaxTime > 0
}

// hasReply reports whether a run that goes on has a reply for its agent.
func hasReply(s *runstate.State, more Request) bool {
	return more.Reply != nil || s.Summary.HasWaitingReply()
}

// reopen lays more over the run's config, and reports whether there is anything left to do.
func reopen(s *runstate.State, runDir string, more Request) (bool, error) {
	isNew := func(given config.Check) bool {
		return !slices.ContainsFunc(s.Config.Checks, func(c config.Check) bool { return c.Command == given.Command })
	}
	if more.Resume == "" { // only `workflow run --resume` takes other checks
		if slices.ContainsFunc(more.Checks, isNew) {
			return false, errors.New("--check: a resumed run keeps its checks; give one again only as it was, for the secret in it")
		}
		more.Checks = nil
	}
	examChanged, err := reopenExam(s, runDir, more)
	if err != nil {
		return false, err
	}
	if s.Config = s.Config.With(more.Options); len(more.resumeReasons) > 0 {
		s.Config.ResumeReasons = more.resumeReasons
	}
	sum := &s.Summary
	if stoppedAtBase(s) {
		s.SetMaxLoops(*cmp.Or(more.MaxLoops, &sum.MaxLoops))
		s.Cursor.Reopen()
		return true, nil
	}
	if hasReply(s, more) { // which sets the loops, once it joins the task
		if s.Apply, s.Starved = s.Apply || more.Apply && !s.InPlace(), false; s.Flow != nil {
			takeFlags(s.Flow, more)
		}
		return true, CheckRepliable(s)
	}
	hasNewBudget := more.Shared.Pool != nil && s.CutShort(sum)
	if s.Starved = false; hasNewBudget {
		sum.MaxLoops = max(sum.MaxLoops, s.Iteration()+1)
	}
	s.SetMaxLoops(*cmp.Or(more.MaxLoops, &sum.MaxLoops))
	raised := hasNewBudget || asksForMore(more)
	switch {
	case s.Flow != nil && examChanged: // its agents may not have had their say, so it goes on from where it was, with a round to spare
		s.SetMaxLoops(max(sum.MaxLoops, s.Iteration()+1))
		return reopenByReason(s, more, true)
	case s.Flow != nil:
		return reopenByReason(s, more, raised)
	case examChanged && s.Cursor.Ended() && sum.Reviewable():
		s.Cursor.Regate()
		return true, nil
	}
	return reopenByVerdict(s, more, raised)
}

// reopenByVerdict is for a run that only the gate can have ended.
func reopenByVerdict(s *runstate.State, more Request, raised bool) (bool, error) {
	if s.Attempt == nil && more.Shared.Pool == nil { // elsewhere the script may be another attempt's or task's
		chosen := config.Options{Executor: s.Config.Executor, ExecutorCommand: s.Config.ExecutorCommand, MockScript: more.MockScript}
		if err := (harness.Job{Request: harness.Request{Options: chosen}}).CheckScript(); err != nil {
			return false, err
		}
	}
	sum := &s.Summary
	switch {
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
	case !raised || sum.MaxLoops <= s.Iteration():
		return false, nil
	}
	s.Workflow.MaxLoops, s.Waited = sum.MaxLoops, 0
	s.Cursor.Reopen()
	return true, nil
}

// reopenByReason is for a run that has a termination reason, which the config's resume_reasons must allow.
func reopenByReason(s *runstate.State, more Request, raised bool) (bool, error) {
	sum := &s.Summary
	takeFlags(s.Flow, more)
	s.Apply = s.Apply || more.Apply && !s.InPlace()
	switch {
	case sum.Finalized():
		return false, nil
	case !s.MayResume(sum.Workflow):
		return false, fmt.Errorf("%s ended with %s, which the config's resume_reasons (%s) do not allow to be resumed",
			sum.TaskID, cmp.Or(sum.Workflow.TerminationReason, workflows.Stopped), strings.Join(s.Config.ResumeReasons, ", "))
	case sum.OutOfRounds() && sum.MaxLoops <= s.Iteration():
		return false, fmt.Errorf("%s has had its %d rounds; give a higher --max-loops", sum.TaskID, s.Iteration())
	case sum.Status == record.Finished && !raised:
		return false, nil
	case s.Cursor.Ended() && (sum.Status == record.Finished || sum.Status == record.Aborted):
		s.Cursor.Reopen()
	}
	s.Waited, sum.Workflow.TerminationReason, sum.Workflow.Detail = 0, "", ""
	return true, nil
}
