package gates

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/internal/text"
)

// Decision is what to do with the work.
type Decision struct {
	Action   Action `json:"action"`
	Priority int    `json:"priority"`
	Blocking bool   `json:"blocking"`
	// Confidence says how much evidence stands behind the decision. It is no probability.
	Confidence float64  `json:"confidence"`
	Reasons    []string `json:"reasons"`
	// Held says in a sentence how much of the changed code the tests hold, if any function changed.
	Held string `json:"held,omitempty"`
	// Exam says how many independent tests the change passed, or that there was no exam.
	Exam string `json:"exam,omitempty"`
	// OldFailures names the tests that fail as they did on the base, and were let pass.
	OldFailures string `json:"oldFailures,omitempty"`
	// Lint says which of the project's linters passed, and which were not run.
	Lint string `json:"lint,omitempty"`
	// Final is true where the loop ends here.
	Final bool `json:"final"`
	// Question is what a person has to answer, for require-human-review: a line for each kind of finding that an approval would pass.
	Question string `json:"question,omitempty"`
}

// Measures returns the sentences that say how well the change is tested.
func (d Decision) Measures() []string {
	return slices.DeleteFunc([]string{d.OldFailures, d.Exam, d.Held, d.Lint}, func(s string) bool { return s == "" })
}

const maxReasons = 10

// Decide picks the action from settled findings. It leaves Confidence and the Measures to the caller.
func Decide(findings []Finding) Decision {
	open := blocking(findings)
	if len(open) == 0 {
		return Decision{Action: Finalize, Priority: Finalize.Priority(), Final: true, Reasons: []string{"Nothing blocks."}}
	}
	slices.SortStableFunc(open, func(a, b Finding) int { return b.Action.Priority() - a.Action.Priority() })
	halt := slices.IndexFunc(open, func(f Finding) bool { return f.Halts })
	if lead := open[0].Action; halt >= 0 && (lead == Repack || lead == Repair || lead == Review) {
		// The repairs stay open, but no agent will be asked for them.
		open = slices.Concat(open[halt:halt+1], open[:halt], open[halt+1:])
	}
	action := open[0].Action
	d := Decision{Action: action, Priority: action.Priority(), Blocking: true, Final: halt >= 0 || !action.Loops()}
	// A block under a rollback still means that going on is unsafe.
	d.Final = d.Final || slices.ContainsFunc(open, func(f Finding) bool { return f.Action == Block })
	said := map[string]bool{}
	for _, f := range open {
		if !said[f.Message] && len(said) < maxReasons {
			d.Reasons = append(d.Reasons, f.Message)
		}
		said[f.Message] = true
	}
	if more := len(said) - maxReasons; more > 0 {
		d.Reasons = append(d.Reasons, fmt.Sprintf("And %d more, among the findings.", more))
	}
	if action == Review {
		d.Question = question(open)
	}
	return d
}

// question returns what to ask of a person, whose approval passes every one of the open findings.
func question(open []Finding) string {
	var questions, repairs []string
	askers := map[string]int{}
	for _, f := range open {
		if f.Action == Review {
			if askers[f.Fix]++; askers[f.Fix] == 1 {
				questions = append(questions, f.Fix)
			}
		} else if f.Action != Repack {
			repairs = append(repairs, f.Rule)
		}
	}
	for i, q := range questions {
		if questions[i] = text.Line(q); askers[q] > 1 {
			questions[i] += " (" + text.Count(askers[q], "finding") + ")"
		}
	}
	if len(repairs) > 0 {
		rules := strings.Join(slices.Compact(slices.Sorted(slices.Values(repairs))), ", ")
		questions = append(questions, fmt.Sprintf("Is the change acceptable with %s left open (%s)?", text.Count(len(repairs), "repair"), rules))
	}
	return strings.Join(questions, "\n")
}

// Questions returns the lines of Question.
func (d Decision) Questions() []string {
	return strings.FieldsFunc(d.Question, func(r rune) bool { return r == '\n' })
}

// Confidence starts at 0.25. It gains 0.25 where every check ran to a result,
// 0.25 where the checks named their tests, 0.2 where a test proves the change, and 0.04 where it passes an exam.
// It loses from 0.05 to 0.2 by the share of changed branches that no test holds, if there is any.
func Confidence(e *evidence.Evidence) float64 {
	percent := 25
	unfinished := func(r checks.Run) bool { return r.Partial || r.Status != checks.Pass && r.Status != checks.Fail }
	if len(e.Checks) > 0 && !slices.ContainsFunc(e.Checks, unfinished) {
		percent += 25
	}
	if slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Reported && len(r.Tests) > 0 }) {
		percent += 25
	}
	if len(e.Proving()) > 0 {
		percent += 20
	}
	if passesExam(e.Exams) {
		percent += 4
	}
	if weak := len(e.Strength.Weak()); weak > 0 {
		percent -= 5 + 15*weak/e.Strength.Count()
	}
	return float64(percent) / 100
}
