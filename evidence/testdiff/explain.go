package testdiff

import (
	"slices"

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
		if edit.Kind == AssertionRemoved {
			edit.Removal = p.removal(old.unit, old)
		}
		if next != nil && next.file.path != f.path {
			edit.File, edit.Line = next.file.path, next.line()
		}
		return edit, true
	}
	p.used[c] = true
	before, after := old.text(), c.text()
	if before.Key() == after.Key() {
		before, after = old.source, c.source
	}
	edit.Old, edit.New = clip(f.quote(before)), clip(c.unit.file.quote(after))
	if before.Key() == after.Key() || len(edit.Old)+len(edit.New) > 400 {
		_, edit.Old, edit.New = changedLines(old.unit.source(), c.unit.source())
	}
	edit.File, edit.Line = c.unit.file.path, c.unit.file.line(after.At(0).Start)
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
