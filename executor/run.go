package executor

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateloop/executor/credentials"
	"gateloop/executor/proc"
	"gateloop/internal/secret"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Request is one call of an agent.
type Request struct {
	// Task is the user's own text, Prompt all that the agent is told, and PromptFile a file that holds Prompt.
	Task, Prompt, PromptFile string
	// Dir is where the agent works, and RunDir the record's folder for this step. Both are absolute, and exist.
	Dir, RunDir string
	// GitDir is the agent's own git folder, which it may write. It is empty if Dir lies in the user's checkout.
	GitDir string
	RunID  string
	// Iteration counts from 1. Step is the workflow agent's name, or "". The mock picks its play by these.
	Iteration int
	Step      string
	// Session is the session to continue, and SessionUsage the sum of its earlier results' Usage.
	Session      string
	SessionUsage trace.Usage
	// Env is as in proc.Spec.
	Env []string
	// Confine is extended by the CLI's own state folders. Nil runs it unconfined.
	Confine *proc.Policy
	// Withheld is what Env and Confine withhold. The agent is given those that it needs to reach its model.
	Withheld credentials.Set
	// Apart hides the sessions of other CLIs. Forget also hides the CLI's own, and has it keep none of this call: see [Executor.CanForget].
	Apart, Forget bool

	// The limits are for this call alone. Zero means none.
	Timeout, Idle time.Duration
	MaxSteps      int
	MaxTokens     int64
	MaxCostUSD    float64
	// Spend, if set, is told the call's usage so far. It stops the call by naming a budget that is spent.
	Spend func(trace.Usage) string

	Mask *secret.Masker
	// OnEvent gets the events as they happen, masked, and bounded in size and number.
	// Stdout and Stderr get masked logs of bounded size. Each may be nil; none is called at the same time as another.
	OnEvent        func(trace.Event)
	Stdout, Stderr io.Writer
	// OnQuestion is told in the same way what the agent asks a person: at once, and again as the question grows.
	OnQuestion func(string)
}

// Result is how a call ended. Its text is masked.
type Result struct {
	Argv     []string `json:"argv"`
	ExitCode int      `json:"exitCode"`
	Outcome  Outcome  `json:"outcome"`
	// Detail gives the cause of any outcome but Success, and the remedy where there is one.
	Detail string `json:"detail,omitempty"`
	// RetryAfter is the wait that a rate limit asked for, or zero if it named none.
	RetryAfter time.Duration `json:"retryAfter,omitempty"`
	// FinalText is the agent's last message, less any echo of the prompt.
	FinalText string `json:"finalText"`
	// Session is empty if there is none to continue.
	Session string `json:"session,omitempty"`
	// Usage is this call's alone, also in a continued session.
	Usage  trace.Usage `json:"usage"`
	Events int         `json:"events"`
	// The hashes are of the whole output, before masking.
	StdoutSHA256 string        `json:"stdoutSha256"`
	StderrSHA256 string        `json:"stderrSha256"`
	Started      time.Time     `json:"started"`
	Duration     time.Duration `json:"duration"`
	Confined     bool          `json:"confined"`
	// Denied lists the folders in which confinement refused a write.
	Denied []string `json:"denied,omitempty"`
	// Trespass is a file of the user's own checkout that it was refused.
	Trespass string `json:"trespass,omitempty"`
	// Withheld names the credentials that it was refused, or failed for want of, and how to let them through.
	Withheld string `json:"withheld,omitempty"`
}

