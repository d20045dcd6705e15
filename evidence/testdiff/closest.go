package testdiff

import "slices"

// A Likeness is a fresh test beside an old one.
type Likeness struct {
	Test
	// Source is the fresh test's text or, where it was there before, the lines that are new.
	Source string
	// SameCalls says that both assert on something of the same name.
	SameCalls bool
}

// Closest returns, of the chosen fresh tests, the one that is most like an old test. old may be nil.
func (d *Diff) Closest(old *OldTest, chosen func(Test) bool) (closest Likeness, ok bool) {
	var best *unit
	var most []int
	for _, u := range d.fresh {
		score := []int{0, 0}
		if old != nil {
			score = []int{min(1, shared(old.unit.names(), u.names())), shared(old.unit.vocabulary(), u.vocabulary())}
		}
		if slices.Compare(score, most) > 0 && chosen(u.test()) {
			best, most = u, score
		}
	}
	if best == nil {
		return closest, false
	}
	source := clip(best.source())
	if best.before != nil {
		_, _, source = changedLines(best.before.source(), best.source())
	}
	return Likeness{best.test(), source, most[0] > 0}, true
}

// names returns the functions, methods and fields that u asserts on.
func (u *unit) names() map[string]bool {
	names := map[string]bool{}
	for _, c := range u.claims {
		for _, name := range c.names {
			names[name] = true
		}
	}
	return names
}

func shared(a, b map[string]bool) (n int) {
	for word := range a {
		n += btoi(b[word])
	}
	return n
}
