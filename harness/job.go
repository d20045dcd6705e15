package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/trace"
	"gateloop/trace/jsonc"
	"gateloop/trace/secret"
)

// Job is one of many tasks: for orchestrate or, if it names one, for a workflow. Its ID must be set.
type Job struct {
	Request
	Workflow string `json:"workflow,omitempty"`
	// Attempts is how many runs compete, and Executors, if there are several, take turns among them.
	Attempts  int      `json:"attempts,omitempty"`
	Executors []string `json:"executors,omitempty"`
}

// Compete runs a job of several attempts on its own. Its budgets cover them all.
func Compete(ctx context.Context, job Job, progress Progress) (*record.Summary, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	p, err := OpenPool(ctx, job.Repo, 0, job.Options)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	job.ID = cmp.Or(job.ID, TaskID(job.Task))
	if err := p.Vet(ctx, job); err != nil {
		return nil, err
	}
	return p.Run(ctx, job, false, progress)
}

// TaskID returns the id that a task's run gets. No secret is spelled in it.
func TaskID(task string) string { return trace.TaskID(secret.NewMasker(os.Environ()).String(task)) }

// Vet reports all that would keep the job from starting, and starts nothing.
func (p *Pool) Vet(ctx context.Context, job Job) error {
	rivals, err := job.rivals()
	if rivals != nil || err != nil {
		for _, rival := range rivals[:min(len(rivals), max(len(job.Executors), 1))] {
			err = errors.Join(err, p.Vet(ctx, rival))
		}
		return err
	}
	cfg, err := config.Load(p.repo.Root)
	if err != nil {
		return err
	}
	req := WorkflowRequest{Request: job.Request, Workflow: job.Workflow}
	if err := req.validate(); err != nil {
		return err
	}
	var s *State
	if job.Workflow == "" {
		if err := CheckTask(job.Task); err != nil {
			return err
		}
		s, err = newState(p.repo, req.Request, cfg)
	} else {
		s, err = p.workflowState(req, cfg)
	}
	if err != nil {
		return err
	}
	if s.Config.Checkpoint == gates.InPlace {
		return errors.New("runs side by side need a worktree each, so the checkpoint cannot be none")
	}
	if job.Base != "" {
		if _, err := p.repo.MergeBase(ctx, job.Base); err != nil {
			return err
		}
	}
	s.pool = p
	if err := newRun(p.repo, s, nil).vetExecutors(ctx); err != nil {
		return err
	}
	tree, err := p.base()
	if err != nil {
		return err
	}
	j, err := judge.New(p.repo, tree, evidence.Task{}, s.Config)
	if err != nil || s.Workflow.Ungated || s.setsEnvironment() {
		return err
	}
	return j.Runner.Preflight(ctx, j.Checks(ctx, nil))
}

func (p *Pool) workflowState(req WorkflowRequest, cfg config.Config) (*State, error) {
	source, err := flow.Open(req.Repo, "")
	if err != nil {
		return nil, err
	}
	w, problems := source.Load(req.Workflow)
	switch {
	case w == nil:
		return nil, jsonc.Join(problems.Errors)
	case w.NeedsTask && req.Task == "":
		return nil, fmt.Errorf("workflow %s needs a task", w.Name)
	}
	return newWorkflowState(p.repo, w, req, cfg, p.repo.Root)
}

// vetExecutors is chooseExecutor, but for a workflow whose init_script may be what provides them.
func (r *run) vetExecutors(ctx context.Context) error {
	if r.state.setsEnvironment() {
		return nil
	}
	return r.chooseExecutor(ctx)
}

// setsEnvironment reports whether the run has an init_script that applies to the whole process.
func (s *State) setsEnvironment() bool {
	return s.Flow != nil && cmp.Or(s.Flow.Flags.InitScript, s.Workflow.Settings.InitScript, s.Config.InitScript) != ""
}

// Done returns the summary of the job's run, if that came to a verdict. With resumable, there is one that stopped short of it.
func Done(store trace.Store, job Job) (sum *record.Summary, resumable bool) {
	sum, err := record.Load(store, store.Record(job.ID))
	switch {
	case err != nil:
		return nil, job.Attempts > 1 || len(job.Executors) > 1 // each attempt may have its own
	case job.Task != "" && sum.Task != secret.NewMasker(os.Environ()).String(job.Task), (sum.Workflow == nil) != (job.Workflow == ""):
		return nil, false
	case sum.Status == record.Finished && !slices.ContainsFunc(sum.Findings, gates.Finding.ExecutorFailed):
		return sum, false
	}
	return nil, sum.Status != record.Aborted
}

// Run runs a job, or with goOn resumes its run. Its results are as those of [Orchestrate].
func (p *Pool) Run(ctx context.Context, job Job, goOn bool, progress Progress) (*record.Summary, error) {
	if rivals, err := job.rivals(); err != nil {
		return nil, err
	} else if rivals != nil {
		return p.compete(ctx, job, rivals, goOn, progress)
	}
	job.pool = p
	req := WorkflowRequest{Request: job.Request, Workflow: job.Workflow}
	defer p.claimEnvironment(req)()
	switch {
	case goOn:
		more := WorkflowRequest{Request: Request{pool: p, Options: config.Options{Executor: job.Executor, ExecutorCommand: job.ExecutorCommand, Model: job.Model, Agent: job.Agent}}}
		return resume(ctx, job.Repo, job.ID, more, nil, progress)
	case job.Workflow != "":
		sum, _, err := RunWorkflow(ctx, req, progress)
		return sum, err
	}
	if err := job.Validate(); err != nil {
		return nil, err
	}
	return orchestrate(ctx, p.repo, job.Request, progress)
}

// claimEnvironment has a workflow with an init_script run alone, and undoes what the script sets.
func (p *Pool) claimEnvironment(req WorkflowRequest) (release func()) {
	if req.Workflow != "" {
		cfg, _ := config.Load(p.repo.Root) // what is wrong shows when the job runs
		if s, err := p.workflowState(req, config.Defaults().With(cfg.Options)); err == nil && (s.setsEnvironment() || cfg.InitScript != "") {
			p.environment.Lock()
			before := os.Environ()
			return func() {
				os.Clearenv()
				for _, entry := range before {
					name, value, _ := strings.Cut(entry, "=")
					_ = os.Setenv(name, value) // it was valid before
				}
				p.environment.Unlock()
			}
		}
	}
	p.environment.RLock()
	return p.environment.RUnlock
}

// WithExecutors returns the job for one executor, or for several that compete.
func (job Job) WithExecutors(names []string) Job {
	if job.Executors = names; len(names) < 2 {
		job.Executor, job.Executors = strings.Join(names, ""), nil
	}
	return job
}
