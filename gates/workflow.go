package gates

var workflowUnfinished = Rule{
	ID: "workflow.unfinished", Level: Forbidden, Action: Review, Halts: true,
	Doc: "A workflow's loops or budget ran out, or an agent stopped it, before its end condition held.",
	Fix: "Is the work so far worth keeping? To go on, resume the run with higher limits.",
}

var workflowGuard = Guard{Name: "loop", Rules: []Rule{workflowUnfinished}, Run: func(in *Input) []Finding {
	if in.Unfinished == "" {
		return nil
	}
	return []Finding{workflowUnfinished.At("", 0, in.Unfinished)}
}}

// LoopsSpent reports whether f says that the loops or a budget ran out with repairs open.
func (f Finding) LoopsSpent() bool { return f.Rule == loopSpent.ID }
