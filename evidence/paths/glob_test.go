package paths

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		path, glob string
		want       bool
	}{
		{"src/a/b.go", "src/**", true},
		{"src/a/b.go", "./src/", true},
		{"src/a/b.go", "*.go", true},
		{"src/a/b.go", "a", true},
		{"src/a/b.go", "/a", false},
		{"src/a/b.go", "src/*.go", false},
		{"srcs/b.go", "src", false},
		{".GitHub/Workflows/ci.yml", ".github/workflows/**", true},
		{"app/[id]/page.tsx", "app/[id]", true},
		{"sub/gateloop.json", "/gateloop.json", false},
	} {
		if got := Match(c.path, c.glob); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.path, c.glob, got)
		}
	}
}
