package proof

import (
	"slices"
	"testing"
	"time"

	"gateloop/evidence/checks"
)

func TestSlowSuiteIsNoHang(t *testing.T) {
	timedOut := checks.Run{Status: checks.TimedOut, Duration: time.Minute}
	for took, proves := range map[time.Duration]bool{time.Second: true, 55 * time.Second: false} {
		q := &gatherer{}
		base, now := index(timedOut), index(checks.Run{Status: checks.Pass, Duration: took})
		if q.followCommand(base, now, now); (len(q.Proving) > 0) != proves {
			t.Errorf("a pass in %s: proof %v", took, q.Proving)
		}
	}
}

func TestLimitDropsNoOutcomeThatDecides(t *testing.T) {
	failing := Outcome{Witness: Witness{File: "allowed_test.go"}, Base: checks.Passed, Old: checks.Failed, Now: checks.Passed}
	lost := Outcome{Witness: Witness{File: "other_test.go"}, Base: checks.Passed, Old: checks.Passed}
	kept := bounded(append(slices.Repeat([]Outcome{failing}, 2*maxOutcomes), lost))
	if len(kept) != maxOutcomes+1 || kept[maxOutcomes].File != lost.File {
		t.Errorf("kept %d, the last in %s", len(kept), kept[len(kept)-1].File)
	}
}
