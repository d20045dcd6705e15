package proof

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
	"gateloop/trace/text"
)

// maxOutcomes bounds the outcomes of one check. The gravest come first.
const maxOutcomes = 200

// judgeByOldTests follows every test of the base into the change.
func (q *inquiry) judgeByOldTests(ctx context.Context) error {
	tree, err := q.oldTestsTree(ctx)
	if err != nil {
		return err
	}
	entries, err := q.editedEntries(ctx)
	if err != nil {
		return err
	}
	var judged []checks.Run
	for _, pair := range slices.Concat(q.Runs, entries) {
		base, now := pair.Base, pair.Now
		if !finished(base) && base.Status != checks.TimedOut {
			continue
		}
		switch lapse := (Lapse{Check: now.Check.Name}); {
		case now.ExitCode != 0:
			if !now.Reported && now.Status != checks.Pass {
				continue // it failed before it could show what became of the tests
			}
		case len(now.Red()) > 0 && (base.ExitCode != 0 || len(base.Red()) == 0 && slices.ContainsFunc(q.files, changed.isTestSide)):
			lapse.Kind = AgainstReport
			q.Lapses = append(q.Lapses, lapse)
		case base.Reported && len(base.Tests) > 0 && !now.Reported:
			lapse.Kind = Unreported
			q.Lapses = append(q.Lapses, lapse)
		}
		old := now
		if files, needed := q.oldScope(pair); needed {
			if old, err = q.run(ctx, tree, pair, files, false); err != nil {
				return err
			}
		}
		if !finished(old) {
			q.Lapses = append(q.Lapses, Lapse{Unjudged, now.Check.Name, cmp.Or(old.Detail, string(old.Status))})
			old = checks.Run{}
		}
		q.follow(base, old, now)
		judged = append(judged, old)
	}
	q.confirmUncleared(judged)
	if len(entries) > 0 { // they run the same tests again
		q.Proving = distinct(q.Proving, func(w Witness) Witness { return w })
		q.Outcomes = distinct(q.Outcomes, func(o Outcome) Witness { return o.Witness })
	}
	return nil
}

// distinct keeps the first item for each test.
func distinct[T any](items []T, test func(T) Witness) []T {
	seen := map[Witness]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[test(item)]
		seen[test(item)] = true
		return repeated
	})
}

// confirmUncleared makes a tentative change of expectation firm, unless the old test was seen to pass.
func (q *inquiry) confirmUncleared(judged []checks.Run) {
	for _, lineage := range q.diff.Old {
		passed := func(run checks.Run) bool {
			return run.Status == checks.Pass && !run.Reported ||
				slices.ContainsFunc(testsOf(run, lineage.Test), func(t checks.Test) bool { return t.Status == checks.Passed })
		}
		for _, i := range lineage.Edits {
			if e := &q.Edits[i]; e.Kind == testdiff.Changed && e.Tentative {
				e.Tentative = slices.ContainsFunc(judged, passed)
			}
		}
	}
}

