package batch

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/trace"
)

// branchFile holds the Stack that the batch last made a branch of.
func (b *Batch) branchFile() string { return filepath.Join(b.dir(), "branch.json") }

// lastCommit returns where an earlier run of this batch left its branch, or "".
func (b *Batch) lastCommit() checkpoint.ID {
	var last Stack
	if trace.ReadJSON(b.branchFile(), &last) != nil || last.Name != b.Branch {
		return ""
	}
	return last.Commit
}

// branch makes the branch from the accepted runs.
func (b *Batch) branch(ctx context.Context, progress harness.Progress) (*Stack, error) {
	s := b.newStacker(ctx, b.Tasks, progress)
	if len(s.layers) == 0 {
		return &s.Stack, nil
	}
	committed, err := s.repo.TreeOf(ctx, s.repo.Head)
	if err != nil {
		return nil, err
	}
	base, err := s.floor(ctx, committed)
	if err == nil {
		err = s.stack(ctx, base)
	}
	if err != nil {
		return nil, err
	} else if len(s.kept) == 0 {
		return &s.Stack, nil
	}

	top := s.kept[len(s.kept)-1]
	req := checkpoint.ApplyRequest{Branch: s.Name, Replaces: b.lastCommit(), BaseCommit: s.repo.Head, Message: harness.CommitMessage(top.sum)}
	for _, l := range s.kept {
		req.Steps = append(req.Steps, checkpoint.Step{Tree: l.stacked, Message: harness.CommitMessage(l.sum)})
		s.Stacked = append(s.Stacked, l.sum.TaskID)
	}
	if req.BasePatch, err = s.repo.Patch(ctx, committed, s.base); err != nil {
		return nil, err
	}
	if req.Patch, err = s.repo.Patch(ctx, s.base, top.stacked); err != nil {
		return nil, err
	}
	result, err := s.repo.Apply(ctx, req)
	if err != nil {
		return nil, err
	}
	s.Commit, s.Notes = result.Commit, result.Notes
	return &s.Stack, trace.WriteJSON(b.branchFile(), s.Stack)
}

// floor returns the tree to stack a branch on: the committed one, with the uncommitted changes that the first run started from.
// Later ones, such as patches that have been applied since, will not be on the branch, and so must not count as there.
func (s *stacker) floor(ctx context.Context, committed checkpoint.ID) (checkpoint.ID, error) {
	first := s.layers[0]
	then, err := s.repo.TreeOf(ctx, first.sum.BaseCommit)
	if err != nil {
		return "", err
	}
	tree, conflicts, err := s.repo.Merge(ctx, then, committed, first.from)
	if len(conflicts) > 0 {
		return committed, err
	}
	return tree, err
}

// apply brings the patches of the tasks that ask for it into the checkout, but for those that do not work with it or with each other.
// results holds one for each task.
func (b *Batch) apply(ctx context.Context, tasks []Task, results []Result, progress harness.Progress) error {
	var asked []Task
	resultFor := map[string]*Result{}
	for i, t := range tasks {
		if t.Apply && results[i].Accepted {
			asked, resultFor[t.ID] = append(asked, t), &results[i]
		}
	}
	s := b.newStacker(ctx, asked, progress)
	s.layers = slices.DeleteFunc(s.layers, func(l layer) bool {
		resultFor[l.sum.TaskID].Applied = l.sum.Applied == harness.TheCheckout
		return l.sum.Applied == harness.TheCheckout
	})
	var err error
	if len(s.layers) > 0 {
		var base checkpoint.ID
		if base, err = s.repo.Snapshot(ctx); err == nil {
			err = s.stack(ctx, base)
		}
	}
	if err == nil {
		for _, l := range s.kept {
			// Once begun, it goes on to the tree that was judged.
			_, failure := harness.Apply(context.WithoutCancel(ctx), s.repo.Root, l.sum.TaskID, harness.ApplyOptions{})
			if resultFor[l.sum.TaskID].Applied = failure == nil; errors.Is(failure, harness.ErrRefused) {
				s.LeftOut = append(s.LeftOut, LeftOut{l.sum.TaskID, failure.Error()})
			} else {
				err = errors.Join(err, failure)
			}
		}
	}
	for _, left := range s.LeftOut {
		r := resultFor[left.ID]
		r.NotApplied, r.Reason = left.Reason, "Not applied: "+left.Reason
	}
	return err
}
