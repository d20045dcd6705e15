package studio

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"gateloop/evidence/exam"
	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/harness/studio/diff"
	"gateloop/internal/text"
)

//go:embed templates assets
var embedded embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count": text.Count, "clip": clip, "text": text.Printable, "name": diff.Name, "worded": worded,
		"line": text.Line, "title": title, "join": strings.Join, "number": number,
		"ago": ago, "span": span, "markdown": markdown, "icon": icon, "look": lookOf, "executors": executor.Names,
		"sides": func(before, after string) [][2]*diff.Row { return diff.SideBySide(diff.Texts(before, after)) },
	}).ParseFS(embedded, "templates/*.html"))
})

// frame is what lies around every view.
type frame struct {
	Title, Section string
	Base, Project  string
	Body           template.HTML
}

func render(name string, data any) (template.HTML, error) {
	var b strings.Builder
	err := templates().ExecuteTemplate(&b, name, data)
	return template.HTML(b.String()), err
}

// fragment answers with one template.
func fragment(w http.ResponseWriter, status int, name string, data any) error {
	html, err := render(name, data)
	if err == nil {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(html)) // a browser may go away
	}
	return err
}

// page answers with one template in the frame.
func (s *Server) page(w http.ResponseWriter, status int, f frame, name string, data any) (err error) {
	f.Base, f.Project = s.base(), filepath.Base(s.project.root)
	if f.Body, err = render(name, data); err != nil {
		return err
	}
	return fragment(w, status, "frame", f)
}

// goTo ends an action by sending the browser to a path of the studio's.
func (s *Server) goTo(w http.ResponseWriter, path string) error {
	w.Header().Set("HX-Redirect", s.base()+path)
	w.WriteHeader(http.StatusNoContent)
	return nil
}

type notFound struct{ error }

// fail shows an error: over the page that asked, so that no form is lost, or else as a page.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusUnprocessableEntity, text.Printable(err.Error())
	if errors.As(err, new(notFound)) {
		status = http.StatusNotFound
	}
	if r.Header.Get("HX-Request") != "" || s.page(w, status, frame{Title: "Error"}, "error", message) != nil {
		http.Error(w, message, status)
	}
}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name := "assets/" + r.PathValue("file")
	data, err := fs.ReadFile(embedded, name)
	if err != nil {
		return notFound{err}
	}
	w.Header().Set("Cache-Control", "private, max-age=86400, immutable") // the token, and so the address, is new with each start
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	return nil
}

func clip(s string, limit int) string { return text.Printable(text.Clip(s, limit)) }

// title returns the first line of a task.
func title(task string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(task), "\n")
	return text.Line(text.Clip(first, 160))
}

// number spells n with commas.
func number(n int64) string {
	s := strconv.FormatInt(n, 10)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case t.IsZero():
		return ""
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return text.Count(int(d.Minutes()), "minute") + " ago"
	case d < 48*time.Hour:
		return text.Count(int(d.Hours()), "hour") + " ago"
	}
	return t.Local().Format("Jan 2, 2006")
}

func span(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// look is how a decision, a status or a test's result is shown.
type look struct{ Label, Tone, Icon string }

func lookOf(value any) look {
	word := fmt.Sprint(value)
	first, size := utf8.DecodeRuneInString(word)
	label := string(unicode.ToUpper(first)) + word[size:]
	switch word {
	case "":
		return look{"Not there", "plain", "dash"}
	case string(gates.Finalize):
		return look{"Finalized", "good", "check"}
	case string(gates.Review):
		return look{"Needs review", "warn", "eye"}
	case string(gates.Block):
		return look{"Blocked", "bad", "block"}
	case string(gates.Rollback):
		return look{"Rolled back", "bad", "undo"}
	case string(gates.Repair), string(gates.Repack):
		return look{label, "warn", "loop"}
	case string(record.Running):
		return look{label, "info", "running"}
	case string(record.Interrupted):
		return look{"Stopped", "plain", "pause"}
	case "pass":
		return lookOf("passed")
	case "fail":
		return lookOf("failed")
	case string(record.Approved), "passed", "low":
		return look{label, "good", "check"}
	case string(record.Rejected), string(record.Aborted), "failed", "broken", "timed-out", "damaged", "high":
		return look{label, "bad", "cross"}
	case string(exam.Unbuilt):
		return look{"Does not build", "bad", "cross"}
	case string(exam.NotRun):
		return look{"Never ran", "warn", "alert"}
	case "replied":
		return look{label, "info", "speech"}
	case "unavailable", "medium", string(exam.Flaky):
		return look{label, "warn", "alert"}
	}
	return look{label, "plain", "dash"}
}

// icons are drawings of strokes on a grid of 16, as SVG paths.
var icons = map[string]string{
	"check":    "m3 8.5 3.25 3.25L13 4.5",
	"cross":    "m4 4 8 8m0-8-8 8",
	"dash":     "M4 8h8",
	"eye":      "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8ZM8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Z",
	"block":    "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5ZM3.6 3.6l8.8 8.8",
	"undo":     "M5.5 2.5 2.5 5.5l3 3m-3-3h7a4 4 0 0 1 0 8H6",
	"loop":     "M13.5 7A5.6 5.6 0 0 0 3.3 5M3 2v3.3h3.3M2.5 9a5.6 5.6 0 0 0 10.2 2M13 14v-3.3H9.7",
	"running":  "M8 2a6 6 0 1 1-6 6",
	"pause":    "M5.5 3.5v9m5-9v9",
	"alert":    "M8 2 1.5 13.5h13ZM8 6.5v3m0 2v.01",
	"agent":    "M3 5.5h10v7.5H3ZM8 5.5v-3M6 8.5v1.2m4-1.2v1.2",
	"script":   "m3 4.5 3.5 3.5L3 11.5m5.5.5H13",
	"workflow": "M2 2h5v5H2Zm7 7h5v5H9ZM4.5 7v4.5H9",
	"file":     "M3.5 1.75h6l3 3v9.5h-9Zm5.5 0V5.25h3.5",
	"up":       "M8 13V3M4 7l4-4 4 4",
	"down":     "M8 3v10M4 9l4 4 4-4",
	"grip":     "M6 4v.01M10 4v.01M6 8v.01M10 8v.01M6 12v.01M10 12v.01",
	"speech":   "M2 2.75h12v8H7.5l-3 2.75v-2.75H2Z",
	"branch":   "M4.5 2v8m0 0a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5Zm7-4a1.75 1.75 0 1 0 0-3.5 1.75 1.75 0 0 0 0 3.5Zm0 0c0 3.5-2.5 5.5-5.25 5.75",
	"gate":     "M8 1.75 2.75 3.5v4c0 3.25 2.25 5.5 5.25 6.75 3-1.25 5.25-3.5 5.25-6.75v-4ZM5.75 8l1.5 1.5 3-3.25",
}

func icon(name string) template.HTML {
	if icons[name] == "" {
		panic("no icon " + name)
	}
	return template.HTML(`<svg class="icon icon-` + name + `" viewBox="0 0 16 16" aria-hidden="true"><path d="` + icons[name] + `"/></svg>`)
}
