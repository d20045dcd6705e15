package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/workflows"
)

// Job is one of many tasks: for orchestrate or, if it names one, for a workflow. Its ID must be set.
type Job struct {
	Request
	Workflow string `json:"workflow,omitempty"`
	// Attempts is how many runs compete, and Executors, if there are several, take turns among them.
	Attempts  int      `json:"attempts,omitempty"`
	Executors []string `json:"executors,omitempty"`
}

// CheckScript refuses a mock script that none of the job's executors would play.
func (job Job) CheckScript() error {
	plays := func(name string) bool { return name == "" || strings.EqualFold(strings.TrimSpace(name), "mock") }
	names := job.Executors
	if len(names) == 0 {
		names = []string{job.Executor}
	}
	if job.MockScript != "" && (job.ExecutorCommand != "" || !slices.ContainsFunc(names, plays)) {
		return errors.New("--mock-script is for the mock, but another executor or a command is chosen: drop the script, or choose --executor mock alone")
	}
	return nil
}

// Compete runs a job of several attempts on its own. Its budgets cover them all.
func Compete(ctx context.Context, job Job, progress Progress) (*record.Summary, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	p, err := OpenPool(ctx, job.Repo, 0, config.Options{})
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
func (p *Pool) Vet(ctx context.Context, job Job) error { return p.vetAll(ctx, job, true) }

// VetPortable is Vet for a job that another machine is to run, so it looks for no program.
func (p *Pool) VetPortable(ctx context.Context, job Job) error { return p.vetAll(ctx, job, false) }

func (p *Pool) vetAll(ctx context.Context, job Job, here bool) error {
	rivals, err := job.rivals()
	if rivals != nil || err != nil {
		// Each executor has a turn among the last, whose ids are the longest.
		for _, rival := range rivals[max(len(rivals)-max(len(job.Executors), 1), 0):] {
			err = errors.Join(err, p.vetAll(ctx, rival, here))
		}
		return err
	}
	if _, err := job.request(p); err != nil {
		return err
	}
	options := job
	options.ID, options.Task = "", fmt.Sprint(job.Task != "", here)
	key, err := json.Marshal(options)
	if err != nil {
		return err
	}
	answer, known := p.vetted.Load(string(key))
	if !known {
		answer = p.vet(ctx, job, here)
		p.vetted.Store(string(key), answer)
	}
	err, _ = answer.(error)
	return err
}

// vet takes the steps of start that change nothing.
func (p *Pool) vet(ctx context.Context, job Job, here bool) error {
	repo, s, release, err := p.open(ctx, job, nil)
	if err != nil {
		return err
	}
	defer release()
	r := newRun(repo, s, nil)
	if err := r.fixBase(ctx); err != nil || !here || s.InitScript() != "" { // which may be what provides the programs
		return err
	}
	if s.Flow != nil {
		s.Flow.Log = ""
	}
	if err := r.chooseExecutor(ctx); err != nil {
		return err
	}
	return r.prepare(ctx)
}

// ConfigOf returns the config that the job's run would have.
func (p *Pool) ConfigOf(ctx context.Context, job Job) (config.Config, error) {
	_, s, release, err := p.open(ctx, job, nil)
	if err != nil {
		return config.Config{}, err
	}
	release()
	return s.Config, nil
}

// request returns the job as a valid request of the pool's.
func (job Job) request(p *Pool) (WorkflowRequest, error) {
	req := WorkflowRequest{Request: job.Request, Workflow: job.Workflow}
	if req.pool = p; job.Workflow == "" {
		err := req.Validate()
		return req, err
	}
	err := req.validate()
	return req, err
}

// open returns the state of the job's run before it begins, and the repository to run it in.
func (p *Pool) open(ctx context.Context, job Job, progress Progress) (repo *checkpoint.Repo, s *State, release func(), err error) {
	req, err := job.request(p)
	if err != nil {
		return nil, nil, nil, err
	}
	repo, release = p.repo, func() {}
	if job.Workflow == "" {
		s, err = taskState(repo, req.Request)
	} else if source, failure := flow.Open(req.Repo, ""); failure != nil {
		err = failure
	} else if repo, s, _, err = openWorkflow(ctx, source, req, progress); err == nil {
		release = func() { _ = repo.Close() }
	}
	switch {
	case err != nil:
	case repo.Root != p.repo.Root:
		err = fmt.Errorf("the workdir of workflow %s is in %s, and a batch keeps to its own repository; run the batch there", job.Workflow, repo.Root)
	case s.Config.Checkpoint == gates.InPlace:
		err = errors.New("runs side by side need a worktree each, so the checkpoint cannot be none")
	default:
		return repo, s, release, nil
	}
	release()
	return nil, nil, nil, err
}

// Done returns the summary of the job's run, if that came to its end. With resumable, there is one that stopped short of it.
func Done(store trace.Store, job Job) (sum *record.Summary, resumable bool) {
	rec := store.Record(job.ID)
	sum, err := record.Load(store, rec)
	switch {
	case err != nil:
		return nil, job.Attempts > 1 || len(job.Executors) > 1 // each attempt may have its own
	case job.Task != "" && sum.Task != secret.NewMasker(os.Environ()).String(job.Task), (sum.Workflow == nil) != (job.Workflow == ""):
		return nil, false
	case sum.Accepted():
		return sum, false
	}
	s, err := loadState(rec)
	switch {
	case err != nil:
		return nil, false
	case sum.Status == record.Finished && !slices.ContainsFunc(sum.Findings, gates.Finding.ExecutorFailed) && !s.cutShort(sum):
		return sum, false
	case sum.Workflow == nil:
		return nil, true
	case sum.Workflow.TerminationReason == workflows.MaxLoopsReached: // with the gate off, there is no verdict
		return sum, false
	}
	return nil, s.mayResume(cmp.Or(sum.Workflow.TerminationReason, workflows.Stopped))
}

// cutShort reports whether the run, which sum sums up, had work left when other runs had spent the budget.
func (s *State) cutShort(sum *record.Summary) bool {
	if !s.Starved || !sum.Reviewable() || sum.Review() != nil {
		return false
	}
	return sum.Workflow != nil && sum.Workflow.TerminationReason == budgetSpent ||
		slices.ContainsFunc(sum.Findings, func(f gates.Finding) bool { return f.Blocking && f.Action.Loops() })
}

// Run runs a job, or with goOn resumes its run. Its results are as those of [Orchestrate].
func (p *Pool) Run(ctx context.Context, job Job, goOn bool, progress Progress) (*record.Summary, error) {
	if rivals, err := job.rivals(); err != nil {
		return nil, err
	} else if rivals != nil {
		return p.runAttempts(ctx, job, rivals, goOn, progress)
	}
	if goOn {
		more := config.Options{Executor: job.Executor, ExecutorCommand: job.ExecutorCommand, Model: job.Model, Agent: job.Agent, Timeout: job.Timeout}
		return p.resumeWith(ctx, job.ID, WorkflowRequest{Request: Request{Options: more}, job: &job}, progress)
	}
	repo, s, release, err := p.open(ctx, job, progress)
	if err != nil {
		return nil, err
	}
	defer release()
	defer p.claimEnvironment(s.InitScript() != "")()
	return start(ctx, repo, s, progress)
}

func (p *Pool) resume(ctx context.Context, id string, more config.Options, progress Progress) (*record.Summary, error) {
	return p.resumeWith(ctx, id, WorkflowRequest{Request: Request{Options: more}}, progress)
}

func (p *Pool) resumeWith(ctx context.Context, id string, more WorkflowRequest, progress Progress) (*record.Summary, error) {
	s, err := loadState(trace.NewStore(p.repo.Root).Record(id))
	if err != nil {
		return nil, err
	}
	defer p.claimEnvironment(s.InitScript() != "")()
	more.pool = p
	return resume(ctx, p.repo.Root, id, more, nil, progress)
}

// WithExecutors returns the job for one executor, or for several that compete.
func (job Job) WithExecutors(names []string) Job {
	if job.Executors = names; len(names) < 2 {
		job.Executor, job.Executors = strings.Join(names, ""), nil
	}
	return job
}
