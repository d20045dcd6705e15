package studio

import (
	"math"
	"slices"
	"strconv"

	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
)

// limit is one that a run has reached: its flag, what has been used of it, and the value to offer.
type limit struct{ Flag, Label, Used, Offer string }

// CanContinue reports whether `resume` has something to do, once the Limits are raised.
func (v *runView) CanContinue() bool {
	if v.Running() || v.Accepted() || v.record.Earlier > 0 || v.Sandbox.Mode == gates.WorkingTree {
		return false
	}
	return v.Status != record.Finished || len(v.Limits()) > 0 || slices.ContainsFunc(v.Findings, gates.Finding.ExecutorFailed)
}

// Limits returns those that keep the run from going on.
func (v *runView) Limits() (spent []limit) {
	add := func(flag, label string, most, used float64) {
		spell := func(n float64) string { return strconv.FormatFloat(math.Ceil(n*100)/100, 'f', -1, 64) }
		if most > 0 && used >= most {
			spent = append(spent, limit{flag, label, spell(used), spell(used + most)})
		}
	}
	if (v.Status == record.Finished || v.Status == record.Aborted) && !slices.ContainsFunc(v.Findings, gates.Finding.ExecutorFailed) {
		add("max-loops", "Most loops", float64(v.MaxLoops), float64(v.Rounds()))
	}
	var s runstate.State
	if v.project.readJSON(record.StateFile(v.record), &s) == nil {
		add("max-tokens", "Most tokens", float64(s.Config.MaxTokens), float64(v.Usage.Tokens()))
		add("max-cost", "Most dollars", s.Config.MaxCost, v.Usage.CostUSD)
		add("max-time", "Most seconds", float64(s.Config.MaxTime), s.Elapsed.Seconds())
	}
	return spent
}
