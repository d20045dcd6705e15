package apply

import (
	"context"
	"os"
	"slices"

	"gateloop/checkpoint"
	"gateloop/harness/record"
)

// target is the checkout or a branch, as it stands.
type target struct {
	// branch is empty for the checkout, whose commit is HEAD.
	branch       string
	commit, tree checkpoint.ID
}

// earlier is a delivery that a target has had, with its tree rebuilt.
type earlier struct {
	record.Delivery
	tree checkpoint.ID
	// changed is true if the target no longer has all of it as it came, and gone if it has none of it.
	changed, gone bool
}

// earlierAt returns the latest delivery that a target has had, itself or by way of git. It returns nil if all of the work is new there.
func (w Work) earlierAt(ctx context.Context, repo *checkpoint.Repo, t target) *earlier {
	for _, d := range slices.Backward(record.ReadDeliveries(w.Record, w.Tree)) {
		tree, ok := w.rebuild(ctx, repo, d.Tree)
		if !ok {
			continue
		}
		has := func(from, to checkpoint.ID) bool {
			merged, _, err := repo.Merge(ctx, from, t.tree, to)
			return err == nil && merged == t.tree
		}
		e := &earlier{Delivery: d, tree: tree, changed: !has(w.Start, tree)}
		e.gone = e.changed && has(tree, w.Start)
		switch {
		case !e.changed, repo.IsAncestor(ctx, d.Commit, t.commit):
			return e
		case d.Branch != t.branch:
		case t.branch == "" || !e.gone: // a branch that has neither the commit nor its changes has been made anew
			return e
		}
	}
	return nil
}

// rebuild returns what the run's result was when it was delivered as tree. It needs only the record.
func (w Work) rebuild(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) (checkpoint.ID, bool) {
	file := record.PatchFile(w.Record)
	if tree != w.Tree {
		file = w.DeliveredPatchFile(w.Record, tree)
	}
	patch, err := os.ReadFile(file)
	if err == nil {
		tree, err = repo.PatchTree(ctx, w.Start, patch)
	}
	return tree, err == nil
}

// withEarlierExam returns tree with the examiner's files that the branch, or the checkout, was last given, so that newer ones replace them.
func (w Work) withEarlierExam(ctx context.Context, repo *checkpoint.Repo, branch string, tree checkpoint.ID) checkpoint.ID {
	for _, d := range slices.Backward(record.ReadDeliveries(w.Record, w.Tree)) {
		if d.Branch != branch || len(d.Exam) == 0 {
			continue
		}
		if whole, err := repo.Overlay(ctx, tree, d.Exam); err == nil { // without the cache, only files that the user still has can be found
			return whole
		}
	}
	return tree
}
