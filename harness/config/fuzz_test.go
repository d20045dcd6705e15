package config

import (
	"path/filepath"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add(`{"checks": ["make test", {"command": "a 'b'", "dir": "x"}], "allow_write": ["~", "a"], "max_loops": 2, /* c */}`)
	f.Add(`{"checks": [null, 1], "timeout": 1e99, "deny": ["["], "carry": null}`)
	f.Fuzz(func(t *testing.T, data string) {
		c, _ := Parse("gateloop.json", []byte(data), "/repo")
		for _, dir := range c.AllowWrite {
			if dir != "" && !filepath.IsAbs(dir) {
				t.Errorf("writes are allowed in %q", dir)
			}
		}
	})
}
