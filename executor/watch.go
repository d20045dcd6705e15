package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/executor/stream"
	"gateloop/trace"
)

const (
	// A CLI may stay silent this long after its terminal event before it is stopped.
	defaultGrace = 10 * time.Second
	// A CLI may wait out a rate limit this long. A longer wait is the caller's, whose limits then do not run.
	maxOwnWait = time.Minute
	maxDenied  = 8
	// maxQuestion bounds the start of a question that is passed on.
	maxQuestion = 2000
)

// errOutcomeKnown stops a CLI whose events have told how its run ends.
var errOutcomeKnown = errors.New("the executor's events have told its outcome")

// A watcher reads a CLI's standard output as it comes, and stops the CLI when there is cause.
type watcher struct {
	call           *call
	decoder        *stream.Decoder
	errors         *stream.Decoder // reads a command's standard error, for a question alone
	question       string          // as last reported
	events         *eventSink
	stdout, stderr *log
	policy         *proc.Policy
	denied         []string
	deniedInRepo   string
	stop           context.CancelCauseFunc
	lingering      *time.Timer
	stderrSeen     int64 // its size when standard output last spoke
}

func newWatcher(c *call, told string, policy *proc.Policy, stop context.CancelCauseFunc) *watcher {
	w := &watcher{
		call: c, policy: policy, stop: stop,
		events: &eventSink{request: &c.Request},
		stdout: newLog(c.Stdout, c.Mask), stderr: newLog(c.Stderr, c.Mask),
	}
	w.decoder = stream.NewDecoder(stream.Config{Prompt: told, Earlier: c.SessionUsage, OnEvent: w.events.add, OnOutput: w.noteDenials})
	w.errors = stream.NewDecoder(stream.Config{Prompt: told, OnEvent: func(trace.Event) {}})
	if c.command.isUsersOwn() { // a known CLI prints its log and its tools' output there, never the agent's word
		w.stderr.also = func(p []byte) {
			_, _ = w.errors.Write(p)
			w.reportQuestion()
		}
	}
	return w
}

func (w *watcher) Write(p []byte) (int, error) {
	_, _ = w.stdout.Write(p)
	_, _ = w.decoder.Write(p)
	w.reportQuestion()
	w.stderrSeen = w.stderr.size
	if w.lingering != nil {
		w.lingering.Stop()
	}
	if cause := w.cause(); cause != nil {
		w.stop(cause)
	} else if d := w.decoder; d.End != stream.Running && (!d.MayGoOn || w.call.command != nil) {
		wait := w.call.grace
		if d.End == stream.Failed && d.Failure.Kind == stream.Auth {
			wait /= 20 // just enough to exit with its own code
		}
		w.lingering = time.AfterFunc(wait, func() { w.stop(errOutcomeKnown) })
	}
	return len(p), nil
}

// reportQuestion passes on the agent's question whenever it has grown.
func (w *watcher) reportQuestion() {
	question := cmp.Or(w.decoder.Question(), w.errors.Question())
	if question != w.question && w.call.OnQuestion != nil {
		w.question = question
		masked := w.call.Mask.String(question)
		w.call.OnQuestion(strings.ToValidUTF8(masked[:min(len(masked), maxQuestion)], ""))
	}
}

// cause returns the reason to stop the CLI now, if there is one.
func (w *watcher) cause() error {
	d, c := w.decoder, w.call
	if f := d.Failure; f != nil {
		// A first refusal that the CLI retries may be a token that it is about to refresh.
		refused := f.Kind == stream.Auth && d.End == stream.Running && f.Repeats > 0
		if refused || f.Kind == stream.Stuck || f.Kind == stream.RateLimit && f.RetryAfter > maxOwnWait {
			return errOutcomeKnown
		}
	}
	switch {
	case d.End != stream.Running:
	case c.MaxSteps > 0 && d.Steps > c.MaxSteps:
		return stopped(StepLimit, "after more than %d steps", c.MaxSteps)
	case c.MaxTokens > 0 && d.Usage.Tokens() > c.MaxTokens:
		return stopped(OverBudget, "at %d tokens, with %d left in the budget", d.Usage.Tokens(), c.MaxTokens)
	case c.MaxCostUSD > 0 && d.Usage.CostUSD > c.MaxCostUSD:
		return stopped(OverBudget, "at $%.4g, with $%.4g left in the budget", d.Usage.CostUSD, c.MaxCostUSD)
	case c.Spend != nil:
		if spent := c.Spend(d.Usage); spent != "" {
			return stopped(OverBudget, "by %s", spent)
		}
	}
	return nil
}

func (w *watcher) noteDenials(output string) {
	if !w.call.confined || len(w.denied) >= maxDenied {
		return
	}
	w.call.noteRefused(output, w.policy)
	if w.deniedInRepo == "" {
		w.deniedInRepo = w.call.Mask.String(proc.DeniedInRepository(output, w.policy))
	}
	for _, dir := range proc.ExplainDenial(output, w.policy) {
		if dir = w.call.Mask.String(dir); !slices.Contains(w.denied, dir) {
			w.denied = append(w.denied, dir)
		}
	}
}

func (w *watcher) close() {
	if w.lingering != nil {
		w.lingering.Stop()
	}
	w.decoder.Close()
	w.errors.Close()
	w.reportQuestion()
	w.stdout.close()
	w.stderr.close()
	w.noteDenials(w.stderr.tail.String())
	if !w.decoder.Structured {
		w.noteDenials(w.decoder.FinalText())
	}
}
