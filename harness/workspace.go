package harness

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/deps"
	"gateloop/executor/proc"
	"gateloop/gates"
)

// workspace is where agents edit: a worktree, or the user's own checkout.
type workspace struct {
	// worktree is nil in place.
	worktree *checkpoint.Worktree
	// dir is the tree's root, and workdir where agents start.
	dir, workdir string
	env          []string
	// policy is nil where nothing is confined.
	policy *proc.Policy
	deps   *deps.Env
	// modes is set while code runs that could change those of the user's checkout.
	modes modes
}

func (r *run) inPlace() bool { return r.state.Config.Checkpoint == gates.InPlace }

func (r *run) openWorkspace(ctx context.Context) error {
	s, sum := r.state, &r.state.Summary
	w := r.space
	if !r.inPlace() {
		worktree, err := r.repo.NewWorktree(ctx, r.record.ID, sum.BaseTree)
		if err != nil {
			return fmt.Errorf("make the worktree: %w", err)
		}
		w.worktree, w.dir, w.env = worktree, worktree.Dir, worktree.Env
		for _, gap := range worktree.Gaps {
			r.remark("%s", gap)
		}
		if sum.Tree != sum.BaseTree {
			if err := worktree.Reset(ctx, sum.Tree); err != nil {
				return fmt.Errorf("bring the earlier edits into the worktree: %w", err)
			}
		}
	}
	w.workdir = filepath.Join(w.dir, s.Sub)

	env, err := r.judge.Runner.Provision(ctx, w.dir, sum.Tree)
	if err != nil {
		return err
	}
	w.deps, w.env, w.policy = env, slices.Concat(w.env, env.Vars), env.Policy
	if s.Attempt != nil {
		w.env = append(w.env, fmt.Sprint("GATELOOP_ATTEMPT=", s.Attempt.Number))
	}
	if w.worktree != nil {
		w.policy = w.policy.With(w.worktree.GitDir)
	}
	r.describeSandbox()
	return r.noteProvided(ctx)
}

// describeSandbox says in the record what confinement does not cover.
func (r *run) describeSandbox() {
	box := &r.state.Summary.Sandbox
	mechanism, _ := proc.Confinement()
	unconfined := proc.Unconfined(*r.state.Config.Confine)
	const compared = "Gateloop compares those before and after instead."
	switch box.Confinement, box.Unconfined = "none", ""; {
	case unconfined != "":
		box.Unconfined = unconfined + " " + compared
	case r.inPlace():
		box.Confinement, box.Unconfined = mechanism, "In place, the agent can write .git and the record. "+compared
	default:
		box.Confinement = mechanism
	}
}

// beginEdits notes, before anything may edit, that the worktree must be read after a crash.
func (r *run) beginEdits(ctx context.Context) error {
	if err := r.watchOutside(ctx); err != nil {
		return err
	}
	r.state.Editing = true
	return r.save()
}

// endEdits snapshots the files, but for the executors' own, and exports the patch.
func (r *run) endEdits(ctx context.Context) error {
	if err := r.compareOutside(ctx); err != nil {
		return err
	}
	tree, err := r.space.snapshot(ctx, r.repo, r.ownFiles)
	if err == nil {
		r.noteLeftOut(tree)
		tree, err = r.withoutProvided(ctx, tree)
	}
	if err != nil {
		return fmt.Errorf("snapshot the agent's work: %w", err)
	}
	if err := r.export(ctx, tree); err != nil {
		return err
	}
	r.state.Editing = false
	return nil
}

func (w *workspace) snapshot(ctx context.Context, repo *checkpoint.Repo, exclude []string) (checkpoint.ID, error) {
	if w.worktree == nil {
		return repo.Snapshot(ctx)
	}
	if w.deps != nil {
		exclude = slices.Concat(exclude, w.deps.Exclude)
	}
	return w.worktree.Snapshot(ctx, exclude...)
}
