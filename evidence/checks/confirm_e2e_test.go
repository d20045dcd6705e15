//go:build e2e

package checks

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestStoredFailureIsNotBorneOutByATestThatFailsAlone(t *testing.T) {
	t.Parallel()
	options, dir := service(t)
	p := newProject(t, `-- state.py --
ready = False
-- test_a.py --
import state
def test_prepares():
    state.ready = True
-- test_b.py --
import os, state
def test_sends():
    assert state.ready and os.path.exists("`+dir+`/up")
`, options)
	p.expect(p.onBase("pytest"), Fail, true, "failed test_b.py::test_sends")
	must(t, os.WriteFile(dir+"/up", nil, 0o600))
	p = openProject(t, p.root, options)
	base, err := p.ConfirmBase(t.Context(), p.onBase("pytest"), p.check("pytest", "-- other.py --\nx = 1\n"))
	must(t, err)
	p.expect(base, Pass, true, "passed test_b.py::test_sends")
}

func TestStoredFailureIsBorneOutWithoutTheWholeBase(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- calc.py --\nx = 0\n-- test_a.py --\nimport calc\ndef test_other(): pass\ndef test_x(): assert calc.x\n", Options{})
	p.onBase("pytest")
	p = openProject(t, p.root, Options{})
	stored, now := p.onBase("pytest"), p.check("pytest", "-- calc.py --\nx = 1\n")
	var ends []string
	p.Follow(func(line string, ended bool) {
		if _, outcome, _ := strings.Cut(line, ": "); ended {
			ends = append(ends, outcome[:strings.LastIndex(outcome, ",")])
		}
	})
	base, err := p.ConfirmBase(t.Context(), stored, now)
	must(t, err)
	if p.expect(base, Fail, true, "failed test_a.py::test_x", "passed test_a.py::test_other"); !slices.Equal(ends, []string{"1 failed", "1 passed"}) {
		t.Errorf("%q", ends)
	}
}
