package gates

import (
	"cmp"
	"fmt"
	"slices"

	"gateloop/evidence/strength"
)

// UnrunBranch is the rule that blocks only until a [Pass] in the history has it.
const UnrunBranch = "strength.unrun-branch"

var (
	strengthUnheld = Rule{
		ID: "strength.unheld", Level: Required, Action: Repair, Once: true,
		Doc: "No test runs a new or changed function, or none notices when it is broken. With no task, in a refactoring, and for an old `main`, this is a risk.",
		Fix: "Add a test that calls it and asserts what it must give or do. If it is a stub, finish it first. " +
			"If no test can reach it, say why: a person will look.",
	}
	strengthUnrun = Rule{
		ID: UnrunBranch, Level: Required, Action: Repair, Once: true,
		Doc: "An added branch decides a result, and no test runs it. Once the agent has been asked, and with no task, this is only a risk.",
		Fix: "Add a test that takes this branch and asserts its result, or remove the branch if the task does not need it.",
	}
)

var strengthGuard = Guard{Name: "evidence", Rules: []Rule{strengthUnheld, strengthUnrun}, Run: func(in *Input) (found []Finding) {
	hasTask := in.Evidence.Task.Text != ""
	// Such a branch alone is not worth a person's time, so it is not asked about in a loop's last round, unless that is its only one.
	mayAsk := !in.asked(strengthUnrun) && (in.Spent == "" || len(in.History) == 0)
	add := func(f Finding, blocks bool) {
		if !blocks || !hasTask || slices.Contains(in.Evidence.Inherited, f.File) {
			f.Level, f.Action = Risk, Review
		}
		found = append(found, f)
	}
	for _, fn := range in.Evidence.Strength.Functions {
		name := cmp.Or(fn.Name, "the function")
		switch fn.Hold {
		case strength.NotRun:
			add(strengthUnheld.At(fn.File, fn.Line, fmt.Sprintf("No test runs %s (%s).", name, placeOf(fn.File, fn.Code))), !fn.Excused)
		case strength.Unnoticed:
			message := fmt.Sprintf("No test holds %s (%s): all still pass if %s.", name, placeOf(fn.File, fn.Code), fn.Missed.Change)
			add(strengthUnheld.At(fn.File, fn.Line, message), !fn.Excused)
		}
		for _, b := range fn.Branches {
			if b.DecidesResult {
				message := fmt.Sprintf("No test runs the branch that the change adds to %s (%s).", name, placeOf(fn.File, b.Code))
				add(strengthUnrun.At(fn.File, b.Line, message), mayAsk)
			}
		}
	}
	return found
}}

func placeOf(file string, c strength.Code) string {
	if c.Line == c.Last {
		return fmt.Sprintf("%s, line %d", file, c.Line)
	}
	return fmt.Sprintf("%s, lines %d to %d", file, c.Line, c.Last)
}

// isHeld reports whether there are changed functions, and an assertion holds each.
func isHeld(facts strength.Facts) bool {
	return len(facts.Functions) > 0 && !slices.ContainsFunc(facts.Functions, func(fn strength.Function) bool { return fn.Hold != strength.Held })
}
