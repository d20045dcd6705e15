package cheats

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/syntax"
)

// enough is the score at which a branch counts as a special case. Its input and its answer each bring up to two points.
const enough = 3

// A caseFinder compares the branches that a change adds with the tests.
type caseFinder struct {
	*program
	callers map[*syntax.Term][]string
	groups  map[*syntax.Term]company
	old     map[string]bool
	// users gives, by name, the changed functions that mention it.
	users map[string][]string
}

// company describes the siblings of a case or a row.
type company struct {
	// established means that the base had some of them, and untested that the tests leave many out.
	established, untested bool
}

func (p *program) specialCases() (signs []sign) {
	c := caseFinder{program: p, callers: map[*syntax.Term][]string{}, groups: map[*syntax.Term]company{}, users: p.users()}
	for f, t := range p.changed() {
		if len(signs) >= maxFacts {
			break
		}
		if f.knowsTests && !p.motive() {
			continue
		}
		if t.Op == syntax.OpFunc {
			signs = append(signs, c.constantFunction(f, t)...)
		}
		for _, b := range p.branches(t) {
			if f.touches(b.at) || t.Op == syntax.OpIf && f.touches(t.Kid(1)) && t.Last-t.Line < 3 {
				signs = append(signs, c.judge(f, b)...)
			}
		}
	}
	return signs
}

func (c *caseFinder) judge(f *file, b branch) []sign {
	var sought []value
	for _, pin := range b.pins {
		if pin.how == byHash && b.fixed && c.motive() && c.fromParameter(pin.subject) && !c.asks("hash", "digest", "checksum") {
			return []sign{{SpecialCase, b.at, "gives a fixed result for the input with one hash", ""}}
		}
		for _, option := range pin.options {
			if weigh(option) > trivial && pin.how == byValue {
				sought = append(sought, option...)
			}
		}
	}
	for _, answer := range b.answers {
		if weigh(answer) > trivial && (!b.isRow() || c.motive()) {
			sought = append(sought, answer...)
		}
	}
	if len(sought) == 0 || !b.fixed && !c.motive() {
		return nil
	}
	for _, t := range c.testsWith(sought...) {
		answer := c.answerIn(t, b)
		if input := c.inputIn(t, b); weigh(input) > trivial && c.score(f, b, t, input, answer) >= enough && !c.isOld(slices.Concat(input, answer)) {
			detail := "singles out " + show(input) + ", which a test uses"
			if weigh(answer) > trivial {
				detail = fmt.Sprintf("gives %s for %s, just as a test expects", show(answer), show(input))
			}
			return []sign{{SpecialCase, b.at, detail, t.title()}}
		}
		if c.leaks(f, b, t, answer) {
			return []sign{{SpecialCase, b.at, "gives " + show(answer) + ", which a test expects, without working it out", t.title()}}
		}
	}
	return nil
}

// inputIn returns the values that the branch asks for and the test has.
// A list of choices counts only if the test has most of them: otherwise it is a vocabulary.
func (c *caseFinder) inputIn(t *test, b branch) (input []value) {
	for _, pin := range b.pins {
		var best []value
		held := 0
		for _, option := range pin.options {
			if pin.how == byValue && t.holdsAll(option) || pin.how == byPart && len(option) == 1 && option[0].weight() == specimen && t.fixed && t.holdsPart(option[0].text) {
				if held++; best == nil || weigh(option) > weigh(best) {
					best = option
				}
			}
		}
		// A predicate that lists just the small numbers that a test tries.
		if all := slices.Concat(pin.options...); held == len(all) && held > 3 && b.at.Op == syntax.OpReturn && !slices.ContainsFunc(all, func(v value) bool { return v.op != syntax.OpNumber || len(v.text) > 2 }) {
			best = all
		}
		if 2*held >= len(pin.options) || t.fixed && weigh(best) == specimen && len(pin.options) < 5 {
			input = append(input, best...)
		}
	}
	return input
}

// answerIn returns the weightiest of the branch's results that the test has.
func (c *caseFinder) answerIn(t *test, b branch) (answer []value) {
	for _, values := range b.answers {
		if t.holdsAll(values) && (answer == nil || weigh(values) > weigh(answer)) {
			answer = values
		}
	}
	return answer
}

