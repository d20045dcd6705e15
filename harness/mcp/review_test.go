package mcp

import (
	"slices"
	"strings"
	"testing"

	"gateloop/gates"
)

func TestWhatAPersonApprovesIsWhole(t *testing.T) {
	one := gates.Finding{Action: gates.Review, Old: "1 Bytes", New: "1 bytes", Evidence: []string{strings.Repeat("x", 1000)}}
	j := &judged{view: &view{}}
	got := j.findings(slices.Repeat([]gates.Finding{one}, 40), true)
	if last := got[len(got)-1]; len(got) != 40 || last.Old != one.Old || last.New != one.New || last.Evidence != one.Evidence[0] || len(j.notes) > 0 {
		t.Errorf("got %d findings, the last %+v, and the notes %q", len(got), last, j.notes)
	}
	if got := j.findings(slices.Repeat([]gates.Finding{one}, 400), true); len(got) == 400 {
		t.Error("an answer has no bound")
	}
	mustNote(t, noted{j.notes}, "of 400. The user sees them all with `gateloop verify`")
}
