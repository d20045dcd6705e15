package studio

import (
	"slices"
	"strings"

	"gateloop/evidence/strength"
	"gateloop/harness/studio/diff"
)

// holdLook is how a hold is shown beside a line. The word says it without the colour.
type holdLook struct{ Word, Tone, Meaning string }

var holdLooks = map[strength.Hold]holdLook{
	strength.Held:      {"held", "good", "A test fails when this branch is broken."},
	strength.Crashes:   {"run", "warn", "Tests run this branch, and only crash or hang when it is broken."},
	strength.Unnoticed: {"run", "warn", "Tests run this branch, and do not notice when it is broken."},
	strength.NotRun:    {"not run", "bad", "No test runs this branch."},
	strength.Untried:   {"untried", "plain", "It is not known whether a test holds this branch."},
}

// markHolds says beside the changed lines what the tests do for them, and reports whether it has marked any.
func (v *runView) markHolds(byPath map[string]*fileView) (marked bool) {
	if judged := v.Judged(); judged == nil || judged.Decision.Held == "" || v.Stale() {
		return false
	}
	e, err := v.evidence()
	if e == nil || err != nil { // the diff is whole without it, and the view of the tests names the damage
		return false
	}
	functions := map[*fileView][]strength.Function{}
	for _, function := range e.Strength.Functions {
		if f := byPath[function.File]; f != nil {
			functions[f] = append(functions[f], function)
		}
	}
	for f, inFile := range functions {
		f.holds = holdsOf(f.Rows, inFile, !v.Since)
		marked = marked || len(f.holds) > 0
	}
	for _, weak := range slices.Compact(e.Strength.Weak()) {
		if f := byPath[weak.File]; f != nil {
			f.note(weak.Line, weak.Message)
		}
	}
	return marked
}

// holdsOf gives each added row the hold of the innermost branch around it.
// In a whole patch, a branch with no added row has changed in its condition or by a removal, and has its other rows marked.
func holdsOf(rows []diff.Row, functions []strength.Function, whole bool) map[int]holdLook {
	var ranges []strength.Code // of two with the same lines, the later is the inner
	for _, function := range functions {
		for _, b := range function.Branches {
			ranges = append(ranges, b.Code)
		}
		for _, lines := range function.Unjudged {
			ranges = append(ranges, strength.Code{Line: lines[0], Last: lines[1]})
		}
	}
	slices.SortStableFunc(ranges, func(a, b strength.Code) int { return (b.Last - b.Line) - (a.Last - a.Line) })
	innermost := map[int]*strength.Code{}
	for i, c := range ranges {
		for line := c.Line; line <= c.Last; line++ {
			innermost[line] = &ranges[i]
		}
	}
	hasAdded := map[*strength.Code]bool{}
	for _, r := range rows {
		if r.Kind == diff.Added {
			hasAdded[innermost[r.New]] = true
		}
	}
	holds := map[int]holdLook{}
	for i, r := range rows {
		c := innermost[r.New]
		if c == nil || c.Hold == "" || strings.TrimSpace(r.Text) == "" {
			continue
		}
		if r.Kind == diff.Added || whole && !hasAdded[c] {
			holds[i] = holdLooks[c.Hold]
		}
	}
	return holds
}
