package studio

import (
	"cmp"
	"errors"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/harness/studio/diff"
	"gateloop/harness/studio/draft"
	"gateloop/internal/text"
	"gateloop/workflows"
)

// logWindow is how many bytes of a log one answer holds, whatever the log's length.
const logWindow = 48 << 10

// logView is a stretch of a run's log.
type logView struct {
	record.Excerpt
	Name string
	// Later is where the next page ends, or 0 on the last.
	Later int64
	// Skipped is true where the log has grown by more than a window since the page last asked.
	Skipped bool
}

// Log returns the page of the log that was asked for.
func (v *runView) Log() logView { return v.log(-1) }

// log returns the lines after an offset, or with -1 the page that ends at logAt.
func (v *runView) log(after int64) logView {
	l := logView{Name: v.Name}
	f, err := v.project.open(record.JournalFile(v.record))
	if err != nil {
		return l // the run has said nothing yet
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return l
	}
	to := info.Size()
	if v.logAt > 0 && v.logAt < to {
		to = v.logAt
	}
	l.Excerpt = record.ReadJournal(f, max(after, to-logWindow, 0), to)
	if l.Skipped = after >= 0 && l.From > after; to < info.Size() {
		l.Later = l.To + logWindow
	}
	return l
}

func wholeLog(w http.ResponseWriter, r *http.Request, v *runView) error {
	f, err := v.project.open(record.JournalFile(v.record))
	if err != nil {
		return notFound{err}
	}
	defer f.Close()
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	http.ServeContent(w, r, "", time.Time{}, f)
	return nil
}

// progressView is where a run stands.
type progressView struct {
	*record.Summary
	Stopping bool
	// Now names the step that is at work, or that a resume would start with.
	Now    string
	Round  int
	Phases []phaseView
	// State is the workflow's, with what has changed since before the step ChangedBy.
	State     []diff.Row
	ChangedBy string
}

type phaseView struct {
	Name  workflows.Phase
	Steps []stepView
}

type stepView struct {
	Name, Icon string
	Current    bool
}

// panel is a rendered progressView, which a page replaces only when its digest changes.
type panel struct {
	HTML   template.HTML
	Digest string
}

// Progress renders where the run stands.
func (v *runView) Progress() (panel, error) {
	p := progressView{Summary: v.Summary, Stopping: v.Running() && v.Stopping(), Round: v.Rounds()}
	var s runstate.State
	if v.project.readJSON(record.StateFile(v.record), &s) == nil && s.Workflow != nil && s.Cursor != nil && len(s.Cursor.Frames) > 0 {
		if s.Flow != nil {
			p.State, p.ChangedBy = v.stateChange(s.Cursor.State())
		}
		p.locate(&s)
	}
	html, err := render("progress", p)
	return panel{html, digest(html)}, err
}

// locate lays out the steps, and marks the one that the cursor is on.
func (p *progressView) locate(s *runstate.State) {
	move, err := s.Cursor.Next(s.Workflow, func() (gate, checks any, err error) { return nil, nil, errors.ErrUnsupported })
	if err != nil { // the end condition is waiting for the checks
		move.Kind = workflows.RunGate
	}
	at := s.Cursor.Frames[0]
	p.Round = at.State.Iteration
	switch move.Kind {
	case workflows.RunGate:
		p.Now = "the gate"
	case workflows.RunStep:
		p.Now = strings.Join(append(move.Within, cmp.Or(move.Step.Name, p.Executor)), " / ")
	}
	for _, phase := range draft.Phases {
		view := phaseView{Name: phase}
		for i, step := range s.Workflow.Steps(phase) {
			kind := "agent"
			if step.Workflow != nil {
				kind = "workflow"
			} else if step.Script != nil {
				kind = "script"
			}
			current := move.Kind == workflows.RunStep && at.State.Phase == phase && at.Index == i
			view.Steps = append(view.Steps, stepView{cmp.Or(step.Name, p.Executor), kind, current})
		}
		if phase == workflows.Loop && !s.Workflow.Ungated {
			view.Steps = append(view.Steps, stepView{"gate", "gate", move.Kind == workflows.RunGate})
		}
		if len(view.Steps) > 0 {
			p.Phases = append(p.Phases, view)
		}
	}
}

// maxState bounds the state that a live page compares each second. The record has all of it.
const maxState = 64 << 10

// stateChange compares the state with that before the last step that finished.
func (v *runView) stateChange(now workflows.State) (rows []diff.Row, step string) {
	first := now
	first.Payload, first.IsComplete, first.TerminationReason = []byte("{}"), false, ""
	before := first.JSON()
	for _, c := range slices.Backward(v.callDirs()) {
		data, err := v.project.read(v.record.Run(c.Dir, "state.json"))
		if err == nil && step != "" {
			before = string(data)
			break
		} else if err == nil {
			step = c.Name
		}
	}
	bare := strings.NewReplacer(",\n", "\n") // so that a new key does not change the line before it
	return diff.Texts(bare.Replace(text.Clip(before, maxState)), bare.Replace(text.Clip(now.JSON(), maxState))), step
}

// pulseView is what a page that follows a run gets each second.
type pulseView struct {
	Log logView
	// Panel has no HTML where the page has it already.
	Panel   panel
	Running bool
}

// Pulse returns the start of following a run, for a page that shows l and p.
func (v *runView) Pulse(l logView, p panel) pulseView {
	return pulseView{l, panel{Digest: p.Digest}, v.Running()}
}

func showPulse(w http.ResponseWriter, r *http.Request, v *runView) (err error) {
	p := pulseView{Log: v.log(int64(formInt(r, "after"))), Running: v.Running()}
	if p.Panel, err = v.Progress(); err != nil {
		return err
	}
	if p.Panel.Digest == r.FormValue("seen") {
		p.Panel.HTML = ""
	}
	return fragment(w, http.StatusOK, "pulse", p)
}
