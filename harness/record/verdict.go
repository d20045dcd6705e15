package record

import (
	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/exam"
	"gateloop/evidence/strength"
	"gateloop/gates"
	"gateloop/harness/judge"
	"gateloop/trace"
)

// Verdict is a judge's result, ready to be shown. Its three views are the same in the loop and in `policy`, `verify` and `loop`.
type Verdict struct {
	*judge.Result
	// Base names the base as the user knows it.
	Base string
}

// Counts sums up findings.
type Counts struct {
	Total     int `json:"total"`
	Blocking  int `json:"blocking"`
	Forbidden int `json:"forbidden"`
	Required  int `json:"required"`
	Risk      int `json:"risk"`
	Waived    int `json:"waived"`
}

// Check is the short account of one check.
type Check struct {
	Name     string         `json:"name"`
	Origin   checks.Origin  `json:"origin"`
	Status   checks.Status  `json:"status"`
	ExitCode int            `json:"exitCode"`
	Tests    evidence.Tally `json:"tests"`
	// Reported is false where the command counts as one test.
	Reported bool `json:"reported"`
	// Partial is true where only the tests likeliest to fail ran.
	Partial bool    `json:"partial,omitempty"`
	Seconds float64 `json:"seconds"`
	// BaseStatus and BaseTests are absent for a check that the base does not have.
	BaseStatus checks.Status   `json:"baseStatus,omitempty"`
	BaseTests  *evidence.Tally `json:"baseTests,omitempty"`
}

// Policy is policy.json: the findings.
type Policy struct {
	SchemaVersion int             `json:"schemaVersion"`
	Passed        bool            `json:"passed"`
	Base          string          `json:"base"`
	FailOn        gates.Level     `json:"failOn"`
	ChangedFiles  []string        `json:"changedFiles"`
	Summary       Counts          `json:"summary"`
	Findings      []gates.Finding `json:"findings"`
	Decision      gates.Decision  `json:"decision"`
}

// Verify is verify.json: the findings, with what was run and what was claimed.
type Verify struct {
	Policy
	Tree   checkpoint.ID    `json:"tree"`
	Checks []Check          `json:"checks"`
	Proof  []string         `json:"proof"`
	Claims []evidence.Claim `json:"claims"`
	// Strength marks each changed function and branch with what the tests do for it.
	Strength strength.Facts `json:"strength,omitzero"`
	// Exams say how the change did in tests that its author never saw.
	Exams exam.All `json:"exams,omitempty"`
}

// Loop is loop.json: what to do next.
type Loop struct {
	SchemaVersion int          `json:"schemaVersion"`
	Task          string       `json:"task"`
	Status        gates.Action `json:"status"`
	ChangedFiles  []string     `json:"changedFiles"`
	Risk          string       `json:"risk"`
	Checks        []Check      `json:"checks"`
	// Decisions has one entry for each thing to do, most urgent first.
	Decisions []Next          `json:"decisions"`
	Findings  []gates.Finding `json:"findings"`
	Decision  gates.Decision  `json:"decision"`
}

// Next is one thing to do.
type Next struct {
	Action gates.Action `json:"action"`
	Reason string       `json:"reason"`
	Do     string       `json:"requiredAction,omitempty"`
}

// Policy returns the view of the findings.
func (v Verdict) Policy() Policy {
	n := Counts{Total: len(v.Findings), Blocking: len(v.Blocking())}
	for _, f := range v.Findings {
		switch {
		case f.Waived != "":
			n.Waived++
		case f.Level == gates.Forbidden:
			n.Forbidden++
		case f.Level == gates.Required:
			n.Required++
		default:
			n.Risk++
		}
	}
	return Policy{trace.SchemaVersion, !v.Decision.Blocking, v.Base, v.Input.Policy.FailOn, v.Input.Evidence.Paths(), n, v.Findings, v.Decision}
}

// Verify returns the view of the evidence.
func (v Verdict) Verify() Verify {
	e := v.Input.Evidence
	view := Verify{v.Policy(), e.Tree, v.Checks(), list(e.Proving()), []evidence.Claim{}, e.Strength, e.Exams.WithoutSource()}
	if e.Agent != nil {
		view.Claims = list(e.Agent.Claims)
	}
	return view
}

// Loop returns the view of the next steps.
func (v Verdict) Loop() Loop {
	e := v.Input.Evidence
	view := Loop{
		SchemaVersion: trace.SchemaVersion, Task: e.Task.Text, Status: v.Decision.Action, ChangedFiles: e.Paths(),
		Risk: string(e.Impact.Risk), Checks: v.Checks(), Findings: v.Findings, Decision: v.Decision,
	}
	for _, f := range v.Blocking() {
		view.Decisions = append(view.Decisions, Next{f.Action, f.Message, f.Fix})
	}
	if len(view.Decisions) == 0 {
		view.Decisions = []Next{{Action: gates.Finalize, Reason: v.Decision.Reasons[0]}}
	}
	return view
}

// Checks sums up each check, beside its run on the base.
func (v Verdict) Checks() []Check {
	e := v.Input.Evidence
	all := []Check{}
	for _, run := range e.Checks {
		c := Check{
			Name: run.Check.Name, Origin: run.Check.Origin, Status: run.Status, ExitCode: run.ExitCode,
			Tests: evidence.TallyOf(run), Reported: run.Reported, Partial: run.Partial, Seconds: run.Duration.Seconds(),
		}
		if base, ok := e.OnBase(run); ok {
			c.BaseStatus, c.BaseTests = base.Status, new(evidence.TallyOf(base))
		}
		all = append(all, c)
	}
	return all
}

// Iteration returns the verdict as the nth of a run.
func (v Verdict) Iteration(r trace.Record, n int) Iteration {
	e := v.Input.Evidence
	return Iteration{Iteration: n, Directory: Relative(r, r.Iteration(n)), Tree: e.Tree, ChangedFiles: e.Paths(), Tests: e.Tally(), Decision: v.Decision}
}

// Judged makes v, the verdict on it, the run's latest.
func (s *Summary) Judged(it Iteration, v Verdict) {
	s.Iterations = append(s.Iterations, it)
	s.Decision, s.Findings, s.Proof = &it.Decision, v.Findings, v.Input.Evidence.Proving()
	s.Exams = v.Input.Evidence.Exams.WithoutSource()
}

// Steps returns the trace's account of the verdict.
func (v Verdict) Steps(iteration int) []trace.Step {
	var steps []trace.Step
	for _, c := range v.Checks() {
		steps = append(steps, trace.Step{Iteration: iteration, Action: "check", Trusted: true, Summary: c.Result(), Command: c.Name, ExitCode: &c.ExitCode})
	}
	summary := string(v.Decision.Action) + ": " + v.Decision.Reasons[0]
	return append(steps, trace.Step{Iteration: iteration, Action: "decision", Trusted: true, Summary: summary, Files: v.Input.Evidence.Paths()})
}

// Result says how the check ended, in a few words.
func (c Check) Result() string {
	switch {
	case c.Partial:
		return c.Tests.String() + " among the tests likeliest to fail"
	case c.Reported:
		return c.Tests.String()
	}
	return string(c.Status)
}
