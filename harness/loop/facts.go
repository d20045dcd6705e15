package loop

import (
	"context"
	"slices"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
)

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
func (g *gate) facts(ctx context.Context) (gate, checked any, err error) {
	if err := g.Save(); err != nil { // the step is done, however long the checks take
		return nil, nil, err
	}
	e, err := g.gather(ctx, "running the checks for the end condition")
	if err != nil {
		return nil, nil, err
	}
	result, err := g.judge.Decide(gates.Input{Evidence: e})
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
