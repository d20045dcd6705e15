package paths

import (
	"os"
	"strings"
	"testing"
)

func TestAGlobThatWouldMatchLessThanItSeemsToIsRefused(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	if err := os.Mkdir(root+"/db", 0o700); err != nil {
		t.Fatal(err)
	}
	for cause, globs := range map[string][]string{
		"not a valid": {"", " ", "a["},
		"backslash":   {`db\schema.py`, `db\**`, `db\*.py`, `.\db`, `app\[id]`, `db\`, `\\server\db`},
		"stray space": {"db/** ", " db", "db /x", "{ci, db}/**"},
		"invisible":   {"db/**\u00a0", "\uFEFFdb", "d\u200bb", "db\n", "db\r", "ci\tdb"},
		"list":        {"ci/**, db/**", "ci,db", "{a,b},c", "{a,b},{c,d}", "ci;db", "@(ci|db)", "ci/** db/**", "*.pem *.key", "db/**,", "ci db", "ci:db/**", "[db/**]"},
		"quotes":      {`"db/**"`, "'db/**'", "“db”", "`db`", `["db"]`},
		"negated":     {"!db", "^db/.*", "{a,!b}"},
		"leaves":      {"..", "../db", "a/../../db", "{a,../b}"},
		"one machine": {`C:\app\db`, "c:/app/db", "~/app/db", "$PWD/db", "${ROOT}/db", "file:///db"},
		"outside":     {elsewhere + "/db/**", "/home/someone/app/db/**", "/Users/someone/app/db"},
		"other tool":  {"./db/...", ":(glob)db"},
		"in braces":   {"{./a,./b}", "{a/,b/}", "{/a,/b}"},
		"cross":       {"db/**.py"},
	} {
		for _, glob := range globs {
			if err := CheckGlob(root, glob); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %v, want %q", glob, err, cause)
			}
		}
	}
}

func TestEverydayGlobsAreTakenAndMatch(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(root+"/home", 0o700); err != nil {
		t.Fatal(err)
	}
	for glob, name := range map[string]string{
		"{ci,db}/**": "db/a", "{a,b}/{c,d}": "a/d", "{a,{b,c},{d,e}}": "e", "**/*.{js,ts}": "a/b.ts",
		"./db/": "db/a", "db//a": "db/a", "a/../db": "db/a", "**.js": "a/b.js", ".": "a",
		"/db/**": "db/a", "/tmp/**": "tmp/a", "/home/page/parts/**": "home/page/parts/a", root + "/db/**": "db/a",
		"My Docs/**": "My Docs/a", "**/My Docs/**": "x/My Docs/a", "* copy.py": "a copy.py", "it's/**": "it's/a", "données/**": "données/a", `a\,b.csv`: "a,b.csv",
		`app/\[id\]/**`: "app/[id]/a", "app/[id]/**": "app/[id]/a", "app/[[...slug]]/*.tsx": "app/[[...slug]]/a.tsx", "app/(shop)/**": "app/(shop)/a",
		"routes/$id/**": "routes/$id/a", "v[0-9]/**": "v1/a", "v[!0-9]": "vx", "*~": "a~",
	} {
		if err := CheckGlob(root, glob); err != nil || !Match(name, From(root, []string{glob})...) {
			t.Errorf("%q does not match %q: %v", glob, name, err)
		}
	}
}

func FuzzCheckGlob(f *testing.F) {
	f.Add(`{a,b}/\[id\]/**`)
	f.Fuzz(func(t *testing.T, glob string) {
		if CheckGlob("", glob) == nil && strings.TrimSpace(glob) != glob && !strings.HasSuffix(glob, `\ `) {
			t.Errorf("%q was accepted", glob)
		}
	})
}
