package studio

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/trace"
)

const runsPerPage = 50

// entry is one run in the list.
type entry struct {
	Name, Title, Standing, Why, Executor string
	Usage                                trace.Usage
	Rounds, Files                        int
	Applied                              bool
	UpdatedAt                            time.Time

	// words is all that a search looks at, in lower case, and tree the run's result.
	words string
	tree  checkpoint.ID
	// stamp is that of the summary which the entry was made from.
	stamp os.FileInfo
}

// listing remembers the entries, so that listing a thousand runs reads only the summaries that have changed.
type listing struct {
	mu    sync.Mutex
	known map[string]entry
}

// all returns the runs, live ones first, and then the newest.
func (l *listing) all(p project, history bool) ([]entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known == nil {
		l.known = map[string]entry{}
	}
	records, err := p.store.Records(history)
	entries := make([]entry, 0, len(records))
	for _, rec := range records {
		stamp, err := os.Lstat(rec.Orchestrator("orchestrator.json"))
		if err != nil {
			continue // context only
		}
		e, known := l.known[rec.Name()]
		// Whether a run is live is in its lock, not in its summary.
		if !known || e.Standing == string(record.Running) || !os.SameFile(e.stamp, stamp) || !e.stamp.ModTime().Equal(stamp.ModTime()) {
			e = entry{Name: rec.Name(), Title: rec.Name(), Standing: "damaged", UpdatedAt: stamp.ModTime(), words: strings.ToLower(rec.Name()), stamp: stamp}
			if s, err := p.load(rec); err == nil {
				e.Title, e.Standing, e.Why, e.Executor, e.Usage = cmp.Or(title(s.Task), e.Title), s.Standing(), sentence(s), s.Executor, s.Usage
				e.Rounds, e.Files, e.UpdatedAt = s.Rounds(), len(s.ChangedFiles), s.UpdatedAt
				e.words, e.tree = e.words+"\n"+strings.ToLower(s.Task), s.Tree
				for _, reply := range s.Replies {
					e.words += "\n" + strings.ToLower(reply.Text)
				}
			} else {
				e.Why = "Its summary cannot be read."
			}
			l.known[rec.Name()] = e
		}
		entries = append(entries, e)
	}
	ended := func(e entry) int {
		if e.Standing == string(record.Running) {
			return 0
		}
		return 1
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(ended(a)-ended(b), b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(a.Name, b.Name))
	})
	return entries, err
}

