package studio

import (
	"math"
	"slices"
	"strconv"

	"gateloop/gates"
	"gateloop/harness/budget"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
)

// limit is one of a run's: its flag, what has been used of it, and the value to offer once it is spent.
type limit struct {
	Flag, Label, Used, Offer string
	// Now is the limit as it stands, or "" for none.
	Now string
}

// Step is what the limit counts in, as an input has it.
func (l limit) Step() string {
	if l.Flag == "max-loops" || l.Flag == "max-tokens" {
		return "1"
	}
	return "any"
}

// Limits returns those that keep the run from going on.
func (v *runView) Limits() []limit {
	return slices.DeleteFunc(v.limits(), func(l limit) bool { return l.Offer == "" })
}

func (v *runView) limits() (all []limit) {
	spell := func(n float64) string { return strconv.FormatFloat(math.Round(n*1e4)/1e4, 'f', -1, 64) }
	add := func(flag string, most, used float64, binds bool) {
		l := limit{Flag: flag, Label: labels[flag], Used: spell(used)}
		if most > 0 {
			l.Now = spell(most)
		}
		if binds && most > 0 && budget.Reaches(used, most) {
			l.Offer = spell(math.Ceil((used+most)*100-1e-6) / 100)
		}
		all = append(all, l)
	}
	ended := v.Status == record.Finished || v.Status == record.Aborted
	add("max-loops", float64(v.MaxLoops), float64(v.Rounds()), ended && !slices.ContainsFunc(v.Findings, gates.Finding.ExecutorFailed))
	var s runstate.State
	if v.project.readJSON(record.StateFile(v.record), &s) == nil {
		add("max-cost", s.Config.MaxCost, v.Usage.CostUSD, true)
		add("max-tokens", float64(s.Config.MaxTokens), float64(v.Usage.Tokens()), true)
		add("max-time", float64(s.Config.MaxTime), s.Elapsed.Seconds(), true)
	}
	return all
}
