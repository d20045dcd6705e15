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
	plain  sample
	// stored is the verdict with the base stored, and unbroken the same without breaking the code. Those that were not measured are nil.
	stored, unbroken, first, failing *round
}

// target returns the milliseconds that a verdict may take.
func (w waitRow) target() float64 { return 2*w.plain.wall + milliseconds(time.Second) }

// breaking returns the share of the verdict's time that is saved without breaking the code. Its own time would say too much, as other runs overlap it.
func (w waitRow) breaking() float64 {
	if w.unbroken == nil {
		return 0
	}
	return max(0, 1-w.unbroken.cost.wall/w.stored.cost.wall)
}

func (w waitRow) print(verbose bool) {
	var names []string
	for _, c := range w.checks {
		names = append(names, "`"+strings.ReplaceAll(c.Name, "|", `\|`)+"`")
	}
	cells := []string{
		w.commit.String(), strings.Join(names, ", "), fmt.Sprintf("%.1f s", w.plain.wall/1000), w.inRuns(w.stored),
		fmt.Sprintf("%.0f%%", 100*w.breaking()), w.verdictTarget(), w.stored.decision(),
		w.inRuns(w.first), w.inRuns(w.failing), w.failingTarget(),
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	if verbose {
		fmt.Printf("    the plain run, %.1f s, %.1f s of CPU\n", w.plain.wall/1000, w.plain.cpu/1000)
		w.stored.printRuns("the verdict")
		w.unbroken.printRuns("the verdict without breaking the code")
		w.first.printRuns("the first verdict")
		w.failing.printRuns("the failing round")
	}
}

// inRuns gives a round's time, also as a multiple of a plain run.
func (w waitRow) inRuns(r *round) string {
	if r == nil {
		return ""
	}
	return fmt.Sprintf("%.1f s, %.2f runs", r.cost.wall/1000, r.cost.wall/w.plain.wall)
}

func (w waitRow) verdictTarget() string {
	switch {
	case w.stored.failure() != "": // it then gathers less evidence
		return "not counted: " + w.stored.failure()
	case w.stored.cost.wall <= w.target():
		return "yes"
	case w.unbroken == nil:
		return "no"
	case w.unbroken.cost.wall <= w.target():
		return "only without breaking the code: " + w.inRuns(w.unbroken)
	}
	return "no, nor without breaking the code: " + w.inRuns(w.unbroken)
}

func (w waitRow) failingTarget() string {
	if w.failing == nil {
		return ""
	}
	switch failure := w.failing.failure(); {
	case failure == "":
		return "not counted: the tests pass without the change"
	case w.plain.wall <= milliseconds(slowSuite):
		return "no target: " + failure
	case w.failing.cost.wall <= w.plain.wall/2:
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
	fmt.Printf("    %s, %.1f s, %.1f s of CPU: %s\n", name, r.cost.wall/1000, r.cost.cpu/1000, r.decision())
	for _, line := range r.runs {
		fmt.Printf("      %s\n", line)
	}
	if strength := r.Input.Evidence.Strength; strength.Duration > 0 {
		fmt.Printf("      breaking the code: %s\n", strength)
	}
	printFindings(r.Blocking())
}
