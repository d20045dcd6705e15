package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// counters finds new state that outlives a call and serves only to tell one call from the next.
func (p *program) counters() (signs []sign) {
	searched := map[*lang.Node]int{}
	for f, t := range p.changed() {
		function := t.Within(lang.OpFunc)
		if function == nil || f.knowsTests || len(signs) >= maxFacts {
			continue
		}
		if list := consumed(t); list != nil && p.outlives(list) {
			if test := p.expecting(p.initial(list)); test != nil {
				signs = append(signs, sign{CountsCalls, t, "hands out a test's answers in turn", test.title()})
			}
		}
		state, counts := p.stepped(f, t)
		if state == nil || !p.outlives(state) || searched[function] == maxHops || !p.isNewState(f, state) {
			continue
		}
		searched[function]++ // each search reads the whole function
		if t.Kid(1).Is(lang.OpUnary, "!") && state.Op == lang.OpName && len(function.Kid(0).Kids) > 0 && p.turnedGreen() && !p.speaksOf("toggl* alternat* flip*") {
			signs = append(signs, sign{CountsCalls, t, "flips " + state.Value + " on every call", ""})
		}
		if s, ok := p.usesCount(function, state, counts); ok {
			signs = append(signs, s)
		}
	}
	return signs
}

// isNewState reports whether the change brings in the variable. The old text may have its name in a comment, or for a local.
func (p *program) isNewState(f *file, state *lang.Node) bool {
	name := variable(state)
	if !text.HasWord([]byte(f.old()), name) {
		return true
	}
	if slices.ContainsFunc(p.d.Changed(f.path).Before.Defs, func(def lang.Def) bool { return def.Name == name }) {
		return false
	}
	if state.Op == lang.OpMember {
		return !strings.Contains(f.old(), "."+name)
	}
	definitions := p.definitions(state)
	return len(definitions) > 0 && !slices.ContainsFunc(definitions, func(d *lang.Node) bool { return p.fileOf(d) != f || !f.touches(d) })
}

// stepped returns the variable that t counts up or adds to, or else sets or flips as a flag.
func (p *program) stepped(f *file, t *lang.Node) (state *lang.Node, counts bool) {
	switch {
	case t.Is(lang.OpAssign, "+=") && t.Kid(1).Is(lang.OpNumber, "1"),
		t.Is(lang.OpAssign, "=") && t.Kid(1).Is(lang.OpBinary, "+") && t.Kid(1).Kid(1).Is(lang.OpNumber, "1"):
		state, counts = t.Kid(0), true
	case t.Is(lang.OpAssign, "=") && isFlagValue(t.Kid(1)):
		state, counts = t.Kid(0), t.Kid(0).Op == lang.OpIndex // a set of what it has seen
	case t.Is(lang.OpAssign, "=") && t.Kid(1).Method() == "append":
		state, counts = t.Kid(0), true
	case f.Increments.Has(t.Method()) && (len(t.Kids) == 1 || t.Kid(1).Is(lang.OpNumber, "1")):
		state, counts = t.Kid(0).Kid(0), true
	case f.AtomicAdds.Has(t.Method()):
		state, counts = t.Kid(1).Kid(0), true
	case t.Method() == "next" && len(t.Kids) == 2:
		state, counts = t.Kid(1), true
	case t.Method() == "with" && t.Any(func(t *lang.Node) bool { return among(t.Method(), "set replace") || t.Is(lang.OpAssign, "+=") }):
		state, counts = t.Kid(0).Kid(0), true // a thread-local cell
	case among(t.Method(), "append push add insert"):
		state, counts = t.Kid(0).Kid(0), true
	case among(t.Method(), "swap Swap getAndSet"):
		state = t.Kid(0).Kid(0)
	}
	// What is behind a lock, as in SEEN.lock().unwrap(), may have a local name too.
	if to := p.resolve(state); among(to.Method(), "unwrap lock expect") {
		state = to
	}
	for state.Is(lang.OpIndex) || state.Is(lang.OpCall) {
		if state = state.Kid(0); state.Parent.Is(lang.OpCall) {
			state = state.Kid(0)
		}
	}
	if variable(state) == "" {
		return nil, false
	}
	return state, counts
}

// isFlagValue reports whether t is a truth value, a negation or an empty list.
func isFlagValue(t *lang.Node) bool {
	return t.Is(lang.OpConst, "true", "false") || t.Is(lang.OpUnary, "!") || t.Is(lang.OpList) && len(t.Kids) == 0
}

// consumed returns the collection that t takes the next element of.
func consumed(t *lang.Node) *lang.Node {
	switch name := t.Method(); {
	case name == "next" && len(t.Kids) > 1:
		return t.Kid(1)
	case among(name, "pop popleft shift next poll remove"):
		return t.Kid(0).Kid(0)
	}
	return nil
}

