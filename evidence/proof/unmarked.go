package proof

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/testdiff"
)

// This file is about tests that were marked as expected to fail. Some runners fail such a test once it is mended, so its old text fails on the new source.
// Taking the mark off then hides nothing, if the test without it fails on the base and passes now.

// An unmarkedTest is an old test that fails with its mark, and passes without.
type unmarkedTest struct {
	old Witness
	*testdiff.OldTest
	// now are the tests that it has become, and proof is one of them that fails on the base as the mark said.
	now   []checks.Test
	proof *Witness
}

// noteUnmarked remembers an outcome that may be owed to a mark alone.
func (q *gatherer) noteUnmarked(o Outcome, t checks.Test, now results) {
	oldTest := q.oldTestOf(t)
	if oldTest == nil || oldTest.Unmarked == testdiff.NoMark || o.Old != checks.Failed || o.Now != checks.Passed {
		return
	}
	u := unmarkedTest{old: o.Witness, OldTest: oldTest}
	if same, ok := now.byID[t.ID]; ok {
		u.now = []checks.Test{same}
	} else {
		for _, successor := range oldTest.Successors {
			u.now = append(u.now, testsOf(now.Run, successor)...)
		}
	}
	q.unmarked = append(q.unmarked, u)
}

// noteFailure takes the result of one of the change's tests on tree, which has the base's source.
func (q *gatherer) noteFailure(ctx context.Context, tree checkpoint.ID, before, now checks.Test) {
	for i, u := range q.unmarked {
		if before.Status != checks.Failed || !slices.Contains(u.now, now) {
			continue
		}
		// An error that the source raised was its behaviour, and no known bug.
		isAssertion := strings.Contains(strings.ToLower(before.Message), "assert")
		if u.Unmarked == testdiff.FailureMark || isAssertion && q.failsInItself(q.Repo.FS(ctx, tree), u.Successors[0], before.Message) {
			q.unmarked[i].proof = new(witness(now))
		}
	}
}

var placeInMessage = regexp.MustCompile(`([\w.-]+):(\d+)`)

// failsInItself reports whether the first place in the project's changed files that a failure names lies in the test itself.
func (q *gatherer) failsInItself(tree fs.FS, test testdiff.Test, message string) bool {
	for _, place := range placeInMessage.FindAllStringSubmatch(message, -1) {
		if !slices.ContainsFunc(q.Changes, func(c checkpoint.Change) bool { return path.Base(c.Path) == place[1] }) {
			continue
		}
		src, _ := fs.ReadFile(tree, test.File) // a file that cannot be read has no tests
		line, _ := strconv.Atoi(place[2])
		return place[1] == path.Base(test.File) && slices.ContainsFunc(testdiff.Functions(test.File, src), func(f testdiff.Function) bool {
			return f.Name() == test.Name() && f.Line <= line && line <= f.Last
		})
	}
	return false
}

// acceptUnmarked drops the outcomes of the unmarked tests that prove the change, and ask all that they did.
func (q *gatherer) acceptUnmarked() {
	asksOtherwise := func(i int) bool {
		return !slices.Contains([]testdiff.Kind{testdiff.Edited, testdiff.Renamed, testdiff.Followed}, q.Edits[i].Kind)
	}
	for _, u := range q.unmarked {
		if u.proof == nil || !slices.Contains(q.Proving, *u.proof) {
			continue
		}
		for _, i := range u.Edits {
			if u.Unmarked == testdiff.ErrorMark && asksOtherwise(i) { // all that it has lost is the mark's demand for an error
				q.Edits[i].Kind = testdiff.Edited
			}
		}
		if !slices.ContainsFunc(u.Edits, asksOtherwise) {
			q.Outcomes = slices.DeleteFunc(q.Outcomes, func(o Outcome) bool { return o.Witness == u.old })
		}
	}
}
