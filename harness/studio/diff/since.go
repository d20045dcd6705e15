package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gateloop/internal/secret"
)

// contextRows is how many unchanged lines are shown on each side of a change.
const contextRows = 3

// Since returns what leads from the result of one patch to that of another on the same base.
// It needs no repository: each line in which the two results can differ is in one of the patches.
func Since(then, now []File) (files []File) {
	key := func(f File) [2]string { // a file of the base, or else a new one
		if f.OldPath != "" {
			return [2]string{f.OldPath}
		}
		return [2]string{1: f.Path}
	}
	earlier := map[[2]string]File{}
	for _, f := range then {
		earlier[key(f)] = f
	}
	for _, b := range now {
		a, found := earlier[key(b)]
		if delete(earlier, key(b)); !found {
			files = append(files, b)
		} else if f, differs := between(a, b); differs {
			files = append(files, f)
		}
	}
	for _, a := range earlier {
		undone := File{Path: cmp.Or(a.OldPath, a.Path), OldPath: a.Path, Binary: a.Binary, Notes: []string{"as it was at the start"}}
		if a.OldPath == "" {
			undone.Notes = []string{"deleted"}
		}
		undone.Rows = rowsBetween(a.Rows, nil)
		undone.finish()
		files = append(files, undone)
	}
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return files
}

// between returns what leads from one version of a file to another, and whether they differ.
func between(a, b File) (f File, differs bool) {
	was, is := a.header, b.header
	if was.OldOIDPrefix != is.OldOIDPrefix && was.OldOIDPrefix != "" && is.OldOIDPrefix != "" {
		b.Notes = append(slices.Clip(b.Notes), "its base has changed, so this is all of its diff")
		return b, true
	}
	f = File{Path: b.Path, OldPath: a.Path, Binary: a.Binary || b.Binary}
	if !f.Binary {
		f.Rows = rowsBetween(a.Rows, b.Rows)
	}
	edited := was.NewOIDPrefix != is.NewOIDPrefix
	switch {
	case is.IsDelete && !was.IsDelete:
		f.Notes = append(f.Notes, "deleted")
	case was.IsDelete && !is.IsDelete:
		f.Notes = append(f.Notes, "no longer deleted")
	case was.NewMode != is.NewMode:
		f.Notes = append(f.Notes, "its mode has changed")
	}
	if f.Renamed() {
		f.Notes = append(f.Notes, "renamed from "+a.Path)
	}
	if edited && !f.Binary && len(f.Rows)+len(f.Notes) == 0 {
		f.Notes = append(f.Notes, "changed in a masked secret")
	} else if edited && slices.ContainsFunc(b.Rows, func(r Row) bool { return r.Kind == Added && strings.Contains(r.Text, secret.Mask) }) {
		f.Notes = append(f.Notes, "a masked secret in it may have changed too")
	}
	f.finish()
	return f, edited || len(f.Rows)+len(f.Notes) > 0
}

// edits is what a patch does to a file's lines, by their numbers on the base.
type edits struct {
	removed map[int]bool
	// added holds the lines that follow each, and at 0 those at the start.
	added map[int][]string
}

// editsOf reads rows, and notes in base the lines of the base that they show.
func editsOf(rows []Row, base map[int]string) edits {
	e, last := edits{map[int]bool{}, map[int][]string{}}, 0
	for _, r := range rows {
		line := r.Text
		if !r.Unended {
			line += "\n"
		}
		if r.Kind == Added {
			e.added[last] = append(e.added[last], line)
		} else if r.Kind != Hunk {
			last, base[r.Old], e.removed[r.Old] = r.Old, line, r.Kind == Removed
		}
	}
	return e
}

// result returns what becomes of these lines of the base.
func (e edits) result(numbers []int, base map[int]string) (lines []string) {
	for _, n := range numbers {
		if n > 0 && !e.removed[n] {
			lines = append(lines, base[n])
		}
		lines = append(lines, e.added[n]...)
	}
	return lines
}

// rowsBetween compares the results of two diffs of one file, in each stretch of the base that either shows.
func rowsBetween(a, b []Row) (rows []Row) {
	base := map[int]string{0: ""}
	then, now, n := editsOf(a, base), editsOf(b, base), numbering{1, 1}
	for known := slices.Sorted(maps.Keys(base)); len(known) > 0; {
		end := 1
		for end < len(known) && known[end] == known[end-1]+1 {
			end++
		}
		var stretch []Row
		for _, p := range compare(then.result(known[:end], base), now.result(known[:end], base), linePatience) {
			stretch = append(stretch, n.row(p.kind, p.text))
		}
		if rows = append(rows, hunks(stretch)...); end < len(known) {
			unknown := known[end] - known[end-1] - 1
			n.old, n.new = n.old+unknown, n.new+unknown
		}
		known = known[end:]
	}
	return rows
}

// hunks keeps the rows that are near a change, with a heading before each run of them.
func hunks(all []Row) (rows []Row) {
	open := false
	for i, r := range all {
		near := slices.ContainsFunc(all[max(i-contextRows, 0):min(i+contextRows+1, len(all))], func(r Row) bool { return r.Kind != Same })
		if near && !open {
			rows = append(rows, Row{Kind: Hunk, Text: fmt.Sprintf("@@ line %d @@", cmp.Or(r.New, r.Old))})
		}
		if open = near; near {
			rows = append(rows, r)
		}
	}
	return rows
}
