// Package calls runs an agent's turns: it waits out rate limits, counts what they cost, and records what the agent said and did.
package calls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness"
	"gateloop/harness/budget"
	"gateloop/harness/record"
	"gateloop/harness/recorder"
	"gateloop/harness/workspace"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Caller calls agents in one workspace.
type Caller struct {
	Record *recorder.Recorder
	Space  *workspace.Workspace
	Budget budget.Run
	// Runner is told while an agent works, as that may hold the ports that other runs' checks need.
	Runner *checks.Runner
	// LiveDir holds a call's output until the call ends, out of the agent's reach. A call that a crash cut short is continued there.
	LiveDir string
	// Apart and Forget are as in [executor.Request].
	Apart, Forget bool
}

// Session is an agent's conversation. The zero value is one that has not begun.
type Session struct {
	ID string
	// Usage is what it has cost so far.
	Usage trace.Usage
}

// Call is one turn of an agent.
type Call struct {
	Executor *executor.Executor
	// Name is the agent's, or "" for the task's own. A named agent's command gets the whole prompt as {task}.
	Name string
	// Dir is the turn's folder in the record, which the agent may write.
	Dir string
	// Prompt is told whether the agent remembers its earlier turns.
	Prompt func(continued bool) string
	// Session is continued if the executor can, and is left ready for the next turn. It is never nil.
	Session *Session
	// Timeout limits each try. Zero is none.
	Timeout time.Duration
	// Env adds to the workspace's environment.
	Env []string
}

// Do runs an agent, snapshots what it did, and records both. An agent that fails is no error: the result says so.
func (c *Caller) Do(ctx context.Context, call Call) (result executor.Result, err error) {
	rec, work, before := c.Record, c.Space.State, c.Space.Result.Tree()
	log, err := openLog(rec, c.LiveDir)
	if err != nil {
		return result, err
	}
	defer log.close()
	var prompt string
	var runErr error
	changed, err := c.Space.Edit(ctx, func() {
		result, prompt, runErr = c.converse(ctx, call, log)
		runErr = errors.Join(runErr, rec.Tidy(call.Dir))
	})
	if err != nil {
		return result, errors.Join(runErr, err)
	}
	after := c.Space.Result.Tree()
	file := record.ExecutorFile{
		Header: record.NewHeader("executor-result", rec.Files.ID, rec.State.Iteration()),
		Summary: record.ExecutorSummary{
			Executor: call.Executor.Name, ExitCode: result.ExitCode, Command: proc.Join(result.Argv), ChangedFiles: changed, Events: log.count,
		},
		ExecutorResult: record.ExecutorResult{Result: result, TreeBefore: before, TreeAfter: after},
	}
	// These go over whatever the agent left in its folder.
	err = errors.Join(
		trace.WriteFile(filepath.Join(call.Dir, "prompt.md"), []byte(prompt)),
		trace.WriteFile(filepath.Join(call.Dir, "diff.patch"), c.Space.Result.Patch()),
		trace.WriteJSON(filepath.Join(call.Dir, "executor.result.json"), file),
		log.keep(call.Dir),
	)
	c.traceTurn(call.Name, result, changed, log.commands)
	question := work.Agent.Asks()
	work.Agent = evidence.ReadAgent(result, log.commands, after != work.PassStart)
	work.Agent.Question = question
	return result, errors.Join(runErr, err, ctx.Err())
}

// converse runs the executor until it gives an answer: rate limits are waited out, and a lost session is started anew.
func (c *Caller) converse(ctx context.Context, call Call, log *callLog) (result executor.Result, prompt string, err error) {
	session := call.Session
	for retry := 0; ; retry++ {
		continued := session.ID != ""
		prompt = c.Record.Mask.String(call.Prompt(continued))
		if result, err = c.try(ctx, call, prompt, log); err != nil {
			return result, prompt, err
		}
		if call.Executor.Sessions && result.Session != "" {
			*session = Session{result.Session, session.Usage.Add(result.Usage)}
		}
		switch promptUnseen := result.Usage.Tokens() == 0; {
		case c.Space.State.Agent.Asks() != "": // only a person can answer, so no other try would help
			return result, prompt, nil
		case result.Outcome == executor.Failed && continued && result.FinalText == "" && promptUnseen: // the session is lost
			*session = Session{}
		case result.Outcome == executor.RateLimited:
			if again, err := c.waitOut(ctx, call.Executor.Name, &result, retry); !again {
				return result, prompt, err
			}
			if promptUnseen && !continued {
				*session = Session{}
			}
		default:
			return result, prompt, nil
		}
	}
}

