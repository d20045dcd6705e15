// Package apply brings accepted patches into the user's checkout or onto a branch, and judges each merged tree on the way.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
	// Branch commits the patch on a branch, which may exist, and leaves the checkout alone.
	Branch string
	// WithExam also brings the examiner's tests that the change passed.
	WithExam bool
	// Whole applies all of the patch, also what has been delivered before.
	Whole    bool
	Progress harness.Progress

	// ToPush says that the branch is for others to see, so no advice names Force. Onto and WithoutUncommitted are as in [checkpoint.ApplyRequest].
	ToPush, WithoutUncommitted bool
	Onto                       checkpoint.ID
}

// orForce ends a piece of advice.
func (o Options) orForce() string {
	if o.ToPush {
		return ""
	}
	return ", or add --force"
}

// ErrRefused is in the error of a [Run] that changed nothing because the patch is not fit to apply.
var ErrRefused = errors.New("nothing was applied")

// Run brings a run's patch, or what is new in it, to the user's checkout or a branch, whole or not at all.
func Run(ctx context.Context, dir, id string, o Options) (checkpoint.ApplyResult, error) {
	c, release, err := Claim(ctx, dir, id)
	if err != nil {
		return checkpoint.ApplyResult{}, err
	}
	defer release()
	return c.Apply(ctx, o)
}

// Claimed is a run that has ended, while its task's lock is held.
type Claimed struct {
	// Work has its trees once [Claimed.Load] has succeeded.
	Work
	Repo  *checkpoint.Repo
	state *runstate.State
}

// Claim locks and reads the run id in the repository at dir.
func Claim(ctx context.Context, dir, id string) (_ *Claimed, release func(), err error) {
	repo, rec, release, err := runs.Claim(ctx, dir, id)
	if err != nil {
		return nil, nil, err
	}
	var sum *record.Summary
	if rec.Earlier == 0 {
		err = runs.Rescue(ctx, repo, rec)
	}
	if err == nil {
		sum, err = record.Load(trace.NewStore(repo.Root), rec)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	s, err := runstate.Load(rec)
	if err != nil { // a record of `verify` has no loop
		s = &runstate.State{Sub: repo.Sub}
	}
	s.Summary = *sum
	return &Claimed{Work{Summary: &s.Summary, Record: rec}, repo, s}, release, nil
}

// OnlyVerified reports whether the record is of a verdict on the user's own files, with no agent's work in it.
func (c *Claimed) OnlyVerified() bool { return c.state.Cursor == nil }

// IfAsked carries out --apply for a run that has ended, and brings its summary's deliveries up to date. The caller holds the task's lock.
func IfAsked(ctx context.Context, repo *checkpoint.Repo, s *runstate.State, progress harness.Progress) (err error) {
	c := Claimed{Work{Summary: &s.Summary, Record: trace.NewStore(repo.Root).Record(s.Summary.TaskID)}, repo, s}
	if c.ReadApplied(c.Record); s.Apply && c.Finalized() && c.Applied == "" {
		_, err = c.Apply(ctx, Options{Progress: progress})
	}
	return err
}

// Load refuses a run that is not fit to apply, and rebuilds its trees. A run that has changed nothing, now or before, gets none.
func (c *Claimed) Load(ctx context.Context, o Options) error {
	patch, err := runs.Shown{Summary: c.Summary, Record: c.Record}.Patch()
	if c.MissingPatch() != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	} else if err != nil {
		return err
	}
	if why := unfit(c.Record, c.Summary, patch, o); why != "" {
		return fmt.Errorf("%w: %s", ErrRefused, why)
	} else if c.Result != "" || len(patch) == 0 && len(c.Deliveries) == 0 {
		return nil
	}
	if c.Work, err = LoadWork(ctx, c.Repo, c.Record, c.Summary); err != nil {
		return oneLine{fmt.Errorf("nothing was applied: %w", err)}
	}
	return nil
}

// Apply is [Run] for a run that is claimed.
func (c *Claimed) Apply(ctx context.Context, o Options) (result checkpoint.ApplyResult, err error) {
	if err := c.Load(ctx, o); err != nil || c.Result == "" {
		return result, err
	}
	w, repo := c.Work, c.Repo
	var notes []string
	var exam []checkpoint.File
	if o.WithExam {
		var note string
		if exam, note, err = w.addExam(ctx, repo); err != nil {
			return result, oneLine{fmt.Errorf("%w: %w", ErrRefused, err)}
		}
		notes = append(notes, note)
	}
	if repo.Sub != c.state.Sub { // runs side by side share both
		repo.Sub = c.state.Sub
	}
	before, err := c.earlier(ctx, &o)
	if err != nil {
		return result, err
	}
	d := &Delivery{Repo: repo, Progress: o.Progress, options: o, run: c.state}
	result, err = d.Deliver(ctx, []Work{w}, w.request(ctx, repo, o, before))
	switch {
	case before == nil || !before.changed:
	case before.gone && errors.Is(err, ErrRefused):
		result, err = d.Deliver(ctx, []Work{w}, w.request(ctx, repo, o, nil))
		notes = append(notes, "what was applied before is gone and the rest needs it, so this is the whole patch")
	default:
		notes = append(notes, "what was applied before has been changed or taken out since, and stays so; `apply --whole` applies all of the patch")
	}
	if err != nil {
		return result, err
	}
	result.Notes = append(notes, result.Notes...)
	return result, w.Delivered(w.Record, record.Delivery{Branch: o.Branch, Commit: result.Commit, Exam: exam})
}

