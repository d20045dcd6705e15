package gates

import (
	"slices"
	"strings"
)

// Objections returns what blocks in v, the verdict on an accepted change after it was merged into another tree.
//
// Only what the merge can have changed counts: how the checks end, and where the change's references lead.
// Its own lines, paths and proof have been judged. Nor does a finding count that is among those it was accepted with.
func (v Verdict) Objections(accepted []Finding) []Finding {
	return slices.DeleteFunc(v.Blocking(), func(f Finding) bool {
		same := func(had Finding) bool { return had.Rule == f.Rule && gist(had.Message) == gist(f.Message) }
		return !f.dependsOnTree() || slices.ContainsFunc(accepted, same)
	})
}

func (f Finding) dependsOnTree() bool {
	switch family, _, _ := strings.Cut(f.Rule, "."); family {
	case "checks", "evidence", "hallucination", "contract":
		return true
	}
	return slices.Contains([]string{testRegressed.ID, testFailing.ID, tamperSilenced.ID, tamperReport.ID, testsUnjudged.ID, tamperForged.ID}, f.Rule)
}
