package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/workflows"
)

const budgetSpent = "budget_spent"

func gateReason(d gates.Decision) string { return "gate:" + string(d.Action) }

// setPolicy tells the gate what the workflow is for.
func (r *run) setPolicy() {
	s, p := r.state, &r.judge.Policy
	edits, authored := false, false
	for step := range s.Workflow.Leaves() {
		edits = edits || step.Agent == nil || step.Agent.Edit == nil || len(step.Agent.Edit) > 0
		authored = authored || step.Agent != nil && strings.EqualFold(step.Agent.Role, "author")
	}
	p.Workflow, p.NeedsChange = true, *cmp.Or(s.Workflow.NeedsChange, new(authored && s.Cursor.Root().Meta.Task != ""))
	if !edits { // what failed before is not for reviewers to mend
		p.KnownFailures = []string{"*"}
	}
}

// passGate has the gate judge the work so far, and moves the cursor by its decision.
func (r *run) passGate(ctx context.Context) error {
	s, sum := r.state, &r.state.Summary
	unfinished := ""
	switch s.Cursor.Outcome() {
	case workflows.MaxLoopsReached:
		unfinished = fmt.Sprintf("The workflow did not complete in its %s.", text.Count(sum.MaxLoops, "loop"))
	case workflows.Completed:
		if n := len(sum.Iterations); n > 0 && sum.Iterations[n-1].Tree == sum.Tree && len(s.Escapes)+len(s.LeftOut) == 0 { // finalization changed nothing
			s.Cursor.Accept()
			return nil
		}
	}
	d, err := r.gate(ctx, unfinished)
	if err != nil {
		return err
	}
	blocking := gates.Verdict{Findings: sum.Findings}.Blocking()
	forAgents := slices.ContainsFunc(blocking, func(f gates.Finding) bool { return f.Action != gates.Review || f.Halts })
	outOfLoops := slices.ContainsFunc(blocking, gates.Finding.LoopsSpent) && r.spentBudget() == "" &&
		!slices.ContainsFunc(blocking, func(f gates.Finding) bool { return f.Action == gates.Block })
	if !forAgents { // finalization need not wait for a person's answer
		s.Cursor.Accept()
		return nil
	}
	looping := s.Cursor.Looping(s.Workflow)
	if s.Cursor.Reject(s.Workflow, verdictOf(d, blocking)); d.Final && looping && !outOfLoops {
		s.Cursor.Stop(gateReason(d))
	}
	return nil
}

// halt ends a workflow before its end, with the gate's verdict on the work so far.
func (r *run) halt(ctx context.Context, reason, why string) error {
	if r.state.Workflow.Ungated {
		if question := r.state.Agent.Asks(); question != "" {
			why += " The agent asks for a person: " + text.Line(question)
		}
		r.state.Agent = nil
		r.abort(reason, why)
		return nil
	}
	if _, err := r.gate(ctx, why); err != nil {
		return err
	}
	r.state.Flow.StepStart = ""
	r.state.Cursor.Stop(reason)
	return nil
}

// abort ends a workflow with no verdict.
func (r *run) abort(reason, detail string) {
	r.state.Cursor.Stop(reason)
	r.state.Summary.Workflow.Detail = detail
}

// conclude writes a workflow's ending into the summary. Only work that the gate finalizes, or that no gate judges, is completed.
func (r *run) conclude() {
	s, sum := r.state, &r.state.Summary
	w := sum.Workflow
	w.State = s.Cursor.Root()
	reason := w.State.TerminationReason
	switch {
	case sum.Status == record.Failed:
		reason = "error"
	case sum.Status != record.Finished:
		reason = workflows.Stopped
	case s.Workflow.Ungated && reason == workflows.Completed:
		sum.Decision = new(gates.Decide(nil))
		sum.Decision.Reasons = []string{"The workflow completed. The gate is off, so nothing was checked."}
	case s.Workflow.Ungated || w.Detail != "":
		sum.Status = record.Aborted
	case reason == workflows.Completed && sum.Decision.Blocking:
		reason = gateReason(*sum.Decision)
	}
	w.TerminationReason, w.State.TerminationReason = reason, reason
	r.log.Line(s.iteration(), strings.TrimSpace(w.Line()+" "+w.Detail))
}