// Run runs the agent once, until it and all its descendants are gone. The error is nil unless it could not start.
func (e *Executor) Run(ctx context.Context, r Request) (Result, error) {
	c := &call{Request: r, Options: e.options, major: e.major, grace: e.grace, command: e.command}
	if r.Confine != nil {
		_, err := proc.Confinement()
		c.confined = err == nil
	}
	e.giveNeeded(c)
	e.hideSessions(c)
	spec, told, err := e.spec(c)
	if err != nil {
		return Result{}, err
	}
	for _, p := range e.clis {
		if p.prepare != nil {
			finish, err := p.prepare(c)
			if err != nil {
				return Result{}, fmt.Errorf("cannot run %s: %w", p.name, err)
			}
			defer finish()
		}
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := newWatcher(c, told, spec.Confine, stop)
	w.events.transcript = e.transcript
	spec.Stdout, spec.Stderr = w, w.stderr
	ended, err := proc.Run(ctx, spec)
	w.close()
	if err != nil {
		return Result{}, fmt.Errorf("start the executor: %w", err)
	}
	if e.transcript != nil {
		e.transcript.merge(c, ended.Started, w.events)
	}

	said := string(text.Normalize([]byte(w.decoder.FinalText()))) // a progress bar has carriage returns
	result := Result{
		ExitCode:     ended.ExitCode,
		FinalText:    r.Mask.String(text.Plain(said)),
		Session:      sessionID(w.decoder.Session),
		Usage:        w.decoder.Usage,
		Events:       w.events.count,
		StdoutSHA256: w.stdout.sum(),
		StderrSHA256: w.stderr.sum(),
		Started:      ended.Started,
		Duration:     ended.Duration,
		Confined:     ended.Confined,
		Denied:       w.denied,
		Trespass:     w.deniedInRepo,
	}
	for _, arg := range spec.Argv {
		result.Argv = append(result.Argv, r.Mask.String(arg))
	}
	v := e.judge(w, ended, context.Cause(ctx))
	result.Outcome, result.Detail, result.RetryAfter = v.outcome, v.detail, v.retryAfter
	result.Withheld = e.missed(c, spec.Confine, result, w.stderr.tail.String()+"\n"+result.FinalText).Advice()
	if c.Forget || v.outcome == Failed && r.Session != "" && w.decoder.Steps == 0 {
		result.Session = "" // Claude Code names even a session that it could not find
	}
	if v.outcome == Failed && !w.decoder.Structured && e.preset != nil && e.preset.versioned {
		forgetVersion(e.program)
	}
	return result, nil
}

// spec describes the process, but for its output. It also returns the text that the agent is given.
func (e *Executor) spec(c *call) (spec proc.Spec, told string, err error) {
	spec = proc.Spec{Dir: c.Dir, Env: slices.Clone(c.Request.Env), Spool: true, Timeout: c.Timeout, Idle: c.Idle, Confine: c.Confine}
	spec.Reopens = e.command.mayReopenOutput()
	told, stdin := c.Prompt, c.Prompt
	switch {
	case e.mock != nil:
		spec.Argv, stdin, err = e.mock.next(&c.Request)
	case e.preset != nil:
		spec.Argv = append([]string{e.program}, e.preset.args(c)...)
		if strings.HasPrefix(strings.TrimSpace(stdin), "/") { // it would be taken for one of the CLI's own commands
			stdin = "Your instructions:\n\n" + stdin
		}
	default:
		spec.Argv, err = e.command.fill(c)
		spec.Env = append(spec.Env, "GATELOOP_ITERATION="+strconv.Itoa(c.Iteration), "GATELOOP_STEP="+c.Step, "GATELOOP_MODEL="+c.Model)
		if e.command.uses("{prompt}") {
			stdin = ""
		} else if e.command.uses("{task}") {
			stdin, told = "", c.Task
		}
	}
	if stdin != "" {
		spec.Stdin = strings.NewReader(stdin)
	}
	for _, p := range e.clis {
		// A command of the user's is changed only so far as to let the CLI read the prompt's file.
		if p.env != nil && (e.command == nil || e.command.uses("{prompt}")) {
			spec.Env = append(spec.Env, p.env(c)...)
		}
		for _, dir := range p.state(c) {
			// A rule can only name a folder that exists. If it cannot be made, the CLI will say so.
			if c.confined && filepath.IsAbs(dir) && os.MkdirAll(dir, 0o700) == nil {
				spec.Confine = spec.Confine.With(dir)
			}
		}
	}
	return spec, told, err
}

// sessionID returns id if it is safe as an argument, and else "".
func sessionID(id string) string {
	odd := func(r rune) bool { return r <= ' ' || r > '~' }
	if len(id) > 200 || strings.HasPrefix(id, "-") || strings.ContainsFunc(id, odd) {
		return ""
	}
	return id
}
