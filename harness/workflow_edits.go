package harness

import (
	"context"
	"fmt"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
	"gateloop/workflows"
)

// enforceEdits deals with what an agent changed outside the paths that it may edit.
//
// In a worktree those edits are undone; the step's patch on record still has them. In place nothing is ever reverted, so the run stops.
// An approval of files that the agent had changed is not one of the files as they are, and does not count.
// A new file that is no code, such as a coverage report, is too slight for either.
func (r *run) enforceEdits(ctx context.Context, step *workflows.Step, a *attempt) error {
	s := r.state
	if step.Agent == nil || step.Agent.Edit == nil || s.Summary.Tree == s.Flow.StepStart {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	changes, err := r.repo.Diff(ctx, s.Flow.StepStart, s.Summary.Tree)
	if err != nil {
		return err
	}
	var allowed []checkpoint.File
	var refused []string
	serious := false
	for _, c := range changes {
		switch renamed := c.Status == checkpoint.Renamed; {
		case !step.Agent.MayEdit(r.repo.Root, c.Path) || renamed && !step.Agent.MayEdit(r.repo.Root, c.OldPath):
			refused = append(refused, c.Path)
			serious = serious || c.Status != checkpoint.Added || paths.IsCode(c.Path) || paths.IsRunnerConfig(c.Path) || paths.IsTestSupport(c.Path)
		case renamed:
			allowed = append(allowed, checkpoint.File{Path: c.OldPath})
			fallthrough
		default:
			allowed = append(allowed, checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode})
		}
	}
	if len(refused) == 0 {
		return nil
	}
	complaint := fmt.Sprintf("%s may not edit %s", step.Name, text.Clip(strings.Join(refused, ", "), 300))
	r.note(Warning, "%s", complaint)
	if r.space.worktree == nil {
		if !serious {
			r.remark("%s, and left it behind.", complaint)
		} else if a.reason == "" {
			a.reason, a.detail = agentError(step.Name), complaint+", and did. In place nothing is reverted: undo those edits before you resume."
		}
		return nil
	}

	// With nothing allowed the tree is the earlier one, and so the agent's commits are taken off its branch too.
	tree, err := r.repo.Overlay(ctx, s.Flow.StepStart, allowed)
	if err != nil {
		return err
	}
	if err := r.space.worktree.Reset(ctx, tree); err != nil {
		return fmt.Errorf("undo the edits of %s: %w", step.Name, err)
	}
	r.remark("%s; those edits were undone.", complaint)
	if serious && a.update != nil {
		a.update.Set("edits_refused", complaint+"; those edits were undone")
		if a.update.IsComplete != nil && *a.update.IsComplete {
			a.update.Block(complaint + ", so its approval was of other files than these")
		}
	}
	return r.export(ctx, tree)
}
