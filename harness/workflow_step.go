package harness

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
	"gateloop/gates"
	"gateloop/harness/prompt"
	"gateloop/trace"
	"gateloop/workflows"
)

// attempt is how a step ended.
type attempt struct {
	// update is nil where the step gave none. Then missing says why, if one was due.
	update  *workflows.Update
	missing error
	// reason and detail are set where the run cannot go on.
	reason, detail string
	// dir is the folder of the step's last call.
	dir string
}

func agentError(name string) string { return "agent_error:" + name }

// step runs an agent or a script of the workflow, and merges its update.
// After a stop or a crash it runs again, on the edits it had made.
func (r *run) step(ctx context.Context, move workflows.Move) (err error) {
	s, step := r.state, move.Step
	if budget := r.spentBudget(); budget != "" {
		return r.halt(ctx, budgetSpent, "The workflow has spent "+budget+" before its end.")
	}
	s.Flow.StepStart = cmp.Or(s.Flow.StepStart, s.Summary.Tree)
	state := s.Cursor.State()
	label := strings.Join(append(slices.Clone(move.Within), step.Name), "/")
	r.log.Line(s.iteration(), fmt.Sprintf("%s step %s gets this state:", state.Phase, label))
	r.log.Quote(state.JSON())

	var a attempt
	if settings := r.settings(move.Layers); step.Agent != nil {
		a, err = r.agentStep(ctx, step, settings, state)
	} else {
		a, err = r.scriptStep(ctx, step, settings, state)
	}
	if err != nil {
		return err
	}
	if err := r.enforceEdits(ctx, step, &a); err != nil {
		return err
	}
	switch {
	case s.Agent.Asks() != "": // however its call ended
		return r.halt(ctx, "needs_human:"+step.Name, strings.TrimSpace("The workflow stopped at "+label+". "+a.detail))
	case a.reason == budgetSpent:
		return r.halt(ctx, budgetSpent, "The workflow has spent "+cmp.Or(r.spentBudget(), "its budget")+" before its end.")
	case a.reason == "" && a.missing != nil && !r.goOnWithoutState(ctx, label):
		a.reason = "missing_state:" + step.Name
		a.detail = fmt.Sprintf("%s gave no valid state update (%v). To go on without one, use --on-missing-state continue.", label, a.missing)
	}
	if a.reason != "" {
		if ctx.Err() == nil {
			r.abort(a.reason, a.detail)
		}
		return ctx.Err()
	}
	s.Flow.StepStart = ""
	if a.update != nil {
		r.note(Updated, "%s: %s", label, a.update)
	}
	for _, note := range s.Cursor.Finish(s.Workflow, a.update) {
		r.note(Warning, "%s: %s", label, note)
	}
	s.Summary.Workflow.State = s.Cursor.Root()
	return errors.Join(trace.WriteFile(filepath.Join(a.dir, "state.json"), []byte(s.Cursor.State().JSON()+"\n")), r.report())
}

// callDir returns the folder for the next call of an agent or a script.
func (r *run) callDir(name string) string {
	r.state.Flow.Calls++
	return r.record.Iteration(r.state.iteration(), "steps", trace.Number(r.state.Flow.Calls)+"-"+trace.TaskID(name))
}

// agentStep gives an agent a fresh context, and asks it again for an update that it leaves out.
func (r *run) agentStep(ctx context.Context, step *workflows.Step, settings workflows.Settings, state workflows.State) (a attempt, err error) {
	s, agent := r.state, step.Agent
	call := agentCall{name: step.Name, dir: r.callDir(step.Name), timeout: timeoutOf(settings), env: r.cast.environments[settings.InitScript]}
	if call.executor, err = r.executorFor(ctx, settings); err != nil {
		return a, err
	}
	first := r.relative(workflows.Prompt(agent, state, r.guidance(step)...))
	call.prompt = func(bool) string { return first }
	var told, reply string
	for n := 0; ; n++ {
		asked := call.prompt
		call.prompt = func(continued bool) string {
			told += r.judge.Mask.String(asked(continued))
			return asked(continued)
		}
		t, err := r.call(ctx, call)
		if a.dir = call.dir; err != nil {
			return a, err
		}
		if a.reason, a.detail = r.failure(step.Name, t.Result, call.timeout); a.reason != "" || s.Agent.Question != "" {
			return a, nil
		}
		if a.update, a.missing = workflows.ParseUpdate(t.FinalText, told); a.missing == nil || n == workflows.Corrections {
			return a, nil
		}
		if r.spentBudget() != "" {
			return attempt{reason: budgetSpent}, nil
		}
		r.note(Warning, "%s gave no valid state update; correction %d of %d", step.Name, n+1, workflows.Corrections)
		reply = cmp.Or(reply, t.FinalText)
		call.dir, call.session = r.callDir(step.Name+" correction"), t.session
		call.prompt = func(continued bool) string {
			if continued {
				return workflows.Correction(agent, state, n+1, a.missing)
			}
			return workflows.FreshCorrection(agent, first, reply, a.missing)
		}
	}
}

// guidance returns what the gate has to tell an agent.
func (r *run) guidance(step *workflows.Step) (sections []string) {
	s := r.state
	if s.Workflow.Ungated {
		return nil
	}
	edits := step.Agent.Edit == nil || len(step.Agent.Edit) > 0
	if s.Feedback != nil && slices.ContainsFunc(s.Feedback.Findings, func(f gates.Finding) bool { return f.Action.Loops() }) {
		sections = append(sections, "# The gate's findings\n\nThe workflow's end condition held, but Gateloop checked the work itself and sent it back. This is what it tells those who edit.\n"+
			strings.ReplaceAll(s.Feedback.Section(), "\n# Your last attempt", "\n## The last attempt"))
	}
	if edits {
		sections = append(sections, prompt.Rules(r.judge.Task, r.checks, r.judge.Policy))
	}
	return sections
}

func timeoutOf(s workflows.Settings) time.Duration { return time.Duration(*s.Timeout) * time.Second }

// failure returns the termination reason of a call that did not end in order, or "".
func (r *run) failure(name string, result executor.Result, timeout time.Duration) (reason, detail string) {
	detail = fmt.Sprintf("%s did not finish (%s): %s", name, result.Outcome, result.Detail)
	switch {
	case result.Outcome == executor.Success:
		return "", ""
	case result.Outcome == executor.OverBudget || result.Outcome == executor.TimedOut && r.spentBudget() != "":
		return budgetSpent, detail
	case result.Outcome == executor.Idled:
		timeout = r.state.Config.IdleTimeout.Duration()
	case result.Outcome != executor.TimedOut:
		return agentError(name), detail
	}
	return fmt.Sprintf("timeout:%s:%g", name, timeout.Seconds()), detail
}

func (r *run) goOnWithoutState(ctx context.Context, label string) bool {
	policy := r.state.Flow.OnMissingState
	question := &Question{Cancel: ctx.Done(), Yes: policy == Continue}
	if cmp.Or(policy, Ask) == Ask {
		r.tell(Note{Kind: Asking, Text: label + " gave no valid state update. Go on without one?", Question: question})
	}
	if question.Yes {
		r.note(Warning, "going on without a state update from %s", label)
		r.remark("%s gave no valid state update in iteration %d, and the workflow went on without one.", label, r.state.iteration())
	}
	return question.Yes
}
