package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gateloop/evidence/checks"
)

// slowSuite is the time of a plain run from which a failing round has a target.
const slowSuite = 10 * time.Second

const waitHeader = `
| Commit | Check | Plain run | Verdict | Breaking the code | Within 2 runs + 1 s | Decision | First verdict | Failing round | Within half a run |
|---|---|---|---|---|---|---|---|---|---|
`

// waitRow is what was measured on one commit.
type waitRow struct {
	commit realCommit
	checks []checks.Check
	plain  time.Duration
	// first and failing are nil if they were not measured.
	stored, first, failing *round
}

func (w waitRow) print(verbose bool) {
	var names []string
	for _, c := range w.checks {
		names = append(names, "`"+strings.ReplaceAll(c.Name, "|", `\|`)+"`")
	}
	breaking := w.stored.Input.Evidence.Strength.Duration
	cells := []string{
		w.commit.String(), strings.Join(names, ", "), fmt.Sprintf("%.1f s", w.plain.Seconds()), w.inRuns(w.stored),
		fmt.Sprintf("%.0f%%", 100*breaking.Seconds()/w.stored.took.Seconds()), w.verdictTarget(breaking), w.stored.decision(),
		w.inRuns(w.first), w.inRuns(w.failing), w.failingTarget(),
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	if verbose {
		w.stored.printRuns("the verdict")
		w.first.printRuns("the first verdict")
		w.failing.printRuns("the failing round")
	}
}

// inRuns gives a round's time, also as a multiple of a plain run.
func (w waitRow) inRuns(r *round) string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("%.1f s, %.2f runs", r.took.Seconds(), r.took.Seconds()/w.plain.Seconds())
}

func (w waitRow) verdictTarget(breaking time.Duration) string {
	switch target := 2*w.plain + time.Second; {
	case w.stored.failure() != "": // it then gathers less evidence
		return "not counted: " + w.stored.failure()
	case w.stored.took <= target:
		return "yes"
	case w.stored.took-breaking <= target:
		return "only without breaking the code"
	}
	return "no"
}

func (w waitRow) failingTarget() string {
	if w.failing == nil {
		return ""
	}
	switch failure := w.failing.failure(); {
	case failure == "":
		return "not counted: the tests pass without the change"
	case w.plain <= slowSuite:
		return "no target: " + failure
	case w.failing.took <= w.plain/2:
		return "yes: " + failure
	default:
		return "no: " + failure
	}
}

// failure says how the round's checks failed, or returns "".
func (r *round) failure() string {
	for _, run := range r.Input.Evidence.Checks {
		switch red := slices.DeleteFunc(run.Red(), checks.IsCommand); {
		case run.Status == checks.Pass:
		case slices.ContainsFunc(red, func(t checks.Test) bool { return t.Status == checks.Failed }):
			return "tests fail"
		case len(red) > 0:
			return "tests do not build or load"
		default:
			return fmt.Sprintf("the check ends as `%s`", run.Status)
		}
	}
	return ""
}

func (r *round) decision() string {
	if rules := blockingRules(r.Verdict); len(rules) > 0 {
		return fmt.Sprintf("%s (%s)", r.Decision.Action, strings.Join(rules, ", "))
	}
	return string(r.Decision.Action)
}

func (r *round) printRuns(name string) {
	if r == nil {
		return
	}
	fmt.Printf("    %s, %.1f s: %s\n", name, r.took.Seconds(), r.decision())
	for _, line := range r.runs {
		fmt.Printf("      %s\n", line)
	}
	if strength := r.Input.Evidence.Strength; strength.Duration > 0 {
		fmt.Printf("      breaking the code: %s\n", strength)
	}
	printFindings(r.Blocking())
}
