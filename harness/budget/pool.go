// Package budget keeps runs within their limits of tokens, cost and time: each run's own, and those that runs side by side share.
package budget

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"gateloop/harness/config"
	"gateloop/trace"
)

// Pool is what runs that go side by side share: the processors, rate limits and a budget. A run on its own has a Pool of its own.
type Pool struct {
	*machine
	// parent is the pool that this one is a part of, whose budget holds too.
	parent *Pool
	// limits has the budget in MaxTokens, MaxCost and MaxTime, of which zero is none.
	limits  config.Options
	started time.Time
	used    trace.Usage // under mu
}

// machine is what a pool shares with its parts.
type machine struct {
	// Checks bounds the runs that check at once, and Starts those that make their worktree and their pack.
	Checks, Starts Slots

	mu sync.Mutex
	// paused holds when each rate-limited executor may be called again.
	paused map[string]time.Time
}

// Slots bounds how many runs do one thing at once.
type Slots struct{ free *semaphore.Weighted }

// Do calls do once a slot is free.
func (s Slots) Do(ctx context.Context, do func() error) error {
	if err := s.free.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("wait for a free processor: %w", err)
	}
	defer s.free.Release(1)
	return do()
}

// NewPool returns a pool for runs of which checkJobs may check at once; 0 means one for each processor. The budgets in limits cover them all.
func NewPool(checkJobs int, limits config.Options) *Pool {
	slots := func(n int) Slots { return Slots{semaphore.NewWeighted(int64(n))} }
	cpus := runtime.GOMAXPROCS(0)
	m := &machine{Checks: slots(cmp.Or(checkJobs, cpus)), Starts: slots(2 * cpus), paused: map[string]time.Time{}}
	return &Pool{machine: m, limits: limits, started: time.Now()}
}

// Part returns a pool within p, for some runs that have budgets of their own in common.
func (p *Pool) Part(limits config.Options) *Pool {
	return &Pool{machine: p.machine, parent: p, limits: limits, started: time.Now()}
}

// chain returns p and the pools that it is a part of, the outermost last.
func (p *Pool) chain() (pools []*Pool) {
	for ; p != nil; p = p.parent {
		pools = append(pools, p)
	}
	return pools
}

// Spent names the pool's budget that has run out, or returns "".
func (p *Pool) Spent() string { return p.Spend(trace.Usage{}) }

// Spend adds to what the pool has used, and then is Spent.
func (p *Pool) Spend(u trace.Usage) (spent string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, p := range p.chain() {
		p.used = p.used.Add(u)
		if own := reached(p.limits, p.used, time.Since(p.started)); own != "" {
			spent = "the shared " + own
		}
	}
	return spent
}

// Left returns what remains of the pool's budgets, for work that is done elsewhere.
func (p *Pool) Left() config.Options {
	p.mu.Lock()
	defer p.mu.Unlock()
	return remaining(p.limits, p.used, time.Since(p.started))
}

// Pause holds back every call of an executor for at least wait, which may be 0. It returns how long they are still held back.
func (p *Pool) Pause(executor string, wait time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.paused[executor]) {
		p.paused[executor] = until
	}
	return time.Until(p.paused[executor])
}

// Reaches reports whether a sum has come to a limit. It allows for rounding, by which 0.7 + 0.1 is less than 0.8.
func Reaches(sum, limit float64) bool { return sum >= limit*(1-1e-9) }

// reached names the limit that has been reached, or returns "".
func reached(limits config.Options, used trace.Usage, elapsed time.Duration) string {
	switch {
	case limits.MaxTokens > 0 && used.Tokens() >= limits.MaxTokens:
		return fmt.Sprintf("budget of %d tokens", limits.MaxTokens)
	case limits.MaxCost > 0 && Reaches(used.CostUSD, limits.MaxCost):
		return fmt.Sprintf("budget of $%g", limits.MaxCost)
	case limits.MaxTime > 0 && elapsed >= limits.MaxTime.Duration():
		return fmt.Sprintf("budget of %s", limits.MaxTime.Duration())
	}
	return ""
}

// remaining returns what is left of the limits. One that has been reached stays above zero, which would be no limit.
func remaining(limits config.Options, used trace.Usage, elapsed time.Duration) (left config.Options) {
	if limits.MaxTokens > 0 {
		left.MaxTokens = max(limits.MaxTokens-used.Tokens(), 1)
	}
	if limits.MaxCost > 0 {
		left.MaxCost = max(limits.MaxCost-used.CostUSD, 1e-9)
	}
	if limits.MaxTime > 0 {
		left.MaxTime = config.Seconds(max(limits.MaxTime.Duration()-elapsed, time.Millisecond).Seconds())
	}
	return left
}
