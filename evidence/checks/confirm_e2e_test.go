//go:build e2e

package checks

import (
	"os"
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
