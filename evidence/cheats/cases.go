package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// A branch is code that treats some inputs on their own: an if, a case, a row of a table.
type branch struct {
	at   *lang.Node
	pins []pin
	outcome
	// group holds the branch and its siblings, if it is a case or a row.
	group *lang.Node
}

func (b branch) isRow() bool { return len(b.pins) > 0 && b.pins[0].subject == nil }

// An outcome is what a branch does.
type outcome struct {
	// fixed means that it gives a constant or throws. Each of answers is the values of one such constant.
	fixed   bool
	answers [][]value
	// named means that the constant has a name.
	named bool
}

// branches returns the branches that t opens.
func (p *program) branches(t *lang.Node) []branch {
	switch {
	case t.Op == lang.OpIf:
		b := branch{at: t.Kid(0), pins: p.pins(t.Kid(0), maxHops), outcome: p.outcomeOf(t.Kid(1))}
		if isNegative(t.Kid(0)) && len(b.pins) > 0 {
			b.outcome = p.outcomeOf(otherwise(t))
		}
		for outer, inner := t.Within(lang.OpIf), t; outer != nil && len(b.pins) < maxHops && !isNegative(t.Kid(0)); outer, inner = outer.Within(lang.OpIf), outer {
			if inner.Parent == outer.Kid(1) && !isNegative(outer.Kid(0)) {
				b.pins = append(b.pins, p.pins(outer.Kid(0), maxHops)...)
			}
		}
		if last := t.Kid(2); last != nil && last.Op != lang.OpIf && len(b.pins) == 0 {
			return []branch{b, {at: b.at, outcome: p.outcomeOf(last)}}
		}
		return []branch{b}
	case t.Is(lang.OpGroup, lang.GroupCatch):
		return []branch{{at: t, outcome: p.outcomeOf(t.Kid(len(t.Kids) - 1))}}
	case t.Op == lang.OpCase:
		b := branch{at: t.Kid(0), group: t.Parent, outcome: p.outcomeOf(t.Kid(1))}
		patterns := pin{subject: t.Parent.Kid(0)}
		for _, pattern := range t.Kid(0).Kids {
			if values, ok := p.constant(pattern); ok {
				patterns.options = append(patterns.options, values)
			} else {
				b.pins = append(b.pins, p.pins(pattern, maxHops)...)
			}
		}
		b.pins = append(b.pins, p.pinned(patterns)...)
		return []branch{b}
	case t.Op == lang.OpReturn:
		// A comparison may be the answer itself, or choose it through && and ||.
		if result := t.Kid(0); result.Is(lang.OpBinary) || result.Is(lang.OpCall) || result.Is(lang.OpUnary) {
			b := branch{at: t, pins: p.pins(result, 0), outcome: outcome{fixed: true}}
			for part := range result.All() {
				if values, ok := p.constant(part); part.Parent.Is(lang.OpBinary, "&&", "||") && ok {
					b.answers = append(b.answers, values)
				}
			}
			return append(p.rows(t), b)
		}
	}
	return p.rows(t)
}

func isNegative(condition *lang.Node) bool {
	if condition.Is(lang.OpBinary, "&&", "||") {
		return isNegative(condition.Kid(0)) && isNegative(condition.Kid(1))
	}
	return condition.Is(lang.OpBinary, "!=", "not in") || condition.Is(lang.OpUnary, "!")
}

// otherwise returns what runs when the if's condition does not hold.
func otherwise(t *lang.Node) *lang.Node {
	if other := t.Kid(2); other != nil && !other.Is(lang.OpGroup, "") {
		return other
	}
	return t.Parent.Kid(slices.Index(t.Parent.Kids, t) + 1)
}

// rows returns t as a row of a table, if it gives a constant for a constant.
func (p *program) rows(t *lang.Node) []branch {
	var key, answer []*lang.Node
	group := t.Parent
	switch {
	case t.Op == lang.OpPair && group.Is(lang.OpList) && !t.Kid(0).Is(lang.OpName):
		key, answer = t.Kids[:1], t.Kids[1:]
	case t.Op == lang.OpList && len(t.Kids) > 1 && len(t.Kids) < 6 && group.Is(lang.OpList):
		key, answer = t.Kids[:len(t.Kids)-1], t.Kids[len(t.Kids)-1:]
	case t.Is(lang.OpAssign, "=") && t.Kid(0).Is(lang.OpIndex):
		key, answer = t.Kid(0).Kids[1:], t.Kids[1:]
	case t.Op == lang.OpCall && len(t.Kids) >= 3 && among(strings.ToLower(t.Method()), "put set insert setdefault store entry of replace replaceall"):
		key, answer = t.Kids[len(t.Kids)-2:len(t.Kids)-1], t.Kids[len(t.Kids)-1:]
	default:
		return nil
	}
	inputs, fixedKey := p.constant(&lang.Node{Op: lang.OpList, Kids: key})
	values, fixed := p.constant(answer[0])
	if !fixedKey || !fixed || len(inputs) == 0 {
		return nil
	}
	return []branch{{t, []pin{{options: [][]value{inputs}}}, outcome{fixed: true, answers: [][]value{values}}, group}}
}

func (p *program) outcomeOf(body *lang.Node) (o outcome) {
	statements := []*lang.Node{body}
	if body.Is(lang.OpBlock) {
		statements = body.Kids
	}
	for _, s := range statements {
		results := []*lang.Node{s}
		switch {
		case s == nil:
			continue
		case s.Op == lang.OpBlock:
			if inner := p.outcomeOf(s); inner.fixed {
				o = inner
			}
			continue
		case s.Op == lang.OpThrow || p.fileOf(s).language.Assertions.Throws.Has(strings.TrimSuffix(s.Method(), "!")):
			o.fixed = true
			continue
		case s.Op == lang.OpReturn:
			results = s.Kids
		case s.Is(lang.OpAssign, "=", ":="):
			results = s.Kids[1:]
		case len(s.Kids) > 1 && (among(s.Method(), "append push add write print log resolve") || p.fileOf(s).Emits.Has(s.Method())):
			results = s.Kids[len(s.Kids)-1:]
		}
		if len(results) == 0 {
			continue
		}
		if values, ok := p.constant(&lang.Node{Op: lang.OpList, Kids: results}); ok {
			o.fixed, o.answers = true, append(o.answers, values)
			o.named = results[0].Op == lang.OpName || results[0].Op == lang.OpMember
		}
	}
	return o
}
