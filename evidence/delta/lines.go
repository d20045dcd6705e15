package delta

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"gateloop/checkpoint"
)

// AddedLines yields the lines that the change adds to f, by number, without their endings.
func (d *Delta) AddedLines(f *File) iter.Seq2[int, string] { return d.New.lines(f.Path, f.Added) }

// RemovedLines yields the lines that the change removes from f, by their old numbers.
func (d *Delta) RemovedLines(f *File) iter.Seq2[int, string] {
	return d.Old.lines(f.PathBefore(), f.Removed)
}

func (s *Side) lines(path string, spans []checkpoint.Lines) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if f, _ := s.File(path); len(spans) == 0 || !f.Mode.IsRegular() {
			return
		}
		number := 0
		for line := range strings.Lines(string(s.Read(path))) {
			if number++; Overlaps(spans, number, number) && !yield(number, strings.TrimRight(line, "\r\n")) {
				return
			}
		}
	}
}

// renumber makes the changed lines count as the decoded text does, where a lone carriage return ends a line too. For git it does not.
func (d *Delta) renumber(repo *checkpoint.Repo) {
	spans := map[checkpoint.ID][]*[]checkpoint.Lines{}
	for i := range d.Files {
		f := &d.Files[i]
		if f.Size > MaxTextSize {
			continue
		}
		if len(f.Added) > 0 && f.NewMode.IsRegular() {
			spans[f.New] = append(spans[f.New], &f.Added)
		}
		if len(f.Removed) > 0 && f.OldMode.IsRegular() {
			spans[f.Old] = append(spans[f.Old], &f.Removed)
		}
	}
	d.fail(repo.ReadBlobs(d.ctx, slices.Collect(maps.Keys(spans)), 0, func(id checkpoint.ID, data []byte) error {
		if loneReturns(data) == 0 {
			return nil
		}
		starts := []int{0, 1} // by git's number
		for line := range bytes.Lines(data) {
			starts = append(starts, starts[len(starts)-1]+1+loneReturns(line))
		}
		for _, list := range spans[id] {
			*list = slices.Clone(*list)
			for i, s := range *list {
				start, end := starts[min(s.Start, len(starts)-1)], starts[min(s.Start+s.Count, len(starts)-1)]
				(*list)[i] = checkpoint.Lines{Start: start, Count: end - start}
			}
		}
		return nil
	}))
}

// MaxTextSize is the size in bytes past which a changed file's lines are not searched.
const MaxTextSize = 32 << 20

func loneReturns(data []byte) int {
	if !bytes.Contains(data, []byte("\r")) || !utf8.Valid(data) { // other text is not decoded
		return 0
	}
	return bytes.Count(data, []byte("\r")) - bytes.Count(data, []byte("\r\n"))
}
