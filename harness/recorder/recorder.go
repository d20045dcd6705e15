// Package recorder writes the record of a run while it goes on: its state, patch, trace and logs, and at its end the seal.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/harness"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/harness/uncommitted"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// Recorder writes one run's record. Its user holds the task's lock.
type Recorder struct {
	Repo  *checkpoint.Repo
	Store trace.Store
	// Files names the record's files.
	Files trace.Record
	// State is written by Save. Summary is that of State.
	State   *runstate.State
	Summary *record.Summary
	// Trace is nil until Begin or Reopen.
	Trace *trace.Trace
	// Mask hides secrets in all that is recorded or shown.
	Mask *secret.Masker
	// Log is nil unless OpenLog has opened a workflow.log.
	Log *flow.Log
	// AfterMend has what else must be brought back after a `git clean`.
	AfterMend []func()

	progress harness.Progress
	journal  *record.Journal
	// patch leads from the base tree to Summary.Tree.
	patch []byte
	// secretFiles are the uncommitted files that the record leaves out for their secrets.
	secretFiles []string
}

// New returns the recorder of the run whose state is s, and starts its clock. It writes nothing.
func New(repo *checkpoint.Repo, s *runstate.State, progress harness.Progress) *Recorder {
	cfg := s.Config.From(repo.Root)
	repo.PassToFilters(s.Env, cfg.PassEnv, cfg.AllowRead) // saving a crashed run's edits needs no judge
	s.Tick()
	store := repo.Records()
	files := store.Record(s.Summary.TaskID)
	return &Recorder{Repo: repo, Store: store, Files: files, State: s, Summary: &s.Summary, Mask: s.Masker(repo.Root), progress: progress}
}

// Begin writes what a crash from here on must find.
func (r *Recorder) Begin(ctx context.Context) (err error) {
	sum := r.Summary
	sum.StartedAt, sum.Sandbox.Mode, sum.Artifacts = time.Now().UTC(), r.State.Config.Checkpoint, record.ArtifactsOf(r.Files)
	r.Trace = trace.NewTrace(r.Files.ID, sum.Task, sum.Executor)
	if r.secretFiles, err = uncommitted.Write(ctx, r.Repo, r.Files, sum, r.Mask); err != nil {
		return err
	}
	if err := r.Export(ctx, sum.Tree); err != nil {
		return err
	}
	if err := r.Save(); err != nil {
		return err
	}
	return r.Report()
}

// ErrLostStart is in the error of a Reopen that lacks the run's base tree.
var ErrLostStart = errors.New("the tree that the run started from cannot be rebuilt, so it cannot go on, but `gateloop apply` still takes its patch")

// Reopen reads what an earlier process left. If the cache has lost the run's trees, it rebuilds them from the patches.
func (r *Recorder) Reopen(ctx context.Context) error {
	sum := r.Summary
	r.Trace = trace.NewTrace(r.Files.ID, sum.Task, sum.Executor)
	_ = trace.ReadJSON(r.Files.Trace(), r.Trace) // a crash may have come before the first

	if _, err := uncommitted.StartTree(ctx, r.Repo, r.Files.Run(), sum); err != nil {
		return fmt.Errorf("%w: %w", ErrLostStart, err)
	}
	files := []string{record.PatchFile(r.Files), r.Files.Iteration(r.State.Iteration(), "diff.patch")}
	for _, it := range sum.Iterations {
		if it.Tree == r.State.Accepted {
			files = append(files, r.Files.Iteration(it.Iteration, "diff.patch"))
		}
	}
	for _, file := range files {
		if patch, err := os.ReadFile(file); err == nil {
			_, _ = r.Repo.PatchTree(ctx, sum.BaseTree, patch) // whichever tree is still missing shows below
		}
	}
	return r.Export(ctx, sum.Tree)
}

// Unseal makes the record that of a running run again. Its reviews no longer count: they say nothing of the work that follows.
func (r *Recorder) Unseal() error {
	rec, sum := r.Files, r.Summary
	if err := record.Intact(rec); err != nil && !errors.Is(err, os.ErrNotExist) {
		r.Remark("The record had been altered when the run was resumed: %v.", err)
	}
	sum.EarlierReviews = append(sum.EarlierReviews, sum.Reviews...)
	sum.Status, sum.Artifacts, sum.Reviews = record.Running, record.ArtifactsOf(rec), nil
	errs := []error{sum.Reopened(rec), r.Report(), r.Save()}
	for _, stale := range []string{rec.Run(record.AttestationName), rec.Worktree("diff.patch")} {
		errs = append(errs, os.RemoveAll(stale))
	}
	return errors.Join(errs...)
}

// Tree returns the run's result so far.
func (r *Recorder) Tree() checkpoint.ID { return r.Summary.Tree }

// Patch returns the patch from the base tree to Tree.
func (r *Recorder) Patch() []byte { return r.patch }

// Export makes tree the run's result so far, and writes the patch to it.
func (r *Recorder) Export(ctx context.Context, tree checkpoint.ID) error {
	patch, err := r.Repo.Patch(ctx, r.Summary.BaseTree, tree)
	if err != nil {
		return fmt.Errorf("export the patch: %w", err)
	}
	r.maskFileNames()
	return r.KeepPatch(ctx, r.Summary.BaseTree, tree, patch, trace.WriteFile)
}

// KeepPatch is Export for a patch that is made already, from base to tree. It writes the file with write.
func (r *Recorder) KeepPatch(ctx context.Context, base, tree checkpoint.ID, patch []byte, write func(string, []byte) error) error {
	changed, err := r.Changed(ctx, base, tree)
	if err != nil {
		return fmt.Errorf("export the patch: %w", err)
	}
	if err := errors.Join(write(record.PatchFile(r.Files), patch), record.WriteMaskedPatch(r.Files, patch, r.Mask)); err != nil {
		return err
	}
	r.patch, r.Summary.Tree, r.Summary.ChangedFiles, r.Summary.PatchSHA256 = patch, tree, changed, chain.Digest(patch)
	return nil
}

// Changed lists the files that differ between two trees, as a report may name them.
func (r *Recorder) Changed(ctx context.Context, from, to checkpoint.ID) ([]string, error) {
	changes, err := r.Repo.Diff(ctx, from, to)
	return r.masked(evidence.PathsOf(changes)), err
}

// Save writes the state, and backs the record up.
func (r *Recorder) Save() error {
	r.State.Tick()
	r.Mend()
	if err := r.State.Save(r.Files); err != nil {
		return err
	}
	_ = r.Store.Backup(r.Files.ID, max(r.State.Iteration()-1, 1)) // the record itself is whole
	return nil
}

// Report writes the files that show the run as a whole.
func (r *Recorder) Report() error {
	return errors.Join(trace.WriteJSON(r.Files.Trace(), r.Trace), r.Summary.Write(r.Files))
}

// Mend brings back the record, if `git clean` has taken it. What it cannot bring back, the run writes anew or does without.
func (r *Recorder) Mend() {
	_, _ = r.Store.Prepare(), r.Store.Restore(r.Files.ID)
	for _, mend := range r.AfterMend {
		mend()
	}
}
