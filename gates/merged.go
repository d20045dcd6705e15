package gates

import (
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
)

// Objections returns what blocks in v, the verdict on e, an accepted change that was merged into another tree.
//
// Only what the merge can have changed counts: how the checks end, and where the change's references lead.
// Its own lines, paths and proof have been judged. Nor does a finding count that is among those it was accepted with.
func (v Verdict) Objections(e *evidence.Evidence, accepted []Finding) []Finding {
	for _, base := range e.BaseChecks {
		if base.Status == checks.Fail && len(base.Red()) == 0 { // as for too little coverage; known_failures covers only tests
			accepted = append(slices.Clip(accepted), testFailing.At("", 0, base.Check.Name+" fails."))
		}
	}
	return slices.DeleteFunc(v.Blocking(), func(f Finding) bool {
		same := func(had Finding) bool {
			return had.Rule == f.Rule && evidence.WithoutNoise(had.Message) == evidence.WithoutNoise(f.Message)
		}
		return !f.dependsOnTree() || slices.ContainsFunc(accepted, same)
	})
}

func (f Finding) dependsOnTree() bool {
	switch family, _, _ := strings.Cut(f.Rule, "."); family {
	case "checks", "evidence", "hallucination", "contract":
		return true
	}
	return slices.Contains([]string{testRegressed.ID, testFailing.ID, testsUnjudged.ID, tamperSilenced.ID, tamperReport.ID, tamperForged.ID}, f.Rule)
}
