package loop

import (
	"context"
	"strings"

	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness/calls"
	"gateloop/harness/prompt"
	"gateloop/workflows"
)

// taskStep is the task's own agent, and the one step of `orchestrate`. It keeps its session from turn to turn.
type taskStep struct {
	executor *executor.Executor
	session  calls.Session
}

func (t *taskStep) run(ctx context.Context, r *Run, _ workflows.Move) error {
	s := r.State
	call := calls.Call{Executor: t.executor, Dir: r.Files.Iteration(s.Iteration()), Session: &t.session, Timeout: s.Config.Timeout.Duration()}
	call.Prompt = func(continued bool) string {
		parts := []string{prompt.Opening, prompt.Folder(s.Sub), r.space.Relative(prompt.Task(s.Summary.Task))}
		if s.Feedback != nil {
			parts = append(parts, r.space.Relative(s.Feedback.Section()))
		}
		parts = append(parts, r.gate.rules())
		if repacked := s.Feedback != nil && s.Feedback.Action == gates.Repack; repacked || !continued {
			parts = append(parts, r.gate.packed)
		}
		return strings.Join(parts, "")
	}
	_, err := r.caller.Do(ctx, call)
	if err == nil {
		s.Cursor.Finish(s.Workflow, nil)
	}
	return err
}
