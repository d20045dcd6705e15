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
	"gateloop/harness/record"
	"gateloop/harness/runs"
)

// workRoutes are those of building workflows, and of starting and following runs.
func (s *Server) workRoutes() map[string]func(http.ResponseWriter, *http.Request) error {
	return map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /runs/{name}/follow":    s.onRun(follow),
		"GET /starting":              s.showStarting,
		"POST /starting/{name}/stop": s.stopStarting,

		"GET /runs/{name}/pulse":     s.onRun(showPulse),
		"GET /runs/{name}/log.txt":   s.onRun(wholeLog),
		"POST /runs/{name}/stop":     s.onRun(s.stop),
		"POST /runs/{name}/continue": s.onRun(s.resume),

		"GET /start":  s.showStart,
		"POST /start": s.start,

		"GET /builder":        s.showBuilder,
		"GET /builder/agent":  s.showAgent,
		"POST /builder/check": s.checkDraft,
		"POST /builder/save":  s.saveDraft,
	}
}

// uncancelled returns a context that closing the page does not cancel.
func uncancelled(r *http.Request) context.Context { return context.WithoutCancel(r.Context()) }

// formText returns a form's text with the line ends that a browser gives it undone.
func formText(r *http.Request, key string) string {
	return strings.ReplaceAll(r.FormValue(key), "\r\n", "\n")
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
