package proof

import (
	"cmp"
	"regexp"
	"slices"

	"gateloop/evidence/checks"
	"gateloop/evidence/testdiff"
)

// This file is about tests that only a number tells apart: the rows of a table, the examples of one item, tests with one title.
// A new one that goes before others takes the ID of one of them, and its result must not be taken for the old one's.

// renumbered returns the runs of the old tests and of the change, with the base's IDs on the tests that have only moved.
func (q *gatherer) renumbered(base, old, now checks.Run) (checks.Run, checks.Run) {
	// With an edit to what runs around the tests, a test that is skipped may well be the old one.
	if slices.ContainsFunc(q.Edits, func(e testdiff.Edit) bool {
		return e.Test == "" && e.Kind != testdiff.Added && e.Kind != testdiff.Edited
	}) {
		return old, now
	}
	old.Tests = q.aligned(old.Tests, base.Tests)
	// An old test whose text is as it was ends as it did among the old tests on the new source.
	expected, onNewSource := slices.Clone(base.Tests), index(old).byID
	for i, t := range expected {
		expected[i].Status = cmp.Or(onNewSource[t.ID].Status, t.Status)
	}
	now.Tests = q.aligned(now.Tests, expected)
	return old, now
}

// aligned returns tests, in which each expected ID has the expected result if a family that has grown has one to spare.
func (q *gatherer) aligned(tests, expected []checks.Test) []checks.Test {
	if len(expected) == 0 || len(tests) == 0 {
		return tests
	}
	tests = slices.Clone(tests)
	families := familiesOf(tests)
	for name, olds := range familiesOf(expected) {
		// A family that grows with no new test text has its cases from the source, and their numbers are values.
		isFresh := func(t *checks.Test) bool { return q.isFresh(*t) }
		if family := families[name]; len(family) > len(olds) && slices.ContainsFunc(family, isFresh) {
			q.align(family, olds)
		}
	}
	return tests
}

// align hands the IDs of one family round.
func (q *gatherer) align(family, olds []*checks.Test) {
	holder, wanted := map[string]*checks.Test{}, map[string]checks.TestStatus{}
	for _, t := range olds {
		wanted[t.ID] = t.Status
	}
	spare := map[checks.TestStatus][]*checks.Test{}
	for _, t := range family {
		if holder[t.ID] = t; wanted[t.ID] != t.Status {
			spare[t.Status] = append(spare[t.Status], t)
		}
	}
	for _, old := range olds {
		usurper := holder[old.ID]
		if usurper != nil && usurper.Status == old.Status {
			continue
		}
		function := q.oldTestOf(*old)
		i := slices.IndexFunc(spare[old.Status], func(t *checks.Test) bool { return wanted[t.ID] != t.Status && q.oldTestOf(*t) == function })
		if i < 0 || !q.keepsItsClaims(function) {
			continue
		}
		moved := spare[old.Status][i]
		spare[old.Status] = spare[old.Status][i+1:]
		if holder[moved.ID] = usurper; usurper != nil {
			usurper.ID = moved.ID
		}
		moved.ID, holder[old.ID] = old.ID, moved
	}
}

// keepsItsClaims reports whether the change only adds to a function, if it touches it at all.
func (q *gatherer) keepsItsClaims(function *testdiff.OldTest) bool {
	return function == nil || !slices.ContainsFunc(function.Edits, func(i int) bool {
		return !slices.Contains([]testdiff.Kind{testdiff.Added, testdiff.Edited, testdiff.Followed}, q.Edits[i].Kind)
	})
}

var numberInID = regexp.MustCompile(` ?#?\d+`)

// familiesOf groups tests by their IDs without the numbers.
func familiesOf(tests []checks.Test) map[string][]*checks.Test {
	families := map[string][]*checks.Test{}
	for i, t := range tests {
		name := t.Suite + "\x00" + numberInID.ReplaceAllString(t.ID, "")
		families[name] = append(families[name], &tests[i])
	}
	return families
}
