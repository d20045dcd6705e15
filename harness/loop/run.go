package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/apply"
	"gateloop/harness/budget"
	"gateloop/harness/calls"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/notify"
	"gateloop/harness/record"
	"gateloop/harness/recorder"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/harness/workspace"
	"gateloop/internal/text"
	"gateloop/workflows"
)

// Run is a run while this process works on it: from its start, or from a resume, to its next ending.
type Run struct {
	// Recorder has the run's state, and writes its record.
	*recorder.Recorder
	// space is where the steps edit, and caller calls agents there.
	space  *workspace.Workspace
	caller calls.Caller
	budget budget.Run
	gate   *gate
	// steps has each slot of the workflow, once prepareSteps has found its program.
	steps    map[*workflows.Step]step
	programs *programs
	// reopened is true until a run that a person has taken up again is past its old ending. judgedAt is when this process last gave a verdict.
	reopened bool
	judgedAt time.Time

	shared   Shared
	progress harness.Progress
}

func newRun(repo *checkpoint.Repo, s *runstate.State, shared Shared, progress harness.Progress) *Run {
	r := &Run{Recorder: recorder.New(repo, s, progress), shared: shared, progress: progress}
	r.space, r.budget = workspace.Main(r.Recorder), budget.Run{State: s, Pool: cmp.Or(shared.Pool, budget.NewPool(0, config.Options{}))}
	if s.Exam != nil {
		r.budget = r.budget.Shared()
	}
	r.caller = calls.Caller{Record: r.Recorder, Space: r.space, Budget: r.budget, LiveDir: r.Files.Run("live"), Apart: s.Exam != nil}
	r.gate = &gate{Recorder: r.Recorder, space: r.space, budget: r.budget}
	return r
}

// Close closes the repository, unless it is shared.
func (r *Run) Close() { r.shared.close(r.Repo) }

// Vet takes the steps of Start that change nothing. Unless the run is to be here, on this machine, it looks for no program.
func (r *Run) Vet(ctx context.Context, here bool) error {
	if err := r.takeBase(ctx); err != nil || !here || r.State.InitScript() != "" { // which may be what provides the programs
		return err
	}
	if err := r.prepareSteps(ctx); err != nil {
		return err
	}
	return r.gate.open(ctx)
}

