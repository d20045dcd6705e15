package harness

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

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/trace"
)

// session is an agent's conversation, with what it has cost so far.
type session struct {
	id    string
	usage trace.Usage
}

// agentCall is one turn of an agent.
type agentCall struct {
	executor *executor.Executor
	// name is the workflow agent's, or "".
	name string
	// dir is the turn's folder in the record, which the agent may write.
	dir string
	// prompt is told whether the agent remembers its earlier turns.
	prompt func(continued bool) string
	// session is continued, if the executor can.
	session session
	timeout time.Duration
	// env adds to the workspace's environment.
	env []string
}

// turn is how an agentCall ended.
type turn struct {
	executor.Result
	session session
	// changed lists the files that the turn edited.
	changed []string
}

// call runs an agent, snapshots what it did, and records both.
func (r *run) call(ctx context.Context, c agentCall) (turn, error) {
	s := r.state
	log, err := r.openLog()
	if err != nil {
		return turn{}, err
	}
	defer log.close()
	before := s.Summary.Tree
	if err := r.beginEdits(ctx); err != nil {
		return turn{}, err
	}
	t, prompt, runErr := r.converse(ctx, c, log)
	runErr = errors.Join(runErr, r.tidy(c.dir))

	// The work is saved even if the run has been interrupted.
	saving := context.WithoutCancel(ctx)
	if err := r.endEdits(saving); err != nil {
		return t, errors.Join(runErr, err)
	}
	if t.changed, err = r.changedSince(saving, before); err != nil {
		return t, err
	}
	file := record.ExecutorFile{
		Header:         record.NewHeader("executor-result", r.record.ID, s.iteration()),
		Summary:        record.ExecutorSummary{Executor: c.executor.Name, ExitCode: t.ExitCode, Command: proc.Join(t.Argv), ChangedFiles: t.changed, Events: log.count},
		ExecutorResult: record.ExecutorResult{Result: t.Result, TreeBefore: before, TreeAfter: s.Summary.Tree},
	}
	// These go over whatever the agent left in its folder.
	err = errors.Join(
		trace.WriteFile(filepath.Join(c.dir, "prompt.md"), []byte(prompt)),
		trace.WriteFile(filepath.Join(c.dir, "diff.patch"), r.patch),
		trace.WriteJSON(filepath.Join(c.dir, "executor.result.json"), file),
		log.keep(c.dir),
	)
	r.traceTurn(c, t, log.commands)
	question := s.Agent.Asks()
	s.Agent = evidence.ReadAgent(t.Result, log.commands, s.Summary.Tree != s.PassStart)
	s.Agent.Question = question
	return t, errors.Join(runErr, err, ctx.Err())
}

// converse runs the executor until it gives an answer: rate limits are waited out, and a lost session is started anew.
func (r *run) converse(ctx context.Context, c agentCall, log *callLog) (t turn, prompt string, err error) {
	s := r.state
	if c.executor.Sessions {
		t.session = c.session
	}
	for retry := 0; ; retry++ {
		prompt = r.judge.Mask.String(c.prompt(t.session.id != ""))
		req := executor.Request{
			Task: s.Summary.Task, Prompt: prompt, PromptFile: filepath.Join(c.dir, "prompt.md"),
			Dir: r.space.workdir, RunDir: c.dir, RunID: r.record.ID, Iteration: s.Cursor.State().Iteration, Step: c.name,
			Session: t.session.id, SessionUsage: t.session.usage,
			Env: slices.Concat(r.space.env, c.env), Confine: r.space.policy.With(c.dir), Withheld: r.space.deps.Withheld, Timeout: c.timeout,
			Mask: r.judge.Mask, OnEvent: log.event, OnQuestion: r.keepQuestion, Stdout: log, Stderr: log.stderr,
		}
		if c.name != "" { // a command that takes only {task} must still learn its role and the state
			req.Task, req.Stderr = prompt, io.MultiWriter(log.stderr, outputWriter{r})
		}
		if err := r.awaitPool(ctx, c.executor.Name); err != nil {
			return t, prompt, err
		}
		r.limit(&req)
		count := s.pool.meter(&req)
		log.meter(&req)
		if err := trace.WriteFile(req.PromptFile, []byte(prompt)); err != nil {
			return t, prompt, err
		}
		r.note(Stage, "%s (%s) is working", cmp.Or(c.name, "the agent"), c.executor.Name)
		if t.Result, err = r.runAgent(ctx, c.executor, req); err != nil {
			if ctx.Err() != nil {
				return t, prompt, err
			}
			t.Outcome, t.ExitCode, t.Detail = executor.Failed, -1, r.judge.Mask.String(err.Error())
		}
		s.Summary.Usage = s.Summary.Usage.Add(t.Usage)
		count(t.Usage)
		r.noteDenied(t.Denied, t.Trespass)
		if t.Withheld != "" {
			r.remark("The agent lacked a credential. %s", t.Withheld)
		}
		if spent := r.spentBudget(); spent != "" && t.Outcome == executor.TimedOut { // a higher --timeout would not help
			t.Detail = "the run has spent " + spent
		}

		if c.executor.Sessions && t.Session != "" {
			t.session = session{t.Session, t.session.usage.Add(t.Usage)}
		}

		switch {
		case s.Agent.Asks() != "": // only a person can answer, so no other try would help
			return t, prompt, nil
		case t.Outcome == executor.Failed && req.Session != "" && t.FinalText == "" && t.Usage.Tokens() == 0:
			t.session = session{}
		case t.Outcome == executor.RateLimited:
			if again, err := r.waitOut(ctx, c.executor.Name, &t.Result, retry); !again {
				return t, prompt, err
			}
			if t.Usage.Tokens() == 0 && req.Session == "" { // the model never saw the prompt
				t.session = session{}
			}
		default:
			return t, prompt, nil
		}
	}
}

