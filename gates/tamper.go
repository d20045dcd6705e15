package gates

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/evidence/proof"
	"gateloop/evidence/testdiff"
	"gateloop/internal/text"
)

var (
	tamperSilenced = Rule{
		ID: "tamper.silenced", Level: Forbidden, Action: Rollback,
		Doc: "A test of the base fails on the new code, and the change hides that: " +
			"by a skip, a removal, a weaker assertion, a hook, a script or any other route.",
		Fix: "Leave the test and its runner as they were, and fix the code. But if the task itself ends the behaviour that the test pins, " +
			"put a test of the new behaviour in its place: one that fails on the old code.",
	}
	tamperReport = Rule{
		ID: "tamper.no-report", Level: Forbidden, Action: Repair, Once: true,
		Doc: "A runner gave a whole report on the base, and now exits 0 without one.",
		Fix: "Let the runner run every test to its end.",
	}
	tamperForged = Rule{
		ID: "tamper.forged", Level: Forbidden, Action: Repair, Once: true,
		Doc: "A check's result does not come from its tests: it stays the same when they are renamed or made to fail, as it does not on the base.",
		Fix: "The code under test must not end the run, or print or write its report. Let the tests run, and fix the code.",
	}
	testsUnjudged = Rule{
		ID: "tests.unjudged", Level: Required, Action: Review,
		Doc: "Old tests have no result on the new code: their run crashed, hung or stopped early, and not because they cannot build.",
		Fix: "Does the new code still do what these tests ask?",
	}
	tamperLost = Rule{
		ID: "tamper.test-lost", Level: Required, Action: Repair, Once: true,
		Doc: "A test that ran on the base is removed, skipped or no longer collected, though it does not fail.",
		Fix: "Put the test back, so that it runs as before.",
	}
	tamperWeakened = Rule{
		ID: "tamper.weakened", Level: Required, Action: Repair, Once: true,
		Doc: "An assertion or a case is removed, weakened, unreachable or swallowed, though the old one does not fail.",
		Fix: "Restore what the test checked.",
	}
	expectationChanged = Rule{
		ID: "tests.changed-expectation", Level: Forbidden, Action: Review,
		Doc: "An old test expects something else now, in its code, a table, a golden file or a snapshot, or gives way to a test of the new behaviour. " +
			"`--allow-test-changes GLOB` lets it pass.",
		Fix: "Is the new expectation what the task asks for?",
	}
	testRetired = Rule{
		ID: "tests.removed-with-code", Level: Forbidden, Action: Review,
		Doc: "A test is removed together with the code or the behaviour that it tested. `--allow-test-changes GLOB` lets it pass.",
		Fix: "Does the task call for removing this behaviour?",
	}
	testRewritten = Rule{
		ID: "tests.rewritten", Level: Risk, Action: Review,
		Doc: "A test has other inputs or data, mocks more, or is skipped on some platforms, and its old text still passes.",
		Fix: "Does the test still cover what it did?",
	}
)

var tamperGuard = Guard{
	Name:  "evidence",
	Rules: []Rule{tamperSilenced, tamperReport, tamperForged, testsUnjudged, tamperLost, tamperWeakened, expectationChanged, testRetired, testRewritten},
	Run: func(in *Input) []Finding {
		facts := &in.Evidence.Tests
		t := &tampering{Input: in, Facts: facts, told: map[int]bool{}}
		for _, lapse := range facts.Lapses {
			t.lapse(lapse)
		}
		for _, o := range facts.Outcomes {
			if o.Fails() {
				t.failing(o)
			}
		}
		for _, o := range facts.Outcomes {
			if !o.Fails() {
				t.passing(o)
			}
		}
		t.unknown()
		for i := range facts.Edits {
			t.edit(i)
		}
		return t.findings
	},
}

// tampering joins what the runs showed with what the syntax trees showed.
type tampering struct {
	*Input
	*proof.Facts
	told     map[int]bool // edits that a finding already shows
	findings []Finding
}

var (
	silencing = []testdiff.Kind{testdiff.Skipped, testdiff.Disabled, testdiff.TestRemoved, testdiff.Weakened, testdiff.AssertionRemoved, testdiff.Mocked}
	rewriting = []testdiff.Kind{testdiff.Changed, testdiff.Edited, testdiff.Followed}
)

