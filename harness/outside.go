package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/harness/record"
	"gateloop/trace/chain"
)

// Outside is the state of all that unconfined code could change and must not.
type Outside struct {
	Git checkpoint.Fingerprint `json:"git"`
	// Checkout is the user's tree, unless the agent is meant to edit it.
	Checkout checkpoint.ID `json:"checkout,omitempty"`
	// Files holds a digest of each file in the run's record that Gateloop is done with.
	Files chain.Files `json:"files"`
}

// watchOutside looks before unconfined code runs. Where confinement covers everything, it costs nothing.
func (r *run) watchOutside(ctx context.Context) (err error) {
	if r.space.modes, err = r.readModes(ctx); err == nil && r.state.Summary.Sandbox.Unconfined != "" {
		r.state.Outside, err = r.lookOutside(ctx)
	}
	return err
}

// compareOutside looks again, and keeps what changed for the gate.
func (r *run) compareOutside(ctx context.Context) error {
	r.mendRecord() // the user's `git clean` is no escape
	r.state.Escapes, r.space.modes = append(r.state.Escapes, r.space.modes.changed(r.repo.Root)...), nil
	before := r.state.Outside
	if before == nil {
		return nil
	}
	r.state.Outside = nil
	after, err := r.lookOutside(ctx)
	if err != nil {
		return err
	}
	changed := before.Git.Changed(after.Git)
	if r.inPlace() {
		changed = r.unexplainedInPlace(ctx, changed, before.Git, after.Git)
	}
	if before.Checkout != after.Checkout {
		changes, err := r.repo.Diff(ctx, before.Checkout, after.Checkout)
		if err != nil {
			return err
		}
		changed = append(changed, evidence.PathsOf(changes)...)
	}
	for _, path := range slices.Sorted(maps.Keys(before.Files)) {
		if before.Files[path] != after.Files[path] {
			changed = append(changed, path)
		}
	}
	r.state.Escapes = append(r.state.Escapes, changed...)
	return nil
}

// unexplainedInPlace drops what working in place explains: staging, and commits on top of the branch that is checked out.
func (r *run) unexplainedInPlace(ctx context.Context, changed []string, before, after checkpoint.Fingerprint) []string {
	branch := r.repo.Advanced(ctx, before, after)
	if branch != "" {
		r.remark("The agent committed on %s.", branch)
	}
	return slices.DeleteFunc(changed, func(name string) bool { return name == "index" || name == branch })
}

func (r *run) lookOutside(ctx context.Context) (*Outside, error) {
	o := &Outside{Files: chain.Files{}}
	var err error
	if o.Git, err = r.repo.Fingerprint(ctx); err != nil {
		return nil, fmt.Errorf("read the repository's refs: %w", err)
	}
	if !r.inPlace() {
		if o.Checkout, err = r.repo.Snapshot(ctx); err != nil {
			return nil, fmt.Errorf("read the working tree: %w", err)
		}
	}
	own := record.Relative(r.record, r.record.Run())
	if err := o.Files.Add(own, r.record.Run()); err != nil {
		return nil, err
	}
	// These are being written, or are written anew from memory.
	open := []string{r.record.Run("live"), r.record.Iteration(r.state.iteration()), record.StateFile(r.record), record.JournalFile(r.record)}
	maps.DeleteFunc(o.Files, func(name, _ string) bool {
		return slices.ContainsFunc(open, func(path string) bool { return strings.HasPrefix(name, record.Relative(r.record, path)) })
	})
	return o, nil
}
