package prompt

import "testing"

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
