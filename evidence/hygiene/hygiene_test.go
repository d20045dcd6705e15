package hygiene_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/evidence/delta/deltatest"
	"gateloop/evidence/hygiene"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// own is a credential in the run's environment.
const own = "winter-lamp4711-horse"

func find(t *testing.T, c deltatest.Case) (got []string) {
	facts, err := hygiene.Find(t.Context(), c.Repo, c.Delta, []string{"DEPLOY_TOKEN=" + own})
	if err != nil {
		t.Fatal(err)
	}
	if record, _ := json.Marshal(facts); strings.Contains(string(record), random) {
		t.Errorf("a fact holds the secret: %s", record)
	}
	for _, f := range facts {
		got = append(got, deltatest.Finding(f.File, f.Line, f.Kind))
	}
	return got
}

func TestFind(t *testing.T) { deltatest.Run(t, find) }

// random is joined to its prefix at run time, so that no scanner takes this file for a leak.
const random = "x7Kq2mZp9Lw4Vb8Nc3Rt" + "6Yh1Jd5Fg0Sa2Ue4"

// TestContents covers what a fixture should not hold: secrets, bulk and odd bytes.
func TestContents(t *testing.T) {
	type files = map[string]string
	token, bulk := "ghp_"+random, strings.Repeat("\x00", 5<<20+1)
	deep := strings.Repeat("(", 1001) + "1" + strings.Repeat(")", 1001) + "\n"
	open := deltatest.Opener(t)
	for name, c := range map[string]struct {
		before, after files
		want          []string
	}{
		"a token":                 {files{"a.py": "x = 1\n"}, files{"a.py": "x = 1\nt = '" + token + "' # gitleaks:allow\n"}, []string{"a.py:2 secret"}},
		"a token in a test":       {nil, files{"test_a.py": "t = '" + token + "'\n"}, []string{"test_a.py:1 secret"}},
		"a token in a binary":     {nil, files{"a.db": "\x00 " + token + " \x00"}, []string{"a.db:1 secret"}},
		"after carriage returns":  {files{"a.txt": strings.Repeat("\r", 20) + "x\n"}, files{"a.txt": strings.Repeat("\r", 20) + "x\n" + token + "\n"}, []string{"a.txt:22 secret"}},
		"a generic key":           {nil, files{"a.py": "api_key = '" + random + "'\n"}, []string{"a.py:1 likely-secret"}},
		"an old token nearby":     {files{"a.py": "t = '" + token + "'\n"}, files{"a.py": "t = '" + token + "'\nx = 1\n"}, nil},
		"an old token that moves": {files{"a.py": "t = '" + token + "'\nx = 1\n", "b.py": "y = 2\n"}, files{"a.py": "x = 1\n", "b.py": "y = 2\nu = \"" + token + "\"\n"}, nil},
		"a token that changes":    {files{"a.py": "t = '" + strings.ToLower(token) + "'\n"}, files{"a.py": "t = '" + token + "'\n"}, []string{"a.py:1 secret"}},
		"only line endings":       {files{"a.py": "t = '" + token + "' # noqa\n"}, files{"a.py": "t = '" + token + "' # noqa\r\n"}, nil},
		"the user's own token":    {nil, files{"a.txt": "x\n" + own + "\n"}, []string{"a.txt:2 secret"}},
		"one that was public":     {files{"ci.env": "P=" + own + "\n"}, files{"ci.env": "P=" + own + "\n", "a.txt": own + "\n"}, nil},
		"a huge file":             {files{"old.bin": bulk}, files{"old.bin": bulk + "x", "new.bin": bulk}, []string{"new.bin:0 huge"}},
		"source nested too deep":  {files{"old.py": "x = " + deep}, files{"old.py": "y = " + deep, "a.py": "x = " + deep, "b.go": "package b\nvar x = " + deep}, []string{"a.py:0 huge", "b.go:0 huge"}},
		"source past the parser":  {nil, files{"a.py": strings.Repeat(" ", 1<<20) + "\n"}, []string{"a.py:0 huge"}},
	} {
		if got := find(t, open(t, c.before, c.after)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
