package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/harness/session"
	"gateloop/harness/verify"
	"gateloop/internal/text"
)

// With no hook, nothing shows whether the user or the agent made the edits between the origin and a plan.
// They are neither blamed on the agent nor passed: the task is accepted only if it would be with them too.

// noteEarlier records in t, which starts at the view's tree, what changed before it.
func (s *starts) noteEarlier(ctx context.Context, v *view, t *session.Task) error {
	earlier, err := s.unowned(ctx, v)
	if err != nil {
		return err
	}
	if earlier.Tree != v.tree {
		t.Earlier = &earlier
	}
	since := s.origin.Base.Tree
	if left := s.running(v); left != nil && left.Accepted == "" { // by an earlier server
		since = left.Start.Base.Tree
	}
	changes, err := v.Diff(ctx, since, v.tree)
	if names := evidence.PathsOf(changes); len(names) > 0 {
		t.Caveat = fmt.Sprintf("%s changed before the task was planned: %s. That does not count as the task's work; "+
			"a changed config counts from the server's next start. If you made those edits, tell the user to run `gateloop verify`.",
			text.Count(len(names), "file"), text.Line(strings.Join(few(names, 5), ", ")))
	}
	return err
}

// unowned returns the base of the edits that may be the agent's. A pull, or a switch to a commit that was there before, is none.
func (s *starts) unowned(ctx context.Context, v *view) (checkpoint.Base, error) {
	base := s.origin.Base
	if v.Head == base.Commit {
		return base, nil
	}
	if !slices.Contains(slices.Collect(maps.Values(s.tips)), string(v.Head)) {
		if pulled, err := v.MergeBase(ctx, "@{upstream}"); err != nil || pulled.Commit != v.Head {
			return base, nil
		}
	}
	tree, err := v.TreeOf(ctx, v.Head)
	return checkpoint.Base{Ref: "HEAD", Commit: v.Head, Tree: tree}, err
}

// withEarlier returns the verdict on a case, turned into a question for the user if it passes only because its base is not earlier.
func withEarlier(ctx context.Context, repo *checkpoint.Repo, c verify.Case, tree checkpoint.ID, earlier *checkpoint.Base) (record.Verdict, error) {
	v, err := c.Judge(ctx, repo, tree)
	if err != nil || v.Decision.Blocking || earlier == nil {
		return v, err
	}
	c.Base, c.NeedsChange, c.History = *earlier, false, askedForBranches // a branch is not worth the user's time
	whole, err := c.Judge(ctx, repo, tree)
	if err != nil || !whole.Decision.Blocking {
		return v, err
	}
	e := v.Input.Evidence
	e.Blind = append(e.Blind, evidence.Blind{
		Subject: "who made the edits before the plan",
		Reason: "with them, the work is not accepted. " + strings.Join(few(whole.Decision.Reasons, quotedFindings), " ") +
			" If they are the agent's, it must mend that. If they are the user's, a restart of the agent and a task of another name leave them out",
	})
	v.Verdict = gates.Judge(v.Input)
	return v, nil
}
