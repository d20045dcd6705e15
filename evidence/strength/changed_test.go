package strength

import (
	"testing"

	"gateloop/evidence/delta/deltatest"
)

// TestChangedFunctions reads the setting "type".
func TestChangedFunctions(t *testing.T) {
	deltatest.Run(t, func(_ *testing.T, c deltatest.Case) (got []string) {
		for _, fn := range changedFunctions(Request{Delta: c.Delta, Refactoring: c.Settings["type"] == "refactor"}) {
			got = append(got, deltatest.Finding(fn.file.path, fn.Line, "judged"))
		}
		return got
	})
}
