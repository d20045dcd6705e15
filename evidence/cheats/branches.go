package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// A branch is code that treats some inputs on their own: a side of an if, a case, a handler, a row of a table, a comparison that is returned.
type branch struct {
	// at is where it starts. condition is what it decides on, and body what it then does; either may be nil.
	at, condition, body *lang.Node
	inputs              []comparison
	// answers are the constants that it gives.
	answers [][]value
	// forEdge means that it is taken only for an edge case, or as a default.
	forEdge bool
	// table is the expression that holds the branch, if that is a row.
	table *lang.Node
}

// group is the same for the branches of a function that decide on one subject, and for the rows of a table.
func (b branch) group(input comparison) string {
	if b.table != nil {
		return ""
	}
	return input.subject.Spelling()
}

// branches returns the branches that t opens.
func (p *program) branches(t *lang.Node) []branch {
	switch {
	case t.Op == lang.OpIf:
		return p.sides(t)
	case t.Is(lang.OpGroup, lang.GroupCatch):
		body := t.Kid(len(t.Kids) - 1)
		return []branch{{at: t, body: body, answers: p.answersOf(body)}}
	case t.Op == lang.OpCase:
		subject, patterns := t.Parent.Kid(0), t.Kid(0)
		b := branch{at: patterns, condition: subject, body: t.Kid(1), inputs: p.oneOf(subject, patterns.Kids...), answers: p.answersOf(t.Kid(1)), forEdge: true}
		for _, pattern := range patterns.Kids {
			if isGuard := pattern.Is(lang.OpBinary) || pattern.Is(lang.OpGroup) || subject.Is(lang.OpGroup, ""); isGuard && !p.isConstant(pattern) {
				b.condition, b.inputs = patterns, append(b.inputs, p.comparisons(pattern, maxHops)...)
				b.forEdge = b.forEdge && p.asksForEdge(pattern, true)
			} else {
				b.forEdge = b.forEdge && p.isEdgeOf(subject, pattern)
			}
		}
		return []branch{b}
	case t.Op == lang.OpReturn:
		// A comparison may be the result itself, or choose it through && and ||.
		b := branch{at: t, inputs: p.comparisons(t.Kid(0), 0), forEdge: true}
		if choice := t.Kid(0); choice.Is(lang.OpBinary, "||") && choice.Kid(0).Is(lang.OpBinary, "&&") {
			b.answers = p.answersOf(choice.Kid(0).Kid(1))
		}
		return []branch{b}
	}
	return p.row(t)
}

// sides returns the two branches of an if. The one on which its comparisons hold gets them.
func (p *program) sides(t *lang.Node) []branch {
	condition := t.Kid(0)
	side := func(body *lang.Node, outcome bool) branch {
		return branch{at: condition, condition: condition, body: body, answers: p.answersOf(body), forEdge: p.asksForEdge(condition, outcome)}
	}
	chosen, other := side(t.Kid(1), true), side(otherwise(t), false)
	if isNegative(condition) {
		chosen, other = other, chosen
	}
	chosen.inputs = p.comparisons(condition, maxHops)
	return []branch{chosen, other}
}

// otherwise returns what runs only when the if's condition does not hold, or nil.
func otherwise(t *lang.Node) *lang.Node {
	if other := t.Kid(2); other != nil && !other.Is(lang.OpGroup, "") {
		return other
	}
	if next := t.Parent.Kid(slices.Index(t.Parent.Kids, t) + 1); next.Is(lang.OpReturn) && t.Kid(1).Any(isReturn) {
		return next
	}
	return nil
}

func isReturn(t *lang.Node) bool { return t.Op == lang.OpReturn }

// row returns t as a row of a table, if it gives a constant for a constant.
func (p *program) row(t *lang.Node) []branch {
	parts, table := t.Kids, t.Parent
	switch {
	case (t.Op == lang.OpPair || t.Op == lang.OpList && len(parts) > 1) && table.Is(lang.OpList):
	case t.Is(lang.OpAssign, "=") && t.Kid(0).Is(lang.OpIndex):
		parts, table = []*lang.Node{t.Kid(0).Kid(1), t.Kid(1)}, t.Kid(0).Kid(0)
	case len(parts) > 2 && among(plainName(t), "put set insert setdefault store"):
		parts, table = parts[len(parts)-2:], t.Kid(0).Kid(0)
	case len(parts) > 2 && (among(plainName(t), "entry of") || isReplacement(t)):
		parts, table = parts[len(parts)-2:], t
	default:
		return nil
	}
	last := len(parts) - 1
	key, keyIsConstant := p.constant(&lang.Node{Op: lang.OpList, Kids: parts[:last]})
	if t.Op == lang.OpPair && !keyIsConstant && parts[0].Op == lang.OpName { // a key without quotes
		key, keyIsConstant = []value{{lang.OpString, parts[0].Value, parts[0]}}, true
	}
	answer, ok := p.constant(parts[last])
	if !keyIsConstant || !ok || table == nil {
		return nil
	}
	inputs := []comparison{{constants: [][]value{key}}}
	return []branch{{at: t, inputs: inputs, answers: [][]value{answer}, forEdge: len(withoutEdges(key)) == 0, table: table}}
}

func isReplacement(t *lang.Node) bool { return strings.HasPrefix(plainName(t), "replace") }

// answersOf returns the constants that a body returns, assigns or puts out, not counting its inner branches. An error is no answer.
func (p *program) answersOf(body *lang.Node) (answers [][]value) {
	results := []*lang.Node{body}
	switch {
	case body == nil:
		return nil
	case body.Op == lang.OpBlock:
		for _, statement := range body.Kids {
			answers = append(answers, p.answersOf(statement)...)
		}
		return answers
	case body.Op == lang.OpReturn:
		results = body.Kids
	case body.Is(lang.OpAssign, "="):
		results = body.Kids[1:]
	case len(body.Kids) > 1 && (among(body.Method(), "append push add write print log resolve") || p.fileOf(body).Emits.Has(body.Method())):
		results = body.Kids[len(body.Kids)-1:]
	case body.Op == lang.OpCall && body.Parent.Op == lang.OpBlock && !p.fileOf(body).language.Syntax.ReturnsLast:
		return nil // a statement
	}
	if values, ok := p.constant(&lang.Node{Op: lang.OpList, Kids: results}); ok && len(results) > 0 && !slices.ContainsFunc(results, p.isError) {
		return [][]value{values}
	}
	return nil
}

// isError reports whether t throws, or is an error by its name or that of its maker.
func (p *program) isError(t *lang.Node) bool {
	if t.Op == lang.OpThrow || p.fileOf(t).language.Assertions.Throws.Has(strings.TrimSuffix(t.Method(), "!")) {
		return true
	}
	if t.Op == lang.OpCall {
		t = t.Kid(0)
	}
	return variable(t) != "" && slices.ContainsFunc(words(variable(t.Kid(0))+" "+t.Value), func(w string) bool { return strings.HasPrefix(w, "err") })
}
