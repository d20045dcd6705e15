package studio

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/studio/diff"
	"gateloop/internal/secret"
)

// A diff comes in parts. A page has those of its first firstRows, and fetches the others as they are scrolled to.
const (
	firstRows           = 600
	partRows, partBytes = 300, 64 << 10
	// A row is rowHeight pixels high for about every rowWidth characters.
	rowHeight, rowWidth = 20, 120
)

// filesView is a patch with the evidence in its places.
type filesView struct {
	// Files has one for each changed name, as the record counts them: a renamed file is there under its old name too.
	Files          []*fileView
	Added, Removed int
	// Elsewhere holds the findings that name no file of the patch.
	Elsewhere []findingView
	// Marked is true where lines have holds, and Partial where some parts are yet to be fetched.
	Marked, Partial bool
}

type fileView struct {
	diff.File
	Anchor string
	// MovedTo is set under the old name of a renamed file.
	MovedTo  *fileView
	Findings int
	Parts    []part
	// Top is for lines that the diff does not have, and beside for the others, by row.
	Top    remarks
	beside map[int]remarks
	holds  map[int]holdLook
}

// remarks is what the evidence says of a place.
type remarks struct {
	Findings []findingView
	Notes    []string
}

// Any reports whether there is something to show.
func (r remarks) Any() bool { return len(r.Findings)+len(r.Notes) > 0 }

// part is some of a file's rows. Until it is fetched from Address, it keeps about their Height free.
type part struct {
	file             *fileView
	from, to         int
	Address          string
	Height           int
	LastOld, LastNew int
}

type rowView struct {
	*diff.Row
	ID   string
	Hold holdLook
	remarks
}

// Count returns the number of rows.
func (p part) Count() int { return p.to - p.from }

// Marked reports whether the rows need a column for holds.
func (p part) Marked() bool { return len(p.file.holds) > 0 }

// Rows returns the rows, with what stands beside them.
func (p part) Rows() (rows []rowView) {
	for i := p.from; i < p.to; i++ {
		r := rowView{Row: &p.file.Rows[i], Hold: p.file.holds[i], remarks: p.file.beside[i]}
		if r.New > 0 {
			r.ID = lineAnchor(p.file.Anchor, r.New)
		} else if r.Old > 0 {
			r.ID = fmt.Sprintf("%s-O%d", p.file.Anchor, r.Old)
		}
		if r.Twin() && strings.Contains(r.Text, secret.Mask) {
			r.Notes = append(r.Notes, "This line reads as before, since its change lies in a masked secret.")
		} else if r.Kind == diff.Added && strings.Contains(r.Text, secret.Mask) {
			r.Notes = append(r.Notes, "A part of this line is masked as a secret, and may be new or changed. Only the patch itself has it.")
		}
		rows = append(rows, r)
	}
	return rows
}

func lineAnchor(file string, line int) string { return fmt.Sprintf("%s-L%d", file, line) }

// Files returns the diff that the page is to show. The files that have findings come first.
func (v *runView) Files() (*filesView, error) {
	files, findings, err := v.readPatch(v.Chosen)
	if err == nil && v.Since {
		files, err = v.since(files)
	}
	if err != nil {
		return nil, err
	}
	all, byPath := &filesView{}, map[string]*fileView{}
	add := func(file diff.File) *fileView {
		f := &fileView{File: file, Anchor: v.anchor(file.Path), beside: map[int]remarks{}}
		all.Files, all.Added, all.Removed = append(all.Files, f), all.Added+f.Added, all.Removed+f.Removed
		byPath[f.Path] = f
		return f
	}
	for _, file := range files {
		if f := byPath[file.Path]; f != nil { // git deletes a file and makes it anew where it becomes a link
			f.Rows, f.Notes, f.Added, all.Added = append(f.Rows, file.Rows...), append(f.Notes, file.Notes...), f.Added+file.Added, all.Added+file.Added
			f.Removed, all.Removed, f.Binary = f.Removed+file.Removed, all.Removed+file.Removed, f.Binary || file.Binary
		} else {
			add(file)
		}
	}
	for _, f := range all.Files {
		if f.Renamed() && byPath[f.OldPath] == nil {
			add(diff.File{Path: f.OldPath}).MovedTo = f
		}
	}
	for _, finding := range findings {
		if f := byPath[finding.File]; f != nil {
			f.place(findingView{Finding: finding})
		} else {
			all.Elsewhere = append(all.Elsewhere, findingView{Finding: finding})
		}
	}
	all.Marked = v.markHolds(byPath)
	slices.SortStableFunc(all.Files, func(a, b *fileView) int {
		return cmp.Or(min(b.Findings, 1)-min(a.Findings, 1), cmp.Compare(a.Path, b.Path))
	})
	v.split(all)
	return all, nil
}

