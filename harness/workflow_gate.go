package harness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/trace/text"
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
		if n := len(sum.Iterations); n > 0 && sum.Iterations[n-1].Tree == sum.Tree && len(s.Escapes) == 0 { // finalization changed nothing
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

// verdict is what agents and conditions see of the gate.
type verdict struct {
	Action   gates.Action `json:"action"`
	Passed   bool         `json:"passed"`
	Findings []finding    `json:"findings"`
}

type finding struct {
	Rule     string       `json:"rule"`
	Level    gates.Level  `json:"level"`
	Action   gates.Action `json:"action"`
	Blocking bool         `json:"blocking"`
	File     string       `json:"file"`
	Line     int          `json:"line"`
	Message  string       `json:"message"`
}

// verdictOf returns the verdict for agents, or nil.
// What only a person can answer is left out, so that nobody is invited to make it go away.
func verdictOf(d gates.Decision, blocking []gates.Finding) any {
	const shown = 20
	blocking = slices.DeleteFunc(slices.Clone(blocking), func(f gates.Finding) bool { return f.Action == gates.Review })
	if len(blocking) == 0 {
		return nil
	}
	return newVerdict(d, blocking[:min(len(blocking), shown)])
}

func newVerdict(d gates.Decision, findings []gates.Finding) verdict {
	v := verdict{d.Action, !d.Blocking, []finding{}}
	for _, f := range findings {
		v.Findings = append(v.Findings, finding{f.Rule, f.Level, f.Action, f.Blocking, f.File, f.Line, f.Message})
	}
	return v
}

// checkFacts is what conditions see of the checks.
type checkFacts struct {
	Passed  bool           `json:"passed"`
	Tests   evidence.Tally `json:"tests"`
	Failing []string       `json:"failing"`
}

// facts judges the work so far for a condition. It records nothing, and decides nothing.
func (r *run) facts(ctx context.Context) (gate, checked any, err error) {
	if err := r.save(); err != nil { // the step is done, however long the checks take
		return nil, nil, err
	}
	r.note(Stage, "running the checks for the end condition")
	e, err := r.gather(ctx)
	if err != nil {
		return nil, nil, err
	}
	result, err := r.judge.Decide(gates.Input{Evidence: e})
	if err != nil {
		return nil, nil, err
	}
	c := checkFacts{Passed: len(e.Checks) > 0, Tests: e.Tally(), Failing: []string{}}
	for _, run := range e.Checks {
		c.Passed = c.Passed && run.Status == checks.Pass
		for _, test := range e.Results(run) {
			if test.Fails() {
				c.Failing = append(c.Failing, test.Now.Name)
			}
		}
	}
	return newVerdict(result.Decision, result.Findings), c, nil
}

// collect gathers the evidence on the latest snapshot. A workflow can ask several times about one tree, and pays once.
func (r *run) collect(ctx context.Context) (e *evidence.Evidence, err error) {
	tree := r.state.Summary.Tree
	if r.state.Agent.CannotWork() {
		return r.judge.Compare(ctx, tree)
	}
	if r.cast == nil {
		return r.check(ctx, r.spent() == "")
	}
	if r.cast.evidence == nil || r.cast.evidence.Tree != tree {
		if e, err = r.check(ctx, false); err != nil {
			return nil, err
		}
		r.cast.evidence = e
	}
	return new(*r.cast.evidence), nil
}
