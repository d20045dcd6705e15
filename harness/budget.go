package harness

import (
	"fmt"
	"time"

	"gateloop/executor"
	"gateloop/harness/config"
	"gateloop/internal/text"
	"gateloop/trace"
)

// budget is what a run, or a pool of them, may spend. Zero is no limit.
type budget struct {
	tokens int64
	cost   float64
	time   time.Duration
}

func budgetOf(o config.Options) budget { return budget{o.MaxTokens, o.MaxCost, o.MaxTime.Duration()} }

// spent names the limit that has been reached, or returns "".
func (b budget) spent(used trace.Usage, elapsed time.Duration) string {
	switch {
	case b.tokens > 0 && used.Tokens() >= b.tokens:
		return fmt.Sprintf("budget of %d tokens", b.tokens)
	case b.cost > 0 && used.CostUSD >= b.cost:
		return fmt.Sprintf("budget of $%g", b.cost)
	case b.time > 0 && elapsed >= b.time:
		return fmt.Sprintf("budget of %s", b.time)
	}
	return ""
}

// check refuses a limit that e could overrun unseen.
func (b budget) check(e *executor.Executor) error {
	switch {
	case b.tokens > 0 && !e.ReportsTokens:
		return fmt.Errorf("executor %s does not report tokens, so --max-tokens could not be kept; use --max-time or --max-loops", e.Name)
	case b.cost > 0 && !e.ReportsCost:
		return fmt.Errorf("executor %s does not report its cost, so --max-cost could not be kept; use another limit, such as --max-time", e.Name)
	}
	return nil
}

func (r *run) checkBudgets(e *executor.Executor) error {
	err := budgetOf(r.state.Config.Options).check(e)
	for pool := r.state.pool; err == nil && pool != nil; pool = pool.parent {
		err = pool.budget.check(e)
	}
	return err
}

// within shortens a timeout, of which zero is none, to the time that is left.
func within(timeout, left time.Duration) time.Duration {
	if timeout == 0 || left < timeout {
		return max(left, time.Millisecond)
	}
	return timeout
}

// limit sets the limits of one call: its own, within what is left of the run's budgets.
func (r *run) limit(req *executor.Request) {
	cfg, used := r.state.Config, r.state.Summary.Usage
	req.Idle, req.MaxSteps = cfg.IdleTimeout.Duration(), *cfg.MaxSteps
	if left, bounded := r.timeLeft(); bounded {
		req.Timeout = within(req.Timeout, left)
	}
	if cfg.MaxTokens > 0 {
		req.MaxTokens = max(cfg.MaxTokens-used.Tokens(), 1)
	}
	if cfg.MaxCost > 0 {
		req.MaxCostUSD = max(cfg.MaxCost-used.CostUSD, 1e-9)
	}
}

func (r *run) timeLeft() (left time.Duration, bounded bool) {
	r.tick()
	return r.state.Config.MaxTime.Duration() - r.state.Elapsed, r.state.Config.MaxTime > 0
}

// spentBudget names a budget that has run out, or returns "".
func (r *run) spentBudget() string {
	r.tick()
	if spent := budgetOf(r.state.Config.Options).spent(r.state.Summary.Usage, r.state.Elapsed); spent != "" {
		return "its " + spent
	}
	spent := r.state.pool.Spent()
	r.state.Starved = spent != "" && r.state.pool.whole().Spent() != ""
	return spent
}

// spent names what keeps the loop from another iteration, or returns "".
func (r *run) spent() string {
	switch s, budget := r.state, r.spentBudget(); {
	case budget != "":
		return budget
	case s.iteration() >= s.Summary.MaxLoops:
		return "its " + text.Count(s.Summary.MaxLoops, "loop")
	case !s.Cursor.Looping(s.Workflow):
		return "its steps"
	}
	return ""
}

// Waits for a rate limit that names no time double from the first to the last.
const (
	firstWait = 5 * time.Second
	lastWait  = 10 * time.Minute
)

// rateLimitWait returns how long to wait before the given retry, and false if that would pass the cap.
func (r *run) rateLimitWait(asked time.Duration, retry int) (time.Duration, bool) {
	room := r.state.Config.RateLimitWait.Duration() - r.state.Waited
	if left, bounded := r.timeLeft(); bounded {
		room = min(room, left)
	}
	if asked > 0 {
		return asked, asked <= room
	}
	return min(firstWait<<min(retry, 10), lastWait, room), room > 0
}
