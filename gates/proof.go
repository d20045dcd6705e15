package gates

import (
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/evidence/proof"
	"gateloop/internal/text"
)

var (
	proofMissing = Rule{
		ID: "proof.missing", Level: Required, Action: Repair, Once: true,
		Doc: "A bug fix has no test, old or new, that fails on the base and passes now. Failing to build is no such failure.",
		Fix: "Add a test that fails without the fix and passes with it. It must use only names that the code had before, so that it can run there.",
	}
	proofUnproven = Rule{
		ID: "proof.unproven", Level: Risk, Action: Review,
		Doc: "Code changes for a feature, or for a task of no known type, and no test fails without the change, or when it is broken.",
		Fix: "Do the tests cover what changed?",
	}
	proofRefactor = Rule{
		ID: "proof.refactor", Level: Required, Action: Review,
		Doc: "In a refactoring, a test that passed on the base fails as it was written.",
		Fix: "A refactoring keeps behaviour. Is this change of behaviour wanted?",
	}
)

var proofGuard = Guard{Name: "evidence", Rules: []Rule{proofMissing, proofUnproven, proofRefactor}, Run: func(in *Input) []Finding {
	e, facts := in.Evidence, in.Evidence.Tests
	if e.Task.Type == evidence.Refactor {
		var found []Finding
		for _, o := range facts.Outcomes {
			if o.Base == checks.Passed && o.Old == checks.Failed && !paths.Match(o.File, in.Policy.AllowTestChanges...) {
				message := "The task is a refactoring, but " + o.Name + " no longer passes as it was written."
				found = append(found, proofRefactor.At(o.File, o.Line, message, append(oldFailure(o), alike(o)...)...))
			}
		}
		return found
	}
	// Proof is asked for once, so not while there are failures to see to or a person must look anyway, nor where there is no runner to give it.
	hasRunner := slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Check.Kind == checks.KindTest })
	if len(e.Proving()) > 0 || e.Partial() || !hasRunner || in.isForbidden() {
		return nil
	}
	changesCode := slices.ContainsFunc(e.Paths(), paths.IsSource) && (!facts.OnlyComments || !e.Task.AboutComments())
	onlyTests := slices.ContainsFunc(e.Paths(), paths.IsTestPath) && !slices.ContainsFunc(e.Paths(), func(p string) bool {
		return !paths.IsTestPath(p) && !paths.IsTestSupport(p) && !paths.IsDoc(p)
	})
	rule, message := proofUnproven, "No test fails without this change."
	switch needsProof := changesCode || onlyTests && !e.Task.AboutTests(); {
	case e.Task.Type == evidence.Bugfix && !facts.Mended && needsProof:
		rule, message = proofMissing, "No test fails without this fix and passes with it."
	case !changesCode, isHeld(e.Strength):
		return nil
	}
	f := rule.At("", 0, message)
	for _, no := range []struct {
		tests []proof.Witness
		why   string
	}{
		{facts.Unbuilt, "cannot build on the base, which is no such failure."},
		{facts.Idle, "passes on the base too, so it proves nothing about the change."},
		{facts.Unsteady, "did not pass when it was run again with the change, so it depends on something else."},
	} {
		if names := witnessNames(no.tests); len(names) > 0 {
			f.File, f.Line = no.tests[0].File, no.tests[0].Line
			f.Message, f.Evidence = f.Message+" "+text.Few(names)+" "+no.why, append(f.Evidence, beyondFew(names)...)
		}
	}
	return []Finding{f}
}}

// beyondFew returns the whole of a list that [text.Few] cuts, as evidence for the message that has the cut one.
func beyondFew(items []string) []string {
	if all := strings.Join(items, ", "); all != text.Few(items) {
		return []string{"In all: " + all}
	}
	return nil
}

func witnessNames(tests []proof.Witness) (names []string) {
	for _, t := range tests {
		names = append(names, t.Name)
	}
	return names
}
