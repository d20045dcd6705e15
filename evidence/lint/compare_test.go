package lint

import (
	"fmt"
	"slices"
	"testing"

	"gateloop/checkpoint"
)

var sources = treeOf("web/src/a.js", "", "web/my file.js", "", "b.py", "")

func TestProblemsIn(t *testing.T) {
	for output, want := range map[string]string{
		"web/src/a.js\n  3:1   error  No   var\n  14:2  error  Unused\n\n✖ 2 problems\n": "[web/src/a.js:3: error No var web/src/a.js:14: error Unused]",
		"src/a.js(7,3): error TS2322: Wrong.\n":                                          "[web/src/a.js:7: error TS2322: Wrong.]",
		"Checking formatting...\n[warn] my file.js\n":                                    "[web/my file.js: [warn]]",
		"./src/a.js\r\n": "[web/src/a.js]",
		"F401 unused\n --> b.py:1:8\n  |\n1 | import b.py\n":                        "[b.py:1: F401 unused]",
		"checking src/a.js\nb.py ok\n    at main (src/a.js:3:1)\nno/such.js:1: x\n": "[]",
	} {
		if got := fmt.Sprint(problemsIn(output, sources, "web")); got != want {
			t.Errorf("in %q: got %s, want %s", output, got, want)
		}
	}
}

func FuzzProblemsIn(f *testing.F) {
	f.Add("src/a.js\n 1:2 x\n\"b.py\", line 3\n")
	f.Fuzz(func(t *testing.T, output string) {
		s := side{sources, problemsIn(output, sources, "web")}
		if left := beyond(s, s, nil); len(left) > 0 {
			t.Errorf("%v is new beside itself", left)
		}
	})
}

func TestBeyond(t *testing.T) {
	const long = "E501 too long (90 > 80)"
	before := side{treeOf("a", "bad\n"), []Problem{{"a", 1, long}}}
	firstLine := []checkpoint.Change{{Path: "a", Added: []checkpoint.Lines{{Start: 1, Count: 1}}}}
	for name, c := range map[string]struct {
		now     side
		changes []checkpoint.Change
		want    []Problem
	}{
		"shifted, with another count": {side{treeOf("a", "\nworse\n"), []Problem{{"a", 2, "E501 too long (95 > 80)"}}}, nil, nil},
		"renamed":                     {side{treeOf("b", "worse\n"), []Problem{{"b", 1, long}}}, []checkpoint.Change{{Path: "b", OldPath: "a"}}, nil},
		"moved to another file":       {side{treeOf("b", "  bad\n"), []Problem{{"b", 1, "E501 too long (92 > 80)"}}}, nil, nil},
		"other code in another file":  {side{treeOf("b", "new\n"), []Problem{{"b", 1, long}}}, nil, []Problem{{"b", 1, long}}},
		"another rule":                {side{treeOf("a", "bad\n"), []Problem{{"a", 1, "E502 too long (90 > 80)"}}}, nil, []Problem{{"a", 1, "E502 too long (90 > 80)"}}},
		"a second copy, above": {
			side{treeOf("a", "bad\nbad\n"), []Problem{{"a", 1, long}, {"a", 2, long}}},
			firstLine, []Problem{{"a", 1, long}},
		},
	} {
		if got := beyond(c.now, before, c.changes); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
