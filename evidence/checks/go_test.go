package checks

import (
	"strings"
	"testing"
)

const goProject = `
-- go.mod --
module example.com/calc

go 1.22
-- calc.go --
package calc

func Add(a, b int) int { return a - b }
-- calc_test.go --
package calc

import "testing"

func TestAdd(t *testing.T) {
	t.Run("zero", func(t *testing.T) {})
	t.Run("small", func(t *testing.T) {
		if got := Add(1, 2); got != 3 {
			t.Errorf("Add(1, 2) = %d", got)
		}
	})
}

func TestLater(t *testing.T) { t.Skip("not yet") }
-- empty/empty.go --
package empty
`

const goFix = `
-- calc.go --
package calc

func Add(a, b int) int { return a + b }
`

func TestGo(t *testing.T) {
	t.Parallel()
	p := newProject(t, goProject, Options{})

	base := p.onBase("")
	p.expect(base, Fail, true, "failed example.com/calc.TestAdd/small", "passed example.com/calc.TestAdd/zero", "skipped example.com/calc.TestLater")
	p.expectAt(base, "example.com/calc.TestAdd/small", "calc_test.go", 5, "calc_test.go:9: Add(1, 2) = -1")
	if strings.Contains(base.Output, `"Action"`) || !strings.Contains(base.Output, "--- FAIL: TestAdd/small") {
		t.Errorf("the output is not for people:\n%s", base.Output)
	}

	// The script's runner reports too, and the script sees its exit code and its text.
	fixed := p.check("sh -c 'go test -C empty ../... | grep -q \"^ok.*example.com/calc\"'", goFix)
	p.expect(fixed, Pass, true, "passed example.com/calc.TestAdd/small")

	broken := p.check("", "-- calc.go --\npackage calc\n\nfunc Add(a, b int) int { return c }\n")
	p.expect(broken, Fail, true, "broken example.com/calc")
	p.expectAt(broken, "example.com/calc", "calc.go", 3, "undefined: c")

	early := p.check("", goFix+"-- exit.go --\npackage calc\n\nimport \"os\"\n\nfunc init() { os.Exit(0) }\n")
	p.expect(early, Fail, false, "broken check: go test ./...")
}

func TestProjectsWithNothingToTest(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- tools/go.mod --\nmodule tools\n-- README --\nx\n", Options{})
	if run := p.check("", ""); run.Status != Pass || len(run.Tests)+len(run.Gaps) > 0 {
		t.Errorf("a module without packages: %+v", run)
	}
	if run := p.check("", "-- tools/go.mod --\n"); len(run.Red()) > 0 || len(run.Gaps) != 1 {
		t.Errorf("a removed module: %+v", run)
	}
}

func TestGoRetriesOnlyAccidents(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
-- go.mod --
module m

go 1.22
-- m_test.go --
package m

import (
	"os"
	"testing"
)

var polluted bool

func TestFlaky(t *testing.T) {
	if os.Mkdir("tried", 0o755) == nil {
		t.Fatal("first try")
	}
}

func TestPollutes(t *testing.T) { polluted = true }

func TestAfter(t *testing.T) {
	if polluted {
		t.Fatal("passes only alone")
	}
}
`, Options{Retries: 1})
	run := p.check("", "")
	p.expect(run, Fail, true, "passed m.TestFlaky", "failed m.TestAfter")
	for _, test := range run.Tests {
		if test.Flaky != (test.Name == "TestFlaky") {
			t.Errorf("%s: Flaky = %v", test.Name, test.Flaky)
		}
	}
}
