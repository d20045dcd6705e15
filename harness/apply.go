package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/trace/chain"
	"gateloop/workflows/initscript"
)

// ApplyOptions say how to apply a run's patch.
type ApplyOptions struct {
	// Force applies a patch that the gate did not finalize and nobody approved, and does not judge the merged tree.
	Force bool
	// Branch commits the patch on a new branch, and leaves the checkout alone.
	Branch   string
	Progress Progress

	// initialised says that this process has run the workflow's init_script.
	initialised bool
}

// TheCheckout is what a summary says of a patch that has been applied with no branch.
const TheCheckout = "the checkout"

// ErrRefused is in the error of an [Apply] that changed nothing because the patch is not fit to apply.
var ErrRefused = errors.New("nothing was applied")

// Apply brings a run's patch into the user's checkout, whole or not at all.
// While it runs a workflow's checks, this process has the environment that the workflow's init_script sets.
func Apply(ctx context.Context, dir, id string, o ApplyOptions) (checkpoint.ApplyResult, error) {
	repo, rec, release, err := claim(ctx, dir, id)
	if err != nil {
		return checkpoint.ApplyResult{}, err
	}
	defer release()
	if rec.Earlier == 0 {
		if err := rescue(ctx, repo, rec); err != nil {
			return checkpoint.ApplyResult{}, err
		}
	}
	sum, err := record.Load(trace.NewStore(repo.Root), rec)
	if err != nil {
		return checkpoint.ApplyResult{}, err
	}
	return apply(ctx, repo, rec, sum, o)
}

