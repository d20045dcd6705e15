package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/workflows"
)

// MissingState is what to do about a step that gives no update, even after the corrections.
type MissingState string

// The answers to a missing update. Ask aborts where there is nobody to ask.
const (
	Ask      MissingState = "ask"
	Continue MissingState = "continue"
	Abort    MissingState = "abort"
)

// WorkflowRequest is one run of a workflow. Its Task may be empty, and its Repo is where the config and the agents are looked for.
type WorkflowRequest struct {
	Request
	// Workflow is a name or a path. Resume, in its place, is a run's id or its log.
	Workflow, Resume string
	// Config is the path of a config to use in place of the usual one.
	Config, Workdir, InitScript string
	OpenCode                    executor.OpenCodeDefaults
	OnMissingState              MissingState
	LogDir, LogFile             string
	NoLogFile                   bool

	// job is the batch's task that is being resumed, if one is.
	job *Job
}

// Flow is what a run of a workflow stores beyond any run's state.
type Flow struct {
	// Flags lie over the workflow's settings, and under each step's own.
	Flags          workflows.Settings `json:"flags"`
	OnMissingState MissingState       `json:"onMissingState,omitempty"`
	// Repo and ConfigFile are where the workflow and its config were read from.
	Repo       string `json:"repo,omitempty"`
	ConfigFile string `json:"configFile,omitempty"`
	// Log is the path of a copy of the log.
	Log string `json:"log,omitempty"`
	// Calls counts the calls of agents and scripts, to number their folders.
	Calls int `json:"calls"`
	// StepStart is the tree before the step that is under way, if one is.
	StepStart checkpoint.ID `json:"stepStart,omitempty"`
}

func (req *WorkflowRequest) validate() error {
	// The task is optional.
	whole := req.Request
	whole.Task = cmp.Or(req.Task, "none")
	err := whole.Validate()
	whole.Task = req.Task
	req.Request = whole

	req.OnMissingState = MissingState(strings.ToLower(string(req.OnMissingState)))
	if bad := config.OneOf(req.OnMissingState, Ask, Continue, Abort); bad != nil {
		err = errors.Join(err, fmt.Errorf("--on-missing-state: %w", bad))
	}
	if req.NoLogFile && req.LogDir+req.LogFile != "" {
		err = errors.Join(err, errors.New("--no-log-file contradicts --log-dir and --log-file; give one"))
	}
	return err
}

// RunWorkflow takes a workflow through the engine, or goes on with one. Its results are as those of [Orchestrate].
// It also returns the folder of the repository, which the workflow may have chosen.
//
// An init_script changes this process's environment, so that the agents, the scripts and the checks all have it.
func RunWorkflow(ctx context.Context, req WorkflowRequest, progress Progress) (sum *record.Summary, dir string, err error) {
	if err := req.validate(); err != nil {
		return nil, "", err
	}
	source, err := flow.Open(req.Repo, req.Config)
	if err != nil {
		return nil, "", err
	}
	if req.Resume != "" {
		return resumeWorkflow(ctx, source, req, progress)
	}
	repo, s, dir, err := openWorkflow(ctx, source, req, progress)
	if err != nil {
		return nil, "", err
	}
	defer repo.Close()
	sum, err = start(ctx, repo, s, progress)
	return sum, dir, err
}

// openWorkflow loads a workflow, opens the repository of its workdir, and returns the state of a run that has not begun.
func openWorkflow(ctx context.Context, source *flow.Source, req WorkflowRequest, progress Progress) (_ *checkpoint.Repo, s *State, dir string, err error) {
	w, problems := source.Load(req.Workflow)
	for _, warning := range problems.Warnings {
		progress.tell(Note{Kind: Warning, Text: warning.Error()})
	}
	switch {
	case w == nil:
		return nil, nil, "", jsonc.Join(problems.Errors)
	case w.NeedsTask && req.Task == "":
		return nil, nil, "", fmt.Errorf("workflow %s needs a task; give one with --task", w.Name)
	}
	if dir, err = source.Workdir(req.Workdir, w.Workdir); err != nil {
		return nil, nil, "", err
	}
	repo, plain, err := openAnywhere(ctx, dir)
	if err != nil {
		return nil, nil, "", err
	}
	defer func() {
		if err != nil {
			_ = repo.Close()
		}
	}()
	cfg, err := source.ConfigFor(repo.Root)
	if err != nil {
		return nil, nil, "", err
	}
	if plain {
		if req.Checkpoint == gates.Worktree || req.Base != "" {
			return nil, nil, "", fmt.Errorf("--checkpoint %s and --base need a git repository with a commit, and %s is in none", gates.Worktree, dir)
		}
		req.Checkpoint = gates.InPlace
	}
	if s, err = newWorkflowState(repo, w, req, cfg, dir); err != nil {
		return nil, nil, "", err
	}
	if plain {
		note := dir + " is in no git repository with a commit, so the workflow runs in place, and nothing is rolled back."
		s.Summary.Notes = append(s.Summary.Notes, note)
		progress.tell(Note{Kind: Warning, Text: note})
	}
	return repo, s, dir, nil
}

// openAnywhere opens the repository around dir, or else dir as a plain folder.
func openAnywhere(ctx context.Context, dir string) (repo *checkpoint.Repo, plain bool, err error) {
	repo, err = checkpoint.Open(ctx, dir)
	if plain = errors.Is(err, checkpoint.ErrNoRepository) || errors.Is(err, checkpoint.ErrNoCommit); plain {
		repo, err = checkpoint.OpenPlain(ctx, dir)
	}
	return repo, plain, err
}

