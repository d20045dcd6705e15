package harness

import (
	"fmt"
	"time"

	"gateloop/executor"
	"gateloop/trace/text"
)

// checkBudgets refuses a budget that e could overrun unseen.
func (r *run) checkBudgets(e *executor.Executor) error {
	switch cfg := r.state.Config; {
	case cfg.MaxTokens > 0 && !e.ReportsTokens:
		return fmt.Errorf("executor %s does not report tokens, so --max-tokens could not be kept; use --max-time or --max-loops", e.Name)
	case cfg.MaxCost > 0 && !e.ReportsCost:
		return fmt.Errorf("executor %s does not report its cost, so --max-cost could not be kept; use another limit, such as --max-time", e.Name)
	}
	return nil
}

// limit sets the limits of one call: its own, within what is left of the run's budgets.
func (r *run) limit(req *executor.Request) {
	cfg, used := r.state.Config, r.state.Summary.Usage
	req.Idle, req.MaxSteps = cfg.IdleTimeout.Duration(), *cfg.MaxSteps
	if left, bounded := r.timeLeft(); bounded && (req.Timeout == 0 || left < req.Timeout) {
		req.Timeout = max(left, time.Millisecond)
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
	cfg, used := r.state.Config, r.state.Summary.Usage
	switch left, bounded := r.timeLeft(); {
	case cfg.MaxTokens > 0 && used.Tokens() >= cfg.MaxTokens:
		return fmt.Sprintf("its budget of %d tokens", cfg.MaxTokens)
	case cfg.MaxCost > 0 && used.CostUSD >= cfg.MaxCost:
		return fmt.Sprintf("its budget of $%g", cfg.MaxCost)
	case bounded && left <= 0:
		return fmt.Sprintf("its budget of %s", cfg.MaxTime.Duration())
	}
	return ""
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
