//go:build e2e

package checks

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"gateloop/executor/proc"
)

func TestPythonRunsOnlyThePickedTests(t *testing.T) {
	p := newProject(t, calcPy+`
-- tests/__init__.py --
-- tests/test_calc.py --
import unittest
from calc import add

class Add(unittest.TestCase):
    def test_one(self):
        self.assertEqual(add(0, 1), 1)

    def test_two(self):
        self.assertEqual(add(1, 1), 2)
-- tests/deep/test_other.py --
raise ImportError("it was loaded")
`, Options{})
	const two = "tests/test_calc.py::Add::test_two"
	for _, command := range []string{"python3 -m pytest", "python3 -m unittest discover"} {
		picked, _ := Pick(p.command(command), []Test{p.check(command, "").Test(two)})
		run := p.runOne(picked, "")
		if p.expect(run, Pass, true, "passed "+two); len(run.Tests) != 1 {
			t.Errorf("%s: %+v", command, run.Tests)
		}
	}
}

// Each edit keeps its file's size, and the tree may be written within the second in which the base was compiled.
func TestKeptBytecodeIsOfItsOwnSource(t *testing.T) {
	const test = "-- test_calc.py --\nimport os\nfrom calc import add\n\ndef test_add():\n    assert add.__code__.co_filename == os.path.abspath('calc.py')\n"
	p := newProject(t, calcPy+test+"    assert add(1, 1) == 2\n", Options{})
	const command, id = "python3 -m pytest", "test_calc.py::test_add"
	p.expect(p.onBase(command), Pass, true, "passed "+id)
	kept := func() (times map[string]int64) {
		times = map[string]int64{}
		files, _ := filepath.Glob(p.repo.CacheDir + "/deps/checks/0/caches/bytecode/*")
		for _, file := range files {
			info, err := os.Stat(file)
			must(t, err)
			times[file] = info.ModTime().UnixNano()
		}
		return times
	}
	p.expect(p.check(command, "-- README --\na\n"), Pass, true, "passed "+id)
	before := kept()
	p.expect(p.check(command, "-- README --\nb\n"), Pass, true, "passed "+id)
	for file, time := range kept() {
		if before[file] != time {
			t.Errorf("%s was compiled again", file)
		}
	}
	if len(before) < 2 {
		t.Errorf("the module and its tests are not both kept: %v", before)
	}
	p.expect(p.check(command, "-- calc.py --\ndef add(a, b):\n    return a - b\n"), Fail, true, "failed "+id)
	p.expectAt(p.check(command, test+"    assert add(1, 1) == 3\n"), id, "test_calc.py", 4, "assert 2 == 3")

	inOtherTree := p.GoAside(t.Context(), func(ctx context.Context) bool {
		run, err := p.RunAlone(ctx, p.edit("-- README --\nc\n"), p.command(command))
		return err == nil && run.Status == Pass
	})
	defer inOtherTree.Stop()
	if !inOtherTree.Wait() && proc.CanClose() {
		t.Error("kept code names the tree in which it was compiled")
	}
}
