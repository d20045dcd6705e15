package studio

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"gateloop/harness/record"
	"gateloop/harness/studio/diff"
	"gateloop/internal/secret"
)

// A page comes with windowRows of a diff, and fetches more as they are scrolled to. One that stands alone has up to staticRows.
const (
	windowRows = 600
	staticRows = 20000
)

// filesView is a patch with the findings in their places.
type filesView struct {
	Files          []*fileView
	Added, Removed int
	// Elsewhere holds the findings that name no file of the patch.
	Elsewhere []findingView
}

type fileView struct {
	diff.File
	// Top holds the findings that name no line of the diff, and lines the others, by row.
	Top      []findingView
	lines    map[int][]findingView
	Findings int
	Window   window
}

// window is some of a file's rows.
type window struct {
	Rows []rowView
	// Left counts the rows after these, and More is their address.
	Left int
	More string
}

type rowView struct {
	*diff.Row
	Findings []findingView
}

// Files returns the diff, with its first rows.
func (v *runView) Files() (*filesView, error) {
	all, err := v.patch()
	if err != nil {
		return nil, err
	}
	budget := windowRows
	if v.Static {
		budget = staticRows
	}
	for i, f := range all.Files {
		f.Window = v.window(f, i, 0, budget)
		budget -= len(f.Window.Rows)
	}
	return all, nil
}

func (v *runView) window(f *fileView, index, from, size int) (w window) {
	to := min(from+size, len(f.Rows))
	for i := from; i < to; i++ {
		w.Rows = append(w.Rows, rowView{&f.Rows[i], f.lines[i]})
	}
	if w.Left = len(f.Rows) - to; w.Left > 0 && !v.Static {
		w.More = fmt.Sprintf("runs/%s/rows?iteration=%d&file=%d&from=%d&of=%s", v.Name, v.Chosen, index, to, v.shownTree())
	}
	return w
}

func (v *runView) shownTree() string {
	if v.Chosen > 0 {
		return string(v.Judged().Tree)
	}
	return string(v.Tree)
}

func moreRows(w http.ResponseWriter, r *http.Request, v *runView) error {
	all, err := v.patch()
	if err != nil {
		return err
	}
	i, from := formInt(r, "file"), formInt(r, "from")
	if r.FormValue("of") != v.shownTree() || i >= len(all.Files) || from > len(all.Files[i].Rows) {
		return errors.New("the patch has changed since this page was loaded; reload it")
	}
	return fragment(w, http.StatusOK, "rows", v.window(all.Files[i], i, from, windowRows))
}

// patch reads the diff and places the findings. The files that have some come first.
func (v *runView) patch() (*filesView, error) {
	path, verdict := record.PatchFile(v.record), record.FindingsFile{Findings: v.Findings}
	if v.Chosen > 0 {
		path, verdict = v.record.Iteration(v.Chosen, "diff.patch"), record.FindingsFile{}
		if err := v.project.readJSON(v.record.Iteration(v.Chosen, "guard.findings.json"), &verdict); err != nil {
			return nil, err
		}
	} else if v.Stale() {
		verdict.Findings = nil // their lines are those of another patch
	}
	data, err := v.project.read(path)
	if err != nil {
		return nil, err
	}
	masked, err := v.project.read(record.MaskedPatchFile(v.record, data))
	hasCopy := err == nil
	if hasCopy {
		data = masked
	}
	files, err := diff.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", v.project.relative(path), err)
	}
	all, byPath := &filesView{}, map[string]*fileView{}
	for _, file := range files {
		f := &fileView{File: file, lines: map[int][]findingView{}}
		v.maskFile(f)
		all.Files, all.Added, all.Removed = append(all.Files, f), all.Added+f.Added, all.Removed+f.Removed
		byPath[f.Path] = f
	}
	for _, finding := range verdict.Findings {
		view, f := findingView{Finding: finding}, byPath[finding.File]
		if f == nil {
			all.Elsewhere = append(all.Elsewhere, view)
			continue
		}
		f.Findings++
		if i := slices.IndexFunc(f.Rows, func(r diff.Row) bool { return r.New == finding.Line }); i >= 0 && finding.Line > 0 {
			f.lines[i] = append(f.lines[i], view)
			if finding.Secret() && !hasCopy && !strings.Contains(f.Rows[i].Text, secret.Mask) {
				f.Rows[i].Text = secret.Mask // only the shell that the gate ran in knew which part is the secret
			}
		} else {
			f.Top = append(f.Top, view)
		}
	}
	slices.SortStableFunc(all.Files, func(a, b *fileView) int { return min(b.Findings, 1) - min(a.Findings, 1) })
	return all, nil
}

// maskFile hides the secrets in a file's name and rows: a patch is the one part of a record that has them.
func (v *runView) maskFile(f *fileView) {
	f.Path, f.OldPath = v.mask.String(f.Path), v.mask.String(f.OldPath)
	for i, note := range f.Notes {
		f.Notes[i] = v.mask.String(note)
	}
	if len(f.Rows) == 0 {
		return
	}
	var lines []string
	for _, r := range f.Rows {
		lines = append(lines, r.Text)
	}
	if lines = strings.Split(v.mask.String(strings.Join(lines, "\n")), "\n"); len(lines) != len(f.Rows) {
		f.Rows, f.Notes = nil, append(f.Notes, "not shown, as it holds a secret")
	}
	for i := range f.Rows {
		f.Rows[i].Text = lines[i]
	}
}
