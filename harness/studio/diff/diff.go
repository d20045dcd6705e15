// Package diff turns patches and pairs of texts into rows to show, with the words that changed marked. It leaves nothing out.
package diff

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Kind says what a row is.
type Kind string

// The kinds of row.
const (
	Hunk    Kind = "hunk"
	Same    Kind = "same"
	Added   Kind = "add"
	Removed Kind = "del"
)

// Row is one line. Old and New are its numbers, and 0 on a side that lacks it.
type Row struct {
	Kind     Kind
	Old, New int
	Text     string
	// Unended marks a file's last line, if it has no newline.
	Unended bool
	// other is the text of the line that this one replaces, or is replaced by.
	other *string
	// crlf means that every line around it ends in a carriage return too.
	crlf bool
}

// Twin reports whether the row is an added one that reads just as the one that it replaces.
func (r Row) Twin() bool { return r.Kind == Added && r.other != nil && *r.other == r.Text }

// File is one file of a patch.
type File struct {
	// OldPath is empty for a new file.
	Path, OldPath string
	// Notes say what the rows cannot: that the file is new, renamed, binary.
	Notes          []string
	Added, Removed int
	Rows           []Row
	Binary         bool

	header *gitdiff.File
}

// Renamed reports whether the file had another name.
func (f File) Renamed() bool { return f.OldPath != "" && f.OldPath != f.Path }

// Parse reads a patch of git's.
func Parse(patch []byte) ([]File, error) {
	parsed, _, err := gitdiff.Parse(bytes.NewReader(patch))
	if err != nil {
		return nil, err
	}
	files := make([]File, len(parsed))
	for i, p := range parsed {
		f := &files[i]
		*f = File{Path: cmp.Or(p.NewName, p.OldName), OldPath: p.OldName, Notes: notes(p), Binary: p.IsBinary, header: p}
		for _, hunk := range p.TextFragments {
			f.Rows = append(f.Rows, Row{Kind: Hunk, Text: strings.TrimSpace(hunk.Header())})
			n := numbering{int(hunk.OldPosition), int(hunk.NewPosition)}
			for _, line := range hunk.Lines {
				f.Rows = append(f.Rows, n.row(kinds[line.Op], line.Line))
			}
		}
		f.finish()
	}
	return files, nil
}

// finish counts and pairs the rows.
func (f *File) finish() {
	for _, r := range f.Rows {
		switch r.Kind {
		case Added:
			f.Added++
		case Removed:
			f.Removed++
		}
	}
	if pair(f.Rows); markCRLF(f.Rows) {
		f.Notes = append(f.Notes, "CRLF line ends")
	}
}

// markCRLF reports whether all lines end in a carriage return, which is then not shown on each.
func markCRLF(rows []Row) bool {
	isLine := func(r Row) bool { return r.Kind != Hunk && !r.Unended }
	if !slices.ContainsFunc(rows, isLine) || slices.ContainsFunc(rows, func(r Row) bool { return isLine(r) && !strings.HasSuffix(r.Text, "\r") }) {
		return false
	}
	for i := range rows {
		rows[i].crlf = true
	}
	return true
}

var kinds = [...]Kind{gitdiff.OpContext: Same, gitdiff.OpDelete: Removed, gitdiff.OpAdd: Added}

func notes(p *gitdiff.File) (notes []string) {
	const symlink, executable = 0o120000, 0o100755
	for _, note := range []struct {
		holds bool
		text  string
	}{
		{p.IsNew, "new"}, {p.IsDelete, "deleted"}, {p.IsRename, "renamed from " + p.OldName}, {p.IsBinary, "binary"},
		{cmp.Or(p.NewMode, p.OldMode) == symlink, "symbolic link"}, {p.IsNew && p.NewMode == executable, "executable"},
		{p.OldMode != 0 && p.NewMode != 0 && p.OldMode != p.NewMode, fmt.Sprintf("mode %o → %o", p.OldMode, p.NewMode)},
	} {
		if note.holds {
			notes = append(notes, note.text)
		}
	}
	return notes
}

// numbering holds the next line's number on each side.
type numbering struct{ old, new int }

func (n *numbering) row(kind Kind, line string) Row {
	text, ended := strings.CutSuffix(line, "\n")
	r := Row{Kind: kind, Text: text, Unended: !ended}
	if kind != Added {
		r.Old, n.old = n.old, n.old+1
	}
	if kind != Removed {
		r.New, n.new = n.new, n.new+1
	}
	return r
}

// change returns the removed rows at the start of rows, and the added ones that follow them.
func change(rows []Row) (removed, added []Row) {
	run := func(rows []Row, kind Kind) []Row {
		n := 0
		for n < len(rows) && rows[n].Kind == kind {
			n++
		}
		return rows[:n]
	}
	removed = run(rows, Removed)
	return removed, run(rows[len(removed):], Added)
}

// pair tells each replaced line of its replacement.
func pair(rows []Row) {
	for len(rows) > 0 {
		removed, added := change(rows)
		for i := range min(len(removed), len(added)) {
			removed[i].other, added[i].other = &added[i].Text, &removed[i].Text
		}
		pairLongLines(removed, added)
		rows = rows[max(len(removed)+len(added), 1):]
	}
}

// pairLongLines pairs each long line with the one that is most like it, wherever that stands. Unmarked, the two would look the same.
func pairLongLines(removed, added []Row) {
	const farthest = 100
	for i := range removed {
		old, most := &removed[i], longLine/2
		for j := max(i-farthest, 0); len(old.Text) > longLine && j < min(i+farthest, len(added)); j++ {
			if start, end := commonEnds(old.Text, added[j].Text); start+end > most || start+end == most && i == j {
				most, old.other = start+end, &added[j].Text
			}
		}
		for j := max(i-farthest, 0); most > longLine/2 && j < min(i+farthest, len(added)); j++ {
			if old.other == &added[j].Text {
				added[j].other = &old.Text
			}
		}
	}
}

// SideBySide lays rows out in two columns, the old and the new. A side that has no line is nil.
func SideBySide(rows []Row) (pairs [][2]*Row) {
	for len(rows) > 0 {
		removed, added := change(rows)
		if len(removed)+len(added) == 0 {
			pairs, rows = append(pairs, [2]*Row{&rows[0], &rows[0]}), rows[1:]
			continue
		}
		first := len(pairs)
		pairs = append(pairs, make([][2]*Row, max(len(removed), len(added)))...)
		for side, lines := range [][]Row{removed, added} {
			for i := range lines {
				pairs[first+i][side] = &lines[i]
			}
		}
		rows = rows[len(removed)+len(added):]
	}
	return pairs
}
