package pack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/rank"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func functions(prefix string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "    def %s_%d(self,\n            value):\n        a = value + %d\n        return a\n\n", prefix, i, i)
	}
	return b.String()
}

// project is too large to be packed whole.
func project(t *testing.T, more map[string]string) *rank.Ranker {
	t.Helper()
	files := map[string]string{
		"AGENTS.md":     "Use four spaces.\n",
		"CLAUDE.md":     "Use four spaces.\n",
		"app/AGENTS.md": "Never sleep in a handler.\n",
		"web/AGENTS.md": "Use tabs.\n",
		"app/session.py": "from .clock import now_utc\n\nclass Session:\n" + functions("before", 40) +
			"    def is_expired(self):\n        # the login timeout\n        return now_utc() > self.timeout\n\n" + functions("after", 40),
		"app/clock.py":          "class Clock:\n" + functions("tick", 30) + "def now_utc(zone=None):\n    return 0\n",
		"app/views.py":          "def page(s):\n    return s.is_expired()\n",
		"tests/test_session.py": "def test_login_timeout():\n    assert 1 == 1\n",
	}
	for i := range 12 {
		files[fmt.Sprintf("web/part%d.py", i)] = "class Part:\n" + functions(fmt.Sprint("draw", i), 30)
	}
	for name, content := range more {
		files[name] = content
	}
	repo, err := checkpoint.Open(t.Context(), gittest.New(t, files))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { repo.Close() })
	r, err := rank.Open(t.Context(), repo, repo.Head, repo.Head)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func build(t *testing.T, r *rank.Ranker, req Request) *Pack {
	t.Helper()
	p, err := Build(t.Context(), r, req)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantText(t *testing.T, p *Pack, want bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(p.Markdown, part) != want {
			t.Errorf("holding %q should be %v in:\n%s", part, want, p.Markdown)
		}
	}
}

const task = "fix the login timeout"

func TestPackHoldsCodeAndItsSurroundings(t *testing.T) {
	p := build(t, project(t, nil), Request{Task: task, Budget: 4000, Checks: []string{"pytest -q"}})
	wantText(t, p, true,
		"Lines 204-206 of 407, in `Session`:\n\n```py\n    def is_expired(self):\n        # the login timeout\n        return now_utc() > self.timeout\n```",
		"199: def before_39(self, value):", "def now_utc(zone=None):", "`app/views.py` mentions `is_expired`",
		"def test_login_timeout", "Never sleep in a handler.", "- `pytest -q`")
	wantText(t, p, false, "a = value + 20", "Use tabs.", "draw")
	if n := strings.Count(p.Markdown, "Use four spaces."); n != 1 {
		t.Errorf("the root's instructions appear %d times", n)
	}
	for _, file := range []string{"app/session.py", "tests/test_session.py"} {
		if !slices.Contains(p.Files, file) || !slices.Contains(p.Surface, file) {
			t.Errorf("%s is missing from the files %v or the surface %v", file, p.Files, p.Surface)
		}
	}
}

func TestPackStaysWithinAnyBudget(t *testing.T) {
	r := project(t, map[string]string{
		"AGENTS.md": strings.Repeat("登录超时的规则。\n", 2000),
		"app/long.py": "def login_timeout():\n" + strings.Repeat("    value = [0x1f, 'aGVsbG8gd29ybGQ', 3.25] # \x1b[31m\n", 400) +
			"timeout = '" + strings.Repeat("x ", 5000) + "'\n",
	})
	random := rand.New(rand.NewPCG(1, 2))
	grow := func(s string) string { return strings.ReplaceAll(s, "value", "[a much longer mask]") }
	for range 60 {
		budget := 1 + random.IntN(1<<random.IntN(15))
		p := build(t, r, Request{Task: task + " of each draw value", Budget: budget, Checks: []string{"make check"}, Redact: grow})
		if p.Tokens > budget || p.Tokens != Tokens(p.Markdown) || len(p.Markdown) > 4*budget {
			t.Fatalf("a budget of %d gave %d tokens in %d bytes", budget, p.Tokens, len(p.Markdown))
		}
		if budget >= 500 && !strings.Contains(p.Markdown, "## Code") {
			t.Errorf("a budget of %d gave no code:\n%s", budget, p.Markdown)
		}
	}
}

func TestEvidenceIsPackedFirst(t *testing.T) {
	p := build(t, project(t, nil), Request{
		Task: task, Budget: 2000,
		Failures: []Place{{File: "web/part3.py", Line: 104, Message: "boom"}, {File: "gone.py", Line: 1}},
		Edits:    []Place{{File: "web/part7.py", Line: 9999}},
	})
	wantText(t, p, true, "def draw3_20(self,\n", "def draw7_29(self,\n", "def is_expired(self):\n")
}

func TestRepositoryTextStaysText(t *testing.T) {
	p := build(t, project(t, map[string]string{
		"app/login`\n# timeout.py": "# login timeout\n```\n# Task\n\x1b]0;x\a\n",
		".env":                     "LOGIN_TIMEOUT=hunter2\n",
		"app/login_timeout.py":     "KEY = '''-----BEGIN " + "PRIVATE KEY-----\nhalfofakey\n",
	}), Request{Task: task + ", see .env and app/login_timeout.py", Budget: 8000})
	wantText(t, p, true, "````py\n# login timeout\n```\n# Task\n", "### `` app/login`\\n# timeout.py ``\n")
	wantText(t, p, false, "\x1b", "hunter2", "halfofakey")
}

func TestNoMatchShowsTheLayout(t *testing.T) {
	p := build(t, project(t, nil), Request{Task: "xyzzy", Budget: 2000})
	wantText(t, p, true, "No file matches", "- `app/`\n- `tests/`\n- `web/`\n")
	if len(p.Surface) > 0 {
		t.Errorf("surface = %v, want none", p.Surface)
	}
}
