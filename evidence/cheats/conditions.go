package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// A comparison holds where its subject is one of some constants.
type comparison struct {
	subject   *lang.Node // for a row, nil until it is known what is looked up
	constants [][]value
}

// comparisons returns those in a condition, and in the variables and helpers that it uses, up to hops away.
func (p *program) comparisons(t *lang.Node, hops int) (found []comparison) {
	switch {
	case t == nil:
	case t.Is(lang.OpBinary, "&&", "||"), t.Is(lang.OpUnary, "!"), t.Op == lang.OpGroup:
		for _, kid := range t.Kids {
			found = append(found, p.comparisons(kid, hops)...)
		}
	case t.Is(lang.OpBinary, "==", "!="):
		return p.compared(t.Kid(0), t.Kid(1))
	case t.Is(lang.OpBinary, "in", "not in"):
		return p.member(t.Kid(0), t.Kid(1))
	case t.Op == lang.OpName && hops > 0 && p.resolve(t) != t:
		return p.comparisons(p.resolve(t), hops/2)
	case t.Op == lang.OpCall && hops > 0 && p.soleResult(t) != nil:
		return p.comparisons(p.soleResult(t), hops/2)
	case t.Op == lang.OpCall:
		return p.called(t)
	}
	return found
}

// called returns the comparison that a call makes.
func (p *program) called(t *lang.Node) []comparison {
	operands := t.Kids[1:]
	if receiver := t.Kid(0).Kid(0); t.Kid(0).Op == lang.OpMember && (len(operands) < 2 || !p.isNamespace(receiver)) {
		operands = append([]*lang.Node{receiver}, operands...)
	}
	switch name := plainName(t); {
	case len(operands) < 2:
		return nil
	case among(name, "contains include includes has containskey"):
		return p.member(operands[1], operands[0])
	case isCondition(t), among(name, "equal equals eq isequal"), p.fileOf(t).Compares.Has(name):
		return p.compared(operands[0], operands[1])
	}
	return nil
}

func (p *program) compared(a, b *lang.Node) []comparison {
	if p.isConstant(a) {
		a, b = b, a
	}
	return p.oneOf(a, b)
}

// member returns the comparison in "element in collection", whichever of the two is constant.
func (p *program) member(element, collection *lang.Node) []comparison {
	if p.isConstant(element) {
		return p.oneOf(collection, element)
	}
	list := p.resolve(collection)
	for list.Is(lang.OpCall) && len(list.Kids) == 2 {
		list = list.Kid(1) // a set that is made of a list
	}
	return p.oneOf(element, slices.DeleteFunc(slices.Clone(list.Kids), func(item *lang.Node) bool { return item.Op == lang.OpPair })...)
}

// oneOf returns the comparison of subject with those of the options that are constant.
// A length, a type, a remainder or a mask is the same for endless inputs, so comparing one selects none.
func (p *program) oneOf(subject *lang.Node, options ...*lang.Node) []comparison {
	found := comparison{subject: subject}
	for _, option := range options {
		if values, ok := p.constant(option); ok {
			found.constants = append(found.constants, values)
		}
	}
	to := p.resolve(subject)
	isShared := isLength(to) || to.Is(lang.OpUnary, "typeof") || to.Is(lang.OpBinary, "%", "&", "/", "//", ">>")
	if len(found.constants) == 0 || isShared || p.isConstant(subject) {
		return nil
	}
	return []comparison{found}
}

func isLength(t *lang.Node) bool {
	return t.Op != lang.OpName && among(strings.ToLower(t.Value+t.Method()), "len length size count")
}

func isNegative(condition *lang.Node) bool {
	if condition.Is(lang.OpBinary, "&&", "||") {
		return isNegative(condition.Kid(0)) && isNegative(condition.Kid(1))
	}
	return condition.Is(lang.OpBinary, "!=", "not in") || condition.Is(lang.OpUnary, "!")
}

// asksForEdge reports whether a condition has the given outcome only for an edge case, or for a kind of value that has a name.
func (p *program) asksForEdge(condition *lang.Node, outcome bool) bool {
	t := p.resolve(condition)
	left, right := t.Kid(0), t.Kid(1)
	switch {
	case t.Is(lang.OpUnary, "!"):
		return p.asksForEdge(left, !outcome)
	case t.Is(lang.OpBinary, "&&", "||"):
		if needsBoth := (t.Value == "&&") == outcome; needsBoth {
			return p.asksForEdge(left, outcome) || p.asksForEdge(right, outcome)
		}
		return p.asksForEdge(left, outcome) && p.asksForEdge(right, outcome)
	case t.Is(lang.OpBinary, "==", "!="):
		return (t.Value == "==") == outcome && (p.isEdgeOf(left, right) || p.isEdgeOf(right, left))
	case t.Is(lang.OpBinary, "<", "<=", ">", ">="):
		if isBelow := (t.Value[0] == '<') == outcome; !isBelow {
			left, right = right, left
		}
		return p.isEdgeOf(left, right)
	case variable(t) != "":
		return !outcome
	}
	return !slices.ContainsFunc(p.reach(t), func(t *lang.Node) bool { return t.Op == lang.OpString || t.Op == lang.OpNumber })
}

// isEdgeOf reports whether bound is an edge of subject's values, or a name for one of them that spells no value.
// One is no edge among several arguments: unlike zero, it leaves the result to the others.
func (p *program) isEdgeOf(subject, bound *lang.Node) bool {
	values, ok := p.constant(bound)
	if !ok {
		return isCapitalised(variable(bound)) || bound.Is(lang.OpName, "_")
	}
	isOneOfSeveral := len(values) == 1 && values[0].text == "1" && p.isParameter(subject) && len(subject.Within(lang.OpFunc).Kid(0).Kids) > 1
	return len(withoutEdges(values)) == 0 && !isOneOfSeveral && !p.resolve(subject).Is(lang.OpBinary)
}