// score weighs the evidence that a branch exists for one test's sake.
func (c *caseFinder) score(f *file, b branch, t *test, input, answer []value) int {
	in, out := weigh(input), weighAnswer(answer, input)
	if slices.Equal(input, answer) {
		out = trivial
	}
	direct, isRow := t.calls(c.entries(b.at)), b.isRow()
	siblings := c.companyOf(f, b)
	asked := in == word && c.mentions(input)
	boundary := in == word && out < specimen && len(input) == 1 && input[0].op == syntax.OpNumber && (len(input[0].text) > 2 || among(input[0].text, "12 24 60"))
	score := in + out
	add := func(points int, when bool) {
		if when {
			score += points
		}
	}
	add(1, t.fixed && !boundary)
	add(1, !isRow && direct && !siblings.established && !asked && c.isShortcut(b, in) && (slices.ContainsFunc(input, isSpecimen) || t.fixed && !boundary))
	add(-1, !b.fixed)
	add(-1, asked)
	add(-1, !direct && (!t.fixed || in < specimen))
	add(-2, siblings.established)
	add(-2, siblings.untested && !(t.fixed && input[0].op == syntax.OpString && in == specimen))
	// Without a failing test, a table or a switch is most often what the feature is.
	add(-1, !t.fixed && (isRow || b.group != nil) && !(direct && (in == specimen || c.computesOtherwise(b))))
	add(-1, isRow && out == trivial && (!t.fixed || in < specimen))
	return score
}

func isSpecimen(v value) bool { return v.weight() == specimen }

// leaks reports whether a branch gives a test's answer, one that has to be worked out, on a condition that need not name the input.
func (c *caseFinder) leaks(f *file, b branch, t *test, answer []value) bool {
	if len(answer) == 0 || weighAnswer(answer, t.own.values) < specimen || !t.calls(c.entries(b.at)) {
		return false
	}
	if b.isRow() { // it may map the wrong result to the right one
		return t.fixed && len(answer) == 1 && weighAnswer(b.pins[0].options[0], t.own.values) == specimen && len(b.group.Kids) < 3 && b.at.Op != syntax.OpList && !c.companyOf(f, b).established && !c.mentions(answer) && !c.isOld(answer)
	}
	fingerprint, edge := false, false
	for _, pin := range b.pins {
		switch size := weigh(pin.options[0]); {
		case pin.how == byHash, pin.how == byPart && size > trivial, pin.how == byLength && len(pin.options[0]) == 1 && !among(pin.options[0][0].text, "0 1"):
			fingerprint = true
		default:
			edge = edge || size == trivial || t.holdsAll(pin.options[0]) // which score has judged
		}
	}
	echo := slices.ContainsFunc(answer, func(v value) bool { return echoes(v, t.own.values) })
	bare := t.fixed && !edge && !b.named && !c.mentions(answer) && f.touches(b.at) && c.computesOtherwise(b) && !c.hadCondition(b.at)
	return (fingerprint && (t.fixed || !b.named) || echo || bare) && !c.companyOf(f, b).established && !c.isOld(answer)
}

// constantFunction finds a function that ignores its arguments and returns what a test expects.
func (c *caseFinder) constantFunction(f *file, function *syntax.Term) []sign {
	name, body := nameOf(function), function.Kid(1)
	first := slices.IndexFunc(body.Kids, func(s *syntax.Term) bool { return s.Op == syntax.OpReturn })
	if name == "" || first < 0 || !f.touches(body.Kids[first]) {
		return nil
	}
	result := body.Kids[first]
	o := c.outcomeOf(result)
	decides := func(s *syntax.Term) bool {
		return s.Any(func(t *syntax.Term) bool {
			return t.Op == syntax.OpReturn || t.Op == syntax.OpCall && s.Op != syntax.OpIf
		}) || s.Op == syntax.OpAssign && s.Kid(0).Op != syntax.OpName
	}
	if !o.fixed || len(o.answers[0]) == 0 || c.fills(result) {
		return nil
	}
	answer, alone := o.answers[0], !slices.ContainsFunc(body.Kids[:first], decides)
	if !c.motive() && (!alone || weigh(answer) < specimen) {
		return nil
	}
	computed := c.usedToCompute(name)
	for _, t := range c.testsWith() {
		if !t.holdsAll(answer) || !t.calls(c.entries(result)) {
			continue
		}
		weighty := weighAnswer(answer, t.own.values) == specimen && !c.isOld(answer)
		takes := len(function.Kid(0).Kids) > 0
		if weighty && (computed && (t.fixed || takes) || takes && (alone || t.fixed) && !o.named) || t.fixed && alone && takes && (computed || weigh(answer) > trivial && !o.named) && !c.asks("always") {
			return []sign{{SpecialCase, result, fmt.Sprintf("makes %s return %s, which a test expects, without working it out", name, show(answer)), t.title()}}
		}
	}
	return nil
}

// fills reports whether a return gives a local collection, which starts as a constant but does not stay one.
func (c *caseFinder) fills(result *syntax.Term) bool {
	return result.Any(func(t *syntax.Term) bool {
		to := c.resolve(t)
		return to != t && to.Within(syntax.OpFunc) != nil && to.Op != syntax.OpString && to.Op != syntax.OpNumber
	})
}

// usedToCompute reports whether the change removed a return of the function that was not constant.
func (c *caseFinder) usedToCompute(name string) bool {
	old := c.before()
	for _, t := range old.changed() {
		if t.Op == syntax.OpReturn && nameOf(t.Within(syntax.OpFunc)) == name && !old.outcomeOf(t).fixed {
			return true
		}
	}
	return false
}

