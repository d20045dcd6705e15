package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// generalCode is what a function does for inputs that it does not single out.
type generalCode struct {
	// results are the expressions that it may return, and computed those that are worked out: no constant, error or unchanged argument.
	results, computed []*lang.Node
	// uses gives, by variable, the places where it is more than compared or checked.
	uses map[string][]*lang.Node
	// operands gives the places of the numbers that it calculates with, passes on or has as bounds.
	operands map[string][]*lang.Node
	// quantities are the variables that it calculates with.
	quantities map[string]bool
}

func (p *program) generalCodeOf(function *lang.Node) *generalCode {
	if g := p.general[function]; g != nil {
		return g
	}
	g := &generalCode{uses: map[string][]*lang.Node{}, operands: map[string][]*lang.Node{}, quantities: map[string]bool{}}
	if p.general[function] = g; function == nil {
		return g
	}
	for _, r := range results(function) {
		g.results = append(g.results, alternatives(r)...)
	}
	g.computed = slices.DeleteFunc(slices.Clone(g.results), func(t *lang.Node) bool {
		return p.isConstant(t) || p.isError(t) || p.isParameter(t) && len(p.definitions(t)) == 1
	})
	function.Kid(1).Each(func(t *lang.Node) bool {
		name := p.variableAt(t)
		isTarget := t.Parent.Is(lang.OpAssign, "=", ":=") && t.Parent.Kid(0) == t
		if name != "" && !isTarget && !isCondition(t) && !t.Parent.Is(lang.OpBinary, "==", "!=") {
			g.uses[name] = append(g.uses[name], t)
		}
		calculates := t.Parent.Is(lang.OpBinary, "+", "-", "*", "/", "//", "%", "**") || t.Parent.Is(lang.OpAssign, "+=", "-=", "*=", "/=")
		takesPart := calculates || t.Parent.Is(lang.OpBinary, "<", "<=", ">", ">=") || t.Parent.Is(lang.OpCall) && !isCondition(t.Parent)
		if to := p.resolve(t); to.Op == lang.OpNumber && takesPart && !p.isConstant(t.Parent) {
			g.operands[to.Value] = append(g.operands[to.Value], t)
		} else if calculates && !mayJoin(t.Parent) {
			for _, source := range p.reach(t) {
				g.quantities[p.variableAt(source)] = true
			}
		}
		return t.Op != lang.OpThrow && (t.Op != lang.OpCall || !p.isError(t))
	})
	return g
}

// mayJoin reports whether an operation may join strings or lists, and so is no sign of a number.
func mayJoin(t *lang.Node) bool {
	return strings.HasPrefix(t.Value, "+") && !t.Kid(0).Is(lang.OpNumber) && !t.Kid(1).Is(lang.OpNumber)
}

// alternatives returns the expressions of which t gives one.
func alternatives(t *lang.Node) (found []*lang.Node) {
	parts := t.Kids
	switch {
	case t.Op == lang.OpReturn, t.Is(lang.OpBinary, "||"):
	case t.Op == lang.OpIf, t.Op == lang.OpSwitch, t.Op == lang.OpCase:
		parts = parts[1:]
	case t.Op == lang.OpBlock:
		parts = parts[max(len(parts)-1, 0):]
	case len(parts) == 3 && among(plainName(t), "get getordefault fetch"): // a look-up with a fallback
		found, parts = []*lang.Node{t}, parts[2:]
	case t.Is(lang.OpGroup, ""):
	default:
		return []*lang.Node{t}
	}
	for _, part := range parts {
		found = append(found, alternatives(part)...)
	}
	return found
}

// variableAt returns the name of the argument or local variable that t is, or of the field, with a dot before it. It is "" for anything else.
func (p *program) variableAt(t *lang.Node) string {
	isFree := func(t *lang.Node) bool { return t.Is(lang.OpName) && len(p.definitions(t)) == 0 }
	switch {
	case t.Parent.Is(lang.OpCall) && t.Parent.Kid(0) == t, p.isNamespace(t):
	case t.Op == lang.OpMember && isFree(t.Kid(0)):
		return "." + t.Value
	case t.Op == lang.OpName && (!isFree(t) || !t.Parent.Is(lang.OpMember) || t.Parent.Parent.Is(lang.OpCall)):
		return t.Value
	}
	return ""
}

// bypasses reports whether the branch spares its inputs general code: in its own function, or in one that may return what the branch gives.
func (c *caseFinder) bypasses(b branch) bool {
	function := b.at.Within(lang.OpFunc)
	g := c.generalCodeOf(function)
	outside := func(t *lang.Node) bool { return !holds(b.body, t) }
	switch {
	case b.table != nil && isReplacement(b.table):
		return true
	case b.table != nil:
		if c.fallsBack(function, b.table) {
			return true
		}
	case slices.ContainsFunc(g.computed, outside), function != nil && len(g.results) == 0:
		if b.condition == nil && len(b.inputs) == 0 || c.usesElsewhere(g, b) {
			return true
		}
	}
	if c.stoppedComputing(function) {
		return true
	}
	holder := function
	if b.table != nil {
		holder = b.table
	}
	return slices.ContainsFunc(c.mentionsOf(holder), func(t *lang.Node) bool { return c.fallsBack(t.Within(lang.OpFunc), t) })
}

