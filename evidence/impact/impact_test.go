package impact

import (
	"fmt"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/evidence/delta"
	"gateloop/evidence/delta/deltatest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestAnalyze(t *testing.T) {
	deltatest.Each(t, func(t *testing.T, d *delta.Delta, want string) {
		f, err := Analyze(d)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		for _, s := range f.Symbols {
			fmt.Fprintf(&got, "symbol %s %s, API %t\n", s.Name, s.Change, s.IsAPI())
		}
		for _, dependent := range append(f.Direct, f.Indirect...) {
			fmt.Fprintf(&got, "depth %d %s %v\n", dependent.Depth, dependent.Path, dependent.Uses)
		}
		for _, test := range f.Tests {
			fmt.Fprintf(&got, "test %s %s\n", test.Path, test.Reason)
		}
		for _, dependency := range f.Dependencies {
			fmt.Fprintf(&got, "dependency %s %s\n", dependency.Name, dependency.Change)
		}
		fmt.Fprintf(&got, "%s: %s\n", f.Risk, strings.Join(f.Reasons, " "))
		if got.String() != want {
			t.Errorf("got\n%s\nwant\n%s", &got, want)
		}
	})
}
