package delta

import (
	"iter"
	"strings"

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
		if len(spans) == 0 {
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
