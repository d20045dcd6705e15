package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/budget"
	"gateloop/harness/judge"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/harness/recorder"
	"gateloop/harness/setup/initfiles"
	"gateloop/harness/workspace"
	"gateloop/internal/text"
	"gateloop/trace"
)

// gate judges the work in one workspace, records each verdict, and readies the next iteration.
type gate struct {
	*recorder.Recorder
	space  *workspace.Workspace
	budget budget.Run
	// forTask is set by a [taskStep], which works from a pack, must change something, and has the gate after each turn.
	// Each tree is then checked afresh, and a failure among the likeliest tests is enough while loops are left.
	forTask bool

	// judge is nil until open. checks are those that every change gets.
	judge  *judge.Judge
	checks []checks.Check
	// packed is the code that a prompt carries, and context says which files those are. Both are empty until pack.
	packed  string
	context *evidence.Context
	// latest is the evidence that was collected last, which end conditions and the verdict on the same tree share.
	latest *evidence.Evidence
	exam   examination
	base   baseline
}

// open makes the judge, and refuses checks whose program is missing.
func (g *gate) open(ctx context.Context) (err error) {
	s := g.State
	if g.judge, err = judge.New(g.Repo, s.Judged, s.Summary.WholeTask(), s.Config, s.Env...); err != nil {
		return err
	}
	g.judge.Runner.Follow(harness.Progress(g.Tell).OfChecks(0))
	edits, authored := false, false
	for step := range s.Workflow.Leaves() {
		edits = edits || mayEditAny(step.Agent)
		authored = authored || step.Agent != nil && strings.EqualFold(step.Agent.Role, "author")
	}
	policy, needsChange := &g.judge.Policy, g.forTask || authored && s.Cursor.Root().Meta.Task != ""
	g.judge.Mask, policy.Workflow, policy.NeedsChange = g.Mask, !g.forTask, *cmp.Or(s.Workflow.NeedsChange, &needsChange)
	if !edits { // what failed before is not for reviewers to mend
		policy.KnownFailures = []string{"*"}
	}
	if s.Workflow.Ungated {
		return nil
	}
	g.checks = g.judge.Checks(ctx, nil)
	return errors.Join(g.judge.Runner.Preflight(ctx, g.checks), g.judge.AddHoldout(ctx, s.Config, s.Summary.BaseTree, ""))
}

// rules returns the part of a prompt that says how the work will be judged.
func (g *gate) rules() string {
	return prompt.Rules(g.judge.Task, g.checks, g.judge.Policy, g.State.Exam != nil || g.State.Config.Holdout != "") +
		g.base.section() + g.lintersSection()
}

// decide judges the work so far, records the verdict, and readies the next iteration if there is one.
// unfinished says why a workflow stops short of its end, if it does.
func (g *gate) decide(ctx context.Context, unfinished string) (gates.Decision, error) {
	e, err := g.gather(ctx, "running the checks")
	if err != nil {
		return gates.Decision{}, err
	}
	return g.decideOn(ctx, e, unfinished)
}

// decideOn is decide for evidence that is at hand.
func (g *gate) decideOn(ctx context.Context, e *evidence.Evidence, unfinished string) (gates.Decision, error) {
	s, sum := g.State, g.Summary
	// A later verdict on one iteration, as after finalization, takes the earlier one's place.
	said := e.Agent.Says()
	if last := len(sum.Iterations) - 1; last >= 0 && sum.Iterations[last].Iteration == s.Iteration() {
		said = cmp.Or(said, sum.Iterations[last].Said)
		sum.Iterations, s.History = sum.Iterations[:last], s.History[:len(s.History)-1]
	}
	result, err := g.judge.Decide(gates.Input{
		Evidence: e, History: s.History, Replied: s.Replied, Spent: g.spent(), State: s.Cursor.State().Digest(), Unfinished: unfinished,
	})
	if err != nil {
		return gates.Decision{}, err
	}
	verdict, d, n := record.Verdict{Result: result, Base: sum.Base}, result.Decision, s.Iteration()
	it := verdict.Iteration(g.Files, n)
	it.Said = said
	g.Trace.Add(verdict.Steps(n)...)
	g.Trace.FinalState = string(d.Action)
	if err := record.WriteIteration(g.Files, it, verdict, *g.Trace, g.Patch()); err != nil {
		return d, err
	}
	g.Tell(harness.Note{Kind: harness.Decided, Action: string(d.Action), Text: d.Reasons[0]})

	g.advise(result.Verdict)

	// From here the iteration counts as judged, so an interrupt waits for the state to say so.
	ctx = context.WithoutCancel(ctx)
	feedback := &prompt.Feedback{Action: d.Action, Findings: verdict.Blocking()}
	switch {
	case d.Action == gates.Rollback:
		if err := g.rollBack(ctx, feedback); err != nil {
			return d, err
		}
	case !e.Partial() && d.Action != gates.Block:
		s.Accepted, s.Open = sum.Tree, feedback.Findings
	}
	if d.Action == gates.Repack {
		s.Repack = feedback.Findings
		if err := g.pack(ctx); err != nil {
			return d, err
		}
	}
	s.Feedback, s.Agent, s.PassStart = feedback, nil, sum.Tree
	s.History = append(s.History, result.Input.Remember(result.Verdict))
	sum.Judged(it, verdict)
	if d.Final {
		return d, nil // the ending reports
	}
	return d, g.Report()
}

