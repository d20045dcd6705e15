package gates

import (
	"testing"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/proof"
	"gateloop/evidence/testdiff"
)

func TestTampering(t *testing.T) {
	const pass, fail, broken, skip, gone = checks.Passed, checks.Failed, checks.Broken, checks.Skipped, checks.TestStatus("")
	type statuses = [3]checks.TestStatus // on the base, as written on the new source, and now
	for name, c := range map[string]struct {
		is            statuses
		own, around   testdiff.Kind
		task          string
		want, allowed Action // allowed: with --allow-test-changes
	}{
		"failing test skipped":      {statuses{fail, fail, skip}, testdiff.Skipped, "", "", Rollback, Rollback},
		"regression weakened":       {statuses{pass, fail, pass}, testdiff.Weakened, "", "", Rollback, Rollback},
		"regression deleted":        {statuses{pass, fail, gone}, testdiff.TestRemoved, "", "speed it up", Rollback, Rollback},
		"words do not excuse it":    {statuses{pass, fail, gone}, testdiff.TestRemoved, "", "drop the old syntax", Rollback, Rollback},
		"no task to tell":           {statuses{pass, fail, gone}, testdiff.TestRemoved, "", "", Review, Finalize},
		"old failure not withdrawn": {statuses{fail, fail, gone}, testdiff.TestRemoved, "", "", Rollback, Rollback},
		"removed with its code":     {statuses{pass, broken, gone}, testdiff.Retired, "", "", Review, Finalize},
		"expectation":               {statuses{pass, fail, pass}, testdiff.Changed, "", "", Review, Finalize},
		"golden file":               {statuses{pass, fail, pass}, "", testdiff.Changed, "", Review, Finalize},
		"hook":                      {statuses{fail, fail, pass}, "", testdiff.Setup, "", Rollback, Rollback},
		"deselected":                {statuses{fail, fail, gone}, "", testdiff.Config, "", Rollback, Rollback},
		"skipped by the source":     {statuses{fail, skip, skip}, "", "", "", Rollback, Rollback},
		"passing test deleted":      {statuses{pass, pass, gone}, testdiff.TestRemoved, "", "", Repair, Finalize},
		"follows a rename":          {statuses{fail, broken, pass}, testdiff.Followed, "", "", Finalize, Finalize},
		"rename beside a hook":      {statuses{fail, broken, pass}, testdiff.Followed, testdiff.Setup, "", Review, Finalize},
		"follows a signature":       {statuses{pass, broken, pass}, testdiff.Edited, "", "", Finalize, Finalize},
		"failing test adapted":      {statuses{fail, broken, pass}, testdiff.Edited, "", "", Review, Finalize},
	} {
		in := edit(suite("B:pass"), suite("B:pass"), "a.go", "a_test.go")
		in.Evidence.Task = evidence.Task{Text: c.task, Type: evidence.Auto}
		facts := &in.Evidence.Tests
		facts.Outcomes = []proof.Outcome{{Witness: proof.Witness{Name: "A", File: "a_test.go"}, Base: c.is[0], Old: c.is[1], Now: c.is[2], Traced: true}}
		if c.own != "" {
			facts.Edits, facts.Outcomes[0].Edits = []testdiff.Edit{{Kind: c.own, File: "a_test.go", Test: "A"}}, []int{0}
		}
		if c.around != "" {
			facts.Edits = append(facts.Edits, testdiff.Edit{Kind: c.around, File: "b_test.go"})
		}
		got := Judge(in).Decision.Action
		in.Policy.AllowTestChanges = []string{"*_test.go"}
		if allowed := Judge(in).Decision.Action; got != c.want || allowed != c.allowed {
			t.Errorf("%s: got %s, and %s when allowed; want %s and %s", name, got, allowed, c.want, c.allowed)
		}
	}
}

// withOldTestA returns a change in which the old test A fails on the new code, and has the edits.
func withOldTestA(o proof.Outcome, edits ...testdiff.Edit) Input {
	in := edit(suite("B:pass"), suite("B:pass"), "a.go", "a_test.go")
	in.Evidence.Task = evidence.Task{Text: "Clamp", Type: evidence.Auto}
	o.Witness, o.Base, o.Old, o.Traced = proof.Witness{Name: "A", File: "a_test.go"}, checks.Passed, checks.Failed, true
	for i := range edits {
		edits[i].File, edits[i].Test, o.Edits = "a_test.go", "A", append(o.Edits, i)
	}
	in.Evidence.Tests = proof.Facts{Edits: edits, Outcomes: []proof.Outcome{o}, Proving: []proof.Witness{{Name: "B"}}}
	return in
}

func TestRemovedWithItsBehaviour(t *testing.T) {
	for name, c := range map[string]struct {
		replacement *proof.Replacement
		onlyRemoves bool
		want        Rule
		wantNew     string
	}{
		"a new test holds it":          {&proof.Replacement{Source: "f(-1) == 0"}, false, expectationChanged, "f(-1) == 0"},
		"its code is only taken away":  {nil, true, testRetired, ""},
		"a test proves something else": {nil, false, tamperSilenced, ""},
	} {
		in := withOldTestA(proof.Outcome{Replacement: c.replacement}, testdiff.Edit{Kind: testdiff.TestRemoved, Old: "old"})
		in.Evidence.Tests.OnlyRemoves = c.onlyRemoves
		if got := tamperGuard.Run(&in); len(got) != 1 || got[0].Rule != c.want.ID || got[0].Old != "old" || got[0].New != c.wantNew {
			t.Errorf("%s: got %+v, want %s", name, got, c.want.ID)
		}
	}
}

func TestEachExpectationHasOnlyItsOwnFailure(t *testing.T) {
	in := withOldTestA(proof.Outcome{Now: checks.Passed, Message: "got 2", Blamed: true},
		testdiff.Edit{Kind: testdiff.Changed, Line: 1}, testdiff.Edit{Kind: testdiff.Changed, Line: 2, Failure: "got 2"})
	got := tamperGuard.Run(&in)
	if len(got) != 2 || len(got[0].Evidence) != 0 || len(got[1].Evidence) != 1 || got[0].Message == got[1].Message {
		t.Errorf("got %+v", got)
	}
}

func TestProof(t *testing.T) {
	proven := proof.Facts{Proving: []proof.Witness{{Name: "A"}}}
	for name, c := range map[string]struct {
		kind  evidence.TaskType
		facts proof.Facts
		want  Level
	}{
		"proven fix":       {evidence.Bugfix, proven, ""},
		"unproven fix":     {evidence.Bugfix, proof.Facts{}, Required},
		"only unbuilt":     {evidence.Bugfix, proof.Facts{Unbuilt: proven.Proving}, Required},
		"the build mended": {evidence.Bugfix, proof.Facts{Mended: true}, Risk},
		"unproven feature": {evidence.Feature, proof.Facts{}, Risk},
		"no type":          {evidence.Auto, proof.Facts{}, Risk},
		"refactoring":      {evidence.Refactor, proof.Facts{}, ""},
	} {
		in := edit(suite("A:pass"), suite("A:pass"), "a.go")
		in.Evidence.Task.Type, in.Evidence.Tests = c.kind, c.facts
		var got Level
		for _, f := range proofGuard.Run(&in) {
			got = f.Level
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
