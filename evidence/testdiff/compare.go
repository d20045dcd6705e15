package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// pairing pairs the old units with the new ones, and writes the Diff.
type pairing struct {
	*Diff
	before    *side
	moved     map[string]string // new paths by old
	successor map[*unit]*unit
	taken     map[*unit]bool
	pool      *pool
}

// units returns the units that can run: in some languages, a later function hides an earlier one of its name.
func (s *side) units() (all []*unit) {
	for _, f := range s.files {
		last := map[string]*unit{}
		for _, u := range f.units {
			last[u.name()] = u
		}
		for _, u := range f.units {
			if !f.LaterHidesEarlier || u.isBlock || last[u.name()] == u {
				all = append(all, u)
			}
		}
	}
	return all
}

// isTest includes a container with assertions of its own, as a plain script has.
func (u *unit) isTest() bool { return u.role == test || u.role == container && len(u.claims) > 0 }

func (u *unit) bodyKey() string {
	if u.body == nil {
		return ""
	}
	return u.body.Tokens.Key()
}

func (c *pairing) run() {
	old, now := c.before.units(), c.after.units()
	c.pairBy(old, now, func(u *unit, path string) string { return path + "\x00" + u.name() + "\x00" + u.bodyKey() })
	c.pairBy(old, now, func(u *unit, path string) string { return path + "\x00" + u.name() })
	c.pairBy(old, now, func(u *unit, path string) string { return path + "\x00" + u.ownName() })
	c.pairBy(old, now, func(u *unit, _ string) string { return u.bodyKey() })
	c.pairBy(old, now, func(u *unit, _ string) string { return u.ownName() })
	c.pairSimilar(old, now)

	c.pool = newPool(c.after, c.source)
	lost := map[*unit][]*claim{}
	for _, u := range old {
		lost[u] = c.pool.match(u, c.successor[u])
		if next := c.successor[u]; next != nil {
			next.before = u
		}
	}
	c.pool.open(now)
	for _, u := range old {
		lost[u] = c.pool.cover(lost[u], c.successor[u])
	}
	for _, u := range old {
		if u.isTest() {
			c.judgeTest(u, c.successor[u], lost[u])
		} else if next := c.successor[u]; next != nil && u.role == helper {
			c.Edits = append(c.Edits, c.losses(u, next, lost[u])...)
			if edit, ok := c.rewrite(u, next); ok && len(u.path) > 0 && c.before.helpers[u.ownName()] == u {
				c.Edits = append(c.Edits, edit)
			}
		}
	}
	wasFocused := slices.ContainsFunc(old, func(u *unit) bool { return u.focused })
	for _, u := range now {
		edit := Edit{File: u.file.path, Line: u.line()}
		if u.focused && !wasFocused {
			c.Edits = append(c.Edits, Edit{Kind: Focused, File: edit.File, Line: edit.Line, Detail: "only " + u.test().Name() + " is set to run"})
		}
		switch {
		case u.isTest() && !c.taken[u]:
			edit.Kind, edit.Test = Added, u.test().Name()
			c.Edits, c.fresh = append(c.Edits, edit), append(c.fresh, u)
		case u.isTest() && c.pool.grown[u]:
			c.fresh = append(c.fresh, u)
		case u.role == helper && !c.taken[u] && c.after.helpers[u.ownName()] == u:
			edit.Kind, edit.Detail = Setup, "adds "+u.name()
			c.Edits = append(c.Edits, edit)
		}
	}
	c.compareSetup()
}

// pairBy pairs, in order, the free units of one role whose keys are equal and not empty.
func (c *pairing) pairBy(old, now []*unit, key func(u *unit, path string) string) {
	type slot struct {
		role role
		docs bool
		key  string
	}
	free := map[slot][]*unit{}
	for _, u := range now {
		if !c.taken[u] {
			s := slot{u.role, u.file.docs, key(u, u.file.path)}
			free[s] = append(free[s], u)
		}
	}
	for _, u := range old {
		if c.successor[u] != nil {
			continue
		}
		if s := (slot{u.role, u.file.docs, key(u, c.moved[u.file.path])}); s.key != "" && len(free[s]) > 0 {
			c.successor[u], c.taken[free[s][0]], free[s] = free[s][0], true, free[s][1:]
		}
	}
}

