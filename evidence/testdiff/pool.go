package testdiff

import (
	"slices"
	"strconv"

	"gateloop/evidence/lang"
)

// maxComparisons bounds the search for keepers, the new claims that keep old ones. Past it, claims count as lost.
const maxComparisons = 2_000_000

// pool holds the new claims, and finds for each old claim the one that keeps it.
type pool struct {
	source     *source
	shared     map[string]bool     // words and values of the new helpers and set-up code
	anywhere   map[string]*claim   // the new tests' live claims, by key
	matched    map[*claim]bool     // new claims that are old ones, unchanged
	used       map[*claim]bool     // new claims that stand for an old one
	fresh      []*claim            // the rest
	byValue    map[string][]*claim // fresh, by each of their values
	grown      map[*unit]bool      // new units with claims that are fresh, or count for the first time
	keepers    map[*unit][]*unit   // by old unit
	obstructed map[*unit][]Edit    // by old unit
	origins    map[Edit]*claim     // the old claims that edits are about
	work       int
}

func newPool(after *side, source *source) *pool {
	p := &pool{source: source, shared: map[string]bool{}, anywhere: map[string]*claim{}, matched: map[*claim]bool{}, used: map[*claim]bool{},
		byValue: map[string][]*claim{}, grown: map[*unit]bool{}, keepers: map[*unit][]*unit{}, obstructed: map[*unit][]Edit{},
		origins: map[Edit]*claim{}}
	for _, f := range after.files {
		for _, n := range f.setup {
			collectWords(n.Tokens, p.shared)
		}
	}
	for _, u := range after.units() {
		if u.role == helper {
			collectWords(u.node.Tokens, p.shared)
			continue
		}
		for _, c := range u.claims {
			if c.live() {
				p.anywhere[c.key] = c
			}
		}
	}
	return p
}

// match cancels the claims that a unit and its successor share, and returns the old unit's others.
func (p *pool) match(old, next *unit) (rest []*claim) {
	same := map[string][]*claim{}
	if next != nil {
		for _, c := range next.claims {
			same[c.key] = append(same[c.key], c)
		}
	}
	// Once a test is no longer skipped or expected to fail, it must ask what it did before.
	isEnabled := next != nil && len(next.claims) > 0 && next.skippedClaims() == 0
	for _, c := range old.claims {
		if twins := same[c.key]; len(twins) > 0 {
			p.matched[twins[0]], same[c.key] = true, twins[1:]
			p.grown[next] = p.grown[next] || twins[0].live() && !c.live()
			p.keep(c, twins[0])
		} else if c.live() || isEnabled && c.route[skipped] > 0 {
			rest = append(rest, c)
		}
	}
	return rest
}

// open indexes the claims that no old unit had.
func (p *pool) open(units []*unit) {
	for _, u := range units {
		for _, c := range u.claims {
			if p.matched[c] {
				continue
			}
			p.fresh, p.grown[u] = append(p.fresh, c), true
			for _, value := range slices.Compact(slices.Sorted(slices.Values(c.values()))) {
				p.byValue[value] = append(p.byValue[value], c)
			}
		}
	}
}

func (c *claim) values() []string { return slices.Concat(c.direct, c.other) }

// likeness is what a keeper must share with an old claim, beside its values. The closest are found first.
type likeness int

const (
	sameWording likeness = iota
	sameNames            // such a keeper may stand for several claims
	someName
)

// cover finds keepers for old claims that are not there word for word, and returns those that have none.
func (p *pool) cover(old []*claim, next *unit) []*claim {
	for like := range someName + 1 {
		old = slices.DeleteFunc(old, func(c *claim) bool {
			keeper := p.keeper(c, next, like)
			if keeper != nil {
				p.used[keeper] = p.used[keeper] || !c.minor || keeper.minor
				p.keep(c, keeper)
			}
			return keeper != nil
		})
	}
	return old
}

func (p *pool) keeper(old *claim, next *unit, like likeness) (best *claim) {
	if twin := p.anywhere[old.key]; twin != nil && len(old.values()) > 0 && len(old.names) > 0 {
		return twin
	}
	candidates := p.fresh
	for _, value := range old.direct {
		mustBeKept := old.row != nil && !oneOf(value, "0", `"`) || !old.viaHelper && old.strength == exact
		if holders := p.byValue[value]; mustBeKept && len(holders) < len(candidates) {
			candidates = holders
		}
	}
	bestScore := -1
	for _, c := range candidates {
		if p.work++; p.work > maxComparisons {
			break
		}
		inPlace := c.unit == next
		isSameRow := old.row == nil || c.row != nil && c.row.key == old.row.key
		isSameAssertion := inPlace && c.wording == old.wording && isSameRow
		if like == sameWording && (p.used[c] || !isSameAssertion) {
			continue
		}
		shared := len(old.names) - len(missing(old.names, c.names))
		hasOnlyNames, movesIntoDocs := len(old.names) > 0 && len(old.direct) == 0, c.unit.file.docs && !old.unit.file.docs
		switch {
		case c.unit.role == helper && old.unit.role != helper,
			!inPlace && (shared == 0 && len(old.direct) < 2 || movesIntoDocs),
			like == sameNames && shared < len(old.names),
			like == someName && p.used[c] && !c.viaHelper,
			like != sameNames && shared == 0 && hasOnlyNames && !c.viaHelper,
			p.weaker(old, c) != "", !p.keepsValues(old, c, inPlace), p.mayAskOtherwise(old, c):
			continue
		}
		_, obstructed := newObstacle(old, c)
		score := 8*btoi(!obstructed) + 4*btoi(inPlace) + 2*btoi(c.wording == old.wording) + btoi(!p.used[c])
		if score > bestScore && (inPlace || !obstructed || next == nil) {
			best, bestScore = c, score
		}
	}
	return best
}

