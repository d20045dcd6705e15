package budget

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"gateloop/executor"
	"gateloop/harness/config"
	"gateloop/harness/runstate"
	"gateloop/trace"
)

// Run is the budget of one run, within that of its pool. Every agent of the run spends from it.
type Run struct {
	// State has the run's own limits, and keeps what it has used.
	State *runstate.State
	Pool  *Pool
}

// Shared returns b for a run in which two agents work at once, so that each stops at what both have spent.
func (b Run) Shared() Run {
	b.Pool = b.Pool.Part(config.Options{MaxTokens: b.State.Config.MaxTokens, MaxCost: b.State.Config.MaxCost})
	b.Pool.used = b.State.Summary.Usage
	return b
}

// Check refuses a limit that e could overrun unseen.
func (b Run) Check(e *executor.Executor) error {
	for _, p := range b.Pool.Part(b.State.Config.Options).chain() {
		switch {
		case p.limits.MaxTokens > 0 && !e.ReportsTokens:
			return fmt.Errorf("executor %s does not report tokens, so --max-tokens could not be kept; use --max-time or --max-loops", e.Name)
		case p.limits.MaxCost > 0 && !e.ReportsCost:
			return fmt.Errorf("executor %s does not report its cost, so --max-cost could not be kept; use another limit, such as --max-time", e.Name)
		}
	}
	return nil
}

// CheckRoom refuses to give a run more to do while one of its own budgets is spent.
func (b Run) CheckRoom() error {
	limits, used, elapsed := b.State.Config, b.State.Summary.Usage, b.State.Elapsed
	var errs []error
	check := func(one config.Options, flag, spent string) {
		if budget := reached(one, used, elapsed); budget != "" {
			errs = append(errs, fmt.Errorf("the run has spent %s, so a %s leaves it nothing; give a higher --%s", spent, budget, flag))
		}
	}
	check(config.Options{MaxTokens: limits.MaxTokens}, "max-tokens", fmt.Sprintf("%d tokens", used.Tokens()))
	check(config.Options{MaxCost: limits.MaxCost}, "max-cost", fmt.Sprintf("$%.6g", used.CostUSD))
	check(config.Options{MaxTime: limits.MaxTime}, "max-time", elapsed.Round(time.Millisecond).String())
	return errors.Join(errs...)
}

// Limit sets the limits of one call: its own, within what is left of the run's budgets.
func (b Run) Limit(req *executor.Request) {
	cfg := b.State.Config
	left := remaining(cfg.Options, b.State.Summary.Usage, b.State.Tick())
	req.Idle, req.MaxSteps = cfg.IdleTimeout.Duration(), *cfg.MaxSteps
	req.Timeout, req.MaxTokens, req.MaxCostUSD = shorter(req.Timeout, left.MaxTime.Duration()), left.MaxTokens, left.MaxCost
}

// shorter returns the shorter of two timeouts, of which zero is none.
func shorter(a, b time.Duration) time.Duration { return cmp.Or(min(a, b), max(a, b)) }

// Meter has a call count against the pool as it goes, and gives show the run's usage whenever that grows.
// The function that it returns takes the call's whole usage, once it has ended.
func (b Run) Meter(req *executor.Request, show func(trace.Usage)) (end func(trace.Usage)) {
	var counted trace.Usage
	before := b.State.Summary.Usage
	req.Spend = func(soFar trace.Usage) string {
		more := soFar.Sub(counted)
		if soFar != counted {
			counted = soFar
			show(before.Add(soFar))
		}
		return b.Pool.Spend(more)
	}
	for _, p := range b.Pool.chain() {
		req.Timeout = shorter(req.Timeout, p.Left().MaxTime.Duration())
	}
	return func(total trace.Usage) {
		b.State.Summary.Usage = b.State.Summary.Usage.Add(total)
		b.Pool.Spend(total.Sub(counted))
	}
}

// Spent names a budget that has run out, or returns "".
func (b Run) Spent() string {
	s := b.State
	if own := reached(s.Config.Options, s.Summary.Usage, s.Tick()); own != "" {
		return "its " + own
	}
	shared, pools := b.Pool.Spent(), b.Pool.chain()
	s.Starved = shared != "" && pools[len(pools)-1].Spent() != ""
	return shared
}

// Waits for a rate limit that names no time double from the first to the last.
const (
	firstWait = 5 * time.Second
	lastWait  = 10 * time.Minute
)

// RateLimitWait returns how long to wait before the given retry, and false if that would pass the cap. asked is 0 if no time was named.
func (b Run) RateLimitWait(asked time.Duration, retry int) (time.Duration, bool) {
	cfg := b.State.Config
	room := cfg.RateLimitWait.Duration() - b.State.Waited
	if cfg.MaxTime > 0 {
		room = min(room, cfg.MaxTime.Duration()-b.State.Tick())
	}
	if asked > 0 {
		return asked, asked <= room
	}
	return min(firstWait<<min(retry, 10), lastWait, room), room > 0
}
