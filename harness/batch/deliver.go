package batch

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/harness/apply"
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
func (b *Batch) branch(ctx context.Context, progress harness.Progress) (_ *Stack, err error) {
	s := b.newStacker(ctx, b.Tasks, progress)
	if len(s.layers) == 0 {
		return &s.Stack, nil
	}
	if s.committed, err = s.Repo.TreeOf(ctx, s.Repo.Head); err != nil {
		return nil, err
	}
	base, err := s.floor(ctx)
	if err != nil {
		return nil, err
	}
	err = s.stack(ctx, base, func() error {
		top := s.kept[len(s.kept)-1]
		req := checkpoint.ApplyRequest{
			Base: s.base, Result: top.stacked,
			Branch: s.Name, Replaces: b.lastCommit(), BaseCommit: s.Repo.Head, Message: top.Message(),
		}
		for _, l := range s.kept {
			req.Steps = append(req.Steps, checkpoint.Step{Tree: l.stacked, Message: l.Message()})
			s.Stacked = append(s.Stacked, l.task)
		}
		result, err := s.Deliver(ctx, worksOf(s.kept), req)
		if err != nil {
			return err
		}
		s.Commit, s.Notes = result.Commit, result.Notes
		return trace.WriteJSON(b.branchFile(), s.Stack)
	})
	if err != nil {
		return nil, err
	}
	return &s.Stack, nil
}

// floor returns the tree to stack a branch on: the committed one, with the uncommitted changes that the first run started from.
// Later ones, such as patches that have been applied since, will not be on the branch, and so must not count as there.
func (s *stacker) floor(ctx context.Context) (checkpoint.ID, error) {
	first := s.layers[0]
	then, err := s.Repo.TreeOf(ctx, first.BaseCommit)
	if err != nil { // history was rewritten and pruned
		return s.committed, ctx.Err()
	}
	tree, conflicts, err := s.Repo.Merge(ctx, then, s.committed, first.Start)
	if len(conflicts) > 0 {
		return s.committed, err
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
		mended, _ := s.earlierMend(l)
		resultFor[l.task].Applied = l.InCheckout() || mended != nil && mended.InCheckout()
		return resultFor[l.task].Applied
	})
	var err error
	if len(s.layers) > 0 {
		var base checkpoint.ID
		if base, err = s.Repo.Snapshot(ctx); err == nil {
			err = s.stack(ctx, base, func() error { return s.install(ctx) })
		}
	}
	for _, l := range s.kept {
		resultFor[l.task].Applied = l.InCheckout()
	}
	for _, left := range s.LeftOut {
		r := resultFor[left.ID]
		r.NotApplied, r.Reason = left.Reason, "Not applied: "+left.Reason
	}
	return err
}

// install brings the stack into the checkout in one step, as only the whole was judged.
// If that is refused, as for an ignored file in the way of one layer, each is tried on its own.
func (s *stacker) install(ctx context.Context) error {
	err := s.installLayers(ctx, s.kept, s.base, s.top())
	if !errors.Is(err, apply.ErrRefused) || ctx.Err() != nil {
		return err
	}
	for _, l := range s.kept {
		if len(s.kept) > 1 {
			err = s.installLayers(ctx, []layer{l}, l.Start, l.Result)
		}
		if errors.Is(err, apply.ErrRefused) {
			s.LeftOut = append(s.LeftOut, LeftOut{l.task, err.Error()})
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *stacker) installLayers(ctx context.Context, layers []layer, base, result checkpoint.ID) error {
	_, err := s.Deliver(ctx, worksOf(layers), checkpoint.ApplyRequest{Base: base, Result: result})
	for i := 0; err == nil && i < len(layers); i++ {
		err = layers[i].MarkApplied("")
	}
	return err
}
