package studio

import (
	"cmp"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/studio/diff"
	"gateloop/workflows"
)

// message is something that a person has said of a run: a reply, or a review.
type message struct {
	// Kind is "reply" or "review", and Verb says what its writer did.
	Kind, Verb string
	Text, By   string
	At         time.Time
	// Question is the agent's, if this answers one. Waits means that the agent is yet to be told.
	Question string
	Waits    bool
	// After is the last iteration that began without it, and tree the result by then, where that is known.
	After int
	tree  checkpoint.ID
}

// messages returns the replies and the reviews, in order.
func (v *runView) messages() (all []message) {
	for _, r := range v.replies() {
		if r.Waits() {
			r.After = v.Rounds() + 1
		}
		all = append(all, message{"reply", "replied", r.Text, r.By, r.At, r.Question, r.Waits(), r.After, r.Tree})
	}
	for _, r := range slices.Concat(v.EarlierReviews, v.Reviews) {
		all = append(all, message{Kind: "review", Verb: string(r.Answer), Text: r.Reason, By: r.By, At: r.At, After: cmp.Or(r.After, v.LastJudged())})
	}
	slices.SortStableFunc(all, func(a, b message) int { return a.At.Compare(b.At) })
	return all
}

// replies returns those of the record, and those that a live run has yet to take.
func (v *runView) replies() []record.Reply {
	posted := slices.DeleteFunc(runs.InboxOf(v.record).Posted(), func(p record.Reply) bool {
		return v.record.Earlier > 0 || slices.ContainsFunc(v.Replies, func(r record.Reply) bool { return r.At.Equal(p.At) })
	})
	return slices.Concat(v.Replies, posted)
}

// LastLook returns the latest message that the run has gone on from, or nil.
func (v *runView) LastLook() *message {
	for _, m := range slices.Backward(v.messages()) {
		if m.After < v.LastJudged() || m.tree != "" && m.tree != v.Tree {
			return &m
		}
	}
	return nil
}

// since returns what is new in the result's diff since the last look.
// Where the gate never saw the tree of that time, it starts from the last one before that was kept.
func (v *runView) since(result []diff.File) ([]diff.File, error) {
	look, start := v.LastLook(), 0
	for _, it := range v.Iterations {
		endedBefore := it.Iteration < look.After || it.Iteration == look.After && cmp.Or(look.tree, it.Tree) == it.Tree
		if endedBefore && it.Decision.Action != gates.Rollback {
			start = it.Iteration
		}
	}
	if start == 0 {
		return result, nil
	}
	then, _, err := v.readPatch(start)
	return diff.Since(then, result), err
}

// Claim returns the agent's last message in the iteration that is shown.
func (v *runView) Claim() string {
	if v.Judged() == nil {
		return ""
	}
	return v.Judged().Said
}

// withoutUpdate returns an agent's message less its state update, which the log and the state show, unless that is all of it.
func withoutUpdate(said string) string {
	return cmp.Or(workflows.WithoutUpdate(said), said)
}

// Asks returns the agent's own question, if the run waits for an answer to one.
func (v *runView) Asks() string {
	if i := slices.IndexFunc(v.Findings, gates.Finding.Asks); i >= 0 && v.Reviewable() && v.Review() == nil {
		return v.Findings[i].Fix
	}
	return ""
}