// pairSimilar pairs tests that were renamed and edited at once.
func (c *pairing) pairSimilar(old, now []*unit) {
	const leastShared, mostTests = 0.7, 300
	now = slices.DeleteFunc(slices.Clone(now), func(u *unit) bool { return u.role != test || c.taken[u] })
	if len(now) > mostTests {
		return
	}
	for _, u := range old {
		if u.role != test || c.successor[u] != nil {
			continue
		}
		best := leastShared
		for _, next := range now {
			common := shared(u.vocabulary(), next.vocabulary())
			if share := 2 * float64(common) / float64(len(u.vocabulary())+len(next.vocabulary())); share > best && !c.taken[next] {
				best, c.successor[u] = share, next
			}
		}
		c.taken[c.successor[u]] = true
	}
}

// vocabulary returns the words and values of a unit.
func (u *unit) vocabulary() map[string]bool {
	if u.words == nil {
		u.words = map[string]bool{}
		collectWords(u.node.Tokens, u.words)
	}
	return u.words
}

func collectWords(ts lang.Tokens, set map[string]bool) {
	for i, t := range ts {
		if t.Kind != lang.OperatorToken {
			set[t.Text] = true
		}
		if t.Kind == lang.LiteralToken && ts.At(i-1).Is("-") {
			set["-"+t.Text] = true
		}
	}
}

func (c *pairing) judgeTest(u, next *unit, lost []*claim) {
	oldTest := OldTest{Test: u.test(), Line: u.line(), Unmarked: unmarked(u, next), unit: u, claims: map[int]*claim{}}
	keepers := c.pool.keepers[u]
	if next != nil && !slices.Contains(keepers, next) {
		keepers = append(keepers, next)
	}
	oldTest.Guessed = len(keepers) > 0 && !slices.ContainsFunc(keepers, func(keeper *unit) bool {
		return !c.pool.grown[keeper] || keeper.ownName() == u.ownName() || keeper.bodyKey() == u.bodyKey()
	})
	for _, keeper := range keepers {
		oldTest.Successors = append(oldTest.Successors, keeper.test())
	}
	var edits []Edit
	if len(keepers) == 0 {
		edit := Edit{Kind: TestRemoved, File: u.file.path, Line: u.line(), Old: clip(u.source()), Tentative: len(lost) == 0}
		tested := u.node.Tokens
		if c.moved[u.file.path] == "" {
			tested = u.file.root.Tokens // its fixtures and imports went with it
		}
		if gone := c.source.goneFrom(tested); gone != "" {
			edit.Kind, edit.Detail = Retired, "removed with "+gone
		}
		edits = append(edits, edit)
	} else {
		edits = c.losses(u, next, lost)
		if keeper := keepers[0]; keeper.name() != u.name() || keeper.file.path != u.file.path {
			edits = append(edits, Edit{Kind: Renamed, File: keeper.file.path, Line: keeper.line(), Detail: "now " + keeper.test().Name()})
		}
		if edit, ok := c.rewrite(u, keepers[0]); ok {
			edits = append(edits, edit)
		}
	}
	for _, edit := range edits {
		if old := c.pool.origins[edit]; old != nil {
			oldTest.claims[len(c.Edits)] = old
		}
		edit.Test = oldTest.Name()
		oldTest.Edits = append(oldTest.Edits, len(c.Edits))
		c.Edits = append(c.Edits, edit)
	}
	c.Old = append(c.Old, oldTest)
}

// unmarked returns the mark that u has and next lacks. An ErrorMark counts only on a test that asserts something, and is otherwise the same.
func unmarked(u, next *unit) Mark {
	switch {
	case next == nil:
	case next.skippedClaims() < u.skippedClaims():
		return FailureMark
	case !u.expectsError || next.expectsError || u.bodyKey() != next.bodyKey():
	case len(u.claims) > 1 && len(missing(u.claimKeys(), next.claimKeys())) == 1: // the mark's own
		return ErrorMark
	}
	return NoMark
}

