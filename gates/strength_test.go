package gates

import (
	"testing"

	"gateloop/evidence/strength"
)

func TestWhatNoTestHolds(t *testing.T) {
	function := func(hold strength.Hold, branches ...strength.Branch) strength.Function {
		code := strength.Code{Line: 3, Last: 5, Hold: hold}
		if hold == strength.Unnoticed {
			code.Missed = &strength.Variant{Line: 3, Change: "it does nothing"}
		}
		return strength.Function{File: "a.go", Name: "Tip", Code: code, Branches: append(branches, strength.Branch{Code: code})}
	}
	unrun := strength.Branch{Code: strength.Code{Line: 4, Last: 4, Hold: strength.NotRun}, DecidesResult: true}
	askedFor := func(rule Rule) func(*Input) {
		return func(in *Input) { in.History = []Pass{{Tree: "earlier", Rules: []string{rule.ID}}} }
	}
	excused := func(in *Input) { in.Evidence.Strength.Functions[0].Excused = true }
	noTask := func(in *Input) { in.Evidence.Task.Text = "" }
	lastRound := func(in *Input) { in.History, in.Spent = []Pass{{Tree: "earlier"}}, "all 2 loops" }
	const never = "No test runs Tip (a.go, lines 3 to 5)."
	const branch = "No test runs the branch that the change adds to Tip (a.go, line 4)."
	const unnoticed = "No test holds Tip (a.go, lines 3 to 5): all still pass if it does nothing."
	for name, c := range map[string]struct {
		function   strength.Function
		change     func(*Input)
		action     Action
		message    string
		confidence float64
	}{
		"held":                        {function(strength.Held), nil, Finalize, "", 0.75},
		"held by a crash":             {function(strength.Crashes), nil, Finalize, "", 0.75},
		"not tried":                   {function(strength.Untried), nil, Finalize, "", 0.75},
		"never run":                   {function(strength.NotRun), nil, Repair, never, 0.55},
		"never run, and asked for":    {function(strength.NotRun), askedFor(strengthUnheld), Review, never, 0.55},
		"never run, with no task":     {function(strength.NotRun), noTask, Finalize, never, 0.55},
		"never run, and excused":      {function(strength.NotRun), excused, Finalize, never, 0.55},
		"the user's own":              {function(strength.NotRun), func(in *Input) { in.Evidence.Inherited = []string{"a.go"} }, Finalize, never, 0.55},
		"unnoticed":                   {function(strength.Unnoticed), nil, Repair, unnoticed, 0.55},
		"a branch":                    {function(strength.Held, unrun), nil, Repair, branch, 0.63},
		"a branch that stays":         {function(strength.Held, unrun), askedFor(strengthUnrun), Finalize, branch, 0.63},
		"a branch, in the last round": {function(strength.Held, unrun), lastRound, Finalize, branch, 0.63},
	} {
		in := edit(suite("A:pass"), suite("A:pass"), "a.go", "b.go")
		in.Evidence.Task.Text, in.Evidence.Strength.Functions = "tips", []strength.Function{c.function}
		if c.change != nil {
			c.change(&in)
		}
		v, message := Judge(in), ""
		for _, f := range v.Findings {
			if f.Rule == strengthUnheld.ID || f.Rule == strengthUnrun.ID {
				message += f.Message
			}
		}
		if v.Decision.Action != c.action || message != c.message || v.Decision.Confidence != c.confidence {
			t.Errorf("%s: %s at %v: %s", name, v.Decision.Action, v.Decision.Confidence, message)
		}
	}
}
