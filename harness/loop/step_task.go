package loop

import (
	"context"
	"slices"
	"strings"

	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness/calls"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/trace/chain"
	"gateloop/workflows"
)

// taskStep is the task's own agent, and the one step of `orchestrate`. It keeps its session from turn to turn.
type taskStep struct {
	executor *executor.Executor
}

func (t taskStep) run(ctx context.Context, r *Run, _ workflows.Move) error {
	s := r.State
	session := t.session(r)
	call := calls.Call{Executor: t.executor, Dir: r.Files.Iteration(s.Iteration()), Session: &session, Timeout: s.Config.Timeout.Duration()}
	call.Prompt = func(continued bool) string {
		task := prompt.Task(s.Summary.Task) + repliesSection(&s.Summary) + mendSection(s)
		parts := []string{prompt.Opening, prompt.Folder(s.Sub), r.space.Relative(task)}
		if s.Feedback != nil {
			parts = append(parts, r.space.Relative(s.Feedback.Section()))
		}
		parts = append(parts, r.gate.rules(), prompt.Closing)
		if repacked := s.Feedback != nil && s.Feedback.Action == gates.Repack; repacked || !continued {
			parts = append(parts, r.gate.packed)
		}
		return strings.Join(parts, "")
	}
	_, err := r.caller.Do(ctx, call)
	if s.Session = nil; session.ID != "" {
		s.Session = &runstate.Session{ID: session.ID, Usage: session.Usage, Owner: t.owner(r)}
	}
	if err == nil {
		s.Cursor.Finish(s.Workflow, nil)
	}
	return err
}

// owner names what a session belongs to. Another CLI does not know it, and some go on in the folder where it began.
func (t taskStep) owner(r *Run) string {
	return chain.Digest([]byte(t.executor.Name + "\x00" + r.space.Workdir))
}

// session returns the run's stored session, if this step can go on with it.
func (t taskStep) session(r *Run) calls.Session {
	if stored := r.State.Session; stored != nil && t.executor.Sessions && stored.Owner == t.owner(r) {
		return calls.Session{ID: stored.ID, Usage: stored.Usage}
	}
	return calls.Session{}
}

// repliesSection returns the part of a prompt that has the replies.
// The task's own agent is also told what it had said, as a CLI that has lost a session may begin another without a word.
func repliesSection(sum *record.Summary) string {
	var replies []prompt.Reply
	said := ""
	for _, turn := range sum.Conversation() {
		switch r := turn.Reply; {
		case r == nil && sum.Workflow == nil:
			said = turn.Iteration.Said
		case r != nil && !r.Waits():
			replies, said = append(replies, prompt.Reply{Text: r.Text, Question: r.Question, Before: said}), ""
		}
	}
	if len(replies) == 0 {
		return ""
	}
	last := sum.Heard()[len(replies)-1]
	if !slices.ContainsFunc(sum.Iterations, func(it record.Iteration) bool { return it.Iteration > last.After }) {
		replies[len(replies)-1].Findings = last.Findings // later on, they may no longer hold
	}
	if sum.Tree == sum.BaseTree || last.After == 0 {
		return prompt.Replies(replies)
	}
	return prompt.Replies(replies) + prompt.GoOn
}