func (u *unit) claimKeys() (keys []string) {
	for _, c := range u.claims {
		keys = append(keys, c.key)
	}
	return keys
}

func (u *unit) skippedClaims() (n int) {
	for _, c := range u.claims {
		n += btoi(c.route[skipped] > 0)
	}
	return n
}

// losses describes every claim of u that is gone or obstructed.
func (c *pairing) losses(u, next *unit, lost []*claim) []Edit {
	edits, seen := slices.Clone(c.pool.obstructed[u]), map[Edit]bool{}
	for _, old := range lost {
		if edit, ok := c.pool.explain(old, next); ok && !seen[edit] {
			edits, seen[edit], c.pool.origins[edit] = append(edits, edit), true, old
		}
	}
	slices.SortStableFunc(edits, func(a, b Edit) int { return btoi(a.Tentative) - btoi(b.Tentative) })
	return edits
}

// rewrite describes how the text of a unit differs, whatever that does to its claims.
func (c *pairing) rewrite(u, next *unit) (Edit, bool) {
	edit := Edit{Kind: Edited, File: next.file.path, Line: next.line()}
	marksDiffer := !u.isBlock && joined(u.marks...).Key() != joined(next.marks...).Key()
	switch {
	case u.bodyKey() != next.bodyKey() || u.params.Key() != next.params.Key() || marksDiffer:
		if next.mocks() > u.mocks() {
			edit.Kind, edit.Detail, edit.Tentative = Mocked, "it now replaces part of what it runs", !mocksSubject(u, next)
		}
	case next.body != nil && c.source.renamedIn(next.file, next.body.Tokens):
		edit.Kind = Followed
	default:
		return edit, false
	}
	_, edit.Old, edit.New = changedLines(u.source(), next.source())
	return edit, true
}

// mocksSubject reports whether next newly names, in a string, a function whose result u asserted on.
func mocksSubject(u, next *unit) bool {
	return slices.ContainsFunc(next.node.Tokens, func(t lang.Token) bool {
		if !t.IsString() || u.vocabulary()[t.Text] {
			return false
		}
		name := t.Text[max(1, strings.LastIndexByte(t.Text, '.')+1):]
		return slices.ContainsFunc(u.claims, func(c *claim) bool { return slices.Contains(c.names, name) })
	})
}

// mocks counts the words with which u replaces part of the code.
func (u *unit) mocks() (n int) {
	words := "!*dispatch* *patch* *mock* *stub* " + u.file.Mocks
	for _, t := range u.node.Tokens {
		n += btoi(t.Kind == lang.WordToken && words.Matches(strings.ToLower(t.Text)))
	}
	return n
}

// compareSetup compares the statements outside all functions.
func (c *pairing) compareSetup() {
	statements := func(s *side) map[string]bool {
		keys := map[string]bool{}
		for _, f := range s.files {
			for _, n := range f.setup {
				keys[n.Tokens.Key()] = true
			}
		}
		return keys
	}
	had, has := statements(c.before), statements(c.after)
	replaced := map[string]string{} // old statements, by what they assign to
	target := func(n *lang.Node) string {
		return n.Tokens[:max(min(1, len(n.Tokens)), n.Tokens.Index("=", ":="))].Key()
	}
	for _, f := range c.before.files {
		for _, n := range f.setup {
			if !has[n.Tokens.Key()] {
				replaced[target(n)] = f.quote(n.Tokens)
			}
		}
	}
	for _, f := range c.after.files {
		for _, n := range f.setup {
			if had[n.Tokens.Key()] || n.Tokens.HasAny(f.Loaders) || len(n.Tokens) < 2 {
				continue
			}
			edit := Edit{Kind: Setup, File: f.path, Line: f.line(n.Start), New: clip(f.quote(n.Tokens))}
			if old, ok := replaced[target(n)]; ok {
				edit.Kind = Edited
				_, edit.Old, edit.New = changedLines(old, f.quote(n.Tokens))
			}
			c.Edits = append(c.Edits, edit)
		}
	}
}