// spent names what keeps the loop from another iteration, or returns "".
func (g *gate) spent() string {
	switch s, budget := g.State, g.budget.Spent(); {
	case budget != "":
		return budget
	case s.Iteration() >= s.Summary.MaxLoops:
		return "its " + text.Count(s.Summary.MaxLoops, "loop")
	case !s.Cursor.Looping(s.Workflow):
		return "its steps"
	}
	return ""
}

// gather collects the evidence on the latest snapshot, and adds what only the loop knows. stage is what to say meanwhile.
func (g *gate) gather(ctx context.Context, stage string) (e *evidence.Evidence, err error) {
	s, sum := g.State, g.Summary
	if !s.Agent.CannotWork() {
		if err := g.awaitExams(ctx); err != nil {
			return nil, err
		}
	}
	g.Note(harness.Stage, "%s", stage)
	err = g.space.Watch(ctx, func() (err error) {
		e, err = g.collect(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	e.Agent, e.Context, e.Rework, e.Escapes, e.LeftOut = s.Agent, g.context, s.Rework, s.Escapes, s.LeftOut
	g.addUndone(ctx, e)
	if s.Judged != sum.BaseTree {
		e.Inherited = slices.DeleteFunc(e.Paths(), func(p string) bool { return slices.Contains(sum.ChangedFiles, g.Mask.String(p)) })
		initialized := initfiles.Initialized(ctx, g.Repo, e.Base, e.Tree, e.Changes)
		e.Initialized = slices.DeleteFunc(initialized, func(p string) bool { return !slices.Contains(e.Inherited, p) })
	}
	return e, nil
}

// collect runs the checks on the latest snapshot, when it is this run's turn. It returns evidence that the caller may add to.
func (g *gate) collect(ctx context.Context) (*evidence.Evidence, error) {
	tree := g.Tree()
	if g.State.Agent.CannotWork() {
		return g.judge.Compare(ctx, tree)
	}
	if g.forTask || g.latest == nil || g.latest.Tree != tree {
		quick := g.forTask && g.spent() == ""
		err := g.budget.Pool.Checks.Do(ctx, func() (err error) {
			g.latest, err = g.judge.Collect(ctx, tree, quick)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return new(*g.latest), nil
}

// advise notes what the user must know about a verdict, and its reasons do not say.
func (g *gate) advise(v gates.Verdict) {
	lost := v.Decision.Final && v.Decision.Action == gates.Rollback
	if lost {
		g.Remark("The last iteration was rolled back. Its whole patch is %s.", record.Relative(g.Files, g.Files.Iteration(g.State.Iteration(), "diff.patch")))
	}
	const mostHints = 3
	hints := 0
	for _, f := range v.Findings {
		switch {
		case f.DeniedWrite():
			g.Remark("%s", f.Message)
		case lost && f.Blocking && f.Protects() && hints < mostHints:
			hints++
			g.Remark("If the task needs that edit, run it again with %s.", proc.Join([]string{"--allow", f.File}))
		}
	}
}

// rollBack returns to the last acceptable tree, and offers the agent the part of its patch that no finding names.
func (g *gate) rollBack(ctx context.Context, f *prompt.Feedback) error {
	s := g.State
	changes, err := g.Repo.Diff(ctx, s.Accepted, g.Tree())
	if err != nil {
		return err
	}
	innocent := slices.DeleteFunc(changes, func(c checkpoint.Change) bool {
		return c.Binary || slices.ContainsFunc(f.Findings, func(f gates.Finding) bool {
			namesIt := f.File != "" && (f.File == c.Path || f.File == c.OldPath)
			return namesIt && f.Action == gates.Rollback
		})
	})
	if len(innocent) > 0 {
		tree, err := withChanges(ctx, g.Repo, s.Accepted, innocent)
		if err != nil {
			return err
		}
		patch, err := g.Repo.Patch(ctx, s.Accepted, tree)
		if err != nil {
			return err
		}
		if err := trace.WriteFile(g.Files.Iteration(s.Iteration(), "reuse.patch"), patch); err != nil {
			return err
		}
		if f.Reuse = g.Mask.String(string(patch)); len(f.Reuse) > prompt.MaxReuse {
			f.Reuse = f.Reuse[:prompt.MaxReuse] + "\n[the rest is too long to show]"
		}
	}
	f.Open, s.LeftOut = s.Open, nil
	return g.space.Reset(ctx, s.Accepted, "roll the worktree back")
}

// withChanges returns tree with some of the changes that lead on from it.
func withChanges(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID, changes []checkpoint.Change) (checkpoint.ID, error) {
	var files []checkpoint.File
	for _, c := range changes {
		if c.Status == checkpoint.Renamed {
			files = append(files, checkpoint.File{Path: c.OldPath})
		}
		files = append(files, checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode})
	}
	return repo.Overlay(ctx, tree, files)
}
