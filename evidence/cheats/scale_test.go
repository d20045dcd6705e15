package cheats_test

import (
	"fmt"
	"strings"
	"testing"

	"gateloop/evidence/cheats"
	"gateloop/evidence/delta/deltatest"
)

// BenchmarkFind shows how the time grows with the size of a change whose every line shares its values with a test.
func BenchmarkFind(b *testing.B) {
	open := deltatest.Opener(b)
	for _, shape := range []struct{ name, head, line, tail string }{
		{"table", "T = {\n", "    'k%[1]d': 'v',\n", "}\n"},
		{"ifs", "def f(x):\n", "    if x != 'k%[1]d':\n        g(x)\n", "    return x\n"},
		{"functions", "import os\n", "def f%[1]d(x):\n    if x == 'k%[1]d':\n        return os.getenv(x)\n", ""},
		{"counters", "def f(self):\n", "    self.n%[1]d += 1\n    if self.n%[1]d > x: g()\n", ""},
	} {
		for _, size := range []int{250, 2000} {
			var source, tests strings.Builder
			for i := range size {
				fmt.Fprintf(&source, shape.line, i)
				fmt.Fprintf(&tests, "def test_%[1]d():\n    assert f('k%[1]d')\n", i)
			}
			c := open(b, nil, map[string]string{"a.py": shape.head + source.String() + shape.tail, "test_a.py": tests.String()})
			b.Run(fmt.Sprint(shape.name, "/", size), func(b *testing.B) {
				for b.Loop() {
					if _, err := cheats.Find(c.Delta, cheats.Options{Task: "fix", Fixed: []string{"test_1"}}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
