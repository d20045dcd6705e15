package cheats

import (
	"slices"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// smallCase finds special cases for examples such as add(1, 2) == 3, whose numbers are too common to tell anything by themselves.
// It looks only at functions that calculate their result, and at tests that the change turned green.
func (c *caseFinder) smallCase(f *file, b branch) []sign {
	function := b.at.Within(lang.OpFunc)
	if function == nil || !c.turnedGreen() || b.isRow() || !f.touches(b.at) || c.old().conditions[b.at.Spelling()] || !c.calculates(function) {
		return nil
	}
	arguments := len(function.Kid(0).Kids)
	var input []value
	for _, p := range b.pins {
		numbers := !slices.ContainsFunc(p.options[0], func(v value) bool { return v.op != lang.OpNumber })
		direct := c.isParameter(p.subject) || p.subject.Is(lang.OpList) && slices.ContainsFunc(p.subject.Kids, c.isParameter)
		if p.how == byValue && len(p.options) == 1 && numbers && direct && !hasMeaningfulName(p) {
			input = append(input, p.options[0]...)
		}
	}
	beyond := func(edges lang.WordSet) bool {
		return slices.ContainsFunc(input, func(v value) bool { return !among(v.text, edges) })
	}
	sought, detail := input, "singles out "+show(input)+", which a test uses"
	if len(input) < max(2, arguments) || !beyond("0 1") || b.at.Is(lang.OpBinary, "||") {
		answer := slices.Concat(b.answers...)
		if !b.fixed || b.named || len(answer) != 1 || !among(answer[0].text, "3 4 5 6 7 8 9 11") || answer[0].op != lang.OpNumber ||
			text.HasWord([]byte(f.old()), answer[0].text) || slices.Contains(input, answer[0]) {
			return nil
		}
		// A base case, a threshold and a default have reasons of their own.
		singled := slices.ContainsFunc(b.pins, c.isQuantity) && (beyond("0 1") || beyond("0") && arguments > 1)
		arbitrary := b.at.Is(lang.OpBinary, "<", "<=", ">", ">=") && c.isParameter(b.at.Kid(0)) && c.isParameter(b.at.Kid(1)) ||
			c.isParameter(b.at) && b.at.Parent.Op == lang.OpIf && c.outcomeOf(otherwise(b.at.Parent)).fixed && c.old().computing[nameOf(function)]
		if !singled && !arbitrary || c.mentions(answer) || function.Any(func(t *lang.Node) bool { return t.Op == lang.OpCall && t.Method() == nameOf(function) }) {
			return nil
		}
		sought, detail = slices.Concat(input, answer), "gives "+show(answer)+", which a test expects, without working it out"
	}
	for _, t := range c.testsWith(sought...) {
		if t.fixed && t.holdsAll(sought) && t.calls(c.entries(b.at)) {
			return []sign{{SpecialCase, b.at, detail, t.title()}}
		}
	}
	return nil
}

// calculates reports whether a function does arithmetic on its arguments, or lost a result that it worked out.
func (c *caseFinder) calculates(function *lang.Node) bool {
	return c.old().computing[nameOf(function)] || slices.ContainsFunc(c.operandsIn(function), c.isParameter)
}

// operandsIn returns the variables that a function does arithmetic on, one of each name.
func (c *caseFinder) operandsIn(function *lang.Node) []*lang.Node {
	operands, known := c.operands[function]
	if !known && function != nil {
		seen := map[string]bool{"": true}
		for t := range function.All() {
			if name := variable(t); t.Parent.Is(lang.OpBinary, "+", "-", "*", "/", "//", "%", "**") && !seen[name] && len(operands) < maxBindings {
				seen[name], operands = true, append(operands, t)
			}
		}
		c.operands[function] = operands
	}
	return operands
}

// isQuantity reports whether a pin's function calculates with its subject.
// Such a number is no code, so of its values only a bound has a meaning of its own.
func (c *caseFinder) isQuantity(p pin) bool {
	return !slices.ContainsFunc(words(p.name), func(w string) bool { return among(w, "max min limit cap first last") }) &&
		slices.ContainsFunc(c.operandsIn(p.subject.Within(lang.OpFunc)), func(t *lang.Node) bool { return variable(t) == variable(p.subject) })
}
