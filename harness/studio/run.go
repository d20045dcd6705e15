package studio

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	texttemplate "text/template"

	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// runView is one run, for the templates. Each view reads only the files that it shows.
type runView struct {
	*record.Summary
	Name, Tab string
	// Chosen is the iteration whose diff and evidence are shown, or 0 for the result.
	Chosen int
	// Static is true in a page that stands alone: it has every view, and no links or actions.
	Static bool

	project  project
	record   trace.Record
	mask     *secret.Masker
	evidence func() (*evidence.Evidence, error)
	// logAt is where the log's page ends, or 0 for its end.
	logAt int64
}

func newRunView(p project, rec trace.Record, sum *record.Summary) *runView {
	v := &runView{Summary: sum, Name: rec.Name(), project: p, record: rec, mask: secret.NewMasker(os.Environ())}
	v.evidence = sync.OnceValues(func() (*evidence.Evidence, error) {
		if v.Judged() == nil {
			return nil, nil
		}
		var file record.EvidenceFile
		err := p.readJSON(rec.Iteration(v.Judged().Iteration, "evidence.json"), &file)
		return file.Input.Evidence, err
	})
	return v
}

// onRun finds the run that a request names.
func (s *Server) onRun(handle func(http.ResponseWriter, *http.Request, *runView) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		rec, err := s.project.store.Find(r.PathValue("name"))
		if err != nil {
			return notFound{err}
		}
		sum, err := s.project.load(rec)
		if err == nil && sum.Status == record.Interrupted && !fileExists(s.project, rec.Run(record.AttestationName)) {
			var shown runs.Shown // after a crash, this brings the worktree's edits into the patch
			shown, err = runs.Show(r.Context(), s.dir, rec.Name())
			sum = shown.Summary
		}
		if err != nil {
			return fmt.Errorf("the summary cannot be read: %w; `gateloop show %s` recovers what it can", err, rec.Name())
		}
		v := newRunView(s.project, rec, sum)
		if v.Chosen = formInt(r, "iteration"); v.Chosen > 0 && v.Judged() == nil {
			return notFound{fmt.Errorf("the gate has not judged an iteration %d of %s", v.Chosen, v.Name)}
		}
		return handle(w, r, v)
	}
}

func fileExists(p project, path string) bool { return !errors.Is(p.regular(path), fs.ErrNotExist) }

type tab struct{ ID, Label string }

// Tabs lists the views of a run.
func (v *runView) Tabs() []tab {
	tabs := []tab{{"overview", "Overview"}, {"files", "Files changed"}, {"tests", "Tests"}, {"impact", "Impact"}, {"prompts", "Prompts"}}
	if !v.Static {
		tabs = append(tabs, tab{"log", "Log"})
	}
	return tabs
}

func (s *Server) showRun(w http.ResponseWriter, r *http.Request, v *runView) error {
	if v.Tab = r.PathValue("tab"); v.Tab == "" && v.Running() {
		v.Tab = "log"
	}
	v.Tab, v.logAt = cmp.Or(v.Tab, "overview"), int64(formInt(r, "before"))
	if !slices.ContainsFunc(v.Tabs(), func(t tab) bool { return t.ID == v.Tab }) {
		return notFound{fmt.Errorf("a run has no view %q", v.Tab)}
	}
	return s.page(w, http.StatusOK, frame{Title: v.Title(), Section: "runs"}, "run", v)
}

// View renders one of the run's views, or says why its files cannot be read. The other views may still be whole.
func (v *runView) View(tab string) (template.HTML, error) {
	html, err := render(tab, v)
	failed, ok := errors.AsType[texttemplate.ExecError](err)
	if !ok {
		return html, err
	}
	cause := cmp.Or(errors.Unwrap(failed.Err), failed.Err)
	return render("unreadable", struct{ Name, Cause string }{v.Name, strings.ReplaceAll(cause.Error(), v.project.root+"/", "")})
}

// Altered reports whether an ended run's patch is no longer the one that its summary speaks of.
func (v *runView) Altered() bool {
	if v.Running() || v.PatchSHA256 == "" {
		return false
	}
	patch, err := v.project.read(record.PatchFile(v.record))
	return err != nil || chain.Digest(patch) != v.PatchSHA256
}

// Link returns the address of one of the run's views, for the same iteration.
func (v *runView) Link(tab string) string {
	if v.Static {
		return "#" + tab
	}
	if v.Chosen > 0 && slices.Contains([]string{"files", "tests", "impact"}, tab) {
		return fmt.Sprintf("runs/%s/%s?iteration=%d", v.Name, tab, v.Chosen)
	}
	return "runs/" + v.Name + "/" + tab
}

// FileLink returns the address of a file's diff.
func (v *runView) FileLink(path string) string {
	if v.Static {
		return "#" + anchor(path)
	}
	return v.Link("files") + "#" + anchor(path)
}

func (v *runView) Title() string    { return cmp.Or(title(v.Task), v.Name) }
func (v *runView) Sentence() string { return sentence(v.Summary) }
func (v *runView) Running() bool    { return v.Status == record.Running }
func (v *runView) Stopping() bool   { return runs.StopAsked(v.record) != "" }

// LongTask reports whether the task says more than its title.
func (v *runView) LongTask() bool { return strings.TrimSpace(v.Task) != v.Title() && v.Task != "" }

// Judged returns the iteration whose evidence is shown, or nil.
func (v *runView) Judged() *record.Iteration {
	for i, it := range slices.Backward(v.Iterations) {
		if v.Chosen == 0 || it.Iteration == v.Chosen {
			return &v.Iterations[i]
		}
	}
	return nil
}

// Stale reports whether the patch is another than the one that the gate last judged.
func (v *runView) Stale() bool {
	return v.Chosen == 0 && v.Judged() != nil && v.Judged().Tree != v.Tree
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

// findingView is a finding with the address of its place, if the diff has that.
type findingView struct {
	gates.Finding
	Link string
}

// Look is that of the finding's effect.
func (f findingView) Look() look {
	switch {
	case f.Waived != "":
		return look{"Waived", "plain", "check"}
	case f.Blocking:
		return lookOf(f.Action)
	}
	return look{"Does not block", "plain", "alert"}
}

// maxFindings bounds the findings that the overview spells out, where other views have the rest.
const maxFindings = 100

// Leading returns the first findings, those that block before the others.
func (v *runView) Leading() (views []findingView) {
	for _, blocking := range []bool{true, false} {
		for _, f := range v.Findings {
			if f.Blocking != blocking || len(views) == maxFindings && !v.Static {
				continue
			}
			views = append(views, findingView{Finding: f})
			if !v.Stale() && slices.Contains(v.ChangedFiles, f.File) {
				views[len(views)-1].Link = v.FileLink(f.File)
			}
		}
	}
	return views
}
