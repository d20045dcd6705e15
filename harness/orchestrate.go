// Package harness runs the gated loop, and works with the records that it leaves.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/workflows"
)

// MaxTask bounds a task's text.
const MaxTask = 8 << 20

// Request is one task, with the options that beat the config.
type Request struct {
	Task string            `json:"task"`
	Repo string            `json:"-"`
	ID   string            `json:"id,omitempty"`
	Type evidence.TaskType `json:"type,omitempty"`
	// Base makes the gate judge all that lies between its merge base and the agent's result, not the agent's edits alone.
	Base       string `json:"base,omitempty"`
	Transcript string `json:"opencode_transcript,omitempty"`
	// Apply applies the patch if it is finalized.
	Apply bool `json:"apply,omitempty"`
	config.Options

	pool    *Pool
	attempt *Attempt
}

// Validate normalises r and reports what is wrong with it.
func (r *Request) Validate() error {
	errs := []error{r.Options.Validate(), CheckTask(r.Task)}
	errs = append(errs, config.CheckType(&r.Type))
	if r.ID != "" {
		errs = append(errs, trace.CheckID(r.ID))
	}
	return errors.Join(errs...)
}

// CheckTask refuses a text that cannot be a task.
func CheckTask(task string) error {
	switch {
	case strings.TrimSpace(task) == "":
		return errors.New("the task is empty; say what the agent should do")
	case len(task) > MaxTask:
		return fmt.Errorf("the task is longer than the limit of %d MiB", MaxTask>>20)
	}
	return nil
}

// Orchestrate takes one agent through the gated loop.
//
// With a nil summary, the run could not start and no agent was paid for.
// With a summary and an error, it started and could not be brought to its end.
func Orchestrate(ctx context.Context, req Request, progress Progress) (*record.Summary, error) {
	if err := req.Validate(); err != nil {
		return nil, err
	}
	repo, err := checkpoint.Open(ctx, req.Repo)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	s, err := taskState(repo, req)
	if err != nil {
		return nil, err
	}
	return start(ctx, repo, s, progress)
}

// taskState is newState under the repository's own config.
func taskState(repo *checkpoint.Repo, req Request) (*State, error) {
	if err := config.CheckNames(repo.Root, repo.Sub); err != nil {
		return nil, err
	}
	cfg, err := config.Load(repo.Root)
	if err != nil {
		return nil, err
	}
	return newState(repo, req, cfg)
}

// newState returns the state of a run that has not begun.
func newState(repo *checkpoint.Repo, req Request, cfg config.Config) (*State, error) {
	cwd, err := os.Getwd()
	if err = errors.Join(err, req.CheckGlobsIn(repo.Root, repo.Sub)); err != nil {
		return nil, err
	}
	if req.MockScript != "" {
		if !filepath.IsAbs(req.MockScript) {
			req.MockScript = filepath.Join(cwd, req.MockScript)
		}
		if req.ExecutorCommand == "" {
			req.Executor = cmp.Or(req.Executor, "mock")
		}
	}
	cfg = cfg.With(req.In(repo.Sub))
	if cfg.Checkpoint == gates.InPlace {
		req.Apply = false // the edits are in place already
	}
	task := secret.NewMasker(os.Environ()).String(req.Task)
	s := &State{
		SchemaVersion: trace.SchemaVersion, Config: cfg, Sub: repo.Sub, StartDir: cwd,
		BaseRef: req.Base, Transcript: req.Transcript, Apply: req.Apply, Attempt: req.attempt, pool: req.pool,
	}
	s.Summary = record.NewSummary(cmp.Or(req.ID, trace.TaskID(task)), task, Version())
	s.Summary.Type, s.Summary.MaxLoops = evidence.Task{Text: task, Type: req.Type}.Typed().Type, *cfg.MaxLoops
	s.Workflow = workflows.Single(*cfg.MaxLoops)
	s.Cursor = workflows.Start(s.Workflow, workflows.Meta{})
	return s, nil
}

// work is orchestrate's one step.
func (r *run) work(ctx context.Context) error {
	s := r.state
	request := agentCall{executor: r.executor, dir: r.record.Iteration(s.iteration()), session: r.session, timeout: s.Config.Timeout.Duration()}
	request.prompt = func(continued bool) string {
		parts := []string{prompt.Opening, prompt.Folder(s.Sub), r.relative(prompt.Task(s.Summary.Task))}
		if s.Feedback != nil {
			parts = append(parts, r.relative(s.Feedback.Section()))
		}
		parts = append(parts, prompt.Rules(r.judge.Task, r.checks, r.judge.Policy))
		if !continued || s.Feedback != nil && s.Feedback.Action == gates.Repack {
			parts = append(parts, r.packed)
		}
		return strings.Join(parts, "")
	}
	result, err := r.call(ctx, request)
	r.session = result.session
	if err == nil {
		s.Cursor.Finish(s.Workflow, nil)
	}
	return err
}