func newWorkflowState(repo *checkpoint.Repo, w *workflows.Workflow, req WorkflowRequest, cfg config.Config, workdir string) (*State, error) {
	hasTask := req.Task != ""
	if req.Type == "" {
		req.Type = evidence.TaskType(w.Type)
	}
	if !hasTask {
		req.Task, req.ID = "Run the workflow "+w.Name, cmp.Or(req.ID, trace.TaskID(w.Name))
	}
	req.MaxLoops = cmp.Or(req.MaxLoops, &w.MaxLoops)
	if req.MockScript != "" && req.ExecutorCommand == "" {
		req.Executor = cmp.Or(req.Executor, "mock")
	}
	s, err := newState(repo, req.Request, cfg)
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	// Agents name branches after the run id, so unlike the record's id it differs in every run.
	meta := workflows.Meta{RunID: now.Format("20060102-150405Z-") + strings.ToLower(rand.Text()[:6]), StartedAt: now.Format(time.RFC3339)}
	if hasTask {
		meta.Task = s.Summary.Task
	} else { // a workflow's name says nothing of the work
		s.Summary.Type = cmp.Or(req.Type, evidence.Auto)
	}
	w.MaxLoops = s.Summary.MaxLoops
	s.Workflow, s.Cursor = w, workflows.Start(w, meta)
	s.Flow = &Flow{Flags: workflows.Settings{InitScript: req.InitScript}, Repo: flow.Path(s.StartDir, req.Repo)}
	if req.Config != "" {
		s.Flow.ConfigFile = flow.Path(s.StartDir, req.Config)
	}
	s.Flow.adopt(req)
	s.Summary.Workflow = &record.Workflow{Name: w.Name, Gated: !w.Ungated}

	s.Config.NoLogFile = req.NoLogFile || cfg.NoLogFile && req.LogDir+req.LogFile == ""
	name := fmt.Sprintf("gateloop-run-%s-%s.log", s.Summary.TaskID, now.Format("20060102-150405"))
	switch dir := cmp.Or(w.LogDir, cfg.LogDir); {
	case s.Config.NoLogFile:
	case req.LogFile != "":
		s.Flow.Log = flow.Path(s.StartDir, req.LogFile)
	case req.LogDir != "":
		s.Flow.Log = filepath.Join(flow.Path(s.StartDir, req.LogDir), name)
	case dir != "":
		s.Flow.Log = filepath.Join(flow.Path(workdir, dir), name)
	}
	if w.Ungated {
		s.Summary.Notes = append(s.Summary.Notes, `The workflow turns the gate off ("gate": false), so the result rests on the agents' word alone.`)
	}
	return s, nil
}

// adopt takes the flags of a request, over any of an earlier sitting.
func (f *Flow) adopt(req WorkflowRequest) {
	over := settingsOf(req.Options)
	over.OpenCode = req.OpenCode
	f.Flags, f.OnMissingState = f.Flags.With(over), cmp.Or(req.OnMissingState, f.OnMissingState)
}

func resumeWorkflow(ctx context.Context, source *flow.Source, req WorkflowRequest, progress Progress) (*record.Summary, string, error) {
	dir, err := source.Workdir(req.Workdir, "")
	if err != nil {
		return nil, "", err
	}
	id, dir, err := flow.RunOf(req.Resume, dir)
	if err != nil {
		return nil, "", err
	}
	if req.Task+req.InitScript+req.LogDir+req.LogFile != "" {
		progress.tell(Note{Kind: Warning, Text: "a resumed run keeps its task, its init_script and its log"})
	}
	if len(source.Config.ResumeReasons) == 0 {
		source.Config.ResumeReasons = nil
	}
	sum, err := resume(ctx, dir, id, req, source.Config.ResumeReasons, progress)
	return sum, dir, err
}

// reopenWorkflow reports whether a workflow's run has anything left to do, and readies it if so.
func (s *State) reopenWorkflow(req WorkflowRequest, raised bool) (bool, error) {
	sum, allowed := &s.Summary, s.Config.ResumeReasons
	s.Flow.adopt(req)
	s.Apply = s.Apply || req.Apply && s.Config.Checkpoint == gates.Worktree
	reason := cmp.Or(sum.Workflow.TerminationReason, workflows.Stopped)
	switch {
	case sum.Finalized():
		return false, nil
	case !s.mayResume(reason):
		return false, fmt.Errorf("%s ended with %s, which the config's resume_reasons (%s) do not allow to be resumed", sum.TaskID, reason, strings.Join(allowed, ", "))
	case reason == workflows.MaxLoopsReached && sum.MaxLoops <= s.iteration():
		return false, fmt.Errorf("%s has had its %d rounds; give a higher --max-loops", sum.TaskID, s.iteration())
	case sum.Status == record.Finished && !raised:
		return false, nil
	case s.Cursor.Ended() && (sum.Status == record.Finished || sum.Status == record.Aborted):
		s.Cursor.Reopen()
	}
	s.Waited, sum.Workflow.TerminationReason, sum.Workflow.Detail = 0, "", ""
	return true, nil
}

// mayResume reports whether the config's resume_reasons allow it.
func (s *State) mayResume(reason string) bool {
	allowed := s.Config.ResumeReasons
	return len(allowed) == 0 || text.HasAnyPrefix(reason, allowed...)
}

// InitScript returns the init_script that applies to the whole run, and so to its checks, or "".
func (s *State) InitScript() string {
	if s.Flow == nil || s.Workflow == nil {
		return ""
	}
	return cmp.Or(s.Flow.Flags.InitScript, s.Workflow.Settings.InitScript, s.Config.InitScript)
}
