package prompt

import (
	"strings"
	"testing"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
)

func TestSubFoldersAreSpelledOut(t *testing.T) {
	check, _ := checks.FromCommand("npm test", "apps/web", checks.Config)
	got := Folder("apps/web") + Rules(evidence.Task{}, []checks.Check{check}, gates.Policy{}, false)
	for _, want := range []string{"`../../` from there", "`npm test`, in `apps/web`"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestRelative(t *testing.T) {
	for in, want := range map[string]string{
		"see /w/repo/src/a.go:3":   "see ./src/a.go:3",
		"cd /w/repo && make":       "cd . && make",
		"/w/repository /x/w/repo/": "/w/repository /x/w/repo/",
		"GET /app/login":           "GET /app/login",
	} {
		if got := Relative(in, "/w/repo", "/app"); got != want {
			t.Errorf("%q became %q", in, got)
		}
	}
}
