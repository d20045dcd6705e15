// Package apply brings accepted patches into the user's checkout or onto a branch, and judges each merged tree on the way.
package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// Options say how to apply a run's patch.
type Options struct {
	// Force applies a patch that the gate did not finalize and nobody approved, and does not judge the merged tree.
	Force bool
	// Branch commits the patch on a new branch, and leaves the checkout alone.
	Branch string
	// WithExam also brings the examiner's tests that the change passed.
	WithExam bool
	Progress harness.Progress
}

// TheCheckout is what a summary says of a patch that has been applied with no branch.
const TheCheckout = "the checkout"

// ErrRefused is in the error of a [Run] that changed nothing because the patch is not fit to apply.
var ErrRefused = errors.New("nothing was applied")

// Run brings a run's patch into the user's checkout, whole or not at all.
func Run(ctx context.Context, dir, id string, o Options) (result checkpoint.ApplyResult, err error) {
	repo, rec, release, err := runs.Claim(ctx, dir, id)
	if err != nil {
		return result, err
	}
	defer release()
	if rec.Earlier == 0 {
		if err := runs.Rescue(ctx, repo, rec); err != nil {
			return result, err
		}
	}
	sum, err := record.Load(trace.NewStore(repo.Root), rec)
	if err != nil {
		return result, err
	}
	s, err := runstate.Load(rec)
	if err != nil { // a record of `verify` has no loop
		s = &runstate.State{Sub: repo.Sub}
	}
	s.Summary = *sum
	return apply(ctx, repo, rec, s, o)
}

// IfAsked carries out --apply for a run that has ended. The caller holds the task's lock.
func IfAsked(ctx context.Context, repo *checkpoint.Repo, s *runstate.State, progress harness.Progress) (err error) {
	if s.Apply && s.Summary.Finalized() && s.Summary.Applied == "" {
		_, err = apply(ctx, repo, trace.NewStore(repo.Root).Record(s.Summary.TaskID), s, Options{Progress: progress})
	}
	return err
}

func apply(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, s *runstate.State, o Options) (result checkpoint.ApplyResult, err error) {
	sum := &s.Summary
	patch, err := runs.Shown{Summary: sum, Record: rec}.Patch()
	if sum.MissingPatch() != nil {
		return result, fmt.Errorf("%w: %w", ErrRefused, err)
	} else if err != nil {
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
	var notes []string
	if o.WithExam {
		note, err := w.addExam(ctx, repo)
		if notes = append(notes, note); err != nil {
			return result, oneLine{fmt.Errorf("%w: %w", ErrRefused, err)}
		}
	}
	if repo.Sub != s.Sub { // runs side by side share both
		repo.Sub = s.Sub
	}
	d := &Delivery{Repo: repo, Progress: o.Progress, force: o.Force, withExam: o.WithExam, run: s}
	req := checkpoint.ApplyRequest{Base: w.Start, Result: w.Result, BaseCommit: sum.BaseCommit, Branch: o.Branch, Message: CommitMessage(sum)}
	for _, l := range sum.Sandbox.Leftovers {
		if l.Bundle != "" {
			req.Bundle = rec.Run(l.Directory, l.Bundle)
		}
	}
	if result, err = d.Deliver(ctx, []Work{w}, req); err != nil {
		return result, err
	}
	result.Notes = append(notes, result.Notes...)
	return result, w.MarkApplied(o.Branch)
}

// unfit says why a run's patch is not to be applied, or returns "".
func unfit(rec trace.Record, sum *record.Summary, patch []byte, o Options) string {
	const force = "add --force to apply it all the same"
	switch name := rec.Name(); {
	case sum.Sandbox.Mode == gates.InPlace && o.Branch == "" && !o.WithExam:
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
