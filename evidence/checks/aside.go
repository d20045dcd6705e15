package checks

import (
	"context"
	"runtime"
	"time"

	"gateloop/executor/proc"
)

// An Aside is work that goes on beside a verdict's other runs. Its checks can neither disturb those nor be disturbed:
// they write only their own folders, and use only servers that they start themselves. If one tries more, the work does not count.
type Aside struct {
	cancel context.CancelFunc
	done   chan struct{}
	// checkedOut ends once it has a check tree.
	checkedOut context.Context
	hasTree    context.CancelFunc
	counts     bool
	// goesOn means that the work itself deals with a check that has tried more.
	goesOn bool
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

// MayGoAside reports whether an [Aside] can be kept apart here, and is likely to save time. A setup command may start anything.
func (r *Runner) MayGoAside() bool {
	if runtime.GOMAXPROCS(0) < 2 || r.options.Deps.Unconfined || r.options.Deps.Setup != "" || !proc.CanClose() {
		return false
	}
	isNearItsLimit := r.baseDuration() > r.options.Timeout/3 // a busier machine may take the checks past it
	return !isNearItsLimit && !r.turns.remembers(collided) && !r.turns.remembers(sharing) && r.turns.isQuiet()
}

// GoAside starts work, after any that it was given before. The work reports whether its result is of use.
func (r *Runner) GoAside(ctx context.Context, work func(context.Context) bool) *Aside {
	return r.goAside(ctx, &Aside{}, work)
}

func (r *Runner) goAside(ctx context.Context, a *Aside, work func(context.Context) bool) *Aside {
	a.done = make(chan struct{})
	ctx, a.cancel = context.WithCancel(context.WithValue(ctx, asideKey{}, a))
	a.checkedOut, a.hasTree = context.WithCancel(ctx)
	before := r.lastAside.Swap(a)
	go func() {
		defer close(a.done)
		defer a.hasTree()
		defer func() { _ = recover() }() // the work is then done again, where the caller can handle that
		if before != nil {
			select {
			case <-before.done:
			case <-ctx.Done():
			}
		}
		a.counts = ctx.Err() == nil && work(ctx) && ctx.Err() == nil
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

// awaitCheckout waits until the work aside has its tree. Making that may open files in the user's checkout, as a misled check would.
func (r *Runner) awaitCheckout(ctx context.Context) {
	if a := r.lastAside.Load(); a != nil && asideOf(ctx) == nil {
		if ahead := r.lastAhead.Load(); ahead != nil && ahead.aside != a { // a waits for the checkout that ahead holds
			ahead.release()
		}
		<-a.checkedOut.Done()
	}
}

// awaitAhead waits for the runs that were started ahead, which may be what made the machine too busy for a test.
func (r *Runner) awaitAhead(ctx context.Context) {
	if asideOf(ctx) == nil {
		r.lastAhead.Load().wait()
	}
}

// start runs one of the checkout's commands.
func (b *testBed) start(ctx context.Context, command proc.Spec) (proc.Result, error) {
	a := asideOf(ctx)
	if a == nil {
		return proc.Run(ctx, command)
	}
	command.Confine = b.ownFolders(command.Confine).Closed()
	if b.isRepeating { // these tests needed nothing more in their survey, so it is the broken code that hangs or reaches out
		return proc.Run(ctx, command)
	}
	// Tests may wait long for a server that they cannot have.
	patience := 2*b.baseDuration() + 10*time.Second
	isCut := patience < command.Timeout
	command.Timeout = min(command.Timeout, patience)
	ended, err := proc.Run(ctx, command)
	isStuck := isCut && ended.Ending == proc.TimedOut
	if isStuck && ended.ReachedOut {
		b.noteSharing()
	}
	if err != nil || isStuck || ended.ReachedOut && !a.goesOn {
		a.cancel()
	}
	return ended, err
}

// baseDuration returns what the checks took on the base, in all.
func (r *Runner) baseDuration() (sum time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.baseRuns {
		sum += run.Duration
	}
	return sum
}

func (r *Runner) noteSharing() { _ = r.turns.learn(sharing) } // or it is only found out again
