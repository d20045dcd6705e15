package studio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"gateloop/harness"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/internal/jsonc"
	"gateloop/trace"
)

// startView is the form that starts a run.
type startView struct {
	Workflow  string
	Workflows []flow.Entry
	Agents    agentChoices
	// Exam is true if the config asks for one, and Examiner names the config's.
	Exam     bool
	Examiner string
	Starting startingView
}

func (s *Server) showStart(w http.ResponseWriter, r *http.Request) error {
	source, err := flow.Open(s.dir, "")
	if err != nil {
		return err
	}
	cfg := source.Config
	v := startView{Workflow: r.FormValue("workflow"), Agents: agentsOf(cfg), Exam: cfg.WantsExam(), Starting: s.project.starting("")}
	if cfg.Examiner+cfg.ExaminerCommand != "" {
		v.Examiner = agentsOf(cfg.ForExaminer("", "")).Config
	}
	if v.Workflow != "" { // whoever asked for it must not get another run in its place
		if _, err := s.runnable(r.Context(), source, v.Workflow); err != nil {
			return s.page(w, http.StatusUnprocessableEntity, frame{Title: "New run", Section: "start"}, "not-runnable", notRunnable{v.Workflow, err})
		}
	}
	v.Workflows = source.Check(s.workflowNames(source)...).Workflows
	return s.page(w, http.StatusOK, frame{Title: "New run", Section: "start"}, "start", v)
}

// notRunnable is a workflow that was asked for, and why it does not start.
type notRunnable struct {
	Name string
	Err  error
}

// Exists reports whether there is a workflow to mend.
func (n notRunnable) Exists() bool { return !errors.As(n.Err, new(notFound)) }

func (s *Server) start(w http.ResponseWriter, r *http.Request) error {
	source, err := flow.Open(s.dir, "")
	if err != nil {
		return err
	}
	task, name := strings.TrimSpace(formText(r, "task")), r.FormValue("workflow")
	if !r.Form.Has("workflow") {
		return errors.New("choose who does the work: one agent, or a workflow")
	}
	if err := harness.CheckTask(task); err != nil && (name == "" || task != "") {
		return about(w, "task", err)
	}
	args, id := []string{"orchestrate", "-"}, harness.TaskID(task)
	if name != "" {
		title, err := s.runnable(r.Context(), source, name)
		if err != nil {
			return err
		}
		if args = []string{"workflow", "run", "--workflow=" + name}; task == "" {
			id = trace.TaskID(title)
		} else {
			args = append(args, "--task=-")
		}
	}
	id = cmp.Or(strings.TrimSpace(r.FormValue("id")), id)
	if err := trace.CheckID(id); err != nil {
		return about(w, "id", err)
	}
	if s.project.store.Live(id) {
		return about(w, "id", fmt.Errorf("run %s is running already; wait for it, stop it, or give this one another %s", id, quoted("id")))
	}
	args = slices.Concat(args, []string{"--id=" + id}, examFlags(r, source.Config.WantsExam()),
		flags(r, "executor", "model", "type", "max-loops", "max-cost", "max-tokens", "max-time", "timeout"))
	asked := time.Now()
	return s.launch(w, r, id, args, task, func(sum *record.Summary) bool { return sum.StartedAt.After(asked) })
}

// examFlags returns the flags for what the form changes about the config's exam. A workflow that can have none gives way only to the config.
func examFlags(r *http.Request, byDefault bool) []string {
	switch wanted := r.Form.Has("exam"); {
	case !wanted:
		return []string{"--exam=false"}
	case byDefault:
		return flags(r, "examiner")
	}
	return append(flags(r, "examiner"), "--exam")
}

// runnable returns the name that a workflow gives itself, if it has no errors and works within the project.
func (s *Server) runnable(ctx context.Context, source *flow.Source, name string) (string, error) {
	if _, err := s.workflowFile(source, name); err != nil {
		return "", err
	}
	workflow, problems := source.Load(name)
	if workflow == nil {
		return "", jsonc.Join(s.shown(problems.Errors))
	}
	dir, err := source.Workdir("", workflow.Workdir)
	if err == nil {
		dir, err = runs.Root(ctx, dir)
	}
	if err == nil && dir != s.project.root {
		err = fmt.Errorf("%s works in %s, outside this project; run it from a terminal, and open a studio there", name, dir)
	}
	return workflow.Name, err
}