// Start begins the run. All that can be refused is refused before the task's earlier run is moved away.
// Its results are as those of [Orchestrate].
func (r *Run) Start(ctx context.Context) (*record.Summary, error) {
	if err := harness.CheckChosenID(r.Files.ID, r.Summary.Task); err != nil {
		return nil, err
	}
	unlock, err := r.Store.Lock(r.Files.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	runs.ForgetStop(r.Files)
	if err := r.prepareSteps(ctx); err != nil {
		return nil, err
	}
	if err := r.createLogCopy(); err != nil {
		return nil, err
	}
	r.Store.BackupNew()
	if err := r.takeBase(ctx); err != nil {
		return nil, err
	}
	if err := r.gate.open(ctx); err != nil {
		return nil, err
	}
	if err := runs.Retire(ctx, r.Repo, r.Files.ID); err != nil {
		return nil, err
	}
	// What a crash left in the inbox was for the earlier run.
	if err := errors.Join(os.RemoveAll(string(runs.InboxOf(r.Files))), r.Begin(ctx)); err != nil {
		return nil, err
	}
	return r.runToEnd(ctx)
}

// createLogCopy makes the user's copy of the log before the base is taken, so that it is no part of the change.
func (r *Run) createLogCopy() error {
	_, path := r.State.Log()
	if path == "" {
		return nil
	}
	f, err := flow.OpenCopy(path)
	if err != nil {
		return err
	}
	return f.Close()
}

// takeBase takes what the user sees as the tree to start from.
func (r *Run) takeBase(ctx context.Context) error {
	s, sum := r.State, &r.State.Summary
	tree, err := r.Repo.Snapshot(ctx)
	if err != nil {
		return fmt.Errorf("read the working tree: %w", err)
	}
	sum.Base, sum.BaseCommit, sum.BaseBranch = cmp.Or(s.BaseRef, string(r.Repo.Head)), r.Repo.Head, r.Repo.CurrentBranch(ctx)
	sum.BaseTree, sum.Tree, s.Judged, s.Accepted, s.PassStart = tree, tree, tree, tree, tree
	if m := s.Mend; m != nil {
		sum.BaseTree, s.Judged, sum.Tree, s.Accepted, s.PassStart = m.Base, m.Base, m.Carried, m.Carried, m.Carried
	}
	if s.BaseRef != "" {
		base, err := r.Repo.MergeBase(ctx, s.BaseRef)
		if err != nil {
			return err
		}
		s.Judged, s.JudgedCommit = base.Tree, base.Commit
	}
	return nil
}

// runToEnd takes the run to an ending. Whatever the ending, it leaves the patch and the record, and no worktree.
func (r *Run) runToEnd(ctx context.Context) (*record.Summary, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer runs.ForgetStop(r.Files)
	defer every(200*time.Millisecond, func() {
		if runs.StopAsked(r.Files) == runs.Now {
			cancel(runs.ErrStopped)
		}
	})()
	r.OpenJournal()
	r.caller.Runner = r.gate.judge.Runner
	err := r.budget.Pool.Starts.Do(ctx, func() error {
		var group errgroup.Group
		group.Go(func() error { return r.space.Open(ctx, r.caller.Runner) })
		group.Go(func() error { return r.gate.pack(ctx) })
		if base := r.Summary.BaseTree; r.Repo.Head != "" {
			group.Go(func() error { _ = r.Repo.PinHead(ctx, base); return nil }) // it matters only if the user prunes
		}
		return group.Wait()
	})
	if err == nil {
		err = errors.Join(r.OpenLog(), runs.InboxOf(r.Files).Open())
	}
	started := err == nil
	if started {
		if a := r.State.Attempt; a == nil || a.Number == 1 { // the others ask for the exam when they need it
			r.gate.startExaminer(ctx)
		}
		if err = r.checkBase(ctx); err == nil {
			err = r.follow(ctx)
		}
		r.gate.stopExaminer()
	}

	if ctx.Err() != nil && !r.State.Cursor.Ended() {
		err = ctx.Err()
	}
	if errors.Is(err, context.Canceled) && runs.StopAsked(r.Files) != "" {
		err = runs.ErrStopped
		r.Stopped(err)
	}
	err = errors.Join(err, runs.InboxOf(r.Files).Close(r.AddReply))
	err = errors.Join(err, r.Finish(context.WithoutCancel(ctx), err, r.space.Close))
	if !started && r.State.Iteration() == 0 && ctx.Err() == nil {
		return nil, err
	}
	err = errors.Join(err, apply.IfAsked(ctx, r.Repo, r.State, r.progress))
	if competing := r.State.Attempt != nil && r.shared.Pool != nil; !competing && r.shared.Admission == nil { // a fleet's order runs no command of the user's
		notify.Ended(ctx, r.Repo.Root, r.State, r.progress)
	}
	return r.Summary, err
}

// follow makes the cursor's moves until it has none, and saves the state before each.
func (r *Run) follow(ctx context.Context) error {
	// The record is mended while an agent or a check works, so that the run can be seen and stopped.
	// That waits for a second look, as git fails to remove a folder that is written meanwhile.
	wiped := false
	defer every(250*time.Millisecond, func() {
		if wiped {
			r.Mend()
		}
		wiped = r.Store.Wiped(r.Files.ID)
	})()
	s := r.State
	for {
		move, err := s.Cursor.Next(s.Workflow, func() (gate, checks any, err error) { return r.gate.facts(ctx) })
		for _, note := range move.Notes {
			r.Note(harness.Warning, "%s", note)
		}
		moved := false
		if err == nil {
			moved, err = r.hearBefore(ctx, move)
		}
		if err == nil {
			err = r.Save()
		}
		switch {
		case err == nil && moved:
			continue
		case err != nil || move.Kind == workflows.End:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case runs.StopAsked(r.Files) != "":
			return runs.ErrStopped
		case move.Kind == workflows.RunGate:
			err = r.passGate(ctx)
		default:
			err = r.steps[move.Step].run(ctx, r, move)
		}
		if err != nil {
			return err
		}
	}
}

// passGate has the gate judge the work so far, and moves the cursor by its decision.
func (r *Run) passGate(ctx context.Context) error {
	s, sum := r.State, r.Summary
	unfinished := ""
	switch s.Cursor.Outcome() {
	case workflows.MaxLoopsReached:
		unfinished = fmt.Sprintf("The workflow did not complete in its %s.", text.Count(sum.MaxLoops, "loop"))
	case workflows.Completed:
		n := len(sum.Iterations)
		if unchanged := n > 0 && sum.Iterations[n-1].Tree == sum.Tree && len(s.Escapes)+len(s.LeftOut) == 0; unchanged { // by finalization
			s.Cursor.Accept()
			return nil
		}
	}
	d, err := r.gate.decide(ctx, unfinished)
	if err != nil {
		return err
	}
	r.judgedAt = time.Now()
	blocking := gates.Verdict{Findings: sum.Findings}.Blocking()
	forAgents := slices.ContainsFunc(blocking, func(f gates.Finding) bool { return f.Action != gates.Review || f.Halts })
	outOfLoops := slices.ContainsFunc(blocking, gates.Finding.LoopsSpent) && r.budget.Spent() == "" &&
		!slices.ContainsFunc(blocking, func(f gates.Finding) bool { return f.Action == gates.Block })
	if !forAgents { // finalization need not wait for a person's answer
		s.Cursor.Accept()
		return nil
	}
	looping := s.Cursor.Looping(s.Workflow)
	if s.Cursor.Reject(s.Workflow, verdictOf(d, blocking)); d.Final && looping && !outOfLoops {
		s.Cursor.Stop(runstate.GateReason(d))
	}
	return nil
}

// every calls do in the background, with a pause before each call. Once stop has returned, no call is under way.
func every(pause time.Duration, do func()) (stop func()) {
	stopping := make(chan struct{})
	go func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(pause):
				do()
			}
		}
	}()
	return func() { stopping <- struct{}{} }
}
