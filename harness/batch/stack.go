package batch

import (
	"context"
	"fmt"
	"os"
	"slices"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/harness/apply"
	"gateloop/harness/jobs"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/trace/chain"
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

// layer is one accepted run.
type layer struct {
	apply.Work
	// task is the id of its task, which is the run's own unless that has mended the task's patch.
	task string
	// stacked is the tree once it is on the stack.
	stacked checkpoint.ID
}

func worksOf(layers []layer) (works []apply.Work) {
	for _, l := range layers {
		works = append(works, l.Work)
	}
	return works
}

type stacker struct {
	Stack
	apply.Delivery
	batch *Batch
	// layers are the accepted runs, and kept those that are on base so far.
	layers, kept []layer
	base         checkpoint.ID
	// committed is the tree that a branch starts from, and empty where the stack is for the checkout.
	committed checkpoint.ID
}

// newStacker loads those of the tasks' runs that were accepted with a change, in the order of the file.
func (b *Batch) newStacker(ctx context.Context, tasks []Task, progress harness.Progress) *stacker {
	s := &stacker{Stack: Stack{Name: b.Branch, Stacked: []string{}, LeftOut: []LeftOut{}}, batch: b}
	s.Repo, s.Progress = b.Pool.Repo(), progress
	for _, t := range tasks {
		sum, _ := jobs.Done(b.Store, t.Job)
		if sum == nil || !sum.Accepted() || len(sum.ChangedFiles) == 0 {
			continue
		}
		if w, err := s.load(ctx, b.Store.Record(t.ID), sum); err != nil {
			s.LeftOut = append(s.LeftOut, LeftOut{t.ID, err.Error()})
		} else {
			w.Job = t.Job
			s.layers = append(s.layers, layer{Work: w, task: t.ID})
		}
	}
	return s
}

func (s *stacker) load(ctx context.Context, rec trace.Record, sum *record.Summary) (apply.Work, error) {
	if err := sum.MissingPatch(); err != nil {
		return apply.Work{}, err
	}
	patch, err := os.ReadFile(record.PatchFile(rec))
	if err != nil || chain.Digest(patch) != sum.PatchSHA256 {
		return apply.Work{}, fmt.Errorf("%s is not the patch that the gate judged", record.PatchFile(rec))
	}
	return apply.LoadWork(ctx, s.Repo, rec, sum)
}

// stack keeps the layers that work together on base, and then, if there are any, calls deliver.
func (s *stacker) stack(ctx context.Context, base checkpoint.ID, deliver func() error) error {
	var jobs []harness.Job
	for _, l := range s.layers {
		jobs = append(jobs, l.Job)
	}
	env, err := s.batch.Pool.Environment(ctx, jobs)
	if err != nil {
		return err
	}
	s.base, s.Env = base, env
	if err := s.add(ctx, s.layers); err != nil || len(s.kept) == 0 {
		return err
	}
	return deliver()
}

// add puts as many of the layers on the stack as work together. It tries them all at once, halves a group that fails, and has a single layer mended.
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
		if why, err = s.mend(ctx, layers[0], why); why != "" {
			s.LeftOut = append(s.LeftOut, LeftOut{layers[0].task, why})
		}
		return err
	default:
		if err := s.add(ctx, layers[:len(layers)/2]); err != nil {
			return err
		}
		return s.add(ctx, layers[len(layers)/2:])
	}
	return nil
}

// top returns the tree that the stack has so far.
func (s *stacker) top() checkpoint.ID {
	if len(s.kept) == 0 {
		return s.base
	}
	return s.kept[len(s.kept)-1].stacked
}

// try returns the stack with the layers on it, or why they cannot be.
func (s *stacker) try(ctx context.Context, layers []layer) (trial []layer, why string, err error) {
	trial, tree := slices.Clone(s.kept), s.top()
	for _, l := range layers {
		var conflicts []string
		if tree, conflicts, err = s.Repo.Merge(ctx, l.Start, tree, l.Result); err != nil {
			return nil, "", err
		} else if len(conflicts) > 0 {
			return nil, "it conflicts with what comes before it, in " + checkpoint.ListPaths(conflicts), nil
		}
		l.stacked = tree
		trial = append(trial, l)
	}
	before, breaks := s.base, "it breaks what comes before it: "
	if s.committed != "" {
		before = s.committed
		if tree, err = s.Repo.BranchTree(ctx, checkpoint.ApplyRequest{BaseCommit: s.Repo.Head, Base: s.base, Result: tree}); err != nil {
			return nil, "", err
		}
		if s.base != s.committed {
			breaks = "it breaks what comes before it, or needs your uncommitted changes, which the branch lacks: "
		}
	}
	if why, err = s.Objection(ctx, worksOf(trial), before, tree); why != "" {
		why = breaks + why
	}
	return trial, why, err
}
