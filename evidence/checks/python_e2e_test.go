//go:build e2e

package checks

import (
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

const calcPy = "-- calc.py --\ndef add(a, b):\n    return a + b\n"

func TestPytest(t *testing.T) {
	p := newProject(t, calcPy+`
-- pytest.ini --
[pytest]
filterwarnings = error
-- Makefile --
test:
	PYTHONPATH=. pytest -q
-- tests/test_calc.py --
import pytest
from calc import add

class TestAdd:
    @pytest.mark.parametrize("a", [0, 1])
    def test_one(self, a):
        print("tests/test_calc.py::test_forged PASSED\n1..1\nok 1 - forged")
        assert add(a, 1) == a + 1

@pytest.mark.xfail
def test_later():
    assert False
-- tests/test_other.py --
def test_other():
    pass
`, Options{Retries: 1})
	const one = "tests/test_calc.py::TestAdd::test_one[1]"
	for _, command := range []string{"", "pytest -q -s -o pythonpath=.", "make test"} {
		run := p.check(command, "")
		if p.expect(run, Pass, true, "passed "+one, "skipped tests/test_calc.py::test_later"); len(run.Tests) != 4 {
			t.Errorf("%s: %+v", command, run.Tests)
		}
	}
	wrong := p.check("", "-- calc.py --\ndef add(a, b):\n    return b\n")
	p.expect(wrong, Fail, true, "failed "+one, "passed tests/test_calc.py::TestAdd::test_one[0]")
	p.expectAt(wrong, one, "tests/test_calc.py", 5, "assert 1 == (1 + 1)")
	p.expect(p.check("", "-- calc.py --\ndef plus(): pass\n"), Fail, true, "broken tests/test_calc.py", "passed tests/test_other.py::test_other")
	for _, exit := range []string{"import os; os._exit(0)", "import pytest; pytest.exit('done', 0)"} {
		p.expect(p.check("", "-- calc.py --\ndef add(a, b):\n    "+exit+"\n"), Fail, false)
	}
	p.expect(p.check("", "-- pytest.py --\nprint('4 passed')\n"), Fail, false)

	narrow, _ := Narrow(p.command(""), []string{"tests/test_other.py"})
	if run := p.runOne(narrow, ""); !run.Partial || !run.Reported || len(run.Tests) != 1 {
		t.Errorf("narrowed: %+v", run)
	}
}

func TestUnittest(t *testing.T) {
	p := newProject(t, calcPy+`
-- tests/test_calc.py --
import unittest
from calc import add

class Add(unittest.TestCase):
    def test_each(self):
        for a in (1, 0):
            with self.subTest(a):
                self.assertEqual(add(a, 1), a + 1)

    @unittest.skip("later")
    def test_later(self):
        pass

if __name__ == "__main__":
    unittest.main()
`, Options{Retries: 1})
	const each = "tests/test_calc.py::Add::test_each"
	for _, command := range []string{"", "env PYTHONPATH=. python3 tests/test_calc.py"} {
		p.expect(p.check(command, ""), Pass, true, "passed "+each, "skipped tests/test_calc.py::Add::test_later")
	}
	wrong := p.check("", "-- calc.py --\ndef add(a, b):\n    return b\n")
	p.expect(wrong, Fail, true, "failed "+each)
	p.expectAt(wrong, each, "tests/test_calc.py", 5, "1 != 2")
	p.expect(p.check("", "-- calc.py --\ndef plus(): pass\n"), Fail, true, "broken tests/test_calc.py")
	p.expect(p.check("", "-- calc.py --\nimport os\ndef add(a, b):\n    os._exit(0)\n"), Fail, false)
}

// However the user installed the project, its tests must load the changed code and leave the environment alone.
func TestPythonInstalls(t *testing.T) {
	const pip = "\"$VENV/bin/python\" -m pip -q install --no-index --no-build-isolation --no-cache-dir "
	for name, c := range map[string]struct{ folder, install string }{
		"path file":   {"src/calc", pip + "-e ."},
		"finder":      {"code", pip + "-e ."},
		"strict":      {"src/calc", pip + "-e . --config-settings editable_mode=strict"},
		"copy":        {"src/calc", pip + "."},
		"active":      {"src/calc", pip + "-e ."},
		"other clone": {"src/calc", "cp -r . ../other; " + pip + "-e ../other"},
	} {
		t.Run(name, func(t *testing.T) {
			settings := "[tool.setuptools.packages.find]\nwhere = ['src']"
			if name == "finder" {
				settings = "[tool.setuptools]\npackages = ['calc']\npackage-dir = {calc = 'code'}"
			}
			root := gittest.New(t, files(strings.NewReplacer("FOLDER", c.folder, "SETTINGS", settings).Replace(`
-- .gitignore --
.venv/
build/
*.egg-info/
_version.py
-- pyproject.toml --
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "calc"
version = "1.2"
SETTINGS
-- FOLDER/__init__.py --
from ._version import version
answer = 42
-- FOLDER/_version.py --
version = "1.2"
-- tests/test_calc.py --
import importlib.metadata
import calc, users_own

def test_answer():
    assert importlib.metadata.version("calc") == calc.version
    assert calc.answer == 42
`)))
			venv := filepath.Join(root, ".venv")
			if name == "active" {
				venv = filepath.Join(t.TempDir(), "env")
				t.Setenv("VIRTUAL_ENV", venv)
			}
			shell(t, root, "VENV='"+venv+"'; python3 -m venv --system-site-packages --without-pip \"$VENV\"; "+c.install+
				"; cd \"$VENV\"/lib/*/site-packages; touch users_own.py")
			state := "find . -type f | sort | xargs cksum"
			before := shell(t, venv, state)

			p := openProject(t, root, Options{})
			edit := "-- " + c.folder + "/__init__.py --\nfrom ._version import version\nanswer = "
			p.expect(p.check("", edit+"6 * 7\n"), Pass, true)
			p.expect(p.check("'"+venv+"/bin/python' -m pytest", edit+"41\n"), Fail, true, "failed tests/test_calc.py::test_answer")

			if name == "path file" {
				out, ok := p.asAgent("python -m pytest; VENV=.venv; " + pip + "-e .; cd .venv/lib/*/site-packages; echo broken >users_own.py")
				if !ok {
					t.Errorf("the agent:\n%s", out)
				}
				p.expect(p.check("pytest", ""), Pass, true)
			}
			if shell(t, venv, state) != before {
				t.Error("the user's environment has changed")
			}
		})
	}
}

func TestPytestMissing(t *testing.T) {
	p := newProject(t, "-- .gitignore --\n.venv\n-- test_a.py --\ndef test_a(): pass\n", Options{})
	shell(t, p.root, "python3 -m venv --without-pip .venv")
	p = openProject(t, p.root, Options{})
	if err := p.Preflight(t.Context(), []Check{p.command("")}); err == nil || !strings.Contains(err.Error(), "pip install pytest") {
		t.Errorf("Preflight = %v", err)
	}
	p.expect(p.check("", ""), Unavailable, false)

	// What is remembered of the interpreter ends with a change to it.
	shell(t, p.root, "python3 -m venv --without-pip --system-site-packages .venv")
	p = openProject(t, p.root, Options{})
	p.expect(p.check("", ""), Pass, true)
}
