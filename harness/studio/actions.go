package studio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/harness/apply"
	"gateloop/harness/record"
	"gateloop/harness/review"
	"gateloop/harness/runs"
)

// workRoutes are those of starting and following runs.
func (s *Server) workRoutes() map[string]func(http.ResponseWriter, *http.Request) error {
	return map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /runs/{name}/follow":    s.onRun(follow),
		"GET /starting":              s.showStarting,
		"POST /starting/{name}/stop": s.stopStarting,
	}
}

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
					err = errors.New(lastError(exit.Stderr))
				}
			}
			failure = cmp.Or(err, fmt.Errorf("%s has nothing left to do within its limits", id))
		}
		if sum, err := s.project.load(s.project.store.Record(id)); err == nil && begun(sum) {
			return s.goTo(w, "runs/"+id+"/log")
		}
		if failure != nil {
			return inWordsOf(w, r, failure)
		}
	}
}

// lastError returns what a command ended with, without the progress that came before.
func lastError(stderr string) string {
	_, message, _ := strings.Cut("\n"+stderr, "\ngateloop: ")
	if strings.TrimSpace(message) == runs.ErrStopped.Error() {
		return "it was stopped in its init_script, before any step"
	}
	return cmp.Or(message, stderr)
}
