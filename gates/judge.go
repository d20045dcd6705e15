package gates

import (
	"cmp"
	"fmt"
	"slices"
)

// Verdict is the gate's whole answer.
type Verdict struct {
	Findings []Finding `json:"findings"`
	Decision Decision  `json:"decision"`
}

// Judge runs every guard on in, and decides.
func Judge(in Input) Verdict {
	in.found = []Finding{}
	counts := map[string]int{}
	for _, g := range Guards() {
		for _, f := range g.Run(&in) {
			counts[f.Rule]++
			f.ID, f.Guard = fmt.Sprintf("%s#%d", f.Rule, counts[f.Rule]), g.Name
			var rule Rule
			if i := slices.IndexFunc(g.Rules, func(r Rule) bool { return r.ID == f.Rule }); i >= 0 {
				rule = g.Rules[i]
			}
			in.found = append(in.found, in.settle(rule, f))
		}
		if in.Evidence.Agent.CannotWork() {
			break // the first guard has said so, and nothing else was gathered
		}
	}
	weight := func(f Finding) int {
		if !f.Blocking {
			return 0
		}
		return f.Action.Priority()
	}
	slices.SortStableFunc(in.found, func(a, b Finding) int { return cmp.Compare(weight(b), weight(a)) })
	decision := Decide(in.found)
	decision.Confidence, decision.Held, decision.Exam = Confidence(in.Evidence), in.Evidence.Strength.String(), in.Evidence.Exams.String()
	decision.OldFailures, decision.Lint = in.oldFailuresSentence(), in.Evidence.Lint.String()
	return Verdict{in.found, decision}
}

// settle applies the policy to what a guard found: what is to be done here, and whether it blocks.
func (in *Input) settle(rule Rule, f Finding) Finding {
	if f.Evidence == nil {
		f.Evidence = []string{}
	}
	// Outside a loop nobody is asked, so a person may answer at once.
	approvable := (rule.Once || rule.ID == examFailed.ID) && in.Policy.Setting == WorkingTree
	switch {
	case rule.Once && in.asked(rule):
		f = f.forReview()
	case f.Action == Rollback && slices.Contains(in.Evidence.Inherited, f.File): // no rollback would undo it
		f.Action, f.Fix = Review, "This is in your own changes, not the agent's. Is it meant?"
	case f.Action == Rollback && in.Policy.Setting != Worktree:
		f.Action = Block
	}
	for _, w := range in.Policy.Waivers {
		if w.covers(f) && !f.ExecutorFailed() {
			f.Waived = "waived in the config: " + w.Reason
		}
	}
	for _, a := range in.Policy.Approvals {
		if (a.Rule == f.Rule || a.Rule == AllRules) && (f.Action == Review || approvable) {
			f.Waived = "approved: " + a.Reason
		}
	}
	f.Blocking = f.Waived == "" && f.Level.Blocks(in.Policy.FailOn)
	f.Halts = f.Blocking && rule.Halts
	return f
}

// asked reports whether the rule has blocked an earlier pass. Of those before a reply only the last counts, which the person saw.
func (in *Input) asked(rule Rule) bool {
	since := min(max(in.Replied-1, 0), len(in.History))
	return slices.ContainsFunc(in.History[since:], func(p Pass) bool { return slices.Contains(p.Rules, rule.ID) })
}

// isForbidden reports whether an earlier guard has found something that always blocks.
func (in *Input) isForbidden() bool {
	return slices.ContainsFunc(in.found, func(f Finding) bool { return f.Blocking && f.Level == Forbidden })
}

// forReview hands a person what the agent was asked in vain.
func (f Finding) forReview() Finding {
	f.Action, f.Fix = Review, "Is the change acceptable as it is? The agent was told: "+f.Fix
	return f
}

// Blocking returns the findings that block, most urgent first.
func (v Verdict) Blocking() []Finding { return blocking(v.Findings) }

func blocking(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Blocking })
}

// wantsRound reports whether what was found so far would cost another agent round.
func (in *Input) wantsRound() bool {
	return !Decide(in.found).Final
}
