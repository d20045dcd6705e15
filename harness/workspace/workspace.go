// Package workspace holds the place where agents and scripts edit: a worktree, or the user's own checkout.
// It snapshots what they do there, and watches what they must leave alone.
package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/deps"
	"gateloop/executor/proc"
	"gateloop/harness/prompt"
	"gateloop/harness/recorder"
	"gateloop/harness/runstate"
	"gateloop/trace"
)

// Result is where a workspace's edits go.
type Result interface {
	// Tree returns what was exported last, or the tree to start from.
	Tree() checkpoint.ID
	// Patch returns the patch from the run's base tree to Tree.
	Patch() []byte
	// Export keeps tree, so that it outlasts the workspace and a crash.
	Export(ctx context.Context, tree checkpoint.ID) error
}

// Workspace is one place to edit. A run may have several, each with its own Name, State and Result.
type Workspace struct {
	Record *recorder.Recorder
	// Name is the worktree's.
	Name string
	// State is a part of the run's state, and so is saved with it.
	State  *runstate.Work
	Result Result
	// OwnFiles are the globs of what the executors write for themselves. No snapshot of a worktree has them.
	OwnFiles []string
	// Rules are the globs of the executors' instructions, skills and settings. A worktree gets those that git ignores.
	Rules []string

	// Workdir is where programs start, and Env and Policy are as in [proc.Spec]. Open sets them, and Deps.
	Workdir string
	Env     []string
	Policy  *proc.Policy
	Deps    *deps.Env
	// GitDir is the worktree's own git folder, or "" in place.
	GitDir string

	// worktree is nil in place, and while the workspace is not open.
	worktree *checkpoint.Worktree
	// runner has provided the dependencies. It is nil until then.
	runner *checks.Runner
	// root is the folder of the whole tree.
	root string
	// modes is set while code runs that could change those of the user's checkout.
	modes modes
}

// Main returns the workspace whose edits are the run's patch. It is not open yet.
func Main(rec *recorder.Recorder) *Workspace {
	return &Workspace{Record: rec, Name: rec.Files.ID, State: &rec.State.Work, Result: rec}
}

// InPlace reports whether the workspace is the user's own checkout.
func (w *Workspace) InPlace() bool { return w.Record.State.InPlace() }

// Open makes the worktree, with the edits so far, and has runner provide its dependencies. Call Close even if it fails.
func (w *Workspace) Open(ctx context.Context, runner *checks.Runner) (err error) {
	s, tree := w.Record.State, w.Result.Tree()
	if w.root = w.Record.Repo.Root; !w.InPlace() {
		worktree, err := w.Record.Repo.NewWorktree(ctx, w.Name, s.Summary.BaseTree)
		if err != nil {
			return fmt.Errorf("make the worktree: %w", err)
		}
		w.use(worktree)
		for _, gap := range worktree.Gaps {
			w.Record.Remark("%s", gap)
		}
		if tree != s.Summary.BaseTree {
			if err := worktree.Reset(ctx, tree); err != nil {
				return fmt.Errorf("bring the earlier edits into the worktree: %w", err)
			}
		}
	}
	if w.Deps, err = runner.Provision(ctx, w.root, tree); err != nil {
		return err
	}
	w.Workdir, w.Env, w.Policy = filepath.Join(w.root, s.Sub), slices.Clone(w.Deps.Vars), w.Deps.Policy
	if s.Attempt != nil {
		w.Env = append(w.Env, fmt.Sprint("GATELOOP_ATTEMPT=", s.Attempt.Number))
	}
	if w.worktree != nil {
		w.GitDir = w.worktree.GitDir
		w.Env, w.Policy = append(w.Env, w.worktree.Env...), w.Policy.With(w.GitDir)
	}
	w.describeSandbox()
	w.runner = runner
	notes, err := w.Deps.LendRules(w.Rules)
	if w.remark(notes); err != nil {
		return fmt.Errorf("copy your ignored rules for the agent: %w", err)
	}
	if s.Config.Setup == "" && !w.Deps.Brought.HasCommand() {
		return nil
	}
	return w.noteProvided(ctx)
}

// catchUp gives the worktree what the checks have been seen to need since it was opened.
func (w *Workspace) catchUp(ctx context.Context) error {
	if w.runner == nil {
		return nil
	}
	ran, err := w.Deps.CatchUp(ctx)
	if w.remark(w.runner.Notes()); err != nil || !ran {
		return err
	}
	return w.noteProvided(ctx)
}