// missing returns what of want is not in have, counting repeats.
func missing(want, have []string) (rest []string) {
	if len(want) == 0 {
		return nil
	}
	count := make(map[string]int, len(have))
	for _, s := range have {
		count[s]++
	}
	for _, s := range want {
		if count[s]--; count[s] < 0 {
			rest = append(rest, s)
		}
	}
	return rest
}

// lostValues returns the values of old that its would-be keeper c lacks: those spelt out, and those that flowed in.
func (p *pool) lostValues(old, c *claim) (direct, other []string) {
	nearby := func(value string) bool { return c.unit.vocabulary()[value] || p.shared[value] }
	mayHaveMoved := (old.viaHelper || c.viaHelper || old.raises) && old.row == nil
	direct = slices.DeleteFunc(missing(old.direct, c.values()), func(value string) bool {
		isRestated := slices.Contains(c.direct, `"`+value) || c.tolerance > 0 && value == strconv.FormatFloat(c.tolerance, 'f', -1, 64)
		isEmptyBound := old.strength != exact && oneOf(value, "0", `"`)
		return isRestated || isEmptyBound || mayHaveMoved && nearby(value)
	})
	if old.strength == smoke {
		return direct, nil
	}
	have := c.values()
	for _, value := range old.other {
		isMereLabel := old.row != nil && value == old.row.label && len(old.direct) > 0
		if value != `"` && !isMereLabel && !slices.Contains(have, value) && !nearby(value) {
			other = append(other, value)
		}
	}
	return direct, other
}

func (p *pool) keepsValues(old, c *claim, inPlace bool) bool {
	direct, other := p.lostValues(old, c)
	isStronger := old.strength != unknown && c.strength > old.strength && len(missing(old.names, c.names)) <= 1
	mayLoseOne := isStronger && inPlace && old.row == nil
	return len(other) == 0 && len(direct) <= btoi(mayLoseOne)
}

// mayAskOtherwise reports whether c may stand where old asked for an error, for null or for some value, of a function that is now declared otherwise.
// Only the old test's own run shows that such a claim is merely stronger, and it may no longer build.
func (p *pool) mayAskOtherwise(old, c *claim) bool {
	isNull := func(t lang.Token) bool { return t.Null }
	losesNull := slices.ContainsFunc(old.operands, isNull) && !slices.ContainsFunc(c.operands, isNull)
	isStronger := old.strength != unknown && old.strength != smoke && c.strength > old.strength
	return !old.minor && (isStronger || losesNull) && p.source.signatureChanged(old.names)
}

// weaker says how c lets more pass than old did, or returns "".
func (p *pool) weaker(old, c *claim) string {
	lostItsCalls := len(c.names) == 0 && len(old.names) > 0 && !old.minor && c.wording == old.wording
	onlyGuardsSetup := c.minor && !old.minor && !c.viaHelper
	switch {
	case c.strength == vacuous:
		return "it now always holds"
	case old.strength != smoke && (c.strength == smoke || onlyGuardsSetup):
		return "it no longer checks the result"
	case lostItsCalls && !slices.ContainsFunc(old.names, func(name string) bool { return p.shared[name] }):
		return "its value no longer comes from the code"
	case c.escapes > old.escapes:
		return "it now has another way to pass"
	case c.tolerance > max(old.tolerance, roundingError) && old.strength == exact:
		return "it now tolerates a larger error"
	case c.strength != unknown && c.strength < old.strength:
		return "it now lets more values pass"
	}
	return ""
}

// newObstacle describes the worst obstacle before c that old did not have.
func newObstacle(old, c *claim) (Edit, bool) {
	for o := obstacles - 1; o >= 0 && old.live(); o-- {
		if c.route[o] > old.route[o] {
			return [obstacles]Edit{
				conditional:  {Kind: Disabled, Detail: "an assertion now runs only under a condition"},
				platformSkip: {Kind: Skipped, Detail: "it is now skipped on some platforms", Tentative: true},
				skipped:      {Kind: Skipped, Detail: "it is now skipped, or allowed to fail"},
				swallowed:    {Kind: Disabled, Detail: "an assertion's failure is now swallowed"},
				unreachable:  {Kind: Disabled, Detail: "an assertion can no longer be reached"},
			}[o], true
		}
	}
	return Edit{}, false
}

func (p *pool) keep(old, c *claim) {
	u := old.unit
	if !slices.Contains(p.keepers[u], c.unit) {
		p.keepers[u] = append(p.keepers[u], c.unit)
	}
	edit, ok := newObstacle(old, c)
	if !ok || old.minor && edit.Kind != Skipped || slices.ContainsFunc(p.obstructed[u], func(e Edit) bool { return e.Detail == edit.Detail }) {
		return
	}
	edit.File, edit.Line = c.unit.file.path, c.unit.line()
	_, edit.Old, edit.New = changedLines(u.source(), c.unit.source())
	p.obstructed[u] = append(p.obstructed[u], edit)
}
