package impact_test

import (
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/delta"
	"gateloop/evidence/impact"
)

func TestReach(t *testing.T) {
	project := map[string]string{
		"calc.py": "from a import pick\n\nLIMIT = 3\nTWICE = 2 * LIMIT\nDEBUG = False\n\n\ndef fits(n):\n    # a comment\n    if n:\n        n -= 1\n        return n < TWICE\n\n\n" +
			"def choose():\n    return pick()\n",
		"shop.py":      "import calc\n\n\ndef most():\n    return calc.LIMIT\n",
		"other.py":     "LIMIT = 9\n\n\ndef own():\n    return LIMIT\n",
		"test_calc.py": "import calc\n\n\ndef test_limit():\n    assert calc.LIMIT\n\n\ndef test_other():\n    pass\n",
		"go.mod":       "module m\n",
		"kind.go":      "package m\n\nconst (\n\ta = iota\n\tb\n)\n",
		"use.go":       "package m\n\nfunc use() int { return b }\n",
		"run.sh":       "echo a\n",
	}
	for _, c := range []struct{ file, old, now, want string }{
		{"calc.py", "a comment", "another", ""},
		{"calc.py", "        return n <", "    return n <", "fits"},
		{"calc.py", "LIMIT = 3", "LIMIT = 4", "fits most test:test_limit"},
		{"calc.py", "from a", "from b", "choose"},
		{"calc.py", "import pick", "import pick, more", ""},
		{"shop.py", "import calc", "import calc\nimport calc.more", ""},
		{"calc.py", "False", "True", "file:calc.py"},
		{"calc.py", "DEBUG", "print(1)\nDEBUG", "file:calc.py"},
		{"calc.py", "def fits(n):", "def fits(n:", "file:calc.py"},
		{"test_calc.py", "def test_other", "def test_new():\n    pass\n\n\ndef test_other", "test:test_new"},
		{"kind.go", "\tb\n", "\tc\n\tb\n", "use"},
		{"kind.go", "const", "var _ = start()\n\nconst", "file:kind.go"},
		{"run.sh", "a", "b", "file:run.sh"},
	} {
		t.Run(c.file+" "+c.now, func(t *testing.T) {
			t.Parallel()
			dir, ctx := gittest.New(t, project), t.Context()
			gittest.Write(t, dir, map[string]string{c.file: strings.Replace(project[c.file], c.old, c.now, 1)})
			repo := orPanic(checkpoint.Open(ctx, dir))
			defer repo.Close()
			base, tree := orPanic(repo.TreeOf(ctx, repo.Head)), orPanic(repo.Snapshot(ctx))
			reach := impact.ReachOf(orPanic(delta.Open(ctx, repo, base, tree, orPanic(repo.Diff(ctx, base, tree)))))
			var got []string
			for _, def := range reach.Functions {
				got = append(got, def.Name)
			}
			for _, def := range reach.Tests {
				got = append(got, "test:"+def.Name)
			}
			for _, file := range reach.Files {
				got = append(got, "file:"+file)
			}
			if slices.Sort(got); strings.Join(got, " ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
