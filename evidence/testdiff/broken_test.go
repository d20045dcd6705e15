package testdiff

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// TestBrokenFiles splices the examples into each other at random: an agent's half-written test must not crash the gate.
func TestBrokenFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all := append([]example{{file: "src/lib.rs", text: rustFile}}, examples...)
	for range 600 {
		e := all[random.IntN(len(all))]
		old, now := sides(e.text)
		_, other := sides(all[random.IntN(len(all))].text)
		cut, from := random.IntN(len(now)+1), random.IntN(len(other)+1)
		now = now[:cut] + other[from:min(len(other), from+random.IntN(3)*random.IntN(12))] + now[min(len(now), cut+random.IntN(12)):]
		if random.IntN(2) == 0 {
			old, now = now, old
		}
		role := map[bool]Role{true: Source, false: Tests}[strings.HasPrefix(e.file, "src/")]
		Compare([]File{{e.file, e.file, []byte(old), []byte(now), role}, fileOf("a.py", "def «f→g»(): pass\n«→def x(): pass»", Source)}).Backport()
		SpliceInline(e.file, []byte(now), []byte(old))
	}
}
