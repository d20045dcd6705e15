package loop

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
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/fspath"
	"gateloop/internal/jsonc"
	"gateloop/trace"
	"gateloop/workflows"
)

func (req *Request) validateWorkflow() error {
	task := req.Task
	req.Task = cmp.Or(task, "none") // the task is optional
	err := req.Request.Validate()
	req.Task, req.OnMissingState = task, runstate.MissingState(strings.ToLower(string(req.OnMissingState)))
	if bad := config.OneOf(req.OnMissingState, runstate.Ask, runstate.Continue, runstate.Abort); bad != nil {
		err = errors.Join(err, fmt.Errorf("--on-missing-state: %w", bad))
	}
	if req.NoLogFile && req.LogDir+req.LogFile != "" {
		err = errors.Join(err, errors.New("--no-log-file contradicts --log-dir and --log-file; give one"))
	}
	return err
}

// RunWorkflow takes a workflow through the engine, or goes on with one. Its results are as those of [Orchestrate].
// It also returns the folder of the repository, which the workflow may have chosen.
func RunWorkflow(ctx context.Context, req Request, progress harness.Progress) (sum *record.Summary, dir string, err error) {
	if err := req.validateWorkflow(); err != nil {
		return nil, "", err
	}
	source, err := flow.Open(req.Repo, req.Config)
	if err != nil {
		return nil, "", err
	}
	if req.Resume != "" {
		return resumeWorkflow(ctx, source, req, progress)
	}
	r, dir, err := openWorkflow(ctx, source, req, progress)
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	sum, err = r.Start(ctx)
	return sum, dir, err
}

// openWorkflow loads a workflow, and opens the repository of its workdir, which it returns too.
func openWorkflow(ctx context.Context, source *flow.Source, req Request, progress harness.Progress) (_ *Run, dir string, err error) {
	w, problems := source.Load(req.Workflow)
	for _, warning := range problems.Warnings {
		progress.Tell(harness.Note{Kind: harness.Warning, Text: warning.Error()})
	}
	switch {
	case w == nil:
		return nil, "", jsonc.Join(problems.Errors)
	case w.NeedsTask && req.Task == "":
		return nil, "", fmt.Errorf("workflow %s needs a task; give one with --task", w.Name)
	}
	if dir, err = source.Workdir(req.Workdir, w.Workdir); err != nil {
		return nil, "", err
	}
	repo, plain, err := runs.OpenAnywhere(ctx, dir)
	if err != nil {
		return nil, "", err
	}
	var s *runstate.State
	cfg, err := source.ConfigFor(repo.Root)
	switch needsGit := req.Checkpoint == gates.Worktree || req.Base != ""; {
	case err != nil:
	case plain && needsGit:
		err = fmt.Errorf("--checkpoint %s and --base need a git repository with a commit, and %s is in none", gates.Worktree, dir)
	case plain:
		req.Checkpoint = gates.InPlace
		fallthrough
	default:
		s, err = workflowState(repo, w, req, cfg, dir)
	}
	if err != nil {
		req.Shared.close(repo)
		return nil, "", err
	}
	if plain {
		note := dir + " is in no git repository with a commit, so the workflow runs in place, and nothing is rolled back."
		s.Summary.Notes = append(s.Summary.Notes, note)
		progress.Tell(harness.Note{Kind: harness.Warning, Text: note})
	}
	return newRun(repo, s, req.Shared, progress), dir, nil
}

// workflowState is newState with the steps of w.
func workflowState(repo *checkpoint.Repo, w *workflows.Workflow, req Request, cfg config.Config, workdir string) (*runstate.State, error) {
	hasTask := req.Task != ""
	if req.Type == "" {
		req.Type = evidence.TaskType(w.Type)
	}
	if !hasTask {
		req.Task, req.ID = "Run the workflow "+w.Name, cmp.Or(req.ID, trace.TaskID(w.Name))
	}
	req.MaxLoops = cmp.Or(req.MaxLoops, &w.MaxLoops)
	s, err := newState(repo, req, cfg)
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
	s.Flow = &runstate.Flow{Flags: workflows.Settings{InitScript: req.InitScript}, Repo: fspath.Typed(s.StartDir, req.Repo)}
	if req.Config != "" {
		s.Flow.ConfigFile = fspath.Typed(s.StartDir, req.Config)
	}
	takeFlags(s.Flow, req)
	s.Summary.Workflow = &record.Workflow{Name: w.Name, Gated: !w.Ungated}

	s.Config.NoLogFile = req.NoLogFile || cfg.NoLogFile && req.LogDir+req.LogFile == ""
	name := fmt.Sprintf("gateloop-run-%s-%s.log", s.Summary.TaskID, now.Format("20060102-150405"))
	switch dir := cmp.Or(w.LogDir, cfg.LogDir); {
	case s.Config.NoLogFile:
	case req.LogFile != "":
		s.Flow.Log = fspath.Typed(s.StartDir, req.LogFile)
	case req.LogDir != "":
		s.Flow.Log = filepath.Join(fspath.Typed(s.StartDir, req.LogDir), name)
	case dir != "":
		s.Flow.Log = filepath.Join(fspath.Typed(workdir, dir), name)
	}
	if w.Ungated {
		s.Summary.Notes = append(s.Summary.Notes, `The workflow turns the gate off ("gate": false), so the result rests on the agents' word alone.`)
		if req.Holdout != "" {
			return nil, fmt.Errorf("workflow %s can have no holdout, as it turns the gate off", w.Name)
		}
		return s, skipExam(s, req.ExamOptions, "it turns the gate off")
	} else if !hasTask {
		return s, skipExam(s, req.ExamOptions, "it was given no --task to write one from")
	}
	return s, nil
}

// takeFlags lays the flags of a request over those that f has from earlier ones.
func takeFlags(f *runstate.Flow, req Request) {
	over := settingsOf(req.Options)
	over.OpenCode = req.OpenCode
	f.Flags, f.OnMissingState = f.Flags.With(over), cmp.Or(req.OnMissingState, f.OnMissingState)
}
