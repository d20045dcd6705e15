package batch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/trace"
	"gateloop/trace/chain"
	"gateloop/trace/text"
)

// Stack is a branch of patches that pass the gate together.
type Stack struct {
	Name string `json:"name"`
	// Commit is empty where no patch was left to make a branch of.
	Commit  checkpoint.ID `json:"commit,omitempty"`
	Stacked []string      `json:"stacked"`
	LeftOut []LeftOut     `json:"leftOut"`
	Notes   []string      `json:"notes,omitempty"`
}

// LeftOut is an accepted patch that is not on the branch.
type LeftOut struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Line sums the stack up.
func (s *Stack) Line() string {
	if s.Commit == "" {
		return "No patch was fit for the branch " + s.Name + ", so it was not made."
	}
	return fmt.Sprintf("The branch %s has the work of %s, gated together.", s.Name, text.Count(len(s.Stacked), "task"))
}

// layer is one accepted run, with its trees in the store.
type layer struct {
	sum      *record.Summary
	config   config.Config
	from, to checkpoint.ID
	// stacked is the tree once it is on the stack.
	stacked checkpoint.ID
}

type stacker struct {
	Stack
	repo     *checkpoint.Repo
	progress harness.Progress
	// base is what the user sees, and kept the layers on it so far.
	base checkpoint.ID
	kept []layer
}

// stack makes the branch from the accepted runs, in the order of the file.
func (b *Batch) stack(ctx context.Context, progress harness.Progress) (*Stack, error) {
	s := &stacker{Stack: Stack{Name: b.Branch, Stacked: []string{}, LeftOut: []LeftOut{}}, repo: b.Pool.Repo(), progress: progress}
	var err error
	if s.base, err = s.repo.Snapshot(ctx); err != nil {
		return nil, err
	}
	var layers []layer
	for _, t := range b.Tasks {
		sum, _ := harness.Done(b.Store, t.Job)
		if sum == nil || !sum.Accepted() || len(sum.ChangedFiles) == 0 {
			continue
		}
		if l, err := s.load(ctx, b.Store.Record(t.ID), sum); err != nil {
			s.LeftOut = append(s.LeftOut, LeftOut{t.ID, err.Error()})
		} else {
			layers = append(layers, l)
		}
	}
	if err := s.add(ctx, layers); err != nil || len(s.kept) == 0 {
		return &s.Stack, err
	}
	return &s.Stack, s.commit(ctx)
}

func (s *stacker) load(ctx context.Context, rec trace.Record, sum *record.Summary) (l layer, err error) {
	var state harness.State
	if err := trace.ReadJSON(record.StateFile(rec), &state); err != nil {
		return l, err
	}
	l = layer{sum: sum, config: state.Config}
	uncommitted, err := os.ReadFile(record.BasePatchFile(rec))
	if err != nil {
		return l, err
	}
	patch, err := os.ReadFile(record.PatchFile(rec))
	if err != nil || chain.Digest(patch) != sum.PatchSHA256 {
		return l, fmt.Errorf("%s is not the patch that the gate judged", record.PatchFile(rec))
	}
	if l.from, err = s.repo.PatchTree(ctx, sum.BaseCommit, uncommitted); err == nil {
		l.to, err = s.repo.PatchTree(ctx, l.from, patch)
	}
	return l, err
}

// add puts as many of the layers on the stack as work together. It tries them all at once, and halves a group that fails.
func (s *stacker) add(ctx context.Context, layers []layer) error {
	if len(layers) == 0 {
		return nil
	}
	trial, why, err := s.try(ctx, layers)
	switch {
	case err != nil:
		return err
	case why == "":
		s.kept = trial
	case len(layers) == 1:
		s.LeftOut = append(s.LeftOut, LeftOut{layers[0].sum.TaskID, why})
	default:
		if err := s.add(ctx, layers[:len(layers)/2]); err != nil {
			return err
		}
		return s.add(ctx, layers[len(layers)/2:])
	}
	return nil
}

// try returns the stack with the layers on it, or why they cannot be.
func (s *stacker) try(ctx context.Context, layers []layer) (trial []layer, why string, err error) {
	trial, tree := slices.Clone(s.kept), s.base
	if len(trial) > 0 {
		tree = trial[len(trial)-1].stacked
	}
	for _, l := range layers {
		var conflicts []string
		if tree, conflicts, err = s.repo.Merge(ctx, l.from, tree, l.to); err != nil {
			return nil, "", err
		} else if len(conflicts) > 0 {
			return nil, "it conflicts with what comes before it, in " + strings.Join(conflicts, ", "), nil
		}
		l.stacked = tree
		trial = append(trial, l)
	}
	s.progress(harness.Note{Kind: harness.Stage, Text: "checking the work of " + text.Count(len(trial), "task") + " together"})
	j, err := judge.New(s.repo, s.base, evidence.Task{}, combined(trial))
	if err != nil {
		return nil, "", err
	}
	verdict, err := j.Tree(ctx, tree)
	if err != nil {
		return nil, "", err
	}
	for _, f := range verdict.Blocking() {
		// What a run was already accepted with is nothing that the combination did.
		known := func(l layer) bool {
			return slices.ContainsFunc(l.sum.Findings, func(had gates.Finding) bool {
				return had.Rule == f.Rule && had.File == f.File && had.Message == f.Message
			})
		}
		if !slices.ContainsFunc(trial, known) {
			return nil, "it breaks what comes before it: " + f.Message, nil
		}
	}
	return trial, "", nil
}

// combined returns the config that judges the layers together: every check that judged one of them.
// Each has passed its own boundary and rules, which are not about the sum.
func combined(layers []layer) config.Config {
	cfg := layers[0].config
	cfg.Checks, cfg.PathChecks, cfg.Rules, cfg.Deny, cfg.Allow, cfg.FailOn = nil, slices.Clone(cfg.PathChecks), nil, nil, []string{"**"}, gates.Required
	detect := slices.ContainsFunc(layers, func(l layer) bool { return len(l.config.Checks) == 0 })
	for _, l := range layers {
		if cfg.AllowTestChanges = slices.Concat(cfg.AllowTestChanges, l.config.AllowTestChanges); detect {
			cfg.PathChecks = append(cfg.PathChecks, l.config.Checks...)
		} else {
			cfg.Checks = append(cfg.Checks, l.config.Checks...)
		}
	}
	return cfg
}

func (s *stacker) commit(ctx context.Context) error {
	top := s.kept[len(s.kept)-1]
	req := checkpoint.ApplyRequest{Branch: s.Name, BaseCommit: s.repo.Head, Message: harness.CommitMessage(top.sum)}
	for _, l := range s.kept {
		req.Steps = append(req.Steps, checkpoint.Step{Tree: l.stacked, Message: harness.CommitMessage(l.sum)})
		s.Stacked = append(s.Stacked, l.sum.TaskID)
	}
	committed, err := s.repo.TreeOf(ctx, s.repo.Head)
	if err != nil {
		return err
	}
	if req.BasePatch, err = s.repo.Patch(ctx, committed, s.base); err != nil {
		return err
	}
	if req.Patch, err = s.repo.Patch(ctx, s.base, top.stacked); err != nil {
		return err
	}
	result, err := s.repo.Apply(ctx, req)
	s.Commit, s.Notes = result.Commit, result.Notes
	return err
}