func apply(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, sum *record.Summary, o ApplyOptions) (result checkpoint.ApplyResult, err error) {
	if err := sum.MissingPatch(); err != nil {
		return result, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	patch, err := os.ReadFile(record.PatchFile(rec))
	if err != nil {
		return result, err
	}
	if why := unfit(rec, sum, patch, o); why != "" {
		return result, fmt.Errorf("%w: %s", ErrRefused, why)
	} else if len(patch) == 0 {
		return result, nil
	}
	w, err := LoadWork(ctx, repo, rec, sum)
	if err != nil {
		return result, oneLine{fmt.Errorf("nothing was applied: %w", err)}
	}
	c := &Courier{Repo: repo, Progress: o.Progress, force: o.Force}
	if s, err := loadState(rec); err == nil { // a record of `verify` has no such state
		if repo.Sub != s.Sub { // runs side by side share both
			repo.Sub = s.Sub
		}
		if s.InitScript() != "" && !o.initialised {
			alone := Pool{machine: new(machine)}
			defer alone.claimEnvironment(true)()
			c.prepare = sync.OnceValue(func() error {
				script, err := s.storedInitScript(repo.Root)
				if err != nil {
					return err
				}
				env, err := initscript.Run(ctx, script, filepath.Join(repo.Root, s.Sub), s.StartDir)
				return errors.Join(err, setEnvironment(env))
			})
		}
	}
	req := checkpoint.ApplyRequest{Base: w.Start, Result: w.Result, BaseCommit: sum.BaseCommit, Branch: o.Branch, Message: CommitMessage(sum)}
	for _, l := range sum.Sandbox.Leftovers {
		if l.Bundle != "" {
			req.Bundle = rec.Run(l.Directory, l.Bundle)
		}
	}
	if result, err = c.Deliver(ctx, []Work{w}, req); err != nil {
		return result, err
	}
	return result, w.MarkApplied(o.Branch)
}

// unfit says why a run's patch is not to be applied, or returns "".
func unfit(rec trace.Record, sum *record.Summary, patch []byte, o ApplyOptions) string {
	const force = "add --force to apply it all the same"
	switch name := rec.Name(); {
	case sum.Sandbox.Mode == gates.InPlace && o.Branch == "":
		return name + " ran in place, so its edits are in your checkout already"
	case o.Force:
	case sum.Standing() == string(record.Rejected):
		return fmt.Sprintf("%s was %s; %s", name, text.Line(sum.Review().String()), force)
	case sum.Reviewable() && !sum.Accepted():
		return fmt.Sprintf("%s was not finalized (%s); read `gateloop show %[1]s`, and accept it with `gateloop approve %[1]s --reason TEXT`, or add --force",
			name, sum.Outcome())
	case !sum.Accepted():
		return fmt.Sprintf("%s was not finalized (%s); read `gateloop show %[1]s`, and %[3]s", name, sum.Outcome(), force)
	case chain.Digest(patch) != sum.PatchSHA256:
		return record.PatchFile(rec) + " is not the patch that the gate judged; " + force
	}
	return ""
}

// LoadWork puts a run's trees into repo's store. Where its start cannot be rebuilt, the patch may still fit the files as they are.
func LoadWork(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, sum *record.Summary) (w Work, err error) {
	w = Work{Summary: sum, Record: rec}
	if w.Start, w.Result, err = StoredTrees(ctx, repo, rec, sum); err == nil || w.Start != "" {
		return w, err
	}
	lost := err
	patch, err := os.ReadFile(record.PatchFile(rec))
	if err == nil {
		w.Start, err = repo.Snapshot(ctx)
	}
	if err == nil {
		w.Result, err = repo.PatchTree(ctx, w.Start, patch)
	}
	if err != nil {
		return w, fmt.Errorf("%w; nor does the patch fit your files as they are: %w", lost, err)
	}
	return w, nil
}

// MarkApplied notes that the work is on a branch or, with none, in the checkout.
func (w Work) MarkApplied(branch string) error {
	if w.Applied = TheCheckout; branch != "" {
		w.Applied = "branch " + branch
	}
	return trace.WriteFile(w.Record.Applied(), []byte(w.Applied))
}

// Deliver applies req, which is the sum of the works, unless there is an objection to the tree that would come of it.
func (c *Courier) Deliver(ctx context.Context, works []Work, req checkpoint.ApplyRequest) (checkpoint.ApplyResult, error) {
	var note string
	admit := func(before, after checkpoint.ID) error {
		why, err := c.Objection(ctx, works, before, after)
		switch {
		case err != nil:
			return fmt.Errorf("%w: the merged tree could not be judged, which --force skips: %w", ErrRefused, err)
		case why != "" && req.Branch != "":
			return fmt.Errorf("%w: the patch does not pass on a branch, which lacks your uncommitted changes: %s. "+
				"Apply it without --branch, or add --force", ErrRefused, why)
		case why != "":
			return fmt.Errorf("%w: your checkout has moved on, and the patch does not pass with it: %s. Run the task again, or add --force", ErrRefused, why)
		}
		note = c.passed[after]
		return nil
	}
	if !c.force {
		req.Admit = admit
	}
	result, err := c.Repo.Apply(ctx, req)
	if errors.Is(err, checkpoint.ErrConflict) {
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err != nil {
		return result, oneLine{err}
	}
	if note != "" {
		result.Notes = append(result.Notes, note)
	}
	return result, nil
}

// oneLine is an error whose text, with the names of files and tests in it, cannot pass for other lines.
type oneLine struct{ error }

func (e oneLine) Error() string { return text.Line(e.error.Error()) }
func (e oneLine) Unwrap() error { return e.error }

// CommitMessage returns the message for a commit of a run's patch.
func CommitMessage(sum *record.Summary) string {
	const maxSubject = 72
	title, body, _ := strings.Cut(strings.TrimSpace(sum.Task), "\n")
	subject := []rune(text.Line(title))
	if len(subject) > maxSubject {
		subject, body = append(subject[:maxSubject-1], '…'), sum.Task
	}
	if body = strings.TrimSpace(text.Printable(text.Clip(body, 8000))); body != "" {
		body += "\n\n"
	}
	message := fmt.Sprintf("%s\n\n%sGateloop-Run: %s\nGateloop-Decision: %s\n", string(subject), body, sum.TaskID, sum.Outcome())
	if review := sum.Review(); review != nil {
		message += "Gateloop-Review: " + text.Clip(text.Line(review.String()), 500) + "\n"
	}
	return message
}
