package loop

import (
	"context"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/pack"
	"gateloop/harness/prepare"
)

// pack builds the context that the prompt carries: from the task at first, and after a repack or a reply from the work so far too.
// The edit surface stays that of the first plan, or straying would widen it.
func (g *gate) pack(ctx context.Context) error {
	s, sum := g.State, g.Summary
	if !g.forTask { // a workflow's agents get its state instead
		return nil
	}
	job := prepare.Job{ID: g.Files.ID, Tree: sum.BaseTree, Budget: *s.Config.TokenBudget}
	if g.context == nil {
		planned, err := prepare.Build(ctx, g.judge, job)
		if err != nil {
			return err
		}
		g.packed, g.context = "\n"+planned.Markdown, &evidence.Context{Packed: planned.Files, Surface: planned.Surface}
		if len(s.Repack) == 0 && (len(sum.Heard()) == 0 || sum.Tree == sum.BaseTree) {
			return planned.WriteRun(g.Files)
		}
	}

	changes, err := g.Repo.Diff(ctx, sum.BaseTree, sum.Tree)
	if err != nil {
		return err
	}
	var considered []string
	for _, f := range s.Repack {
		if f.File != "" {
			job.Failures = append(job.Failures, pack.Place{File: f.File, Line: f.Line, Message: f.Message + "\n" + strings.Join(f.Evidence, "\n")})
			considered = append(considered, f.File)
		}
	}
	for _, c := range changes {
		if c.Status == checkpoint.Deleted {
			continue
		}
		edit := pack.Place{File: c.Path}
		if lines := slices.Concat(c.Added, c.Removed); len(lines) > 0 {
			edit.Line = lines[0].Start
		}
		job.Edits, considered = append(job.Edits, edit), append(considered, c.Path)
	}
	slices.Sort(considered)
	job.Tree = sum.Tree
	repacked, err := prepare.Build(ctx, g.judge, job)
	if err != nil {
		return err
	}
	repacked.Surface = g.context.Surface
	g.packed, g.context = "\n"+repacked.Markdown, &evidence.Context{Packed: repacked.Files, Considered: slices.Compact(considered), Surface: repacked.Surface}
	return repacked.WriteRun(g.Files)
}