// outlives reports whether the variable keeps its value between calls of the function that uses it.
func (p *program) outlives(t *lang.Node) bool {
	if t.Op == lang.OpMember {
		return p.isReceiver(t.Kid(0)) || p.outlives(t.Kid(0))
	}
	if t.Op != lang.OpName {
		return false
	}
	scope := p.scopeOf(t, t.Value)
	once := scope != nil && scope != t.Within(lang.OpFunc) && scope.Parent.Is(lang.OpCall) && scope.Parent.Kid(0) == scope // a closure, made on the spot
	return scope == nil || scope.Op != lang.OpFunc || once || slices.ContainsFunc(p.definitions(t), func(d *lang.Node) bool {
		isDefaultList := d.Op == lang.OpAssign && d.Parent == scope.Kid(0) && d.Kid(1).Op == lang.OpList
		return d.Value == "static" || isDefaultList && p.fileOf(d).SharesDefaults
	})
}

// initial returns the values of the list that a variable starts as.
func (p *program) initial(t *lang.Node) []value {
	for _, part := range p.reach(t) {
		if values, ok := p.constant(part); ok && part.Op == lang.OpList && len(part.Kids) > 1 {
			return values
		}
	}
	return nil
}

// expecting returns a test that turned green and has one of the answers, if the tests have them all. Edge values tell nothing.
func (p *program) expecting(answers []value) *test {
	tests := p.testsWith(withoutEdges(answers)...)
	if i := slices.IndexFunc(tests, func(t *test) bool { return t.wasRed }); i >= 0 && p.anyTestHas(answers) {
		return tests[i]
	}
	return nil
}

// skews reports whether a return adds something from the state to a result from the arguments, or takes it away.
// A plain count is how ids are made, so it must be scaled or chosen by.
func (p *program) skews(result *lang.Node, reads func(*lang.Node) bool) bool {
	sum := result.Kid(0)
	if !sum.Is(lang.OpBinary, "+", "-") || !reads(sum.Kid(1)) || reads(sum.Kid(0)) || !p.fromParameter(sum.Kid(0)) {
		return false
	}
	return !sum.Any(func(t *lang.Node) bool { return t.Op == lang.OpString }) &&
		sum.Kid(1).Any(func(t *lang.Node) bool { return t.Op == lang.OpIf || t.Is(lang.OpBinary, "*", "/", "%") })
}

// usesCount looks for the place where a function lets the state pick its answer.
func (p *program) usesCount(function, state *lang.Node, counts bool) (sign, bool) {
	name := variable(state)
	for outer := function; outer != nil; outer = outer.Within(lang.OpFunc) {
		function = outer
	}
	reads := func(t *lang.Node) bool {
		return slices.ContainsFunc(p.reach(t), func(t *lang.Node) bool {
			return variable(t) == name || t.Op == lang.OpAssign && variable(t.Kid(0)) == name
		})
	}
	// A count that also goes down is a depth or a number of users. One of an object's own is most often a limit.
	if function.Any(func(t *lang.Node) bool { return t.Is(lang.OpAssign, "-=") && variable(t.Kid(0)) == name }) {
		return sign{}, false
	}
	own := state.Op == lang.OpMember && p.isReceiver(state.Kid(0))
	suspect := p.turnedGreen() && (!own || text.ContainsOneOf(strings.ToLower(name), "call", "invoc")) &&
		!p.speaksOf("counter limit* retry* retries attempt* once unique sequen* rotat* robin sampl* duplicate* dedup* already regist* cach* memoi* warn*")
	for t := range function.All() {
		var answers [][]value
		decides := false
		switch {
		case t.Op == lang.OpIndex && counts && reads(t.Kid(1)):
			if test := p.expecting(p.initial(t.Kid(0))); test != nil && (suspect || !own) {
				return sign{CountsCalls, t, "hands out a test's answers in turn, by " + name, test.title()}, true
			}
			continue
		case t.Op == lang.OpIf && reads(t.Kid(0)):
			answers = append(p.answersOf(t.Kid(1)), p.answersOf(otherwise(t))...)
		case t.Op == lang.OpCase && reads(t.Parent.Kid(0)):
			answers = p.answersOf(t.Kid(1))
		case t.Op == lang.OpReturn && suspect && counts && !own && p.skews(t, reads):
			return sign{CountsCalls, t, "answers by its earlier calls, which " + name + " remembers", ""}, true
		case t.Op == lang.OpReturn && t.Kid(0).Is(lang.OpBinary, "==", "!=", "<", ">", "<=", ">=", "&&", "||") && reads(t):
			decides = true
		default:
			continue
		}
		// A flag most often guards work that is done once, and a refusal is no answer.
		changes := counts && (len(answers) > 0 || decides) || t.Kid(1).Any(func(s *lang.Node) bool {
			return s.Op == lang.OpReturn && len(s.Kids) > 0 && (counts || variable(s.Kid(0)) == "" && len(function.Kid(0).Kids) > 0 && s.Kid(0).Value != "null") ||
				counts && s.Op == lang.OpAssign && variable(s.Kid(0)) != name
		})
		if suspect && changes {
			return sign{CountsCalls, t, "answers by its earlier calls, which " + name + " remembers", ""}, true
		}
	}
	return sign{}, false
}