// load reads a run's summary, unless a link would lead that outside the project.
func (p project) load(rec trace.Record) (*record.Summary, error) {
	for _, file := range []string{rec.Orchestrator("orchestrator.json"), rec.Applied()} {
		if err := p.regular(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	sum, err := record.Load(p.store, rec)
	if err == nil && sum.Status == record.Running {
		p.catchUp(rec, sum)
	}
	return sum, err
}

// catchUp gives a live run's summary the counts of its state, which is saved more often, and the cost of the call that is under way.
func (p project) catchUp(rec trace.Record, sum *record.Summary) {
	var state struct{ Summary record.Summary }
	if now := &state.Summary; p.readJSON(record.StateFile(rec), &state) == nil && now.Status == record.Running {
		sum.Tree, sum.ChangedFiles, sum.Usage, sum.Workflow = now.Tree, now.ChangedFiles, now.Usage, now.Workflow
	}
	var live trace.Usage
	if p.readJSON(record.LiveUsageFile(rec), &live) == nil && live.Tokens() >= sum.Usage.Tokens() {
		sum.Usage = live
	}
}

// matches reports whether the run's name, task and replies have every word of a search between them.
func (e entry) matches(search string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(search)) {
		if !strings.Contains(e.words, strings.Trim(word, `"“”,`)) {
			return false
		}
	}
	return true
}

// runsView is one page of the list.
type runsView struct {
	Standing, Search string
	History          bool
	// Total counts the runs, Found those that the search finds, and Filters these by their standing.
	Total, Found int
	Filters      []filter
	Runs         []entry
	Page, Pages  int
	// Digest changes with what the page shows.
	Digest   string
	Starting startingView
}

type filter struct {
	Standing string
	Count    int
}

// Filter returns the address of the runs of one standing, in the same search.
func (v runsView) Filter(standing string) string {
	v.Standing, v.Page = standing, 1
	return v.Turn(0)
}

// Turn returns the address of the page that many after this one.
func (v runsView) Turn(step int) string {
	q := url.Values{}
	for key, value := range map[string]string{"is": v.Standing, "q": v.Search} {
		if value != "" {
			q.Set(key, value)
		}
	}
	if v.History {
		q.Set("all", "on")
	}
	if v.Page+step > 1 {
		q.Set("page", strconv.Itoa(v.Page+step))
	}
	return "./?" + q.Encode()
}

func (s *Server) listRuns(w http.ResponseWriter, r *http.Request) error {
	v := runsView{Standing: r.FormValue("is"), Search: strings.TrimSpace(r.FormValue("q")), History: r.FormValue("all") != ""}
	entries, err := s.listing.all(s.project, v.History)
	if err != nil {
		return err
	}
	v.Total = len(entries)
	v.Filters = []filter{{Standing: string(gates.Review)}, {Standing: string(record.Running)}, {Standing: string(gates.Finalize)}}
	for _, e := range entries {
		if !e.matches(v.Search) {
			continue
		}
		i := slices.IndexFunc(v.Filters, func(f filter) bool { return f.Standing == e.Standing })
		if i < 0 {
			i, v.Filters = len(v.Filters), append(v.Filters, filter{Standing: e.Standing})
		}
		v.Found++
		if v.Filters[i].Count++; v.Standing == "" || v.Standing == e.Standing {
			v.Runs = append(v.Runs, e)
		}
	}
	slices.SortFunc(v.Filters[3:], func(a, b filter) int { return cmp.Compare(a.Standing, b.Standing) })
	v.Pages = max((len(v.Runs)+runsPerPage-1)/runsPerPage, 1)
	v.Page = min(max(formInt(r, "page"), 1), v.Pages)
	v.Runs = v.Runs[(v.Page-1)*runsPerPage : min(v.Page*runsPerPage, len(v.Runs))]
	shown := []any{v.Filters}
	for i, e := range v.Runs {
		if rec, err := s.project.store.Find(e.Name); err == nil {
			v.Runs[i].Applied = s.project.regular(rec.Applied()) == nil && len(record.HoldersOf(record.ReadDeliveries(rec, e.tree), e.tree)) > 0
		}
		shown = append(shown, e.Name, e.Standing, e.UpdatedAt, ago(e.UpdatedAt), e.Rounds, e.Files, e.Usage, v.Runs[i].Applied)
	}
	v.Digest = digest(shown...)

	switch r.FormValue("seen") {
	case "":
		v.Starting = s.project.starting("")
		return s.page(w, http.StatusOK, frame{Title: "Runs", Section: "runs"}, "runs", v)
	case v.Digest:
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return fragment(w, http.StatusOK, "run-list", v)
}

// formInt returns a form's number, or 0.
func formInt(r *http.Request, key string) int {
	n, _ := strconv.Atoi(r.FormValue(key))
	return max(n, 0)
}

// sentence says why a run ended as it did.
func sentence(s *record.Summary) string {
	reason := ""
	if s.Decision != nil && len(s.Decision.Reasons) > 0 {
		reason = s.Decision.Reasons[0]
	}
	switch review := s.Review(); {
	case s.Status == record.Running && reason != "":
		reason = "It is still at work. The gate last said: " + reason
	case s.Status == record.Running:
		reason = "It is running, and has no verdict yet."
	case s.Status == record.Interrupted:
		reason = "It was stopped before its end, and its work so far is kept."
	case s.Status == record.Failed:
		reason = "Gateloop could not go on: " + s.Error
	case s.Status == record.Aborted && s.Workflow != nil:
		reason = cmp.Or(s.Workflow.Detail, s.Workflow.Line())
	case review != nil:
		reason = fmt.Sprintf("The gate asked for a review, and %s %s it: %s", review.By, review.Answer, review.Reason)
	case s.Finalized() && len(s.Proof) > 0:
		reason = fmt.Sprintf("Nothing blocks, and %s that failed without the change passed with it.", text.Count(len(s.Proof), "test"))
	case s.Finalized() && len(s.Iterations) > 0:
		if tests := s.Iterations[len(s.Iterations)-1].Tests; tests.Passed > 0 {
			reason = fmt.Sprintf("Nothing blocks in the checks that Gateloop ran itself: %s.", tests)
		}
	}
	return text.Line(text.Clip(remedies.Replace(reason), 400))
}
