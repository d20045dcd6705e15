package executor

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/executor/stream"
	"gateloop/internal/text"
)

// Outcome is how a call ended, going by the CLI's events as well as its exit code. It says nothing of the work.
type Outcome string

// The outcomes.
const (
	Success     Outcome = "success"
	Failed      Outcome = "failed"
	AuthError   Outcome = "auth-error"   // no login, a bad key or no credit: trying again is pointless
	RateLimited Outcome = "rate-limited" // reported by the CLI, never merely quoted by the agent
	TimedOut    Outcome = "timed-out"
	Idled       Outcome = "idled"
	StepLimit   Outcome = "step-limit"
	OverBudget  Outcome = "over-budget"
	Cancelled   Outcome = "cancelled"
)

// A verdict is an outcome with its cause. As an error, it is why the watcher stopped a CLI.
type verdict struct {
	outcome    Outcome
	detail     string
	retryAfter time.Duration
}

func (v verdict) Error() string { return v.detail }

// judge says how a call ended. cause is that of its context, if that was cancelled.
func (e *Executor) judge(w *watcher, ended proc.Result, cause error) verdict {
	d := w.decoder
	failure := d.Failure
	exited := ended.Ending == proc.Exited
	var limit verdict
	switch {
	case ended.Ending == proc.Cancelled && errors.As(cause, &limit):
		return limit
	case ended.Ending == proc.Cancelled && !errors.Is(cause, errSaidEnough):
		return verdict{outcome: Cancelled, detail: "the agent was interrupted"}
	case d.End == stream.Finished && (!exited || ended.ExitCode == 0 || d.Recovered):
		// OpenCode exits with 1 after an error that it got past.
		return verdict{outcome: Success}
	case exited && ended.ExitCode != 0 && e.preset != nil:
		failure = e.preset.explainExit(ended.ExitCode, failure, w.lastWords())
	case !exited && failure == nil && e.preset != nil:
		failure = w.silentRetry(e.preset.retryLog)
	}

	switch {
	case failure != nil && (failure.Kind != stream.Other || d.End == stream.Failed || exited):
		return e.failed(w, failure)
	case ended.Ending == proc.TimedOut:
		return verdict{outcome: TimedOut, detail: fmt.Sprintf("the agent was stopped at its time limit of %s; raise --timeout if it needs longer", w.call.Timeout)}
	case ended.Ending == proc.Idled:
		return verdict{outcome: Idled, detail: fmt.Sprintf("the agent was stopped after printing nothing for %s", w.call.Idle)}
	case ended.ExitCode != 0:
		return e.failed(w, &stream.Failure{Message: exitMessage(ended.ExitCode, w.lastWords())})
	case e.command != nil || !d.Structured && d.FinalText() != "":
		return verdict{outcome: Success} // no terminal event is to be expected
	}
	return e.failed(w, &stream.Failure{Message: strings.TrimSuffix("it exited before its turn was finished: "+w.lastWords(), ": ")})
}

// explainExit adds to a failure, which may be nil, what the exit code and the CLI's last words say.
// Only a preset's last words are known to be the CLI's own, and not the agent's.
func (p *preset) explainExit(code int, f *stream.Failure, lastWords string) *stream.Failure {
	if f == nil {
		f = stream.Classify(0, lastWords)
		f.Message = exitMessage(code, lastWords)
	}
	if f.Kind == stream.Other {
		f.Kind = p.exitKinds[code]
	}
	return f
}

// silentRetry returns the failure that a CLI was sitting out when it was stopped, if its log tells of one.
func (w *watcher) silentRetry(marker string) *stream.Failure {
	log := w.stderr.tail.String()
	log = log[max(0, int64(len(log))-(w.stderr.size-w.stderrSeen)):]
	i := strings.LastIndex(log, marker)
	if marker == "" || i < 0 {
		return nil
	}
	line, _, _ := strings.Cut(log[i:], "\n")
	return stream.Classify(0, line)
}

func exitMessage(code int, lastWords string) string {
	return strings.TrimSuffix(fmt.Sprintf("exit code %d: %s", code, lastWords), ": ")
}

// lastWords returns the last few lines of standard error or, if there are none, the last error event.
func (w *watcher) lastWords() string {
	lines := strings.Split(strings.TrimSpace(w.call.Mask.String(w.stderr.tail.String())), "\n")
	if words := strings.Join(lines[max(0, len(lines)-4):], "\n"); words != "" {
		return words
	}
	return w.events.lastError
}

func (e *Executor) failed(w *watcher, f *stream.Failure) verdict {
	name := e.Name
	if e.command != nil {
		name = "the command"
	}
	message := text.Clip(text.Line(w.call.Mask.String(f.Message)), 600)
	switch f.Kind {
	case stream.Auth:
		remedy := "check its login, its API key and the account's credit"
		if len(e.clis) == 1 {
			remedy = e.clis[0].login + ", and check the account's credit"
		}
		return verdict{outcome: AuthError, detail: fmt.Sprintf("%s cannot use its model (%s); %s", name, message, remedy)}
	case stream.RateLimit:
		return verdict{outcome: RateLimited, detail: fmt.Sprintf("%s hit a rate limit (%s)", name, message), retryAfter: f.RetryAfter}
	case stream.OverBudget:
		return verdict{outcome: OverBudget, detail: fmt.Sprintf("%s stopped at the cost budget (%s)", name, message)}
	}
	return verdict{outcome: Failed, detail: fmt.Sprintf("%s failed: %s", name, message)}
}
