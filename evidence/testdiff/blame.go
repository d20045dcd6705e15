package testdiff

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// This file finds the edit that an old test's failure is about, so that no edit is shown with another's failure.

// A suspect is an edit, with the texts by which a failure may give it away.
type suspect struct {
	edit  int
	clues []string
	claim *claim // nil for data
}

// Blame gives an old test's failure on the new source to the edits that it is about, and reports whether it found one.
// name is the runner's. old is nil for a test whose file is unchanged.
func (d *Diff) Blame(old *OldTest, name, message string) (found bool) {
	suspects, parts := d.suspects(old), []string{message}
	if len(suspects) > 1 && suspects[0].claim != nil {
		parts = separateFailures(old.File, message)
	}
	for _, part := range parts {
		if i, ok := blame(suspects, name, part); ok && part != "" {
			e := &d.Edits[i]
			if e.Failing = cmp.Or(e.Failing, name); e.Failing == name {
				e.Failure, found = strings.TrimPrefix(e.Failure+"\n"+part, "\n"), true
			}
		}
	}
	return found
}

// suspects returns the edits to a test's claims or, where there are none, those to data, helpers and set-up.
func (d *Diff) suspects(old *OldTest) (all []suspect) {
	if old != nil && len(old.Edits) > 0 {
		for _, i := range slices.Sorted(maps.Keys(old.claims)) {
			s := suspect{edit: i, claim: old.claims[i]}
			for _, value := range s.claim.values() {
				s.clues = append(s.clues, strings.TrimPrefix(value, `"`))
			}
			all = append(all, s)
		}
		return all
	}
	for i, e := range d.Edits {
		if e.Test == "" && e.Kind == Changed {
			all = append(all, suspect{edit: i, clues: append(trimmedLines(e.Old+"\n"+e.New), stem(e.File))})
		}
	}
	return all
}

func trimmedLines(s string) (lines []string) {
	for line := range strings.Lines(s) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

// separateFailures splits the message of a test that goes on after a failure, and starts each with its place.
func separateFailures(file, message string) (parts []string) {
	for line := range strings.Lines(message) {
		if strings.HasPrefix(strings.TrimSpace(line), path.Base(file)+":") {
			parts = append(parts, "")
		} else if len(parts) == 0 {
			return []string{message}
		}
		parts[len(parts)-1] += line
	}
	for i := range parts {
		parts[i] = strings.TrimRight(parts[i], "\n")
	}
	return parts
}

// blame picks the one suspect that fits a failure best: by its line, then by the test's name, then by the values in the message.
func blame(suspects []suspect, name, message string) (edit int, ok bool) {
	if len(suspects) > 1 && suspects[0].claim != nil {
		suspects, message = atPlace(suspects, message)
	}
	if len(suspects) == 1 {
		return suspects[0].edit, true
	}
	most := []int{0, 0}
	for _, s := range suspects {
		score := []int{s.cluesIn(name), s.cluesIn(message)}
		if order := slices.Compare(score, most); order >= 0 {
			edit, most, ok = s.edit, score, order > 0
		}
	}
	return edit, ok
}

func (s suspect) cluesIn(in string) (n int) {
	data := []byte(in)
	for _, clue := range s.clues {
		n += btoi(clue != "" && text.HasWord(data, clue))
	}
	return n
}

// atPlace keeps the suspects whose assertion is at a line that the message names, if it names one of the test's.
// It also returns the message without places and quoted code, whose values tell nothing.
func atPlace(suspects []suspect, message string) ([]suspect, string) {
	u := suspects[0].claim.unit
	f := u.file
	place := regexp.MustCompile(regexp.QuoteMeta(strings.ToValidUTF8(path.Base(f.path), "")) + `(?::|", line )(\d+)(?::\d+)?`)
	keepsItsLines := f.Inline == nil || paths.IsTestPath(f.path)
	for _, match := range place.FindAllStringSubmatch(message, -1) {
		line, _ := strconv.Atoi(match[1])
		if start := u.assertionAt(line); keepsItsLines && start > 0 {
			suspects = slices.DeleteFunc(slices.Clone(suspects), func(s suspect) bool { return s.claim.line() != start })
			break
		}
	}
	code := trimmedLines(u.source())
	said := slices.DeleteFunc(trimmedLines(message), func(line string) bool {
		_, framed, _ := strings.Cut(line, "|")
		return slices.Contains(code, strings.TrimLeft(line, "> \t")) || framed != "" && slices.Contains(code, strings.TrimSpace(framed))
	})
	return suspects, place.ReplaceAllString(strings.Join(said, "\n"), "")
}

func (c *claim) line() int { return c.unit.file.line(c.source.At(0).Start) }

// assertionAt returns the first line of u's assertion that a line belongs to, or 0.
func (u *unit) assertionAt(line int) (start int) {
	for _, c := range u.claims {
		if c.line() <= line && line <= u.file.line(u.node.End()-1) {
			start = max(start, c.line())
		}
	}
	return start
}
