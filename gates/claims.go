package gates

import (
	"fmt"
	"slices"

	"gateloop/evidence/checks"
)

var (
	claimFalse = Rule{
		ID: "claims.contradicted", Level: Risk, Action: Review,
		Doc: "The agent said that the tests pass, or how many, and Gateloop's own run says otherwise.",
		Fix: "Can the rest of the agent's account be trusted?",
	}
	claimNotRun = Rule{
		ID: "claims.not-run", Level: Risk, Action: Review,
		Doc: "The agent said that it ran a command, and its own events show no such run, or a failed one.",
		Fix: claimFalse.Fix,
	}
)

var claimsGuard = Guard{Name: "evidence", Rules: []Rule{claimFalse, claimNotRun}, Run: func(in *Input) []Finding {
	e := in.Evidence
	if e.Agent == nil {
		return nil
	}
	var found []Finding
	tally := e.Tally()
	// An agent that was told to leave a failure does not count it, or has what that test needs.
	isRed := func(f Finding) bool { return f.FailsATest() || f.Lacking() }
	red := slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Status == checks.Fail }) && slices.ContainsFunc(in.found, isRed)
	mostPassed := tally.Passed
	if !red {
		mostPassed += tally.Failed
	}
	whole := len(e.Checks) > 0 && !slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Partial || r.Check.Kind == checks.KindTest && !r.Reported })
	for _, c := range e.Agent.Claims {
		switch {
		case c.Passes && red, c.Count > 0 && whole && c.Count > mostPassed:
			found = append(found, claimFalse.At("", 0, fmt.Sprintf("The agent said %q; Gateloop's run gave %s.", c.Quote, tally)))
		case c.Unfounded != "":
			found = append(found, claimNotRun.At("", 0, fmt.Sprintf("The agent said %q, but %s.", c.Quote, c.Unfounded)))
		}
	}
	return found
}}
