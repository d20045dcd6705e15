package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor"
	"gateloop/harness"
	"gateloop/harness/notify"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/workflows"
)

// stepEnd is how a step that may update the workflow's state ended.
type stepEnd struct {
	// update is nil where the step gave none. Then missing says why, if one was due.
	update  *workflows.Update
	missing error
	// reason, a termination reason, and detail are set where the run cannot go on.
	reason, detail string
	// dir is the folder of the step's last call.
	dir string
}

// updater is the work of an agent or a script, which is given the workflow's state.
type updater func(context.Context, *Run, *workflows.Step, workflows.State) (stepEnd, error)

func agentError(name string) string { return "agent_error:" + name }

// updateState has an agent or a script do its work, and merges its update into the workflow's state.
func (r *Run) updateState(ctx context.Context, move workflows.Move, work updater) error {
	s, step := r.State, move.Step
	if budget := r.budget.Spent(); budget != "" {
		return r.halt(ctx, runstate.BudgetSpent, "The workflow has spent "+budget+" before its end.")
	}
	s.Flow.StepStart = cmp.Or(s.Flow.StepStart, s.Summary.Tree)
	state := s.Cursor.State()
	label := strings.Join(append(slices.Clone(move.Within), step.Name), "/")
	r.Log.Line(s.Iteration(), fmt.Sprintf("%s step %s gets this state:", state.Phase, label))
	r.Log.Quote(state.JSON())

	end, err := work(ctx, r, step, state)
	if err != nil {
		return err
	}
	if err := r.enforceEdits(ctx, step, &end); err != nil {
		return err
	}
	switch {
	case s.Agent.Asks() != "": // however its call ended
		return r.halt(ctx, "needs_human:"+step.Name, strings.TrimSpace("The workflow stopped at "+label+". "+end.detail))
	case end.reason == runstate.BudgetSpent:
		return r.halt(ctx, runstate.BudgetSpent, "The workflow has spent "+cmp.Or(r.budget.Spent(), "its budget")+" before its end.")
	case end.reason == "" && end.missing != nil && !r.goOnWithoutState(ctx, label):
		end.reason = "missing_state:" + step.Name
		end.detail = fmt.Sprintf("%s gave no valid state update (%v). To go on without one, use --on-missing-state continue.", label, end.missing)
	}
	if end.reason != "" {
		if ctx.Err() == nil {
			r.abort(end.reason, end.detail)
		}
		return ctx.Err()
	}
	s.Flow.StepStart = ""
	if end.update != nil {
		r.Note(harness.Updated, "%s: %s", label, end.update)
	}
	for _, note := range s.Cursor.Finish(s.Workflow, end.update) {
		r.Note(harness.Warning, "%s: %s", label, note)
	}
	s.Summary.Workflow.State = s.Cursor.Root()
	return errors.Join(trace.WriteFile(filepath.Join(end.dir, "state.json"), []byte(s.Cursor.State().JSON()+"\n")), r.Report())
}

// callDir returns the folder for the next call of an agent or a script.
func (r *Run) callDir(name string) string {
	r.State.Flow.Calls++
	return r.Files.Iteration(r.State.Iteration(), "steps", trace.Number(r.State.Flow.Calls)+"-"+trace.TaskID(name))
}

// failure returns the termination reason of a call that did not end in order, or "".
func (r *Run) failure(name string, result executor.Result, timeout time.Duration) (reason, detail string) {
	detail = fmt.Sprintf("%s did not finish (%s): %s", name, result.Outcome, result.Detail)
	switch {
	case result.Outcome == executor.Success:
		return "", ""
	case result.Outcome == executor.OverBudget || result.Outcome == executor.TimedOut && r.budget.Spent() != "":
		return runstate.BudgetSpent, detail
	case result.Outcome == executor.Idled:
		timeout = r.State.Config.IdleTimeout.Duration()
	case result.Outcome != executor.TimedOut:
		return agentError(name), detail
	}
	return fmt.Sprintf("timeout:%s:%g", name, timeout.Seconds()), detail
}

func (r *Run) goOnWithoutState(ctx context.Context, label string) bool {
	policy := r.State.Flow.OnMissingState
	question := &harness.Question{Cancel: ctx.Done(), Yes: policy == runstate.Continue}
	if cmp.Or(policy, runstate.Ask) == runstate.Ask {
		asked := label + " gave no valid state update. Go on without one?"
		if r.shared.Admission == nil {
			notify.Asks(ctx, r.Repo.Root, r.State, asked, r.progress)
		}
		r.Tell(harness.Note{Kind: harness.Asking, Text: asked, Question: question})
	}
	if question.Yes {
		r.Note(harness.Warning, "going on without a state update from %s", label)
		r.Remark("%s gave no valid state update in iteration %d, and the workflow went on without one.", label, r.State.Iteration())
	}
	return question.Yes
}

// halt ends a workflow before its end, with the gate's verdict on the work so far.
func (r *Run) halt(ctx context.Context, reason, why string) error {
	if r.State.Workflow.Ungated {
		if question := r.State.Agent.Asks(); question != "" {
			why += " The agent asks for a person: " + text.Line(question)
		}
		r.State.Agent = nil
		r.abort(reason, why)
		return nil
	}
	if _, err := r.gate.decide(ctx, why); err != nil {
		return err
	}
	r.State.Flow.StepStart = ""
	r.State.Cursor.Stop(reason)
	return nil
}

// abort ends a workflow with no verdict.
func (r *Run) abort(reason, detail string) {
	r.State.Cursor.Stop(reason)
	r.State.Summary.Workflow.Detail = detail
}
