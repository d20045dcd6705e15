package rust

import (
	"strings"
	"testing"
)

// A binary can exit with 0 at any byte of its output, and the next binary's whole report must not pass for its own.
func TestCargoBinaryThatExitsMidwayIsNeverWhole(t *testing.T) {
	const (
		heading = "     Running unittests src/lib.rs (target/debug/deps/calc-1)\n"
		body    = "\nrunning 2 tests\ntest later ... ignored\ntest adds ... ok\n\n"
		whole   = "\nrunning 1 test\ntest other ... ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n"
	)
	for _, next := range []string{"     Running tests/api.rs (target/debug/deps/api-2)\n", "   Doc-tests calc\n"} {
		for cut := range len(body) + 1 {
			var parser testOutput
			for line := range strings.SplitSeq(heading+body[:cut]+next+whole, "\n") {
				parser.Line(line)
			}
			if r := parser.Report(); r.Whole {
				t.Errorf("after %q the report is whole: %+v", body[:cut], r.Tests)
			}
		}
	}
}