// try runs the executor once, within the budget.
func (c *Caller) try(ctx context.Context, call Call, prompt string, log *callLog) (result executor.Result, err error) {
	rec, space, name := c.Record, c.Space, call.Executor.Name
	req := executor.Request{
		Task: rec.Summary.Asked(), Prompt: prompt, PromptFile: filepath.Join(call.Dir, "prompt.md"),
		Dir: space.Workdir, GitDir: space.GitDir, RunDir: call.Dir, RunID: rec.Files.ID, Iteration: rec.State.Cursor.State().Iteration,
		Step: call.Name, Session: call.Session.ID, SessionUsage: call.Session.Usage,
		Env: slices.Concat(space.Env, call.Env), Confine: space.Policy.With(call.Dir), Withheld: space.Deps.Withheld, Timeout: call.Timeout,
		Apart: c.Apart, Forget: c.Forget, Mask: rec.Mask, OnEvent: log.event, OnQuestion: c.keepQuestion, Stdout: log,
		Stderr: io.MultiWriter(log.stderr, rec),
	}
	if call.Name != "" { // a command that takes only {task} must still learn its role and the state
		req.Task = prompt
	}
	for wait := c.Budget.Pool.Pause(name, 0); wait > 0; wait = c.Budget.Pool.Pause(name, 0) {
		rec.Note(harness.Stage, "another run met a rate limit: waiting %s", wait.Round(time.Second))
		if err := sleep(ctx, wait); err != nil {
			return result, err
		}
	}
	if spent := c.Budget.Spent(); spent != "" { // a CLI tells its cost only once that is paid
		return executor.Result{Outcome: executor.OverBudget, ExitCode: -1, Detail: "the agent was not called, as the run has spent " + spent}, nil
	}
	c.Budget.Limit(&req)
	count := c.Budget.Meter(&req, func(used trace.Usage) {
		_ = trace.WriteJSON(record.LiveUsageFile(rec.Files), used) // for those who follow the run; the summary gets it after the call
	})
	if err := trace.WriteFile(req.PromptFile, []byte(prompt)); err != nil {
		return result, err
	}
	rec.Note(harness.Stage, "%s (%s) is working", cmp.Or(call.Name, "the agent"), name)
	run := func() (err error) {
		result, err = call.Executor.Run(ctx, req)
		return err
	}
	if space.InPlace() { // its own `gateloop verify` would wait for it
		err = run()
	} else {
		err = c.Runner.WhileAgentWorks(ctx, run)
	}
	if err != nil && ctx.Err() != nil {
		return result, err
	} else if err != nil {
		result.Outcome, result.ExitCode, result.Detail = executor.Failed, -1, rec.Mask.String(err.Error())
	}
	count(result.Usage)
	rec.RemarkDenied(result.Denied, result.Trespass)
	if result.Withheld != "" {
		rec.Remark("The agent lacked a credential. %s", result.Withheld)
	}
	if spent := c.Budget.Spent(); spent != "" && result.Outcome == executor.TimedOut { // a higher --timeout would not help
		result.Detail = "the run has spent " + spent
	}
	if result.Outcome != executor.Success && result.Outcome != executor.Cancelled {
		rec.Note(harness.Warning, "%s did not finish: %s", cmp.Or(call.Name, "the agent"), result.Detail)
	}
	return result, nil
}

// keepQuestion saves what the agent asks a person as soon as it is printed, so that it outlasts the call however that ends.
// It stays in the state until the gate has seen it.
func (c *Caller) keepQuestion(question string) {
	c.Space.State.Agent = &evidence.Agent{Outcome: executor.Cancelled, Question: question}
	_ = c.Record.Save() // the next save reports a failure
}

// waitOut waits for a rate limit to pass, and reports whether to call again.
func (c *Caller) waitOut(ctx context.Context, name string, result *executor.Result, retry int) (bool, error) {
	s := c.Record.State
	wait, ok := c.Budget.RateLimitWait(result.RetryAfter, retry)
	if !ok {
		result.Detail += fmt.Sprintf("; waiting it out would pass the cap of %s (rate_limit_wait)", s.Config.RateLimitWait.Duration())
		return false, nil
	}
	s.Waited += wait
	c.Budget.Pool.Pause(name, wait)
	c.Record.Note(harness.Stage, "rate limit: waiting %s", wait.Round(time.Second))
	return sleep(ctx, wait) == nil, ctx.Err()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (c *Caller) traceTurn(name string, result executor.Result, changed []string, commands []trace.Event) {
	const maxTraced, maxSummary = 100, 500
	t, n := c.Record.Trace, c.Record.State.Iteration()
	for _, e := range commands[max(0, len(commands)-maxTraced):] {
		command := text.Clip(e.Command, maxSummary)
		t.Add(trace.Step{At: e.TS, Iteration: n, Action: string(e.Type), Summary: "reported by the agent", Command: command, ExitCode: e.ExitCode})
	}
	summary := strings.TrimSpace(fmt.Sprintf("%s %s: %s", name, result.Outcome, text.Clip(result.FinalText+result.Detail, maxSummary)))
	t.Add(trace.Step{Iteration: n, Action: "executor", Summary: summary, ExitCode: &result.ExitCode, Files: changed})
}