// oldScope says whether the old tests must run again for a check, and the files to which that can be limited.
// Go packages and JavaScript test files have a process each, so that only their own edits can sway them.
func (q *inquiry) oldScope(pair Pair) (files []string, needed bool) {
	packages := map[string]bool{}
	for _, f := range q.files {
		if !f.isTestSide() {
			continue
		}
		name := cmp.Or(f.OldPath, f.NewPath)
		hasTests := slices.ContainsFunc(q.diff.Old, func(l testdiff.Lineage) bool { return l.File == name }) ||
			slices.ContainsFunc(q.diff.Fresh, func(t testdiff.Test) bool { return t.File == name })
		ownProcess := pair.Base.Reported && paths.IsTestPath(name) && (path.Ext(name) == ".go" || hasTests && pair.Now.Check.Runner == checks.RunnerNode)
		switch {
		case !ownProcess:
			return nil, true
		case path.Ext(name) == ".go":
			packages[path.Dir(name)], packages[path.Dir(cmp.Or(f.NewPath, name))] = true, true
		case f.OldPath != "":
			files = append(files, name)
		}
	}
	for _, t := range pair.Base.Tests {
		switch {
		case len(packages) == 0:
		case t.File == "" || t.Status == checks.Broken:
			return nil, true
		case packages[path.Dir(t.File)]:
			files = append(files, t.File)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), len(files) > 0
}

// results is one run's tests by ID.
type results struct {
	checks.Run
	byID   map[string]checks.Test
	broken map[string]bool // suites
	cut    bool            // it failed before it had reported on every test
}

// lost reports whether the run may lack t only because t did not build, or the run ended early.
func (r results) lost(t checks.Test) bool { return r.cut || r.broken[t.Suite] }

func index(run checks.Run) results {
	r := results{Run: run, byID: make(map[string]checks.Test, len(run.Tests)), broken: map[string]bool{}}
	r.cut = run.ExitCode != 0 && !run.Reported && run.Status != checks.Pass
	for _, t := range run.Tests {
		r.byID[t.ID] = t
		if t.Status == checks.Broken {
			r.broken[t.Suite] = true
		}
	}
	return r
}

// whole returns the command itself as a test.
func whole(run checks.Run) checks.Test {
	t := checks.Test{ID: run.Check.Name, Name: run.Check.Name}
	switch {
	case run.Status == checks.Pass:
		t.Status = checks.Passed
	case run.Status != checks.Fail && run.Status != checks.TimedOut:
	case len(run.Red()) == 0:
		t.Status, t.Message = checks.Failed, text.Clip(run.Output, 2000)
	default:
		t.Status = checks.Broken // its tests speak for it
	}
	return t
}

func (q *inquiry) follow(baseRun, oldRun, nowRun checks.Run) {
	base, old, now := index(baseRun), index(oldRun), index(nowRun)
	tests := slices.Clone(base.Tests)
	for _, t := range old.Tests {
		if _, ok := base.byID[t.ID]; !ok && t.Status != checks.Broken && old.Tree != now.Tree {
			tests = append(tests, t)
		}
	}
	isParent := parents(tests)
	for id := range parents(old.Tests) {
		isParent[id] = true
	}
	heirs := q.newHeirs(tests, now)
	var outcomes []Outcome
	for _, t := range tests {
		if isParent[t.ID] {
			continue
		}
		o := Outcome{Witness: witness(t), Base: base.byID[t.ID].Status, Old: old.byID[t.ID].Status, Now: now.byID[t.ID].Status}
		o.Message = cmp.Or(old.byID[t.ID].Message, t.Message)
		switch {
		case t.Status == checks.Broken: // it stands for a suite
			runs := func(r results) bool {
				return slices.ContainsFunc(r.Tests, func(other checks.Test) bool { return other.Suite == t.Suite && other.Status == checks.Passed })
			}
			q.Mended = q.Mended || runs(old) && !old.lost(t)
			if o.Now != "" || runs(now) || len(heirs.unclaimed) > 0 && q.touches(t.File) {
				continue
			}
		case o.Old == "" && old.lost(t), o.Old == checks.Failed && old.Tree != now.Tree && q.isOutdated(o.Message):
			o.Old = checks.Broken
		case o.Old == "" && old.Partial:
			o.Old = o.Now
		}
		if o.Now == "" && t.Status != checks.Broken {
			o.Now = heirs.status(t)
		}
		if o.Base == checks.Failed && o.Old != checks.Failed && o.Now == checks.Passed && !now.byID[t.ID].Flaky {
			q.Proving = append(q.Proving, o.Witness)
		}
		// Tests that a failing or cut report lacks are not known to be gone.
		if o.notable() && (o.Now != "" || !now.lost(t) && (now.Reported || o.Fails())) {
			if o = q.traced(o, t); o.Fails() || o.Now != checks.Passed || len(o.Edits) > 0 {
				outcomes = append(outcomes, o)
			}
		}
	}
	q.followCommand(base, old, now)
	gravity := func(o Outcome) int { return 2*btoi(o.Fails()) + btoi(o.Now != checks.Passed) }
	slices.SortStableFunc(outcomes, func(a, b Outcome) int { return gravity(b) - gravity(a) })
	q.Outcomes = append(q.Outcomes, outcomes[:min(len(outcomes), maxOutcomes)]...)
}

// followCommand judges a check by its exit code, where no test in a report accounts for that.
func (q *inquiry) followCommand(base, old, now results) {
	t := whole(old.Run)
	o := Outcome{Witness: witness(whole(now.Run)), Base: whole(base.Run).Status, Old: t.Status, Now: whole(now.Run).Status, Message: t.Message}
	if o.Base == checks.Failed && o.Old == checks.Passed && o.Now == checks.Passed {
		if lacks(base.Output) != "" {
			q.Mended = true
		} else {
			q.Proving = append(q.Proving, o.Witness)
		}
	}
	// A step beside the tests, such as a coverage floor or a linter, may fail just because the new tests are left out.
	settings := slices.ContainsFunc(q.Edits, func(e testdiff.Edit) bool { return e.Kind == testdiff.Config })
	if o.Old != checks.Failed || o.Now != checks.Passed || len(base.Tests) > 0 && (!settings || o.Base != checks.Failed) {
		return
	}
	if q.isOutdated(o.Message) {
		o.Old = checks.Broken
	}
	for i, e := range q.Edits {
		if e.Test != "" {
			o.Edits = append(o.Edits, i)
		}
	}
	q.Outcomes = append(q.Outcomes, o)
}

// isOutdated reports whether a test failed only because the change moved, renamed or re-declared what it calls.
func (q *inquiry) isOutdated(message string) bool {
	name := lacks(message)
	return name != "" && q.diff.Reshapes(name)
}

func (q *inquiry) touches(file string) bool {
	return slices.ContainsFunc(q.files, func(f changed) bool { return f.OldPath == file || file == "" })
}

// Fails reports whether the old test fails on the new source, or did on the base with nothing to show that it now passes.
func (o Outcome) Fails() bool {
	return o.Old == checks.Failed || o.Old != checks.Passed && o.Base.Red()
}

func (o Outcome) notable() bool {
	switch o.Now {
	case checks.Passed:
		return o.Fails() || o.Old == checks.Broken
	case checks.Skipped, "":
		return o.Base != checks.Skipped && (o.Base != "" || o.Old != checks.Skipped)
	}
	return false
}

func (q *inquiry) traced(o Outcome, t checks.Test) Outcome {
	if lineage := q.trace(t); lineage != nil {
		o.Traced, o.Edits = true, lineage.Edits
		if o.File == "" || o.Line == 0 {
			o.File, o.Line = lineage.File, lineage.Line
		}
	}
	if !o.Fails() {
		o.Message = ""
	}
	return o
}

// heirs finds the new identities of tests that have lost theirs.
type heirs struct {
	*inquiry
	now       results
	unclaimed []checks.Test // new identities
	settled   map[*testdiff.Lineage]checks.TestStatus
}

func (q *inquiry) newHeirs(old []checks.Test, now results) *heirs {
	known := make(map[string]bool, len(old))
	for _, t := range old {
		known[t.ID] = true
	}
	return &heirs{q, now, slices.DeleteFunc(slices.Clone(now.Tests), func(t checks.Test) bool { return known[t.ID] }), map[*testdiff.Lineage]checks.TestStatus{}}
}

// status returns the result of the tests that took t's place, or "" if none did.
func (h *heirs) status(t checks.Test) checks.TestStatus {
	lineage := h.trace(t)
	if lineage != nil && len(lineage.Edits) > 0 {
		if _, ok := h.settled[lineage]; !ok {
			h.settled[lineage] = h.statusOfAll(lineage.Heirs)
		}
		if status := h.settled[lineage]; status != "" || len(lineage.Heirs) == 0 {
			return status
		}
	}
	// The function is as it was: its cases have other names, or the module around it has.
	own := func(t checks.Test) string { return t.Name[strings.LastIndex(t.Name, ":")+1:] }
	for _, same := range []func(checks.Test) string{own, family} {
		if i := slices.IndexFunc(h.unclaimed, func(other checks.Test) bool { return same(other) == same(t) }); i >= 0 {
			status := h.unclaimed[i].Status
			h.unclaimed[i] = h.unclaimed[0]
			h.unclaimed = h.unclaimed[1:]
			return status
		}
	}
	return ""
}

func (h *heirs) statusOfAll(functions []testdiff.Test) (worst checks.TestStatus) {
	for _, function := range functions {
		tests := testsOf(h.now.Run, function)
		has := func(s checks.TestStatus) bool {
			return slices.ContainsFunc(tests, func(t checks.Test) bool { return t.Status == s })
		}
		switch {
		case len(tests) == 0:
			return ""
		case has(checks.Failed) || has(checks.Broken):
			return checks.Failed
		case !has(checks.Passed):
			worst = checks.Skipped
		case worst == "":
			worst = checks.Passed
		}
	}
	return worst
}
