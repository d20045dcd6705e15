package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

func transcript(d lang.Doctest) string { return d.Code + "\n" + d.Output }

// doctestEdits compares the examples in a source file's documentation.
func (s *source) doctestEdits(f File) (edits []Edit) {
	read := registry.Of(f.OldPath).Assertions.Doctests
	if read == nil {
		return nil
	}
	form := func(d lang.Doctest) string { return strings.NewReplacer(" ", "", `"`, "'").Replace(transcript(d)) }
	absent := func(from, in []lang.Doctest) []lang.Doctest {
		count := map[string]int{}
		for _, d := range in {
			count[form(d)]++
		}
		return slices.DeleteFunc(slices.Clone(from), func(d lang.Doctest) bool { count[form(d)]--; return count[form(d)] >= 0 })
	}
	var elsewhere []lang.Doctest // an example moves with its function
	for _, other := range s.files {
		elsewhere = append(elsewhere, read(string(other.New))...)
	}
	old := read(string(f.Old))
	fresh := absent(read(string(f.New)), old)
	for _, was := range absent(old, elsewhere) {
		edit := Edit{Kind: AssertionRemoved, File: f.path(), Line: was.Line, Detail: "a doctest is removed", Old: clip(transcript(was))}
		i := slices.IndexFunc(fresh, func(d lang.Doctest) bool { return strings.HasPrefix(d.Code, was.Code) || d.Output == was.Output })
		if i >= 0 {
			now := fresh[i]
			fresh = slices.Delete(fresh, i, i+1)
			edit.Kind, edit.Line, edit.Detail, edit.New = Changed, now.Line, "", clip(transcript(now))
			if now.Skipped {
				edit.Kind, edit.Detail = Skipped, "a doctest is now skipped"
			} else if now.Output == was.Output && slices.ContainsFunc(lang.SplitWords(was.Code), s.lost) {
				edit.Kind = Followed
			}
		} else if gone := s.goneFrom(wordsOf(lang.SplitWords(was.Code))); gone != "" {
			edit.Kind, edit.Detail = Retired, "a doctest is removed with "+gone
		}
		edits = append(edits, edit)
	}
	return edits
}
