// Package loop is the engine: it takes a task, or a workflow, through its steps and the gate.
package loop

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/executor"
	"gateloop/harness"
	"gateloop/harness/budget"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/trace"
	"gateloop/workflows"
)

// Request is one run. With a Workflow, its Task may be empty, and its Repo is where the config and the agents are looked for.
type Request struct {
	harness.Request
	// Workflow is a name or a path. With none, the task's own agent is the run's one step.
	Workflow string
	// Resume is a run's id or its log, for [RunWorkflow] to go on with.
	Resume string
	// Config is the path of a config to use in place of the usual one.
	Config string
	// These are the flags of `workflow run` that have the same names.
	Workdir, InitScript, LogDir, LogFile string
	NoLogFile                            bool
	OpenCode                             executor.OpenCodeDefaults
	OnMissingState                       runstate.MissingState

	// Reply is what a person says to a run that is resumed, or nil.
	Reply *record.Reply
	// DropTests names the failing tests of an exam that a resumed run is to do without.
	DropTests []string

	// Attempt is nil unless the run competes with others.
	Attempt *runstate.Attempt
	// Shared is the zero value for a run on its own.
	Shared Shared

	// resumeReasons, unless it is empty, replaces the resume_reasons that a resumed run has stored.
	resumeReasons []string
}

// Shared is what runs that go side by side have in common.
type Shared struct {
	// Repo stays open when a run closes. A workflow, which may name a workdir, opens its own.
	Repo *checkpoint.Repo
	Pool *budget.Pool
	// Admission may be nil.
	Admission Admission
}

// Admission has a say before a run starts any program.
type Admission interface {
	// AdmitRun sees the run's config and workflow as they will be used.
	AdmitRun(*runstate.State) error
	// AdmitExecutor sees each executor that the run, or a step of it, would use.
	AdmitExecutor(executor.Options) error
}

// Validate normalises req and reports what is wrong with it.
func (req *Request) Validate() error {
	if req.Workflow != "" {
		return req.validateWorkflow()
	}
	return req.Request.Validate()
}

// Orchestrate takes one agent through the gated loop.
//
// With a nil summary, the run could not start and no agent was paid for.
// With a summary and an error, it started and could not be brought to its end.
func Orchestrate(ctx context.Context, req harness.Request, progress harness.Progress) (*record.Summary, error) {
	r, err := Open(ctx, Request{Request: req}, progress)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.Start(ctx)
}

// Open returns a run that has not begun, and has written nothing. The caller closes it.
func Open(ctx context.Context, req Request, progress harness.Progress) (r *Run, err error) {
	if err := req.Validate(); err != nil {
		return nil, err
	}
	if req.Workflow != "" {
		source, err := flow.Open(req.Repo, req.Config)
		if err == nil {
			r, _, err = openWorkflow(ctx, source, req, progress)
		}
		return r, err
	}
	repo := req.Shared.Repo
	if repo == nil {
		if repo, err = checkpoint.Open(ctx, req.Repo); err != nil {
			return nil, err
		}
	}
	s, err := taskState(repo, req)
	if err != nil {
		req.Shared.close(repo)
		return nil, err
	}
	return newRun(repo, s, req.Shared, progress), nil
}

func (s Shared) close(repo *checkpoint.Repo) {
	if repo != s.Repo {
		_ = repo.Close()
	}
}

// taskState is newState under the repository's own config.
func taskState(repo *checkpoint.Repo, req Request) (*runstate.State, error) {
	if err := config.CheckNames(repo.Root, repo.Sub); err != nil {
		return nil, err
	}
	cfg, err := config.Load(repo.Root)
	if err != nil {
		return nil, err
	}
	return newState(repo, req, cfg)
}

// newState returns the state of a run that has not begun, with the task's own agent as its one step.
func newState(repo *checkpoint.Repo, req Request, cfg config.Config) (*runstate.State, error) {
	cwd, err := os.Getwd()
	if err = errors.Join(err, req.CheckGlobsIn(repo.Root, repo.Sub)); err != nil {
		return nil, err
	}
	if req.MockScript != "" && !filepath.IsAbs(req.MockScript) {
		req.MockScript = filepath.Join(cwd, req.MockScript)
	}
	if req.MockScript != "" && req.ExecutorCommand == "" {
		req.Executor = cmp.Or(req.Executor, "mock")
	}
	cfg = cfg.With(req.In(repo.Sub))
	task := harness.Masked(req.Task)
	s := &runstate.State{
		SchemaVersion: trace.SchemaVersion, Summary: record.NewSummary(cmp.Or(req.ID, trace.TaskID(task)), task, harness.Version()),
		Config: cfg, Sub: repo.Sub, StartDir: cwd, BaseRef: req.Base, Transcript: req.Transcript, Attempt: req.Attempt,
		Workflow: workflows.Single(*cfg.MaxLoops),
	}
	s.Summary.Type, s.Summary.MaxLoops = evidence.Task{Text: task, Type: req.Type}.Typed().Type, *cfg.MaxLoops
	s.Cursor, s.Apply = workflows.Start(s.Workflow, workflows.Meta{}), req.Apply && !s.InPlace()
	planExam(s)
	return s, nil
}
