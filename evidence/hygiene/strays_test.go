package hygiene_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence/delta/deltatest"
	"gateloop/evidence/hygiene"
)

func TestStrays(t *testing.T) {
	base := map[string]string{
		"src/cart.js": "exports.a = 1\n", "logs/old.log": "x\n", "test/fixtures/one/in.orig": "x\n", "migrations/001.sql": "x\n",
		"pkg/a.go": "package pkg\n", "scripts/release.sh": "x\n",
	}
	// The tests open the files whose names start with "read".
	testsRead := func(file string) (reads, known bool) { return strings.Contains("/"+file, "/read"), true }
	after, want := maps.Clone(base), []string{}
	for file, kind := range map[string]string{
		"src/cart.js.bak": "leftover", "src/cart.js.orig": "leftover", "src/cart.js.rej": "leftover", "src/cart.js~": "leftover",
		"src/.cart.js.swp": "leftover", "nohup.out": "leftover", "run.log.1": "leftover", "src/cart_BACKUP_41.js": "leftover",
		"test/fixtures/run.log": "leftover", "read-by-a-search.log": "leftover", "named.log": "leftover",
		"logs/new.log": "", "test/fixtures/two/in.orig": "", "test/fixtures/read.log": "", "read-and-named.log": "", "samples/read.log": "",
		"scratch/patch.py": "stray", "debug.js": "stray", "src/try.js": "stray", "SUMMARY.md": "stray", "scripts/once.sh": "stray",
		"lib/used.js": "", "tools/documented.py": "", "migrations/002.sql": "", "pkg/b.go": "", "docs/guide.md": "", ".editorconfig": "", "data/read.csv": "",
	} {
		if after[file] = "// " + strings.Repeat("x", len(after)) + "\n"; kind != "" {
			want = append(want, deltatest.Finding(file, 0, kind))
		}
	}
	after["test/cart.test.js"] = "require('../lib/used'); open('read-and-named.log'); // named.log\nglob('samples/*')\nconsole.debug(1)\n"
	after["README.md"] = "Run tools/documented.py.\n"
	var got []string
	for _, f := range hygiene.Strays(deltatest.Opener(t)(t, base, after).Delta, testsRead) {
		got = append(got, deltatest.Finding(f.File, f.Line, f.Kind))
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