// runAgent runs the executor, and lets other runs' checks know, since the agent may hold their ports.
func (r *run) runAgent(ctx context.Context, e *executor.Executor, req executor.Request) (result executor.Result, err error) {
	if r.inPlace() { // its own `gateloop verify` would wait for it
		return e.Run(ctx, req)
	}
	err = r.judge.Runner.WhileAgentWorks(ctx, func() error {
		result, err = e.Run(ctx, req)
		return err
	})
	return result, err
}

// waitOut waits for a rate limit to pass, and reports whether to call again.
func (r *run) waitOut(ctx context.Context, name string, result *executor.Result, retry int) (bool, error) {
	wait, ok := r.rateLimitWait(result.RetryAfter, retry)
	if !ok {
		result.Detail += fmt.Sprintf("; waiting it out would pass the cap of %s (rate_limit_wait)", r.state.Config.RateLimitWait.Duration())
		return false, nil
	}
	r.state.Waited += wait
	r.state.pool.pause(name, wait)
	r.note(Stage, "rate limit: waiting %s", wait.Round(time.Second))
	return sleep(ctx, wait) == nil, ctx.Err()
}

// awaitPool waits while another run's rate limit holds the executor back.
func (r *run) awaitPool(ctx context.Context, name string) error {
	for wait := r.state.pool.pausedFor(name); wait > 0; wait = r.state.pool.pausedFor(name) {
		r.note(Stage, "another run met a rate limit: waiting %s", wait.Round(time.Second))
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// noteDenied explains the writes that confinement refused.
func (r *run) noteDenied(dirs []string, trespass string) {
	if trespass != "" {
		r.remark("The agent was refused a write to %s in your own checkout. It may edit only its worktree.", trespass)
	}
	for _, dir := range dirs {
		r.remark(`The agent was refused a write in %s. To allow it, add to gateloop.json: "allow_write": [%q]`, dir, dir)
	}
}

// remark adds a note to the record, once.
func (r *run) remark(format string, args ...any) {
	if note, notes := r.mask.String(fmt.Sprintf(format, args...)), &r.state.Summary.Notes; !slices.Contains(*notes, note) {
		*notes = append(*notes, note)
	}
}

func (r *run) changedSince(ctx context.Context, tree checkpoint.ID) ([]string, error) {
	changes, err := r.repo.Diff(ctx, tree, r.state.Summary.Tree)
	return r.masked(evidence.PathsOf(changes)), err
}

func (r *run) traceTurn(c agentCall, t turn, commands []trace.Event) {
	const maxCommands, maxSummary = 100, 500
	n := r.state.iteration()
	for _, e := range commands[max(0, len(commands)-maxCommands):] {
		r.trace.Add(trace.Step{At: e.TS, Iteration: n, Action: string(e.Type), Summary: "reported by the agent", Command: text.Clip(e.Command, maxSummary), ExitCode: e.ExitCode})
	}
	summary := strings.TrimSpace(fmt.Sprintf("%s %s: %s", c.name, t.Outcome, text.Clip(t.FinalText+t.Detail, maxSummary)))
	r.trace.Add(trace.Step{Iteration: n, Action: "executor", Summary: summary, ExitCode: &t.ExitCode, Files: t.changed})
}
