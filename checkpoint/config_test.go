package checkpoint

import (
	"slices"
	"testing"
)

func TestConfigKeepsGitsSpellings(t *testing.T) {
	for given, want := range map[string]string{"ignore": "/repo/ignore", "~ann/ignore": "~ann/ignore", "%(prefix)/ignore": "%(prefix)/ignore"} {
		c := parseConfig([]byte("core.excludesfile\n"+given+"\x00core.autocrlf\nInput\x00"), "/repo", "/repo/.git")
		if !slices.Contains(c.store, setting{"core.excludesfile", want}) || !c.converts {
			t.Errorf("%s: the store has %q, and converts is %v", given, c.store, c.converts)
		}
	}
}
