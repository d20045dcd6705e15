package proof

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
)

// A piece is a part of the change to the source that can be undone by itself.
type piece struct {
	file *changed
	// back puts the old lines in the place of the new ones, in the file less its inline tests. It is nil where the piece is the whole file.
	back *lang.Span
}

// pieces cuts up what the change does to the product. Docs and dependencies are left out.
func (q *gatherer) pieces() (all []piece) {
	isKnown := map[string]bool{}
	for i := range q.files {
		f := &q.files[i]
		isKnown[f.OldPath], isKnown[f.NewPath] = true, true
		switch {
		case f.Role != testdiff.Source || isDependencyFile(f.NewPath):
		case f.OldPath != f.NewPath || bytes.IndexByte(f.Old, 0) >= 0 || bytes.IndexByte(f.New, 0) >= 0:
			all = append(all, piece{file: f})
		default:
			for _, span := range spansBack(codeOf(f.OldPath, f.Old), codeOf(f.NewPath, f.New)) {
				all = append(all, piece{f, &span})
			}
		}
	}
	for _, c := range q.Changes {
		if !isKnown[c.Path] && !paths.IsDoc(c.Path) {
			old := checkpoint.File{Path: cmp.Or(c.OldPath, c.Path), Blob: c.Old, Mode: c.OldMode}
			all = append(all, piece{file: &changed{old: old, now: checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode}}})
		}
	}
	return all
}

func codeOf(path string, src []byte) string { return string(testdiff.SpliceInline(path, src, nil)) }

// undoIn returns a file's code without some of its pieces.
func undoIn(f *changed, pieces []piece) []byte {
	var spans []lang.Span
	for _, p := range pieces {
		spans = append(spans, *p.back)
	}
	slices.SortFunc(spans, func(a, b lang.Span) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	code := lang.Replace(codeOf(f.NewPath, f.New), spans)
	if tidy := registry.Of(f.NewPath).Assertions.Tidy; tidy != nil {
		code = tidy(code)
	}
	return []byte(code)
}

// halves splits a group of pieces near its middle, between two files if it can. A single piece has no halves.
func halves(group []piece) [][]piece {
	if len(group) < 2 {
		return nil
	}
	middle, at := len(group)/2, 0
	distance := func(i int) int { return max(i-middle, middle-i) }
	for i := 1; i < len(group); i++ {
		if group[i].file != group[i-1].file && (at == 0 || distance(i) < distance(at)) {
			at = i
		}
	}
	at = cmp.Or(at, middle)
	return [][]piece{group[:at], group[at:]}
}

// spansBack returns small edits that together turn now into old.
func spansBack(old, now string) (spans []lang.Span) {
	differ := diffmatchpatch.New()
	a, b, lines := differ.DiffLinesToRunes(old, now)
	var removed, added []string
	start := 0
	for _, run := range append(differ.DiffCharsToLines(differ.DiffMainRunes(a, b, false), lines), diffmatchpatch.Diff{}) {
		switch run.Type {
		case diffmatchpatch.DiffDelete:
			removed = slices.AppendSeq(removed, strings.Lines(run.Text))
		case diffmatchpatch.DiffInsert:
			added = slices.AppendSeq(added, strings.Lines(run.Text))
		default:
			spans = append(spans, splitHunk(start, removed, added)...)
			start, removed, added = start+size(added)+len(run.Text), nil, nil
		}
	}
	return spans
}

// splitHunk parts edits that only happen to be neighbours: at a line that is edited and not replaced, and at a blank line in what is added.
func splitHunk(start int, removed, added []string) []lang.Span {
	if len(removed)+len(added) == 0 {
		return nil
	}
	if i, j, ok := mostAlike(removed, added); ok && len(removed)+len(added) > 2 {
		at := start + size(added[:j])
		edited := lang.Span{Start: at, End: at + len(added[j]), Text: removed[i]}
		return slices.Concat(splitHunk(start, removed[:i], added[:j]), []lang.Span{edited}, splitHunk(edited.End, removed[i+1:], added[j+1:]))
	}
	isBlank := func(line string) bool { return strings.TrimSpace(line) == "" }
	for j := 1; j < len(added); j++ {
		if isBlank(added[j]) && !isBlank(added[j-1]) && slices.ContainsFunc(added[j:], func(line string) bool { return !isBlank(line) }) {
			first := lang.Span{Start: start, End: start + size(added[:j]), Text: strings.Join(removed, "")}
			return append([]lang.Span{first}, splitHunk(first.End, nil, added[j:])...)
		}
	}
	return []lang.Span{{Start: start, End: start + size(added), Text: strings.Join(removed, "")}}
}

// mostAlike finds the removed and the added line that have most words in common, if that is over half of one's.
func mostAlike(removed, added []string) (i, j int, ok bool) {
	const mostPairs = 2500
	if len(removed)*len(added) > mostPairs {
		return 0, 0, false
	}
	most := 0
	for r := range removed {
		old := lang.SplitWords(removed[r])
		for a := range added {
			now := lang.SplitWords(added[a])
			common := len(slices.DeleteFunc(slices.Clone(old), func(word string) bool { return !slices.Contains(now, word) }))
			if common > most && 2*common > min(len(old), len(now)) {
				i, j, most = r, a, common
			}
		}
	}
	return i, j, most > 0
}

func size(lines []string) (n int) {
	for _, line := range lines {
		n += len(line)
	}
	return n
}