func (w *Workspace) remark(notes []string) {
	for _, note := range notes {
		w.Record.Remark("%s", note)
	}
}

// Reopen takes over the worktree that a crash left, only to Close it. If that cannot be opened as usual, its error is an fs.ErrNotExist.
func (w *Workspace) Reopen(ctx context.Context) error {
	worktree, err := w.Record.Repo.OpenWorktree(ctx, w.Name)
	if err == nil {
		w.use(worktree)
	}
	return err
}

func (w *Workspace) use(worktree *checkpoint.Worktree) {
	w.worktree, w.root = worktree, worktree.Dir
	w.Record.AfterMend = append(w.Record.AfterMend, func() {
		if w.worktree != nil {
			_ = w.worktree.Show() // a run can do without its link
		}
	})
}

// describeSandbox says in the record what confinement does not cover.
func (w *Workspace) describeSandbox() {
	box := &w.Record.Summary.Sandbox
	mechanism, _ := proc.Confinement()
	unconfined := proc.Unconfined(*w.Record.State.Config.Confine)
	const compared = "Gateloop compares those before and after instead."
	switch box.Confinement, box.Unconfined = "none", ""; {
	case unconfined != "":
		box.Unconfined = unconfined + " " + compared
	case w.InPlace():
		box.Confinement, box.Unconfined = mechanism, "In place, the agent can write .git and the record. "+compared
	default:
		box.Confinement = mechanism
	}
}

// Relative keeps the checkout's path out of what an agent reads.
func (w *Workspace) Relative(s string) string {
	if w.InPlace() {
		return s
	}
	return prompt.Relative(s, w.root, filepath.Clean(w.Record.Repo.Root))
}

// Edit calls edit, which runs a program in the workspace. It then exports what that did, even if ctx has ended, and returns the files changed.
func (w *Workspace) Edit(ctx context.Context, edit func()) (changed []string, err error) {
	before := w.Result.Tree()
	if err := w.catchUp(ctx); err != nil {
		return nil, err
	}
	if err := w.watch(ctx); err != nil {
		return nil, err
	}
	w.State.Editing = true // from here on, the worktree must be read after a crash
	if err := w.Record.Save(); err != nil {
		return nil, err
	}
	edit()
	ctx = context.WithoutCancel(ctx)
	if err := w.exportEdits(ctx); err != nil {
		return nil, err
	}
	return w.Record.Changed(ctx, before, w.Result.Tree())
}

func (w *Workspace) exportEdits(ctx context.Context) error {
	if err := w.compare(ctx); err != nil {
		return err
	}
	tree, err := w.snapshot(ctx)
	if err == nil {
		w.noteLeftOut(tree)
		tree, err = w.withoutProvided(ctx, tree)
	}
	if err != nil {
		return fmt.Errorf("snapshot the agent's work: %w", err)
	}
	err = w.Result.Export(ctx, tree)
	w.State.Editing = err != nil
	return err
}

// Reset returns a worktree, and its result, to tree. why says what for, as the start of an error.
func (w *Workspace) Reset(ctx context.Context, tree checkpoint.ID, why string) error {
	if err := w.worktree.Reset(ctx, tree); err != nil {
		return fmt.Errorf("%s: %w", why, err)
	}
	return w.Result.Export(ctx, tree)
}

// Close removes the worktree, but only once all that it holds is in the record.
func (w *Workspace) Close(ctx context.Context) error {
	if w.Deps != nil {
		defer w.Deps.Close()
	}
	if w.runner != nil {
		w.remark(w.runner.Notes())
	}
	if w.State.Editing && (w.worktree != nil || w.InPlace()) {
		if err := w.exportEdits(ctx); err != nil {
			return err
		}
	}
	w.State.Editing = false
	if err := w.Result.Export(ctx, w.Result.Tree()); err != nil {
		return err
	}
	if err := w.Record.Save(); err != nil || w.worktree == nil {
		return err
	}
	dir := "leftovers/" + trace.Number(len(w.Record.Summary.Sandbox.Leftovers)+1)
	left, err := w.worktree.Leftovers(ctx, w.Record.Files.Run(dir))
	if err != nil {
		return fmt.Errorf("keep the agent's commits: %w", err)
	}
	if !left.Empty() {
		w.Record.NoteLeftovers(dir, left)
		if err := w.Record.Save(); err != nil {
			return err
		}
	}
	if err := w.worktree.Discard(ctx); err != nil {
		return fmt.Errorf("remove the worktree: %w", err)
	}
	w.worktree = nil
	return nil
}
