package studio

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"gateloop/evidence/exam"
	"gateloop/gates"
	"gateloop/harness/apply"
	"gateloop/harness/record"
	"gateloop/harness/review"
)

// Seen names what a page shows of a run, for its forms. A live run changes all the time, so it is enough that it is still live.
func (v *runView) Seen() string {
	if v.Running() {
		return "live since " + v.StartedAt.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(v.UpdatedAt.Format(time.RFC3339Nano), " ", len(v.Reviews), " ", len(v.Deliveries()), " ", v.Applied)
}

// asSeen refuses an action on another run, or another ending of it, than the page showed.
func (v *runView) asSeen(r *http.Request) error {
	if r.FormValue("seen") != v.Seen() {
		return fmt.Errorf("%s has changed since this page was loaded; reload it, and look again. What you have typed is kept", v.Name)
	}
	return nil
}

// Deliveries returns the latest delivery to each place that has some of the run's work.
func (v *runView) Deliveries() (latest []record.Delivery) {
	for _, d := range record.ReadDeliveries(v.record, v.Tree) {
		if i := slices.IndexFunc(latest, func(old record.Delivery) bool { return old.Branch == d.Branch }); i >= 0 {
			d.URL, latest = cmp.Or(d.URL, latest[i].URL), slices.Delete(latest, i, i+1)
		}
		latest = append(latest, d)
	}
	return latest
}

// DeliveredTo names those places.
func (v *runView) DeliveredTo() string {
	var targets []string
	for _, d := range v.Deliveries() {
		targets = append(targets, d.Target())
	}
	return strings.Join(targets, " and ")
}

// OpenRepairs counts the blocking findings that were for the agent to mend, not for a person to answer.
func (v *runView) OpenRepairs() (n int) {
	for _, f := range v.Findings {
		if f.Blocking && f.Action != gates.Review {
			n++
		}
	}
	return n
}

// CanApply reports whether there is a patch that applies without force.
func (v *runView) CanApply() bool {
	return v.Accepted() && v.Sandbox.Mode == gates.Worktree && len(v.ChangedFiles) > 0
}

// HasExaminer reports whether there are tests of an examiner's that could come with the patch.
func (v *runView) HasExaminer() bool {
	return slices.ContainsFunc(v.Exams, func(f exam.Facts) bool { return f.Origin == exam.Examiner && len(f.Tests) > 0 })
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, v *runView) error {
	answer := record.Answer(r.FormValue("answer"))
	if answer != record.Approved && answer != record.Rejected {
		return errors.New("choose Approve or Reject")
	}
	if err := v.asSeen(r); err != nil {
		return err
	}
	if where := v.DeliveredTo(); answer == record.Rejected && where != "" && r.FormValue("stays") == "" {
		return fmt.Errorf("this run's work is in %s, and rejecting it takes nothing back; tick the box to reject it all the same", where)
	}
	if _, err := review.Add(uncancelled(r), s.dir, v.Name, answer, formText(r, "reason")); err != nil {
		return err
	}
	return s.goTo(w, v.Link("overview"))
}

func (s *Server) deliver(w http.ResponseWriter, r *http.Request, v *runView) error {
	if err := v.asSeen(r); err != nil {
		return err
	}
	options := apply.Options{Branch: strings.TrimSpace(r.FormValue("branch")), WithExam: r.Form.Has("with-exam")}
	result, err := apply.Run(uncancelled(r), s.dir, v.Name, options)
	if err != nil {
		return err
	}
	v.JustApplied = &result
	return s.showAgain(w, v)
}

// showAgain answers an action with the overview as it is now, and so with what the action has left in v.
func (s *Server) showAgain(w http.ResponseWriter, v *runView) (err error) {
	if v.Summary, err = s.project.load(v.record); err != nil {
		return err
	}
	v.Tab = "overview"
	return fragment(w, http.StatusOK, "run", v)
}
