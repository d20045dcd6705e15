package batch

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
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
	job      harness.Job
	rec      trace.Record
	sum      *record.Summary
	config   config.Config
	from, to checkpoint.ID
	// stacked is the tree once it is on the stack.
	stacked checkpoint.ID
}

type stacker struct {
	Stack
	pool     *harness.Pool
	repo     *checkpoint.Repo
	progress harness.Progress
	// layers are the accepted runs, and kept those that are on base so far.
	layers, kept []layer
	base         checkpoint.ID
}

// newStacker loads those of the tasks' runs that were accepted with a change, in the order of the file.
func (b *Batch) newStacker(ctx context.Context, tasks []Task, progress harness.Progress) *stacker {
	s := &stacker{Stack: Stack{Name: b.Branch, Stacked: []string{}, LeftOut: []LeftOut{}}, pool: b.Pool, repo: b.Pool.Repo(), progress: progress}
	for _, t := range tasks {
		sum, _ := harness.Done(b.Store, t.Job)
		if sum == nil || !sum.Accepted() || len(sum.ChangedFiles) == 0 {
			continue
		}
		if l, err := s.load(ctx, b.Store.Record(t.ID), sum); err != nil {
			s.LeftOut = append(s.LeftOut, LeftOut{t.ID, err.Error()})
		} else {
			l.job = t.Job
			s.layers = append(s.layers, l)
		}
	}
	return s
}

// stack keeps the layers that work together on base.
func (s *stacker) stack(ctx context.Context, base checkpoint.ID) error {
	local, err := config.Load(s.repo.Root)
	if err != nil {
		return err
	}
	var jobs []harness.Job
	for i := range s.layers {
		l := &s.layers[i]
		l.config, jobs = l.config.WithAccessOf(local), append(jobs, l.job)
	}
	s.base = base
	return s.pool.InEnvironment(ctx, jobs, func() error { return s.add(ctx, s.layers) })
}

func (s *stacker) load(ctx context.Context, rec trace.Record, sum *record.Summary) (l layer, err error) {
	var state harness.State
	if err := trace.ReadJSON(record.StateFile(rec), &state); err != nil {
		return l, err
	}
	l = layer{rec: rec, sum: sum, config: state.Config}
	if err := sum.MissingPatch(); err != nil {
		return l, err
	}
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
	if len(trial) == 1 && tree == trial[0].to { // which is the very tree that was accepted
		return trial, "", nil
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
	why, err = undone(trial, verdict.Input.Evidence)
	return trial, why, err
}

// undone names a test that one of the layers mended, and that fails again in e. To the gate, that one only fails as on the base.
func undone(layers []layer, e *evidence.Evidence) (string, error) {
	if e.Tally().Failed == 0 {
		return "", nil
	}
	for _, l := range layers {
		if len(l.sum.Iterations) == 0 { // its gate was off
			continue
		}
		var file record.EvidenceFile
		if err := trace.ReadJSON(l.rec.Iteration(l.sum.Iterations[len(l.sum.Iterations)-1].Iteration, "evidence.json"), &file); err != nil {
			return "", err
		}
		alone := evidence.Evidence{BaseChecks: file.Input.Evidence.Checks}
		for _, run := range e.Checks {
			for _, r := range alone.Results(run) {
				if r.Fails() && r.Before.Status == checks.Passed {
					return fmt.Sprintf("%s passes with %s alone, and fails with the patches together", r.Now.Name, l.sum.TaskID), nil
				}
			}
		}
	}
	return "", nil
}

// combined returns the config that judges the layers together: every check that judged one of them.
// Each has passed its own boundary and rules, which are not about the sum.
func combined(layers []layer) config.Config {
	cfg := layers[0].config
	cfg.Checks, cfg.PathChecks, cfg.Rules, cfg.Deny, cfg.Allow, cfg.FailOn = nil, slices.Clone(cfg.PathChecks), nil, nil, []string{"**"}, gates.Required
	cfg.KnownFailures = []string{"*"} // what fails on the base is no doing of theirs, unless it is undone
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
