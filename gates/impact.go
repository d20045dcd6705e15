package gates

import "gateloop/evidence/impact"

var highImpact = Rule{
	ID: "impact.high", Level: Risk, Action: Review,
	Doc: "The change breaks public API, changes a database schema, or has many direct dependents.",
	Fix: "Is this reach intended? `gateloop impact` lists the dependents.",
}

var impactGuard = Guard{Name: "impact", Rules: []Rule{highImpact}, Run: func(in *Input) []Finding {
	facts := in.Evidence.Impact
	if facts.Risk != impact.High {
		return nil
	}
	return []Finding{highImpact.At("", 0, "The change has a high impact.", facts.Reasons...)}
}}