func (f *fileView) place(finding findingView) {
	f.Findings++
	i := rowOf(&f.File, finding.Line)
	if i >= 0 {
		f.beside[i] = remarks{append(f.beside[i].Findings, finding), f.beside[i].Notes}
		return
	}
	if finding.Line > 0 {
		finding.Anchor = lineAnchor(f.Anchor, finding.Line)
	}
	f.Top.Findings = append(f.Top.Findings, finding)
}

// note puts a sentence beside a line.
func (f *fileView) note(line int, sentence string) {
	if i := rowOf(&f.File, line); i >= 0 {
		f.beside[i] = remarks{f.beside[i].Findings, append(f.beside[i].Notes, sentence)}
	} else {
		f.Top.Notes = append(f.Top.Notes, fmt.Sprintf("Line %d: %s", line, sentence))
	}
}

// split cuts each file into parts, and gives an address to those that the page does not come with.
func (v *runView) split(all *filesView) {
	height := 0
	for i, f := range all.Files {
		for from := 0; from < len(f.Rows); {
			p := f.partFrom(from)
			if height >= firstRows*rowHeight && !v.Whole {
				p.Address = fmt.Sprintf("runs/%s/rows?iteration=%d&since=%t&file=%d&part=%d&of=%s", v.Name, v.Chosen, v.Since, i, len(f.Parts), v.diffStamp())
				all.Partial = true
			}
			f.Parts, from, height = append(f.Parts, p), p.to, height+p.Height
		}
	}
}

func (f *fileView) partFrom(from int) part {
	p := part{file: f, from: from, to: from}
	for size := 0; p.to < len(f.Rows) && p.Count() < partRows && size < partBytes; p.to++ {
		r := f.Rows[p.to]
		size, p.Height = size+len(r.Text), p.Height+rowHeight*(1+len(r.Text)/rowWidth)
		p.LastOld, p.LastNew = max(p.LastOld, r.Old), max(p.LastNew, r.New)
	}
	return p
}

// Shown returns the tree whose diff is shown.
func (v *runView) Shown() checkpoint.ID {
	if v.Chosen > 0 {
		return v.Judged().Tree
	}
	return v.Tree
}

// diffStamp differs wherever the files or their order may.
func (v *runView) diffStamp() string {
	if v.Chosen > 0 {
		return string(v.Shown())
	}
	return fmt.Sprintf("%s.%d.%d", v.Tree, len(v.Iterations), len(v.Replies))
}

func moreRows(w http.ResponseWriter, r *http.Request, v *runView) error {
	all, err := v.Files()
	if err != nil {
		return err
	}
	file, n := formInt(r, "file"), formInt(r, "part")
	if r.FormValue("of") != v.diffStamp() || file >= len(all.Files) || n >= len(all.Files[file].Parts) {
		return errors.New("the patch has changed since this page was loaded; reload it")
	}
	return fragment(w, http.StatusOK, "rows", all.Files[file].Parts[n])
}

// RolledBack returns a view of each iteration whose work the result does not have.
func (v *runView) RolledBack() (views []*runView) {
	for _, it := range v.Iterations {
		if it.Decision.Action == gates.Rollback {
			views = append(views, v.of(it.Iteration))
		}
	}
	return views
}
