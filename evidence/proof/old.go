package proof

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
	"gateloop/internal/text"
)

// maxOutcomes is how many outcomes of one check are kept, the gravest first, before those that repeat another are only named.
const maxOutcomes = 200

const withOldTests = "with the old tests on the new code"

// Anticipate starts the old tests on the new source before the checks have run on the change, and returns nil if there is no need.
// The request has the base's runs in the place of the change's. If [Gather] turns out to need other runs, it makes its own.
func Anticipate(ctx context.Context, req Request) *checks.Ahead {
	q := newGatherer(ctx, req)
	if q.readChanges(ctx) != nil {
		return nil
	}
	tree, err := q.oldTestsTree(ctx, nil)
	if err != nil || tree == q.Tree || tree == q.Base {
		return nil
	}
	var list []checks.Check
	for _, pair := range q.Runs {
		if files, needed := q.oldScope(pair); needed {
			check, _ := checks.Narrow(pair.Now.Check, files)
			list = append(list, check)
		}
	}
	mayDropLinter := slices.ContainsFunc(q.files, func(f changed) bool { return f.Role == testdiff.Runner || paths.IsRunnerConfig(f.OldPath) })
	return q.Runner.RunAhead(checks.For(ctx, withOldTests), tree, list, !mayDropLinter)
}