// BranchTree returns the tree that o.Branch would have with the work. It runs no check, and makes nothing.
func (c *Claimed) BranchTree(ctx context.Context, o Options) (checkpoint.ID, error) {
	before, err := c.earlier(ctx, &o)
	if err != nil {
		return "", err
	}
	return c.Repo.BranchTree(ctx, c.request(ctx, c.Repo, o, before))
}

// earlier returns the delivery that the target of o has had and is to be spared, or nil. For a branch that exists, it sets o.Onto.
func (c *Claimed) earlier(ctx context.Context, o *Options) (_ *earlier, err error) {
	t := target{branch: o.Branch, commit: c.Repo.Head}
	if o.Branch != "" {
		o.Onto = cmp.Or(o.Onto, c.Repo.BranchTip(ctx, o.Branch))
	}
	hasGoneOn := slices.ContainsFunc(c.Deliveries, func(d record.Delivery) bool { return d.Tree != c.Tree })
	switch {
	case o.Whole || len(c.Deliveries) == 0, o.Branch == "" && !hasGoneOn, o.Branch != "" && o.Onto == "":
		return nil, nil
	case o.Branch == "":
		t.tree, err = c.Repo.Snapshot(ctx)
	default:
		t.commit = o.Onto
		t.tree, err = c.Repo.TreeOf(ctx, o.Onto)
	}
	if err != nil {
		return nil, err
	}
	e := c.earlierAt(ctx, c.Repo, t)
	if e != nil && e.gone && e.Tree == c.Tree && o.Branch == "" { // with nothing new, applying again can only mean all of it
		return nil, nil
	}
	return e, nil
}

// request returns what to merge where: the work, less what an earlier delivery has brought.
func (w Work) request(ctx context.Context, repo *checkpoint.Repo, o Options, before *earlier) checkpoint.ApplyRequest {
	req := checkpoint.ApplyRequest{
		Base: w.Start, Result: w.Result, BaseCommit: w.BaseCommit,
		Branch: o.Branch, Extend: true, Onto: o.Onto, WithoutUncommitted: o.WithoutUncommitted, Reword: w.reword,
	}
	var since *record.Delivery
	if before != nil {
		if since, req.Since = &before.Delivery, before.tree; o.WithExam {
			req.Since = w.withEarlierExam(ctx, repo, before.Branch, req.Since)
		}
	}
	if o.Branch != "" {
		req.Message = w.message(since)
	}
	for _, l := range w.Sandbox.Leftovers {
		if l.Bundle != "" {
			req.Bundle = w.Record.Run(l.Directory, l.Bundle)
		}
	}
	return req
}

// unfit says why a run's patch is not to be applied, or returns "".
func unfit(rec trace.Record, sum *record.Summary, patch []byte, o Options) string {
	force := "; add --force to apply it all the same"
	if o.ToPush {
		force = ""
	}
	switch name := rec.Name(); {
	case sum.Sandbox.Mode == gates.InPlace && o.Branch == "" && !o.WithExam && !o.ToPush:
		return name + " ran in place, so its edits are in your checkout already"
	case o.Force:
	case sum.Standing() == string(record.Rejected):
		return fmt.Sprintf("%s was %s%s", name, text.Line(sum.Review().String()), force)
	case sum.Reviewable() && !sum.Accepted():
		return fmt.Sprintf("%s was not finalized (%s); read `gateloop show %[1]s`, and accept it with `gateloop approve %[1]s --reason TEXT`%[3]s",
			name, sum.Outcome(), o.orForce())
	case !sum.Accepted():
		return fmt.Sprintf("%s was not finalized (%s); read `gateloop show %[1]s`%[3]s", name, sum.Outcome(), force)
	case chain.Digest(patch) != sum.PatchSHA256:
		return record.PatchFile(rec) + " is not the patch that the gate judged" + force
	}
	return ""
}

// oneLine is an error whose text, with the names of files and tests in it, cannot pass for other lines.
type oneLine struct{ error }

func (e oneLine) Error() string { return text.Line(e.error.Error()) }

func (e oneLine) Unwrap() error { return e.error }