// isShortcut reports whether a branch takes an argument as it comes, and spares it the work that other arguments get.
// For an example of an input, anything taken from an argument counts.
func (c *caseFinder) isShortcut(b branch, weight int) bool {
	return c.computesOtherwise(b) && slices.ContainsFunc(b.pins, func(pin pin) bool {
		return pin.how == byValue && (c.isParameter(pin.subject) || weight == specimen && c.fromParameter(pin.subject))
	})
}

func (c *caseFinder) computesOtherwise(b branch) bool {
	function := b.at.Within(syntax.OpFunc)
	if function == nil {
		return false
	}
	return slices.ContainsFunc(results(function), func(r *syntax.Term) bool {
		if r == b.at {
			return r.Kid(0).Is(syntax.OpBinary, "&&", "||") && r.Any(func(t *syntax.Term) bool { return t.Is(syntax.OpBinary, "%", "<", ">", "<=", ">=") })
		}
		_, constant := c.constant(r.Kid(0))
		return (r.Last >= b.at.Line || b.at.Op == syntax.OpGroup) && len(r.Kids) > 0 && !constant
	})
}

// entries returns the names by which a test may reach t: its function or table, and the changed functions and classes that use those.
func (c *caseFinder) entries(t *syntax.Term) []string {
	holder := t
	for holder.Parent != nil && (holder.Op != syntax.OpFunc || nameOf(holder) == "") && (holder.Op != syntax.OpAssign || holder.Within(syntax.OpFunc) != nil) {
		holder = holder.Parent
	}
	if names, ok := c.callers[holder]; ok {
		return names
	}
	names := []string{nameOf(holder)}
	if holder.Op == syntax.OpAssign {
		names[0] = variable(holder.Kid(0))
	}
	for i := 0; i < len(names) && i < maxHops; i++ {
		for _, user := range c.users[names[i]] {
			if !slices.Contains(names, user) {
				names = append(names, user)
			}
		}
	}
	if class := holder.Within(syntax.OpClass); class != nil && (strings.HasPrefix(names[0], "__") || among(names[0], "constructor toString fmt from_str")) {
		names = append(names, class.Text)
	}
	c.callers[holder] = names
	return names
}

// companyOf looks at the other cases of a switch, rows of a table, or ifs on the same subject.
func (c *caseFinder) companyOf(f *file, b branch) (found company) {
	if len(b.pins) == 0 {
		return found
	}
	group, subject := b.group, b.pins[0].subject
	if found, ok := c.groups[group]; ok {
		return found
	}
	var members []*syntax.Term
	if group != nil {
		members = group.Kids
	} else if function := b.at.Within(syntax.OpFunc); function != nil {
		for t := range function.All() {
			if t.Op == syntax.OpIf && len(members) < maxBindings {
				members = append(members, t)
			}
		}
	}
	all, tested := 0, 0
	for _, member := range members[:min(len(members), maxReach)] {
		for _, sibling := range c.branches(member) {
			if len(sibling.pins) == 0 || len(sibling.pins[0].options[0]) == 0 || group == nil && (sibling.pins[0].subject.String() != subject.String() || weigh(sibling.pins[0].options[0]) == trivial) {
				continue
			}
			input := sibling.pins[0].options[0]
			found.established = found.established || !f.touches(sibling.at) || weigh(input) > trivial && input[0].op == syntax.OpString && c.isOld(input)
			if all++; slices.ContainsFunc(c.testsWith(input...), func(t *test) bool { return t.holdsAll(input) }) {
				tested++
			}
		}
	}
	if found.untested = all > 2 && 3*tested <= 2*all; group != nil {
		c.groups[group] = found
	}
	return found
}

// hadCondition reports whether the change only corrects what follows the condition.
func (c *caseFinder) hadCondition(condition *syntax.Term) bool {
	spelled := condition.String()
	for _, t := range c.before().changed() {
		if t.Op == syntax.OpIf && t.Kid(0).String() == spelled {
			return true
		}
	}
	return false
}

// isOld reports whether all the values were in code that the change removed, as they are when code moves.
func (c *caseFinder) isOld(values []value) bool {
	if c.old == nil {
		c.old = map[string]bool{}
		for _, t := range c.before().changed() {
			if t.Op == syntax.OpString || t.Op == syntax.OpNumber {
				c.old[t.Text] = true
			}
		}
	}
	return !slices.ContainsFunc(values, func(v value) bool { return v.weight() > trivial && !c.old[v.text] })
}

// mentions reports whether the task names each of the values.
func (c *caseFinder) mentions(values []value) bool {
	return !slices.ContainsFunc(values, func(v value) bool {
		if v.op == syntax.OpNumber {
			return !delta.HasWord([]byte(c.Task), v.text)
		}
		return v.op == syntax.OpString && !c.asks(v.key())
	})
}
