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

// An ending is an outcome with its cause. As an error, it is why the watcher stopped a CLI.
type ending struct {
	outcome    Outcome
	detail     string
	retryAfter time.Duration
}

func (v ending) Error() string { return v.detail }

func stopped(outcome Outcome, format string, args ...any) ending {
	return ending{outcome: outcome, detail: "the agent was stopped " + fmt.Sprintf(format, args...)}
}

// judge says how a call ended. cause is that of its context, if that was cancelled.
func (e *Executor) judge(w *watcher, ended proc.Result, cause error) ending {
	d := w.decoder
	failure := d.Failure
	exited := ended.Ending == proc.Exited
	var limit ending
	switch {
	case ended.Ending == proc.Cancelled && errors.As(cause, &limit):
		return limit
	case ended.Ending == proc.Cancelled && !errors.Is(cause, errOutcomeKnown):
		return ending{outcome: Cancelled, detail: "the agent was interrupted"}
	case d.End == stream.Finished && (!exited || ended.ExitCode == 0 || d.Recovered):
		// OpenCode exits with 1 after an error that it got past.
		return ending{outcome: Success}
	case exited && ended.ExitCode != 0 && e.preset != nil:
		failure = e.preset.explainExit(ended.ExitCode, failure, w.lastOutput())
	case !exited && failure == nil && e.preset != nil:
		failure = w.silentRetry(e.preset.retryLog)
	}

	switch {
	case failure != nil && (failure.Kind != stream.Other || d.End == stream.Failed || exited):
		return e.failed(w, failure)
	case ended.Ending == proc.TimedOut:
		return stopped(TimedOut, "at its time limit of %s; raise --timeout if it needs longer", w.call.Timeout)
	case ended.Ending == proc.Idled:
		return stopped(Idled, "after printing nothing for %s", w.call.Idle)
	case ended.ExitCode != 0:
		return e.failed(w, &stream.Failure{Message: exitMessage(ended.ExitCode, w.lastOutput())})
	case e.command != nil || !d.Structured && d.FinalText() != "":
		return ending{outcome: Success} // no terminal event is to be expected
	}
	return e.failed(w, &stream.Failure{Message: strings.TrimSuffix("it exited before its turn was finished: "+w.lastOutput(), ": ")})
}

// explainExit adds to a failure, which may be nil, what the exit code and the CLI's last output say.
// Only a preset's last output is known to be the CLI's own, and not the agent's.
func (p *preset) explainExit(code int, f *stream.Failure, lastOutput string) *stream.Failure {
	if f == nil {
		f = stream.Classify(0, lastOutput)
		f.Message = exitMessage(code, lastOutput)
	}
	if f.Kind == stream.Other {
		f.Kind = p.exitKinds[code]
	}
	return f
}

// silentRetry returns the failure that a CLI was waiting out when it was stopped, if its log tells of one.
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

func exitMessage(code int, lastOutput string) string {
	return strings.TrimSuffix(fmt.Sprintf("exit code %d: %s", code, lastOutput), ": ")
}

// lastOutput returns the last few lines of standard error or, if there are none, the last error event.
func (w *watcher) lastOutput() string {
	lines := strings.Split(strings.TrimSpace(w.call.Mask.String(text.Plain(w.stderr.tail.String()))), "\n")
	if words := strings.Join(lines[max(0, len(lines)-4):], "\n"); words != "" {
		return words
	}
	return w.events.lastError
}

func (e *Executor) failed(w *watcher, f *stream.Failure) ending {
	name := e.Name
	if e.command != nil {
		name = "the command"
	}
	message := text.Clip(text.Line(w.call.Mask.String(text.Plain(f.Message))), 600)
	switch f.Kind {
	case stream.Auth:
		remedy := "check its login, its API key and the account's credit"
		if len(e.clis) == 1 {
			remedy = e.clis[0].login + ", and check the account's credit"
		}
		return ending{outcome: AuthError, detail: fmt.Sprintf("%s cannot use its model (%s); %s", name, message, remedy)}
	case stream.RateLimit:
		return ending{outcome: RateLimited, detail: fmt.Sprintf("%s hit a rate limit (%s)", name, message), retryAfter: f.RetryAfter}
	case stream.OverBudget:
		return ending{outcome: OverBudget, detail: fmt.Sprintf("%s stopped at the cost budget (%s)", name, message)}
	}
	return ending{outcome: Failed, detail: fmt.Sprintf("%s failed: %s", name, message)}
}
