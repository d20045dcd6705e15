package refs

import (
	"fmt"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/evidence/delta"
	"gateloop/evidence/delta/deltatest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// Each archive lists all of its problems, so every other reference in it is one that must pass.
func TestFind(t *testing.T) {
	deltatest.Each(t, func(t *testing.T, d *delta.Delta, want string) {
		facts, err := Find(t.Context(), d, Options{Task: "read the limit from TASK_LIMIT", Setup: "pip install fromsetup"})
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		for _, p := range facts.Problems {
			fmt.Fprintf(&got, "%s:%d %s %s", p.File, p.Line, p.Kind, p.Name)
			if p.Removed {
				got.WriteString(" removed")
			}
			if p.Doubt != "" {
				got.WriteString(" doubt")
			}
			if p.Nearest != "" {
				got.WriteString(" -> " + p.Nearest)
			}
			got.WriteString("\n")
		}
		if got.String() != want {
			t.Errorf("got\n%s\nwant\n%s", &got, want)
		}
	})
}