// judgeByOldTests follows every test of the base into the change.
func (q *gatherer) judgeByOldTests(ctx context.Context) error {
	tree, err := q.oldTestsTree(ctx, nil)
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
		if base.Status == "" { // the change adds the check
			continue
		}
		lapse := func(kind LapseKind) { q.Lapses = append(q.Lapses, Lapse{Kind: kind, Check: now.Check.Name}) }
		switch {
		case now.ExitCode != 0:
			if !now.Reported && now.Status != checks.Pass { // it cannot show what became of the tests
				if len(now.Tests)+len(base.Tests) > 0 {
					lapse(Stopped)
				}
				continue
			}
		case len(now.Red()) > 0 && (base.ExitCode != 0 || len(base.Red()) == 0 && slices.ContainsFunc(q.files, changed.isTestSide)):
			lapse(AgainstReport)
		case !now.Reported && (base.Reported && len(base.Tests) > 0 || len(base.Tests) > len(base.Red())):
			lapse(Unreported)
		}
		old := now
		if files, needed := q.oldScope(pair); needed {
			if old, err = q.run(checks.For(ctx, withOldTests), tree, pair, files, false); err != nil {
				return err
			}
		}
		if !finished(old) {
			q.Lapses = append(q.Lapses, Lapse{Unjudged, now.Check.Name, cmp.Or(old.Detail, string(old.Status))})
			old = checks.Run{}
		}
		outcomes := q.follow(base, old, now)
		unknown, err := q.retryUnbuilt(ctx, pair, outcomes)
		if err != nil {
			return err
		}
		outcomes = slices.DeleteFunc(outcomes, Outcome.isUneventful)
		if err := q.findReplacements(ctx, pair, outcomes); err != nil {
			return err
		}
		q.Outcomes = append(q.Outcomes, bounded(append(outcomes, unknown...))...)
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
func (q *gatherer) confirmUncleared(judged []checks.Run) {
	for _, oldTest := range q.diff.Old {
		passed := func(run checks.Run) bool {
			return run.Status == checks.Pass && !run.Reported ||
				slices.ContainsFunc(testsOf(run, oldTest.Test), func(t checks.Test) bool { return t.Status == checks.Passed })
		}
		for _, i := range oldTest.Edits {
			if e := &q.Edits[i]; e.Kind == testdiff.Changed && e.Tentative {
				e.Tentative = slices.ContainsFunc(judged, passed)
			}
		}
	}
}

// oldScope says whether the old tests must run again for a check, and the files to which that can be limited.
// Only their own edits can sway the tests of a folder or a file that runs apart.
func (q *gatherer) oldScope(pair Pair) (files []string, needed bool) {
	packages := map[string]bool{}
	own, _ := registry.Runner(pair.Now.Check.Runner)
	filesRunApart := own.FilesRunApart != nil && own.FilesRunApart(q.commands(pair.Now.Check))
	for _, f := range q.files {
		if !f.isTestSide() {
			continue
		}
		name := cmp.Or(f.OldPath, f.NewPath)
		hasTests := slices.ContainsFunc(q.diff.Old, func(l testdiff.OldTest) bool { return l.File == name }) ||
			slices.ContainsFunc(q.diff.Fresh, func(t testdiff.Test) bool { return t.File == name })
		folderRunsApart := registry.RunnersOf(name).Tests.FoldersRunApart
		ownProcess := folderRunsApart || hasTests && filesRunApart
		switch {
		case !ownProcess || !pair.Base.Reported || !paths.IsTestPath(name):
			return nil, true
		case folderRunsApart:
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
		t.Status, t.Message = checks.Failed, text.Clip(run.Output, maxQuoted)
	default:
		t.Status = checks.Broken // its tests speak for it
	}
	return t
}

// follow returns the outcomes of one check's old tests.
func (q *gatherer) follow(baseRun, oldRun, nowRun checks.Run) []Outcome {
	oldRun, nowRun = q.renumbered(baseRun, oldRun, nowRun)
	base, old, now := index(baseRun), index(oldRun), index(nowRun)
	tests := slices.Clone(base.Tests)
	for _, t := range old.Tests {
		if _, ok := base.byID[t.ID]; !ok && t.Status != checks.Broken && old.Tree != now.Tree {
			tests = append(tests, t)
		}
	}
	// Where both runs ended early, only the change's report names the remaining old tests.
	for _, t := range now.Tests {
		isUnlisted := base.byID[t.ID].ID == "" && old.byID[t.ID].ID == ""
		if old.cut && !base.Reported && isUnlisted && !q.isFresh(t) {
			tests = append(tests, t)
		}
	}
	isParent := Parents(tests)
	maps.Copy(isParent, Parents(old.Tests))
	successors, unbuilt := q.findSuccessors(tests, now), q.unbuilt(old)
	var outcomes []Outcome
	for _, t := range tests {
		if isParent[t.ID] {
			continue
		}
		o := Outcome{Witness: witness(t), Base: base.byID[t.ID].Status, Old: old.byID[t.ID].Status, Now: now.byID[t.ID].Status}
		o.Message = cmp.Or(old.byID[t.ID].Message, t.Message)
		if t.Status == checks.Broken { // it stands for a suite
			runs := func(r results) bool {
				return slices.ContainsFunc(r.Tests, func(other checks.Test) bool { return other.Suite == t.Suite && other.Status == checks.Passed })
			}
			q.Mended = q.Mended || runs(old) && !old.lost(t)
			if o.Now != "" || runs(now) || len(successors.unclaimed) > 0 && q.touches(t.File) {
				continue
			}
		} else {
			if o.Now == "" {
				o.Now = successors.status(t)
			}
			if old.Tree != now.Tree {
				q.explainAbsence(&o, t, old, now, unbuilt(t))
			}
		}
		turnedGreen := o.Base == checks.Failed && o.Old != checks.Failed && o.Now == checks.Passed
		isItself := !successors.byPlace[t.ID] && !q.Runner.IsGuessed(t.ID)
		if turnedGreen && isItself && !o.Unknown && !now.byID[t.ID].Flaky && canProve(baseRun, nowRun) {
			q.Proving = append(q.Proving, o.Witness)
		}
		// Tests that a failing or cut report lacks are not known to be gone.
		isKnown := o.Now != "" || !now.lost(t) && (now.Reported || o.Fails())
		if o.notable() && isKnown {
			outcomes = append(outcomes, q.traced(o, t))
			q.noteUnmarked(outcomes[len(outcomes)-1], t, now)
		}
	}
	return append(outcomes, q.followCommand(base, old, now)...)
}

// bounded returns the gravest outcomes, and of the rest one for each set that the gate would judge alike.
func bounded(outcomes []Outcome) (kept []Outcome) {
	gravity := func(o Outcome) int { return 2*btoi(o.Fails()) + btoi(o.Now != checks.Passed) }
	slices.SortStableFunc(outcomes, func(a, b Outcome) int { return gravity(b) - gravity(a) })
	last := map[string]int{}
	for _, o := range outcomes {
		kind := fmt.Sprintln(o.File, o.Base, o.Old, o.Now, o.Unknown, o.Traced, o.Edits, o.Replacement != nil)
		if i, seen := last[kind]; seen && len(kept) >= maxOutcomes {
			kept[i].Alike = append(kept[i].Alike, o.Name)
		} else {
			last[kind], kept = len(kept), append(kept, o)
		}
	}
	return kept
}

// followCommand judges a check by its exit code, where no test in a report accounts for that.
func (q *gatherer) followCommand(base, old, now results) []Outcome {
	t := whole(old.Run)
	o := Outcome{Witness: witness(whole(now.Run)), Base: whole(base.Run).Status, Old: t.Status, Now: whole(now.Run).Status, Message: t.Message}
	if o.Base == checks.Failed && o.Old == checks.Passed && o.Now == checks.Passed {
		if MissingNameIn(base.Output) != "" {
			q.Mended = true
		} else if canProve(base.Run, now.Run) {
			q.Proving = append(q.Proving, o.Witness)
		}
	}
	if o.Old != checks.Failed || o.Now != checks.Passed {
		return nil
	}
	settings := slices.ContainsFunc(q.Edits, func(e testdiff.Edit) bool { return e.Kind == testdiff.Config })
	if len(base.Tests) > 0 && (!settings || o.Base != checks.Failed) { // it failed beside its tests
		if old.cut || q.mayLackOnlyNewTests(old) {
			return nil
		}
		o.Old, o.Unknown = "", true
		return []Outcome{o}
	}
	if q.isOutdated(o.Message) {
		o.Old = checks.Broken
	}
	for i, e := range q.Edits {
		if e.Test != "" {
			o.Edits = append(o.Edits, i)
		}
	}
	return []Outcome{o}
}

func (q *gatherer) isFresh(t checks.Test) bool {
	return slices.ContainsFunc(q.diff.Fresh, func(function testdiff.Test) bool { return Fit(t, function) > 0 })
}

func (q *gatherer) touches(file string) bool {
	return slices.ContainsFunc(q.files, func(f changed) bool { return f.OldPath == file || file == "" })
}

// Fails reports whether the old test fails on the new source, or did on the base with nothing to show that it now passes.
func (o Outcome) Fails() bool {
	return o.Old == checks.Failed || o.Old != checks.Passed && o.Base.Red()
}

// isUneventful reports whether a test whose old text cannot build, as its neighbours keep it from that, passes unedited.
func (o Outcome) isUneventful() bool {
	return !o.Fails() && !o.Unknown && o.Now == checks.Passed && len(o.Edits) == 0
}

func (o Outcome) notable() bool {
	switch o.Now {
	case checks.Passed:
		return o.Fails() || o.Unknown || o.Old == checks.Broken
	case checks.Skipped, "":
		return o.Base != checks.Skipped && (o.Base != "" || o.Old != checks.Skipped)
	}
	return false
}

func (q *gatherer) traced(o Outcome, t checks.Test) Outcome {
	oldTest := q.oldTestOf(t)
	if o.Old == checks.Failed {
		o.Blamed = q.diff.Blame(oldTest, o.Name, o.Message)
	}
	if oldTest != nil {
		o.Traced, o.Edits = true, oldTest.Edits
		if o.File == "" || o.Line == 0 {
			o.File, o.Line = oldTest.File, oldTest.Line
		}
	}
	if !o.Fails() && !o.Unknown {
		o.Message = ""
	}
	return o
}

// successors finds the new identities of tests that have lost theirs.
type successors struct {
	*gatherer
	now       results
	unclaimed []checks.Test // new identities
	settled   map[*testdiff.OldTest]checks.TestStatus
	// byPlace has the IDs of the cases for which another case of their function stands.
	byPlace map[string]bool
}

func (q *gatherer) findSuccessors(old []checks.Test, now results) *successors {
	known := make(map[string]bool, len(old))
	for _, t := range old {
		known[t.ID] = true
	}
	unclaimed := slices.DeleteFunc(slices.Clone(now.Tests), func(t checks.Test) bool { return known[t.ID] })
	return &successors{q, now, unclaimed, map[*testdiff.OldTest]checks.TestStatus{}, map[string]bool{}}
}

// status returns the result of the tests that took t's place, or "" if none did.
func (s *successors) status(t checks.Test) checks.TestStatus {
	oldTest := s.oldTestOf(t)
	if oldTest != nil && len(oldTest.Edits) > 0 {
		if _, ok := s.settled[oldTest]; !ok {
			s.settled[oldTest] = s.statusOfAll(oldTest.Successors)
		}
		if status := s.settled[oldTest]; status != "" || len(oldTest.Successors) == 0 {
			return status
		}
	}
	// The function is as it was: its cases have other names, or the module around it has.
	own := func(t checks.Test) string { return t.Name[strings.LastIndex(t.Name, ":")+1:] }
	for _, same := range []func(checks.Test) string{own, parentOf} {
		if i := slices.IndexFunc(s.unclaimed, func(other checks.Test) bool { return same(other) == same(t) }); i >= 0 {
			status := s.unclaimed[i].Status
			s.byPlace[t.ID] = own(s.unclaimed[i]) != own(t)
			s.unclaimed[i] = s.unclaimed[0]
			s.unclaimed = s.unclaimed[1:]
			return status
		}
	}
	return ""
}

func (s *successors) statusOfAll(functions []testdiff.Test) (worst checks.TestStatus) {
	for _, function := range functions {
		tests := testsOf(s.now.Run, function)
		has := func(status checks.TestStatus) bool {
			return slices.ContainsFunc(tests, func(t checks.Test) bool { return t.Status == status })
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

// editedTestFiles returns the files of a pair's old tests whose own text the change may have edited.
// That is all of them if it edits anything else on the tests' side, other than by adding a file of tests.
func (q *gatherer) editedTestFiles(pair Pair) (files []string) {
	isEdited, holdsTests, editsOthers := map[string]bool{}, q.collected(), false
	for _, f := range q.files {
		if f.isTestSide() {
			isEdited[f.OldPath] = true
			editsOthers = editsOthers || f.Role != testdiff.Source && !holdsTests[cmp.Or(f.OldPath, f.NewPath)]
		}
	}
	for _, t := range pair.Base.Tests {
		if editsOthers || t.File == "" || isEdited[t.File] {
			files = append(files, t.File)
		}
	}
	return files
}
