package checks

import (
	"context"
	"os"
	"runtime"
	"slices"

	"gateloop/checkpoint"
	"gateloop/executor/proc"
)

// An Aside is work that goes on beside a verdict's other runs. Its checks can neither disturb those nor be disturbed:
// they write only their own folders, and use only servers that they start themselves. If one tries more, the work ends and does not count.
type Aside struct {
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	counts bool
}

type asideKey struct{}

func asideOf(ctx context.Context) *Aside {
	a, _ := ctx.Value(asideKey{}).(*Aside)
	return a
}

// firstPlace leaves the first check tree and the first slot, whose builds are the warmest, to the runs that are not aside.
func firstPlace(ctx context.Context) int {
	if asideOf(ctx) != nil {
		return 1
	}
	return 0
}

// sharing names the file that says that the project's tests need more than an [Aside] allows.
const sharing = "sharing"

// MayGoAside reports whether an [Aside] can be kept apart here, and is likely to save time. A setup command may start anything.
func (r *Runner) MayGoAside() bool {
	if runtime.GOMAXPROCS(0) < 2 || r.options.Deps.Unconfined || r.options.Deps.Setup != "" || !proc.CanClose() {
		return false
	}
	return !r.turns.remembers("collided") && !r.turns.remembers(sharing) && r.turns.isQuiet()
}

// GoAside starts work, after any that it was given before. The work reports whether its result is of use.
func (r *Runner) GoAside(ctx context.Context, work func(context.Context) bool) *Aside {
	a := &Aside{done: make(chan struct{})}
	a.ctx, a.cancel = context.WithCancel(context.WithValue(ctx, asideKey{}, a))
	before := r.lastAside.Swap(a)
	go func() {
		defer close(a.done)
		defer func() { _ = recover() }() // the work is then done again, where the caller can handle that
		before.Wait()
		a.counts = a.ctx.Err() == nil && work(a.ctx) && a.ctx.Err() == nil
	}()
	return a
}

// Wait waits for the work, and reports whether it counts. That of a nil Aside does not.
func (a *Aside) Wait() bool {
	if a == nil {
		return false
	}
	<-a.done
	return a.counts
}

// Stop ends the work, and waits for that. It must be called, even after Wait.
func (a *Aside) Stop() {
	if a != nil {
		a.cancel()
		<-a.done
	}
}

// start runs one of the checkout's commands.
func (b *testBed) start(ctx context.Context, command proc.Spec) (proc.Result, error) {
	a := asideOf(ctx)
	if a == nil {
		return proc.Run(ctx, command)
	}
	command.Confine = b.ownFolders(command.Confine).Closed()
	ended, err := proc.Run(ctx, command)
	if ended.Ending == proc.ReachedOut {
		b.noteSharing()
		a.cancel()
	}
	return ended, err
}

func (r *Runner) noteSharing() { _ = os.WriteFile(r.turns.file(sharing), nil, 0o600) } // or it is only found out again

// Ahead has runs that were started before their results were asked for.
type Ahead struct {
	runner *Runner
	tree   checkpoint.ID
	aside  *Aside
	runs   []Run
}

// RunAhead starts checks on tree, aside. It runs none if one came so near the time limit on the base that a busier machine may reach that.
func (r *Runner) RunAhead(ctx context.Context, tree checkpoint.ID, checks []Check) *Ahead {
	a := &Ahead{runner: r, tree: tree}
	a.aside = r.GoAside(ctx, func(ctx context.Context) bool {
		for _, c := range checks {
			if base, _ := r.baseRun(c.whole()); base.Duration > r.options.Timeout/3 {
				return false
			}
		}
		for _, c := range checks {
			run, err := r.RunAlone(ctx, tree, c)
			if err != nil {
				return false
			}
			a.runs = append(a.runs, run)
		}
		return true
	})
	return a
}

// Stop ends what is still running. It does nothing on a nil Ahead.
func (a *Ahead) Stop() {
	if a != nil {
		a.aside.Stop()
	}
}

// Take returns the run of c on tree, if there is one that is as good as any other.
//
// A test may fail or be skipped only for want of a shared folder. So one that does, and does not in the usual run like, is run again in the usual way.
func (a *Ahead) Take(ctx context.Context, tree checkpoint.ID, c Check, like Run) (run Run, found bool, err error) {
	if a == nil || a.tree != tree || !a.aside.Wait() {
		return run, false, nil
	}
	i := slices.IndexFunc(a.runs, func(run Run) bool { return run.Check.Is(c) })
	if i < 0 {
		return run, false, nil
	}
	run = a.runs[i]
	doubted := slices.DeleteFunc(a.runner.worsened(run), func(t Test) bool { return like.test(t.ID).Status == t.Status })
	if !run.Status.ranToItsEnd() || run.Reported != like.Reported || len(doubted) == 0 {
		return run, run.Status.ranToItsEnd() && run.Reported == like.Reported, nil
	}
	part, ok := Pick(c, doubted)
	if !ok || part.Is(c) {
		return run, false, nil
	}
	again, err := a.runner.Run(ctx, tree, []Check{part})
	if err != nil {
		return run, false, err
	}
	if !again[0].repeats(doubted) {
		a.runner.noteSharing()
		return run, false, nil
	}
	run.takeMessages(again[0])
	return run, true, nil
}
