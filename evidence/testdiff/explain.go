package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

func (c *claim) text() lang.Tokens {
	if c.row != nil {
		return c.row.tokens
	}
	return c.source
}

// explain says what happened to an old claim that has no keeper.
func (p *pool) explain(old *claim, next *unit) (Edit, bool) {
	if old.minor {
		return Edit{}, false
	}
	f := old.unit.file
	edit := Edit{Kind: AssertionRemoved, File: f.path, Line: f.line(old.text().At(0).Start), Old: clip(f.quote(old.text())), Tentative: old.strength == smoke}
	c := p.counterpart(old, next)
	if c == nil {
		if gone := p.source.goneFrom(slices.Concat(old.text(), wordsOf(old.names))); gone != "" {
			edit.Kind, edit.Detail = Retired, "an assertion is removed with "+gone
		} else if edit.Detail = "an assertion is removed"; old.onlyRowLost(next) {
			edit.Detail = "a case is removed"
		} else {
			edit.Line, edit.Old = f.line(old.source.At(0).Start), clip(f.quote(old.source))
		}
		if next != nil && next.file.path != f.path {
			edit.File, edit.Line = next.file.path, next.line()
		}
		return edit, true
	}
	p.used[c] = true
	edit.File = c.unit.file.path
	edit.Line, edit.Old, edit.New = sideBySide(old, c)
	direct, _ := p.lostValues(old, c)
	had := old.values()
	gained := slices.DeleteFunc(c.values(), func(value string) bool { return slices.Contains(had, value) })
	isOtherDemand := old.raises && c.strength >= loose || c.minor && old.strength == loose
	gainsNothingExact := len(gained) == 0 || len(gained) == 1 && f.AnyError.Has(gained[0])
	switch edit.Detail = p.weaker(old, c); {
	case edit.Detail != "" && !isOtherDemand:
		edit.Kind = Weakened
	case old.raises && c.raises && len(direct) > 0 && gainsNothingExact:
		edit.Kind, edit.Detail = Weakened, "it now accepts more errors"
	case len(gained) == 0 && p.source.signatureChanged(old.names):
		return edit, false // an argument went with its parameter
	default:
		edit.Kind, edit.Detail = Changed, ""
		// Beside no change of code, or among more cases than before, a replaced case hides nothing if the old one passes.
		grew := next != nil && len(next.claims) > len(old.unit.claims)
		hidesNothing := len(direct) == 0 || p.source.read().same || grew || respelt(direct, gained)
		edit.Tentative = len(gained) > 0 && hidesNothing
	}
	return edit, true
}

// sideBySide returns the text in which two claims differ, and the line of the new one.
func sideBySide(old, c *claim) (line int, removed, added string) {
	const longest = 400 // bytes that are shown with the lines that are the same
	before, after := old.text(), c.text()
	if before.Key() == after.Key() {
		before, after = old.source, c.source
	}
	line, removed, added = c.unit.file.line(after.At(0).Start), old.unit.file.quote(before), c.unit.file.quote(after)
	switch {
	case before.Key() == after.Key():
		if removed, added = old.linesOfValuesNotIn(c), c.linesOfValuesNotIn(old); removed == "" || added == "" {
			_, removed, added = changedLines(old.unit.source(), c.unit.source())
		}
	case len(removed)+len(added) > longest:
		_, removed, added = changedLines(removed, added)
	default:
		removed, added = clip(removed), clip(added)
	}
	return line, removed, added
}

// linesOfValuesNotIn returns the lines that spell the values which flow into c and not into other: those of its test, or else of its file.
func (c *claim) linesOfValuesNotIn(other *claim) string {
	values, f := missing(c.values(), other.values()), c.unit.file
	for _, ts := range []lang.Tokens{c.unit.node.Tokens, f.root.Tokens} {
		var lines []string
		for i, t := range ts {
			if slices.Contains(values, t.Text) && !strings.Contains(other.unit.file.src, f.quote(ts[i:i+1])+"\n") {
				lines = append(lines, f.quote(ts[i:i+1]))
			}
		}
		if len(lines) > 0 {
			return clip(strings.Join(slices.Compact(lines), "\n"))
		}
	}
	return ""
}

// onlyRowLost reports whether next still has c's assertion, for other rows.
func (c *claim) onlyRowLost(next *unit) bool {
	return c.row != nil && next != nil && slices.ContainsFunc(next.claims, func(other *claim) bool { return other.row != nil && other.wording == c.wording })
}

// counterpart returns the new claim that took old's place, if any did.
func (p *pool) counterpart(old *claim, next *unit) (best *claim) {
	bestScore := 0
	values, onlyRow := old.values(), old.onlyRowLost(next)
	for _, c := range p.fresh {
		if p.work++; p.work > 2*maxComparisons {
			break
		}
		isOtherHelpers, isOtherAssertion := c.unit.role == helper && c.unit != next, onlyRow && c.unit == next && c.wording != old.wording
		if p.used[c] || c.strength == smoke || isOtherHelpers || isOtherAssertion {
			continue
		}
		sharedValues := len(values) - len(missing(values, c.values()))
		sharedNames := len(old.names) - len(missing(old.names, c.names))
		score := 2*sharedValues + sharedNames
		isOtherRow := c.row != nil && old.row != nil && c.row.key != old.row.key
		switch {
		case c.unit == next && (!isOtherRow || c.wording == old.wording):
			score += 2 + 2*btoi(c.wording == old.wording)
		case c.unit == next:
		case old.row == nil && !old.raises || sharedNames == 0 || len(missing(old.direct, c.values())) == len(old.direct):
			continue // only an input that moves between the valid and the invalid changes tests
		}
		if score > bestScore {
			best, bestScore = c, score
		}
	}
	return best
}

func wordsOf(names []string) (ts lang.Tokens) {
	for _, name := range names {
		ts = append(ts, lang.Token{Text: "."}, lang.Token{Kind: lang.WordToken, Text: name})
	}
	return ts
}
