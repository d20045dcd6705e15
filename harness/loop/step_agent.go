package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gateloop/agents"
	"gateloop/checkpoint"
	"gateloop/evidence/paths"
	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/calls"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
	"gateloop/workflows"
)

// agentStep gives one of a workflow's agents a fresh context, and asks it again for an update that it leaves out.
type agentStep struct {
	executor *executor.Executor
	timeout  time.Duration
	// env is what its sub-workflow's init_script sets.
	env []string
}

func (a agentStep) run(ctx context.Context, r *Run, move workflows.Move) error {
	return r.updateState(ctx, move, a.ask)
}

func (a agentStep) ask(ctx context.Context, r *Run, step *workflows.Step, state workflows.State) (end stepEnd, err error) {
	first := r.space.Relative(workflows.Prompt(step.Agent, state, r.guidance(step.Agent)...))
	var told, reply string
	corrections := 0
	call := calls.Call{Executor: a.executor, Name: step.Name, Dir: r.callDir(step.Name), Session: new(calls.Session), Timeout: a.timeout, Env: a.env}
	call.Prompt = func(continued bool) string {
		prompt := first
		if corrections > 0 && continued {
			prompt = workflows.Correction(step.Agent, state, corrections, end.missing)
		} else if corrections > 0 {
			prompt = workflows.FreshCorrection(step.Agent, first, reply, end.missing)
		}
		told += r.Mask.String(prompt)
		return prompt
	}
	for {
		result, err := r.caller.Do(ctx, call)
		if end.dir = call.Dir; err != nil {
			return end, err
		}
		r.State.Agent.Said = workflows.WithoutUpdate(r.State.Agent.Said)
		if end.reason, end.detail = r.failure(step.Name, result, a.timeout); end.reason != "" || r.State.Agent.Question != "" {
			return end, nil
		}
		if end.update, end.missing = workflows.ParseUpdate(result.FinalText, told); end.missing == nil || corrections == workflows.Corrections {
			return end, nil
		}
		if r.budget.Spent() != "" {
			return stepEnd{reason: runstate.BudgetSpent}, nil
		}
		corrections++
		r.Note(harness.Warning, "%s gave no valid state update; correction %d of %d", step.Name, corrections, workflows.Corrections)
		reply, call.Dir = cmp.Or(reply, result.FinalText), r.callDir(step.Name+" correction")
	}
}

// guidance returns what the user and the gate have to tell an agent.
func (r *Run) guidance(agent *agents.Agent) (sections []string) {
	s := r.State
	if sections = []string{repliesSection(&s.Summary), mendSection(s)}; s.Workflow.Ungated {
		return sections
	}
	if s.Feedback != nil && slices.ContainsFunc(s.Feedback.Findings, func(f gates.Finding) bool { return f.Action.Loops() }) {
		sections = append(sections, "# The gate's findings\n\n"+
			"The workflow's end condition held, but Gateloop checked the work itself and sent it back. This is what it tells those who edit.\n"+
			strings.ReplaceAll(s.Feedback.Section(), "\n# Your last attempt", "\n## The last attempt"))
	}
	if mayEditAny(agent) {
		sections = append(sections, r.gate.rules())
	}
	return sections
}

// mayEditAny reports whether a step may edit at all. agent is nil for a script and for the task's own agent.
func mayEditAny(agent *agents.Agent) bool {
	return agent == nil || agent.Edit == nil || len(agent.Edit) > 0
}

// enforceEdits deals with what an agent changed outside the paths that it may edit.
//
// In a worktree those edits are undone; the step's patch on record still has them. In place nothing is ever reverted, so the run stops.
// An approval of files that the agent had changed is not one of the files as they are, and does not count.
// A new file that is no code, such as a coverage report, is too slight for either.
func (r *Run) enforceEdits(ctx context.Context, step *workflows.Step, end *stepEnd) error {
	start := r.State.Flow.StepStart
	if step.Agent == nil || step.Agent.Edit == nil || r.Summary.Tree == start {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	changes, err := r.Repo.Diff(ctx, start, r.Summary.Tree)
	if err != nil {
		return err
	}
	var allowed []checkpoint.Change
	var refused []string
	serious := false
	for _, c := range changes {
		if step.Agent.MayEdit(r.Repo.Root, c.Path) && step.Agent.MayEdit(r.Repo.Root, cmp.Or(c.OldPath, c.Path)) {
			allowed = append(allowed, c)
			continue
		}
		bearsOnChecks := paths.IsCode(c.Path) || paths.IsRunnerConfig(c.Path) || paths.IsTestSupport(c.Path)
		refused, serious = append(refused, c.Path), serious || c.Status != checkpoint.Added || bearsOnChecks
	}
	if len(refused) == 0 {
		return nil
	}
	complaint := fmt.Sprintf("%s may not edit %s", step.Name, text.Clip(strings.Join(refused, ", "), 300))
	r.Note(harness.Warning, "%s", complaint)
	if r.space.InPlace() {
		if !serious {
			r.Remark("%s, and left it behind.", complaint)
		} else if end.reason == "" {
			end.reason, end.detail = agentError(step.Name), complaint+", and did. In place nothing is reverted: undo those edits before you resume."
		}
		return nil
	}

	// With nothing allowed the tree is the earlier one, and so the agent's commits are taken off its branch too.
	tree, err := withChanges(ctx, r.Repo, start, allowed)
	if err != nil {
		return err
	}
	if err := r.space.Reset(ctx, tree, "undo the edits of "+step.Name); err != nil {
		return err
	}
	r.Remark("%s; those edits were undone.", complaint)
	if serious && end.update != nil {
		end.update.Set("edits_refused", complaint+"; those edits were undone")
		if end.update.IsComplete != nil && *end.update.IsComplete {
			end.update.Block(complaint + ", so its approval was of other files than these")
		}
	}
	return nil
}
