package testdiff

import (
	"slices"
	"strings"

	"gateloop/trace/text"
)

// doctest is one prompt of a Python docstring, and what it must print.
type doctest struct {
	line         int
	code, output string
}

func (d doctest) String() string { return d.code + "\n" + d.output }

func doctestsOf(src []byte) (all []doctest) {
	open, number := false, 0
	for line := range strings.Lines(string(src)) {
		number++
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, ">>>"):
			all, open = append(all, doctest{line: number, code: line}), true
		case line == "" || text.HasAnyPrefix(line, `"""`, "'''"):
			open = false
		case open && strings.HasPrefix(line, "... "):
			all[len(all)-1].code += "\n" + line
		case open:
			all[len(all)-1].output += line + "\n"
		}
	}
	return slices.DeleteFunc(all, func(d doctest) bool { return d.output == "" })
}

// doctestEdits compares the examples in a source file's docstrings.
func (s *source) doctestEdits(f File) (edits []Edit) {
	form := func(d doctest) string { return strings.NewReplacer(" ", "", `"`, "'").Replace(d.String()) }
	absent := func(from, in []doctest) []doctest {
		count := map[string]int{}
		for _, d := range in {
			count[form(d)]++
		}
		return slices.DeleteFunc(slices.Clone(from), func(d doctest) bool { count[form(d)]--; return count[form(d)] >= 0 })
	}
	var elsewhere []doctest // an example moves with its function
	for _, other := range s.files {
		elsewhere = append(elsewhere, doctestsOf(other.New)...)
	}
	old := doctestsOf(f.Old)
	fresh := absent(doctestsOf(f.New), old)
	for _, was := range absent(old, elsewhere) {
		edit := Edit{Kind: AssertionRemoved, File: f.path(), Line: was.line, Detail: "a doctest is removed", Old: clip(was.String())}
		i := slices.IndexFunc(fresh, func(d doctest) bool { return strings.HasPrefix(d.code, was.code) || d.output == was.output })
		if i >= 0 {
			now := fresh[i]
			fresh = slices.Delete(fresh, i, i+1)
			edit.Kind, edit.Line, edit.Detail, edit.New = Changed, now.line, "", clip(now.String())
			if strings.Contains(now.code, "+SKIP") {
				edit.Kind, edit.Detail = Skipped, "a doctest is now skipped"
			} else if now.output == was.output && slices.ContainsFunc(splitWords(was.code), s.lost) {
				edit.Kind = Followed
			}
		} else if gone := s.goneFrom(wordsOf(splitWords(was.code))); gone != "" {
			edit.Kind, edit.Detail = Retired, "a doctest is removed with "+gone
		}
		edits = append(edits, edit)
	}
	return edits
}
