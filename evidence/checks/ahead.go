package checks

import (
	"context"
	"slices"
	"sync"

	"gateloop/checkpoint"
)

// Ahead has runs that were started, aside, before their results were asked for.
type Ahead struct {
	runner *Runner
	tree   checkpoint.ID
	aside  *Aside
	// ran is closed once all the runs have ended.
	ran  chan struct{}
	runs []Run
	// bed is the checkout of the last run if that leaves doubts, which are settled without another build. It stays until release.
	bed     *testBed
	release func()
	// held is closed by release.
	held chan struct{}
}

// RunAhead starts checks on tree. It returns nil if there are none.
// With onlyTests, a script that names its tests leaves out its linters.
func (r *Runner) RunAhead(ctx context.Context, tree checkpoint.ID, checks []Check, onlyTests bool) *Ahead {
	if len(checks) == 0 {
		return nil
	}
	a := &Ahead{runner: r, tree: tree, ran: make(chan struct{}), held: make(chan struct{})}
	a.release = sync.OnceFunc(func() { close(a.held) })
	a.aside = r.goAside(ctx, &Aside{goesOn: true}, func(ctx context.Context) bool {
		for _, c := range checks {
			keep := func(b *testBed, run Run) { a.keep(ctx, b, run, len(checks)) }
			base, _ := r.baseRun(c.whole())
			j := job{tree: tree, checks: []Check{c}, alone: true, once: true, skipsLinters: onlyTests && base.Reported, atEnd: keep}
			if _, err := r.runInTree(ctx, j); err != nil {
				return false
			}
		}
		return true
	})
	r.lastAhead.Store(a)
	return a
}

// keep takes one of so many runs.
func (a *Ahead) keep(ctx context.Context, b *testBed, run Run, of int) {
	if a.runs = append(a.runs, run); len(a.runs) < of || ctx.Err() != nil {
		return
	}
	if a.bed = b; run.Status != Fail && !run.reachedOut {
		a.release()
	}
	close(a.ran)
	<-a.held
}

// wait waits for the runs, and reports whether they count. Those of a nil Ahead do not.
func (a *Ahead) wait() bool {
	if a == nil {
		return false
	}
	select {
	case <-a.ran:
	case <-a.aside.done:
	}
	return isClosed(a.ran)
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Stop ends what is still running. It does nothing on a nil Ahead.
func (a *Ahead) Stop() {
	if a != nil {
		a.release()
		a.aside.Stop()
	}
}

// ReachedOut waits for the runs, and reports whether one was refused a port or a server. Those of a nil Ahead were not.
func (a *Ahead) ReachedOut() bool {
	return a.wait() && slices.ContainsFunc(a.runs, func(run Run) bool { return run.reachedOut })
}