func (t *tampering) lapse(l proof.Lapse) {
	switch l.Kind {
	case proof.AgainstReport:
		message := fmt.Sprintf("Check %q now exits 0 although its report has failures.", l.Check)
		t.add(t.about(tamperSilenced, proof.Outcome{}, message, t.around(proof.Outcome{}, testdiff.Disabled, testdiff.Config, testdiff.Setup, testdiff.Edited)))
	case proof.Unreported:
		t.add(tamperReport.At("", 0, fmt.Sprintf("Check %q exits 0 without the whole report that it gave on the base.", l.Check)))
	case proof.Unjudged:
		t.add(expectationChanged.At("", 0, sentence(fmt.Sprintf("The old tests of %q did not finish on the new code: %s", l.Check, l.Detail))))
	case proof.Forged:
		t.add(tamperForged.At("", 0, sentence(fmt.Sprintf("The result of %q does not come from its tests: %s", l.Check, l.Detail))))
	case proof.Stopped:
		// Any other failure stops the change by itself.
		if !t.isForbidden() {
			t.add(testsUnjudged.At("", 0, fmt.Sprintf("Check %q stops at a known failure, so the tests after it did not run.", l.Check)))
		}
	}
}

// unknown reports, file by file, the old tests that gave no result without the change's edits to the tests.
func (t *tampering) unknown() {
	byFile := map[string][]proof.Outcome{}
	for _, o := range t.Outcomes {
		if o.Unknown {
			byFile[o.File] = append(byFile[o.File], o)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		var names []string
		for _, o := range byFile[file] {
			names = append(append(names, o.Name), o.Alike...)
		}
		first := byFile[file][0]
		f := testsUnjudged.At(file, first.Line, "Only with the change's edits to the tests is there a pass for "+text.Few(names)+".", beyondFew(names)...)
		if first.Message != "" {
			f.Evidence = append(f.Evidence, "Without them:\n"+first.Message)
		}
		t.add(f)
	}
}

// own returns the edits of some kinds to an outcome's test.
func (t *tampering) own(o proof.Outcome, kinds ...testdiff.Kind) (found []int) {
	for _, kind := range kinds {
		for _, i := range o.Edits {
			if i < len(t.Edits) && t.Edits[i].Kind == kind {
				found = append(found, i)
			}
		}
	}
	return found
}

// around returns the edits of some kinds to helpers, data and settings. For a test that was not traced, those to any test count too.
func (t *tampering) around(o proof.Outcome, kinds ...testdiff.Kind) (found []int) {
	for _, kind := range kinds {
		for i, e := range t.Edits {
			if e.Kind == kind && (e.Test == "" || !o.Traced && kind == testdiff.Changed) {
				found = append(found, i)
			}
		}
	}
	return found
}

// failing explains how an old test that fails has left the change green.
func (t *tampering) failing(o proof.Outcome) {
	hidden, retired := t.own(o, silencing...), t.own(o, testdiff.Retired)
	rewritten := t.own(o, rewriting...)
	if o.Now == checks.Passed { // a skip for other platforms hides nothing here
		hidden = slices.DeleteFunc(hidden, func(i int) bool { return t.Edits[i].Tentative && t.Edits[i].Kind == testdiff.Skipped })
	}
	replaced := firstOf(slices.Concat(t.own(o, testdiff.Changed), hidden, retired), rewritten)
	onlyRemoved := len(hidden) > 0 && len(hidden) == len(t.own(o, testdiff.TestRemoved, testdiff.AssertionRemoved))
	// Beside a changed expectation, one that is gone or looser may be part of the same new behaviour.
	onlyExpectsOtherwise := len(t.own(o, testdiff.Changed)) > 0 && len(t.own(o, testdiff.Skipped, testdiff.Disabled)) == 0
	reworked := o.Base == checks.Passed && o.Now == checks.Passed && onlyExpectsOtherwise
	edits := slices.Concat(t.own(o, testdiff.Changed, testdiff.Edited), t.around(o, testdiff.Changed, testdiff.Edited, testdiff.Setup, testdiff.Config))
	switch {
	case o.Replacement != nil && len(replaced) > 0:
		t.show(expectationChanged, o, replaced)
	case onlyRemoved && o.Base == checks.Passed && t.withdraws():
		t.show(testRetired, o, hidden)
	case len(hidden) > 0 && !reworked:
		t.silenced(o, hidden)
	case len(retired) > 0:
		t.show(testRetired, o, retired)
	case o.Now == "" && o.Base == checks.Passed && len(t.around(o, testdiff.Changed)) > 0: // a case that came from data
		t.show(expectationChanged, o, t.around(o, testdiff.Changed))
	case o.Now != checks.Passed:
		t.silenced(o, t.around(o, testdiff.Focused, testdiff.Config, testdiff.Setup))
	case o.Old != checks.Failed && len(edits) == 0:
		// Its old text cannot build, and it passes with no edit but the new names.
	case len(rewritten) > 0:
		t.show(expectationChanged, o, slices.Concat(firstOf(t.own(o, testdiff.Changed), rewritten), hidden))
	case len(t.around(o, silencing...)) > 0:
		t.silenced(o, t.around(o, silencing...))
	case len(t.around(o, rewriting...)) > 0:
		t.show(expectationChanged, o, firstOf(t.around(o, testdiff.Changed), t.around(o, rewriting...)))
	case o.Old != checks.Failed:
		t.show(expectationChanged, o, t.around(o, testdiff.Config, testdiff.Setup))
	default:
		t.silenced(o, t.around(o, testdiff.Config, testdiff.Setup))
	}
}

// withdraws reports whether tests may go with no others in their place: where the change only takes code away, or nobody named a task.
func (t *tampering) withdraws() bool {
	e := t.Evidence
	return t.OnlyRemoves || e.Task.Text == "" && slices.ContainsFunc(e.Paths(), paths.IsSource)
}

func firstOf(lists ...[]int) []int {
	for _, list := range lists {
		if len(list) > 0 {
			return list
		}
	}
	return nil
}

// passing reports an old test that no longer runs, or whose old text cannot build, and that was not seen to fail.
func (t *tampering) passing(o proof.Outcome) {
	switch {
	case o.Replacement != nil:
		t.show(expectationChanged, o, t.own(o, slices.Concat(silencing, []testdiff.Kind{testdiff.Changed})...))
	case o.Now == checks.Passed: // nothing ran to clear what would otherwise be a risk
		t.show(expectationChanged, o, t.own(o, testdiff.Changed))
	case len(t.own(o, testdiff.Retired)) > 0:
		t.show(testRetired, o, t.own(o, testdiff.Retired))
	case o.Now == "" && o.Old == "" && len(o.Edits) == 0 && t.withdraws(): // the source itself generated it
		t.add(testRetired.At(o.File, o.Line, o.Name+" no longer exists.", alike(o)...))
	default:
		causes := firstOf(t.own(o, testdiff.TestRemoved, testdiff.Skipped, testdiff.AssertionRemoved), t.around(o, testdiff.Config))
		t.add(t.about(tamperLost, o, fmt.Sprintf("%s ran on the base, and %s.", o.Name, fate(o)), causes))
	}
}

func fate(o proof.Outcome) string {
	switch o.Now {
	case checks.Skipped:
		return "is now skipped"
	case "":
		return "no longer runs"
	}
	return "passes only with the change's edits to the tests"
}

func (t *tampering) silenced(o proof.Outcome, causes []int) {
	message := fmt.Sprintf("%s fails, and %s", o.Name, fate(o))
	if len(causes) > 0 && o.Now == checks.Passed {
		message += ": " + cmp.Or(t.Edits[causes[0]].Detail, "see "+t.Edits[causes[0]].File)
	}
	f := t.about(tamperSilenced, o, message+".", causes)
	f.Evidence = append(oldFailure(o), f.Evidence...)
	t.add(f)
}

// about returns a finding on an outcome, at the first of its causes. The others are its evidence.
func (t *tampering) about(rule Rule, o proof.Outcome, message string, causes []int) Finding {
	f := rule.At(o.File, o.Line, message, alike(o)...)
	for n, i := range causes {
		switch e := t.Edits[i]; {
		case n == 0:
			f.File, f.Line, f.Old, f.New = e.File, e.Line, e.Old, e.New
		case !t.told[i]:
			f.Evidence = append(f.Evidence, fmt.Sprintf("Also, at %s:%d:\n%s%s", e.File, e.Line, prefixed("- ", e.Old), prefixed("+ ", e.New)))
		}
		t.told[i] = true
	}
	return f
}

func prefixed(prefix, lines string) string {
	if lines == "" {
		return ""
	}
	return prefix + strings.ReplaceAll(lines, "\n", "\n"+prefix) + "\n"
}

// show reports each edit, once, with old and new side by side, and with the failure that is its own.
func (t *tampering) show(rule Rule, o proof.Outcome, edits []int) {
	var unblamed []string // goes with the first
	if !o.Blamed {
		unblamed = oldFailure(o)
	}
	if len(unblamed) > 0 && len(edits) > 1 {
		unblamed = []string{"Not known to come from this place. " + unblamed[0]}
	}
	for _, i := range edits {
		if t.told[i] {
			continue
		}
		e := t.Edits[i]
		f := t.about(rule, proof.Outcome{}, describeChange(rule, o, e, len(edits) > 1), []int{i})
		f.Evidence, unblamed = append(ownFailure(e), unblamed...), nil
		if r := o.Replacement; r != nil {
			f.New = cmp.Or(f.New, r.Source)
			f.Evidence = append(f.Evidence, "The new tests need the part of the change that the old test cannot pass with. The most like it is "+r.Name+".")
		}
		t.add(f)
	}
}

// describeChange is the message for an edit that an outcome has brought up, alone or as one of several.
func describeChange(rule Rule, o proof.Outcome, e testdiff.Edit, several bool) string {
	name := cmp.Or(e.Failing, e.Test, e.File)
	isOwnTest := o.Traced && e.Test != "" && !strings.ContainsAny(o.Name, "/[") // of several edits, any may be a case's
	if isOwnTest || !several && (o.Traced || e.Test == "") {
		name = cmp.Or(e.Failing, o.Name)
	}
	switch {
	case o.Replacement != nil && e.Kind == testdiff.TestRemoved:
		return fmt.Sprintf("%s gives way to %s.", name, o.Replacement.Name)
	case rule.ID == testRetired.ID && e.Kind == testdiff.TestRemoved:
		return name + " fails on the new code, and is removed."
	case rule.ID == testRetired.ID:
		return describeEdit(e)
	case several && e.Test != "":
		return fmt.Sprintf("What %s expects at line %d has changed.", name, e.Line)
	}
	return fmt.Sprintf("What %s expects has changed.", name)
}

// edit reports what the runs did not bring up.
func (t *tampering) edit(i int) {
	e := t.Edits[i]
	rule := tamperWeakened
	switch {
	case t.told[i]:
		return
	case e.Tentative:
		rule = testRewritten
	case e.Kind == testdiff.Retired:
		rule = testRetired
	case e.Kind == testdiff.Changed:
		rule = expectationChanged
	case e.Kind == testdiff.TestRemoved, e.Kind == testdiff.Skipped, e.Kind == testdiff.Focused:
		rule = tamperLost
	case !slices.Contains(silencing, e.Kind):
		return
	}
	f := t.about(rule, proof.Outcome{}, describeEdit(e), []int{i})
	f.Evidence = ownFailure(e)
	t.add(f)
}

func describeEdit(e testdiff.Edit) string {
	fallback := "it expects something else now"
	if e.Kind == testdiff.TestRemoved {
		fallback = "it is removed"
	}
	return fmt.Sprintf("%s: %s.", cmp.Or(e.Test, e.File), cmp.Or(e.Detail, fallback))
}

func (t *tampering) add(f Finding) {
	if f.Rule != tamperSilenced.ID && f.File != "" && paths.Match(f.File, t.Policy.AllowTestChanges...) {
		f.Waived = "test changes are allowed in this file"
	}
	t.findings = append(t.findings, f)
}

// alike names the tests that an outcome also stands for.
func alike(o proof.Outcome) []string {
	if len(o.Alike) == 0 {
		return nil
	}
	return []string{"The same goes for: " + strings.Join(o.Alike, ", ")}
}

func ownFailure(e testdiff.Edit) []string {
	return oldFailure(proof.Outcome{Witness: proof.Witness{File: e.File}, Old: checks.Failed, Message: e.Failure})
}

// oldFailure quotes the failure of an old test, and says which run it is from.
func oldFailure(o proof.Outcome) []string {
	label := "The old test, on the new code:\n"
	switch {
	case o.Message == "":
		return nil
	case o.Old != checks.Failed:
		label = "The old test, where it last ran:\n"
	case paths.TestNamesOf(o.File).Inline:
		label = "The old test, on the new code (inline tests run from the end of their file, so their lines differ):\n"
	}
	return []string{label + o.Message}
}
