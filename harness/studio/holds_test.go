package studio

import (
	"slices"
	"testing"

	"gateloop/evidence/strength"
	"gateloop/harness/studio/diff"
)

func TestALineHasTheHoldOfItsInnermostBranch(t *testing.T) {
	branch := func(line, last int, hold strength.Hold) strength.Branch {
		return strength.Branch{Code: strength.Code{Line: line, Last: last, Hold: hold}}
	}
	rows := diff.Texts("1\n7\n8\n9\n", "1\n2\n3\n4\n5\n\n7\n8\n9\n10\n")
	functions := []strength.Function{
		{Branches: []strength.Branch{branch(3, 4, strength.Unnoticed)}}, // one inside the next
		{Branches: []strength.Branch{branch(1, 9, strength.Held), branch(4, 4, strength.NotRun), branch(8, 8, strength.Crashes)}, Unjudged: [][2]int{{5, 5}}},
	}
	for whole, want := range map[bool][]string{
		true:  {"", "held", "run", "not run", "", "", "", "run", "", ""},
		false: {"", "held", "run", "not run", "", "", "", "", "", ""},
	} {
		var got []string
		for holds := holdsOf(rows, functions, whole); len(got) < len(rows); {
			got = append(got, holds[len(got)].Word)
		}
		if !slices.Equal(got, want) {
			t.Errorf("whole %v: got %q", whole, got)
		}
	}
}
