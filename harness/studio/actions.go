package studio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness"
	"gateloop/harness/apply"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/harness/review"
	"gateloop/harness/runs"
	"gateloop/internal/secret"
	"gateloop/trace"
)

// uncancelled returns a context that closing the page does not cancel.
func uncancelled(r *http.Request) context.Context { return context.WithoutCancel(r.Context()) }

// formText returns a form's text with the line ends that a browser gives it undone.
func formText(r *http.Request, key string) string {
	return strings.ReplaceAll(r.FormValue(key), "\r\n", "\n")
}

// unchanged refuses an action on another run, or another ending of it, than the page showed.
func unchanged(r *http.Request, v *runView) error {
	if r.FormValue("seen") != v.Stamp() {
		return fmt.Errorf("%s has changed since this page was loaded; reload it, and look again", v.Name)
	}
	return nil
}

// Stamp differs whenever the run's record has been written again.
func (v *runView) Stamp() string { return v.UpdatedAt.Format(time.RFC3339Nano) }

func (s *Server) review(w http.ResponseWriter, r *http.Request, v *runView) error {
	answer := record.Answer(r.FormValue("answer"))
	if answer != record.Approved && answer != record.Rejected {
		return errors.New("choose Approve or Reject")
	}
	if err := unchanged(r, v); err != nil {
		return err
	}
	if _, err := review.Add(uncancelled(r), s.dir, v.Name, answer, formText(r, "reason")); err != nil {
		return err
	}
	return s.goTo(w, v.Link("overview"))
}

func (s *Server) apply(w http.ResponseWriter, r *http.Request, v *runView) error {
	if err := unchanged(r, v); err != nil {
		return err
	}
	result, err := apply.Run(uncancelled(r), s.dir, v.Name, apply.Options{Branch: strings.TrimSpace(r.FormValue("branch"))})
	if err != nil {
		return err
	}
	return fragment(w, http.StatusOK, "applied", result)
}

func (s *Server) stop(w http.ResponseWriter, r *http.Request, v *runView) error {
	when := runs.AfterStep
	if r.FormValue("when") == string(runs.Now) {
		when = runs.Now
	}
	if err := runs.Stop(uncancelled(r), s.dir, v.Name, when); err != nil {
		return err
	}
	return s.goTo(w, v.Link("log"))
}

// flags returns the command line's flags for those of the named fields that are filled in.
func flags(r *http.Request, names ...string) (args []string) {
	for _, name := range names {
		if value := strings.TrimSpace(r.FormValue(name)); value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

func (s *Server) resume(w http.ResponseWriter, r *http.Request, v *runView) error {
	reopened := func(sum *record.Summary) bool { return sum.UpdatedAt.After(v.UpdatedAt) }
	return s.launch(w, r, v.record.ID, append([]string{"resume", v.Name}, flags(r, "max-loops", "max-tokens", "max-cost", "max-time")...), "", reopened)
}

// startView is the form that starts a run.
type startView struct {
	Workflow  string
	Workflows []flow.Entry
	// Default is the config's executor, and Installed the agent CLIs that are here.
	Default   string
	Installed []string
}

func (s *Server) showStart(w http.ResponseWriter, r *http.Request) error {
	source, err := flow.Open(s.dir, "")
	if err != nil {
		return err
	}
	v := startView{Workflow: r.FormValue("workflow"), Default: cmp.Or(source.Config.Executor, source.Config.ExecutorCommand)}
	v.Workflows = source.Check(s.workflowNames(source)...).Workflows
	for _, name := range executor.Names() {
		if _, err := executor.New(r.Context(), executor.Options{Name: name, Repo: s.project.root, StartDir: s.dir}); err == nil {
			v.Installed = append(v.Installed, name)
		}
	}
	return s.page(w, http.StatusOK, frame{Title: "New run", Section: "start"}, "start", v)
}

func (s *Server) start(w http.ResponseWriter, r *http.Request) error {
	task, name := strings.TrimSpace(formText(r, "task")), r.FormValue("workflow")
	args, id := []string{"orchestrate", "-"}, trace.TaskID(secret.NewMasker(os.Environ()).String(task))
	if name == "" || task != "" {
		if err := harness.CheckTask(task); err != nil {
			return err
		}
	}
	if name != "" {
		title, err := s.runnable(r.Context(), name)
		if err != nil {
			return err
		}
		if args = []string{"workflow", "run", "--workflow=" + name}; task == "" {
			id = trace.TaskID(title)
		} else {
			args = append(args, "--task=-")
		}
	}
	args = slices.Concat(args, []string{"--id=" + id}, flags(r, "executor", "model", "type", "max-loops", "max-cost"))
	if s.project.store.Live(id) {
		return fmt.Errorf("run %s is running already; wait for it, or stop it", id)
	}
	asked := time.Now()
	return s.launch(w, r, id, args, task, func(sum *record.Summary) bool { return sum.StartedAt.After(asked) })
}

// runnable returns the name that a workflow gives itself, if it works within the project.
func (s *Server) runnable(ctx context.Context, name string) (string, error) {
	source, err := flow.Open(s.dir, "")
	if err != nil {
		return "", err
	}
	if _, err = s.workflowFile(source, name); err != nil {
		return "", err
	}
	workflow, problems := source.Load(name)
	if workflow == nil {
		return "", s.withheld(problems.Errors)[0]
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

// launch runs a command of Gateloop's in a session of its own, so that it outlives the page and the studio.
// It answers once the run's record shows that it has begun, or with what the command said if it ends before.
func (s *Server) launch(w http.ResponseWriter, r *http.Request, id string, args []string, stdin string, begun func(*record.Summary) bool) error {
	ended := make(chan error, 1)
	go func() {
		spec := proc.Spec{Argv: append([]string{s.program}, args...), Dir: s.dir, Stdin: strings.NewReader(stdin), Stdout: io.Discard}
		_, err := proc.Output(context.Background(), spec)
		ended <- err
	}()
	for {
		var failure error
		select {
		case <-r.Context().Done():
			return r.Context().Err()
		case <-time.After(50 * time.Millisecond):
		case err := <-ended:
			if exit, ok := errors.AsType[*proc.ExitError](err); ok {
				err = nil
				if exit.Stderr != "" {
					err = errors.New(strings.TrimPrefix(exit.Stderr, "gateloop: "))
				}
			}
			failure = cmp.Or(err, fmt.Errorf("%s has nothing left to do within its limits", id))
		}
		if sum, err := s.project.load(s.project.store.Record(id)); err == nil && begun(sum) {
			return s.goTo(w, "runs/"+id+"/log")
		}
		if failure != nil {
			return failure
		}
	}
}
