package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/workflows"
)

// This file brings a person's replies into a run. Each waits in the summary, and joins the task just before a step.

// CheckRepliable says why no agent of the run could act on a reply, if that is so.
func CheckRepliable(s *runstate.State) error {
	if len(s.Workflow.Loop) == 0 {
		return fmt.Errorf("the workflow of %s has no loop, so it has no step to take a reply; run it again with another --task", s.Summary.TaskID)
	}
	return nil
}

// hearBefore lets the waiting replies join the task, if move is the time for that. It reports whether the cursor has other moves now.
func (r *Run) hearBefore(ctx context.Context, move workflows.Move) (moved bool, err error) {
	inbox := runs.InboxOf(r.Files)
	switch move.Kind {
	case workflows.RunGate: // the work was done without them, and is judged so
		return false, nil
	case workflows.RunStep:
		if err := errors.Join(inbox.Open(), inbox.Take(r.AddReply)); err != nil || !r.Summary.HasWaitingReply() { // `git clean` may have taken it
			return false, err
		}
		return false, r.hear(ctx)
	}
	if err := inbox.Close(r.AddReply); err != nil || !r.owesRound() {
		return false, err
	}
	if r.Summary.HasWaitingReply() {
		err = r.hear(ctx)
	}
	r.reopened = false
	r.State.GoOn()
	return true, errors.Join(err, inbox.Open())
}

// owesRound reports whether a run that has come to its end must go on, as no whole round has seen its last reply.
// Where going on is unsafe or cannot work, the reply waits for a resume.
func (r *Run) owesRound() bool {
	s, sum := r.State, r.Summary
	if len(sum.Replies) == 0 {
		return false
	}
	blocked := sum.Decision != nil && sum.Decision.Action == gates.Block || slices.ContainsFunc(sum.Findings, gates.Finding.Lacking)
	aborted := sum.Workflow != nil && sum.Workflow.Detail != ""
	if !r.reopened && (blocked || aborted) {
		return false
	}
	last := sum.Replies[len(sum.Replies)-1]
	cameMidRound := s.Cursor.Halt == "" && s.Iteration() <= last.After && last.Question == "" // an answer is for the step that asked
	return sum.HasWaitingReply() || cameMidRound
}

// hear makes the waiting replies a part of the task: for the agents, the gate and the examiner. The run gets fresh loops.
func (r *Run) hear(ctx context.Context) error {
	s, sum := r.State, r.Summary
	after := s.Cursor.RoundsBegun()
	question, findings := openAfter(sum, after)
	outdatesExam := slices.ContainsFunc(sum.Replies, func(reply record.Reply) bool { return reply.Waits() && !reply.KeepsExam })
	for i := range sum.Replies {
		if reply := &sum.Replies[i]; reply.Waits() {
			if reply.After, reply.Tree, reply.Findings = after, sum.Tree, findings; reply.At.After(r.judgedAt) {
				reply.Question = question
			}
			if sum.Type == evidence.Refactor && (evidence.Task{Text: reply.Text}).Typed().Type == evidence.Feature {
				sum.Type = evidence.Feature // the behaviour need no longer stay
			}
			r.Trace.Add(trace.Step{At: reply.At, Iteration: after, Action: "reply", Summary: text.Clip(reply.Text, 500)})
			r.Note(harness.Stage, "passing on the reply: %s", text.Clip(text.Line(reply.Text), 200))
		}
	}
	// An answer may leave the work as it is. Any other reply asks for a change.
	if s.Rework = nil; sum.Replies[len(sum.Replies)-1].Question == "" {
		s.Rework = &evidence.Rework{From: sum.Tree, Tests: r.acceptedTests()}
	}
	s.Replied, s.Waited = len(s.History), 0
	s.SetMaxLoops(after + *s.Config.MaxLoops)
	if s.Feedback != nil {
		s.Feedback.Findings = slices.DeleteFunc(s.Feedback.Findings, func(f gates.Finding) bool { return f.Action == gates.Review || f.ExecutorFailed() })
		if len(s.Feedback.Findings) == 0 {
			s.Feedback = nil
		}
	}
	r.gate.judge.Task, r.gate.latest, r.gate.context, s.Repack = sum.WholeTask().Typed(), nil, nil, nil
	if outdatesExam {
		if err := r.renewExam(ctx); err != nil {
			return err
		}
	}
	return errors.Join(r.gate.pack(ctx), r.Save(), r.Report())
}

// acceptedTests returns the tests that the work has added, if it was finalized or approved as it is.
func (r *Run) acceptedTests() []string {
	sum := r.Summary
	if len(sum.Iterations) == 0 {
		return nil
	}
	last := sum.Iterations[len(sum.Iterations)-1]
	approved := slices.ContainsFunc(sum.EarlierReviews, func(v record.Review) bool { return v.After == last.Iteration && v.Answer == record.Approved })
	var file record.EvidenceFile
	if last.Decision.Blocking && !approved || trace.ReadJSON(r.Files.Iteration(last.Iteration, "evidence.json"), &file) != nil || file.Input.Evidence == nil {
		return nil
	}
	return file.Input.Evidence.AddedTests()
}

// openAfter returns what stood before a person after an iteration: the agent's question, and the messages of the other blocking findings.
func openAfter(sum *record.Summary, iteration int) (question string, findings []string) {
	if n := len(sum.Iterations); n == 0 || sum.Iterations[n-1].Iteration < iteration {
		return "", nil
	}
	const most = 50
	for _, f := range (gates.Verdict{Findings: sum.Findings}).Blocking() {
		switch {
		case f.Asks():
			question = f.Fix
		case f.Declines():
			question = sum.Said()
		case f.ForReply() && len(findings) < most:
			findings = append(findings, text.Clip(f.Message, 500))
		}
	}
	return question, findings
}
