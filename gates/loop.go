package gates

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"gateloop/evidence"
	"gateloop/evidence/exam"
)

var (
	loopStalled = Rule{
		ID: "loop.stalled", Level: Forbidden, Action: Review, Halts: true,
		Doc: "The tree and the state are the same after a whole pass.",
		Fix: "The agent is stuck. What should it do differently?",
	}
	loopCircling = Rule{
		ID: "loop.circling", Level: Forbidden, Action: Review, Halts: true,
		Doc: "The agent came back to a tree that the gate had already refused.",
		Fix: "The agent is going in circles. Do the task and the checks contradict each other?",
	}
	loopNoProgress = Rule{
		ID: "loop.no-progress", Level: Forbidden, Action: Review, Halts: true,
		Doc: "Three different trees had exactly the same problems.",
		Fix: "The agent's edits do not touch the problem. What is it missing?",
	}
	loopSpent = Rule{
		ID: "loop.spent", Level: Forbidden, Action: Review, Halts: true,
		Doc: "The loops or a budget are spent, with repairs open.",
		Fix: "Should the agent go on? A reply gives it fresh loops, and a resume takes higher limits.",
	}
)

// sameProblems is how many passes with the same problems show that there is no progress.
const sameProblems = 3

var loopGuard = Guard{Name: "loop", Rules: []Rule{loopStalled, loopCircling, loopNoProgress, loopSpent}, Run: func(in *Input) []Finding {
	if !in.wantsRound() {
		return nil
	}
	now := in.pass(in.found)
	last, repeats := -1, 1
	for i, p := range in.History {
		if i < in.Replied { // the agent has been told more since
			continue
		}
		if p.Tree == now.Tree && p.State == now.State {
			last = i
		}
		if p.Problems == now.Problems && p.State == now.State {
			repeats++
		}
	}
	switch {
	case last >= 0 && last == len(in.History)-1:
		return []Finding{loopStalled.At("", 0, "The loop has stalled: a whole pass changed nothing.")}
	case last >= 0:
		return []Finding{loopCircling.At("", 0, fmt.Sprintf("The loop is going in circles: the tree is that of pass %d again.", last+1))}
	case in.Spent != "":
		return []Finding{loopSpent.At("", 0, fmt.Sprintf("Repairs are open, and the run has spent %s.", in.Spent))}
	case repeats >= sameProblems:
		return []Finding{loopNoProgress.At("", 0, fmt.Sprintf("The loop makes no progress: %d passes had the same problems.", repeats))}
	}
	return nil
}}

// Remember returns what later verdicts need to know of v, the verdict on in.
func (in Input) Remember(v Verdict) Pass {
	p := in.pass(v.Findings)
	p.Action = v.Decision.Action
	if !slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Rule == examFailed.ID || f.Rule == examUnseen.ID }) {
		return p
	}
	shown, unseen := in.failedExamTests()
	for _, t := range shown {
		p.Shown = append(p.Shown, t.ID)
	}
	for _, t := range unseen {
		p.Unseen = append(p.Unseen, t.ID)
	}
	return p
}

func (in *Input) pass(findings []Finding) Pass {
	p := Pass{Tree: in.Evidence.Tree, State: in.State}
	for _, t := range in.Evidence.Exams.Tests(func(t exam.Test) bool { return t.Result == exam.Dropped }) {
		p.State += "\n" + t.ID // an agent that left the code in order to dispute a test has not stalled
	}
	var problems []string
	for _, f := range blocking(findings) {
		p.Rules = append(p.Rules, f.Rule)
		if f.Action.Loops() && f.Rule != contextStale.ID {
			problems = append(problems, evidence.WithoutNoise(fmt.Sprint(f.Rule, f.File, f.Message, f.Evidence)))
		}
	}
	slices.Sort(p.Rules)
	slices.Sort(problems)
	p.Rules, p.Problems = slices.Compact(p.Rules), fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, problems)))
	return p
}
