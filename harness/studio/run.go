package studio

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	texttemplate "text/template"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/harness/pr"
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
	// Since is true where the diff has only what is new since a person last looked.
	Since bool
	// Whole lifts the limits that keep a page small.
	Whole bool
	// Static is true in a page that stands alone: it has every view, whole, and no links or actions.
	Static bool
	// JustApplied and JustOpened are the result of the action that this page answers.
	JustApplied *checkpoint.ApplyResult
	JustOpened  *pr.Result

	// here is the page's own address.
	here     string
	project  project
	record   trace.Record
	mask     *secret.Masker
	evidence func() (*evidence.Evidence, error)
	// logAt is where the log's page ends, or 0 for its end.
	logAt int64
}

func newRunView(p project, rec trace.Record, sum *record.Summary) *runView {
	v := &runView{Summary: sum, Name: rec.Name(), project: p, record: rec, mask: secret.NewMasker(os.Environ())}
	return v.of(0)
}

// of returns the view of an iteration, or with 0 that of the result.
func (v *runView) of(iteration int) *runView {
	other := *v
	other.Chosen, other.evidence = iteration, sync.OnceValues(other.readEvidence)
	return &other
}

func (v *runView) readEvidence() (*evidence.Evidence, error) {
	if v.Judged() == nil {
		return nil, nil
	}
	var file record.EvidenceFile
	err := v.project.readJSON(v.record.Iteration(v.Judged().Iteration, "evidence.json"), &file)
	return file.Input.Evidence, err
}

// SinceLastLook returns the view of what is new since a person last looked.
func (v *runView) SinceLastLook() *runView {
	other := v.of(0)
	other.Since = true
	return other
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
		v.Since, v.Whole = r.FormValue("since") == "true" && v.Chosen == 0 && v.LastLook() != nil, r.FormValue("whole") == "true"
		v.here = strings.TrimPrefix(r.URL.RequestURI(), "/")
		if page, err := url.Parse(r.Header.Get("HX-Current-URL")); err == nil && strings.HasPrefix(page.Path, s.base()) { // a part of a page is asked for
			v.here = strings.TrimPrefix(page.RequestURI(), s.base())
		}
		if err := handle(w, r, v); err != nil && r.Method == http.MethodPost {
			return errors.New(v.Advice(err.Error()))
		} else if err != nil {
			return err
		}
		return nil
	}
}

func fileExists(p project, path string) bool { return !errors.Is(p.regular(path), fs.ErrNotExist) }

type tab struct{ ID, Label string }

// Tabs lists the views of a run.
func (v *runView) Tabs() []tab {
	tabs := []tab{{"overview", "Overview"}, {"files", "Files changed"}, {"tests", "Tests"}}
	if len(v.Exams) > 0 {
		tabs = append(tabs, tab{"exam", "Exam"})
	}
	tabs = append(tabs, tab{"impact", "Impact"}, tab{"prompts", "Prompts"})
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
	return s.page(w, http.StatusOK, frame{Title: v.Title(), Section: "run"}, "run", v)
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
	if v.Chosen > 0 && slices.Contains([]string{"files", "tests", "exam", "impact"}, tab) {
		return fmt.Sprintf("runs/%s/%s?iteration=%d", v.Name, tab, v.Chosen)
	}
	return "runs/" + v.Name + "/" + tab
}

// Place returns the address of an element of one of the views. Within the page's own view, following it loads nothing.
func (v *runView) Place(tab, id string) string {
	if v.Static {
		return "#" + id
	}
	if tab == v.Tab {
		return v.here + "#" + id
	}
	return v.Link(tab) + "#" + id
}

// WholeLink returns the address of this view with no limits.
func (v *runView) WholeLink() string {
	if strings.Contains(v.here, "?") {
		return v.here + "&whole=true"
	}
	return v.here + "?whole=true"
}

// anchor returns the id of a file's diff. A page that stands alone may have several diffs of one file.
func (v *runView) anchor(path string) string {
	if v.Static {
		path = fmt.Sprint(v.Chosen, v.Since, "/", path)
	}
	return fmt.Sprintf("file-%.6x", sha256.Sum256([]byte(path)))
}

// limit returns how many of n things a page shows, which is most unless it is to be whole.
func (v *runView) limit(n, most int) int {
	if v.Whole {
		return n
	}
	return min(n, most)
}

func (v *runView) Title() string    { return cmp.Or(title(v.Task), v.Name) }
func (v *runView) Sentence() string { return worded(sentence(v.Summary)) }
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
