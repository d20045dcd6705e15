package loop

import (
	"context"
	"fmt"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
)

// Mending asks for a run that makes an accepted patch anew, on a base that it does not fit.
type Mending struct {
	evidence.Mend
	// Of is the accepted run, and Why says how its patch fails on the base.
	Of  *record.Summary
	Why string
	// Key is stored with the run, for the caller to know it again.
	Key string
}

// StartFrom makes a run that has not begun start from m's base, with as much of the patch as can be merged into that.
func (r *Run) StartFrom(ctx context.Context, m Mending) error {
	carried, conflicts, err := r.Repo.MergeWhatFits(ctx, m.Start, m.Base, m.Result)
	if err != nil {
		return fmt.Errorf("merge the patch of %s: %w", m.Of.TaskID, err)
	}
	lost, err := r.patchOf(ctx, m.Start, m.Result, conflicts)
	if err != nil {
		return err
	}
	s := r.State
	s.Mend = &runstate.Mend{Mend: m.Mend, Key: m.Key, Carried: carried, Told: r.Mask.String(prompt.Mend(m.Why, m.Of.Said(), string(lost)))}
	s.Rework, s.Summary.Type = &evidence.Rework{From: carried, Files: conflicts}, m.Of.Type
	for _, reply := range m.Of.Heard() {
		reply.After, reply.Tree = 0, m.Base
		s.Summary.Replies = append(s.Summary.Replies, reply)
	}
	r.Remark("This run began with the patch of %s, on top of what came before it in the batch, since %s.", m.Of.TaskID, m.Why)
	return nil
}

// patchOf returns the patch from one tree to another, for these files alone.
func (r *Run) patchOf(ctx context.Context, from, to checkpoint.ID, files []string) ([]byte, error) {
	changes, err := r.Repo.Diff(ctx, from, to)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return !slices.Contains(files, c.Path) })
	tree, err := withChanges(ctx, r.Repo, from, changes)
	if err != nil {
		return nil, err
	}
	return r.Repo.Patch(ctx, from, tree)
}

// mendSection returns the part of a prompt that says why the work starts on a new base, or "".
func mendSection(s *runstate.State) string {
	if s.Mend == nil {
		return ""
	}
	return s.Mend.Told
}

// addUndone notes in e what it takes back of accepted work: that of a batch's earlier tasks, or the run's own from before a reply.
func (g *gate) addUndone(ctx context.Context, e *evidence.Evidence) {
	lost, err := e.Rework.IsLostIn(ctx, g.Repo, e)
	if m := g.State.Mend; lost {
		e.Undone = e.Rework.Tests
	} else if m != nil && err == nil {
		e.Undone, err = m.Undone(ctx, g.Repo, e.Tree)
	}
	if err != nil {
		e.Blind = append(slices.Clip(e.Blind), evidence.Blind{Subject: "what is left of the work before this one", Reason: err.Error()})
	}
}