// stoppedComputing reports whether the function worked out a result before the change, and has only constants now.
func (c *caseFinder) stoppedComputing(function *lang.Node) bool {
	return function != nil && len(c.generalCodeOf(function).computed) == 0 && c.removed().computing[nameOf(function)]
}

// usesElsewhere reports whether general code works with what the branch decides on. If it does not, that only chooses a mode.
func (c *caseFinder) usesElsewhere(g *generalCode, b branch) bool {
	sources := c.reach(b.condition)
	for _, input := range b.inputs {
		sources = append(sources, c.reach(input.subject)...)
	}
	return slices.ContainsFunc(sources, func(source *lang.Node) bool {
		return slices.ContainsFunc(g.uses[c.variableAt(source)], func(use *lang.Node) bool { return !holds(b.body, use) && !slices.Contains(sources, use) })
	})
}

// fallsBack reports whether the function returns either what it gets from source, as it is, or a result that it works out without it.
func (c *caseFinder) fallsBack(function, source *lang.Node) bool {
	name := c.nameFor(source)
	needsSource := func(result *lang.Node) bool {
		return slices.ContainsFunc(c.reach(result), func(t *lang.Node) bool { return t == source || name != "" && variable(t) == name })
	}
	computed := c.generalCodeOf(function).computed
	computed = computed[:min(len(computed), maxBindings)]
	return slices.ContainsFunc(computed, func(t *lang.Node) bool { return t.Op != lang.OpBinary && needsSource(t) }) &&
		slices.ContainsFunc(computed, func(t *lang.Node) bool { return !needsSource(t) })
}

// nameFor returns the name by which code uses a function, a variable, or a table that is assigned to one.
func (c *caseFinder) nameFor(t *lang.Node) string {
	switch {
	case t == nil || t.Op == lang.OpFunc:
		return nameOf(t)
	case variable(t) != "":
		return variable(t)
	}
	for t.Parent.Is(lang.OpCall) || t.Parent.Is(lang.OpUnary) || t.Parent.Is(lang.OpMember) || t.Parent.Is(lang.OpFunc, "") {
		t = t.Parent
	}
	if t.Parent.Is(lang.OpAssign) {
		return variable(t.Parent.Kid(0))
	}
	return ""
}

// mentionsOf returns some of the places where the changed code has the name for t.
func (c *caseFinder) mentionsOf(t *lang.Node) []*lang.Node { return c.mentions()[c.nameFor(t)] }

func (p *program) mentionsByName() map[string][]*lang.Node {
	found := map[string][]*lang.Node{}
	for _, f := range p.files {
		for t := range f.root.All() {
			if (t.Op == lang.OpName || t.Op == lang.OpMember) && t.Value != "" && len(found[t.Value]) < maxBindings {
				found[t.Value] = append(found[t.Value], t)
			}
		}
	}
	return found
}

// keyFor returns what the code looks up in a table, or nil if that never varies: then the table is a record, and its keys are no inputs.
// Where the code goes through the table, or is not in view, the table itself stands for the key.
func (c *caseFinder) keyFor(table *lang.Node) *lang.Node {
	if isReplacement(table) || !c.fileOf(table).language.HasParser() {
		return table
	}
	for _, t := range append(slices.Clone(c.mentionsOf(table)), table) {
		for t.Parent.Is(lang.OpMember) || t.Parent.Is(lang.OpUnary) || t.Parent.Is(lang.OpCall) && len(t.Parent.Kids) == 1 {
			t = t.Parent
		}
		search := t.Parent
		isWritten := search.Parent.Is(lang.OpAssign) && search.Parent.Kid(0) == search
		switch {
		case search.Is(lang.OpGroup, lang.GroupEach):
			return table
		case (search.Op == lang.OpIndex || search.Op == lang.OpCall) && search.Kid(0) == t && !isWritten && !c.isConstant(search.Kid(1)):
			return search.Kid(1)
		}
	}
	return nil
}

// isQuantity reports whether t is a variable that its function calculates with, or a list of such. Its values then are no codes with meanings of their own.
func (p *program) isQuantity(t *lang.Node) bool {
	if t.Is(lang.OpList) || t.Is(lang.OpUnary) {
		return slices.ContainsFunc(t.Kids, p.isQuantity)
	}
	return t != nil && p.variableAt(t) != "" && p.generalCodeOf(t.Within(lang.OpFunc)).quantities[p.variableAt(t)]
}
