package strength

import (
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/lang"
)

// This file spells code so that two versions which do the same come out alike.

// groupOps are those of the nodes whose extent bears on what code does. Brackets and indentation only show it.
var groupOps = []lang.Op{
	lang.OpBinary, lang.OpUnary, lang.OpCall, lang.OpList, lang.OpFunc,
	lang.OpIf, lang.OpSwitch, lang.OpCase, lang.OpLoop, lang.OpTry, lang.OpCatch, lang.OpWith,
}

// shapeOfFunction numbers the parameters by their place, and other local names as they come.
func (f *source) shapeOfFunction(n *lang.Node) string {
	body, locals, parameters := n.Get("body"), map[string]string{}, 0
	for name := range declaredIn(n) {
		locals[name] = ""
	}
	for _, t := range n.Before(body) {
		if spelled, isLocal := locals[t.Text]; isLocal && spelled == "" {
			parameters++
			locals[t.Text] = "$" + strconv.Itoa(parameters)
		}
	}
	return f.shape(body, locals)
}

// shape spells what n does. It is the same for code that differs only in its layout, in what does nothing,
// in how it passes errors on, and in renamed or local names. locals has the spellings of those, or "" for one that has none yet.
func (f *source) shape(n *lang.Node, locals map[string]string) string {
	if n == nil {
		return ""
	}
	var b strings.Builder
	m, numbered := f.marksOf(n), 0
	for _, t := range n.Tokens {
		b.WriteString(m.before[t])
		spelled, isLocal := locals[t.Text]
		switch {
		case m.skipped[t], t.Is(",", ";", "(", ")", "{", "}"):
		case isLocal && spelled == "":
			numbered++
			locals[t.Text] = "#" + strconv.Itoa(numbered)
			fallthrough
		case isLocal:
			b.WriteString(" " + locals[t.Text])
		case f.renamed[t.Text]:
			b.WriteString(" ?")
		default:
			b.WriteString(" " + t.Text)
		}
		b.WriteString(m.after[t])
	}
	return b.String()
}

// marks say which tokens a shape leaves out, and what it puts around them.
type marks struct {
	skipped       map[lang.Token]bool
	before, after map[lang.Token]string
}

func (m marks) skip(tokens lang.Tokens) {
	for _, t := range tokens {
		m.skipped[t] = true
	}
}

func (r reader) marksOf(n *lang.Node) marks {
	m := marks{map[lang.Token]bool{}, map[lang.Token]string{}, map[lang.Token]string{}}
	n.Each(func(part *lang.Node) bool {
		if len(part.Tokens) == 0 {
			return false
		}
		first, last := part.Tokens[0], part.Tokens[len(part.Tokens)-1]
		isStatement := part != n && r.isStatement(part)
		switch {
		case m.skipped[first] && m.skipped[last]:
			return false
		case part != n && (part.Op == lang.OpOmitted || r.isOwnFunction(part) || r.raisesAgain(part)), isStatement && r.isLeftOut(part):
			m.skip(part.Tokens)
			return false
		case isStatement && r.fails(part):
			m.skip(part.Tokens)
			m.before[first] += " !fails"
			return false
		}
		if tokens := r.forErrors(part); len(tokens) > 0 {
			m.skip(tokens)
		} else if r.isGroup(part) {
			m.before[first], m.after[last] = m.before[first]+"(", m.after[last]+")"
		}
		return true
	})
	return m
}

func (r reader) isGroup(n *lang.Node) bool {
	isEmptyList := r.op(n) == lang.OpList && len(n.Kids) == 0 // a call may do without
	return slices.Contains(groupOps, r.op(n)) && !isEmptyList || n.Op == lang.OpTry || r.Probes.Groups.Has(n.Kind)
}

// raisesAgain reports whether n is a handler that ends in a failure.
func (r reader) raisesAgain(n *lang.Node) bool {
	if r.op(n) != lang.OpCatch {
		return false
	}
	list := r.statementsOf(n)
	return len(list) > 0 && r.fails(list[len(list)-1])
}

// forErrors returns those of n's tokens that only pass an error on: all but the call of a guard that makes one,
// all but the body of a `try` whose handlers raise again, and what the language knows of.
func (r reader) forErrors(n *lang.Node) lang.Tokens {
	around := func(kept *lang.Node) lang.Tokens {
		return slices.DeleteFunc(slices.Clone(n.Tokens), func(t lang.Token) bool { return kept.Start <= t.Start && t.Start < kept.End() })
	}
	if call := n.Get("initializer"); call != nil {
		if list, found := r.onlyBranch(n); found && r.onlyFails(list) {
			return around(call)
		}
	}
	if body := n.Get("body"); n.Op == lang.OpTry && body != nil {
		if !slices.ContainsFunc(n.Kids, func(kid *lang.Node) bool { return kid != body && !kid.IsKeyword() && !r.raisesAgain(kid) }) {
			return around(body)
		}
	}
	if r.Probes.ForErrors == nil {
		return nil
	}
	return r.Probes.ForErrors(n)
}
