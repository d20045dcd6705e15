package testdiff

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// maxClaims bounds the product of a test's assertions and its rows.
const maxClaims = 20000

// A claim is one assertion, for one row where the test has a table, with the values and names that flow into it.
// Claims survive the ways in which people rearrange tests, so they are what is compared.
type claim struct {
	assertion
	unit      *unit
	source    lang.Tokens
	row       *row
	route     route
	direct    []string // values that the assertion or its row spells out
	other     []string // values that come through variables and helpers, and a row's label
	names     []string
	viaHelper bool   // a helper's call, which may stand for several assertions
	wording   string // of the assertion, less its messages
	key       string // equal for the same claim
}

func (c *claim) live() bool {
	return c.route[skipped]+c.route[swallowed]+c.route[unreachable] == 0 && c.strength != vacuous
}

func (w *walk) claim(source lang.Tokens, asserted []assertion, r route) {
	for _, a := range asserted {
		direct, indirect := w.scope.read(a.operands)
		w.expand(claim{assertion: a, source: source, route: r}, direct, indirect)
	}
}

func (w *walk) expand(c claim, direct, indirect flow) {
	c.unit, c.direct, c.other = w.unit, direct.values, indirect.values
	c.names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(direct.names, indirect.names))))
	c.wording = c.operands.Key()
	c.key = fmt.Sprint(c.wording, c.strength, c.tolerance, c.escapes, c.direct, c.other, c.names)
	if len(indirect.rows) == 0 || len(w.unit.claims)+len(indirect.rows) > maxClaims {
		w.unit.claims = append(w.unit.claims, &c)
		return
	}
	labelled := slices.ContainsFunc(w.unit.node.Tokens, func(t lang.Token) bool { return t.Kind == lang.WordToken && isLabel(t.Text) }) || w.unit.templated()
	for _, r := range indirect.rows {
		one := c
		one.row, one.direct, one.key = r, slices.Concat(c.direct, r.values), c.key+r.key
		if r.label != "" && labelled {
			one.other = append(slices.Clip(c.other), r.label)
		} else if r.label != "" {
			one.direct = append(one.direct, r.label)
		}
		one.route[skipped] += btoi(r.skipped)
		w.unit.claims = append(w.unit.claims, &one)
	}
}

// callsHelper makes one claim of a statement that leaves its assertions to another function.
func (w *walk) callsHelper(n *lang.Node, own lang.Tokens, asserted []assertion, r route) bool {
	call := own.Bare()
	assign := call.Index("=", ":=")
	call = call[assign+1:]
	callee := call.Chain().Callee()
	name, args := callee.Last().Name, callee.Last().Args
	helper := w.helper(callee, slices.ContainsFunc(call[:min(2, len(call))], func(t lang.Token) bool { return t.Self }))
	for _, arg := range args {
		f, mayBeCallback := w.scope.lookup(arg[0].Text), len(asserted) == 0 && len(arg) == 1
		if helper == nil && mayBeCallback && f != nil && f.helper.asserts() {
			helper = f.helper
		}
	}
	c := claim{source: n.Tokens, route: r, viaHelper: true}
	lower := strings.ToLower(name)
	checks := lang.WordSet("check* verify* expect* assert* ensure* compare* validate* test* *equal*").Matches(strings.TrimLeft(lower, "_"))
	switch {
	case helper.asserts():
		c.strength = helper.strength()
		c.minor = assign >= 0
	case helper != nil && len(asserted) > 0 && !helper.node.Tokens.Mentions("assert", "panic", "fail", "raise", "throw"):
		c.strength = vacuous // it has the name of an assertion, and is none
	case len(asserted) > 0 || helper != nil && !checks || w.file.Handle.Has(callee.Root()):
		return false
	case len(args) > 0 && len(args[0]) == 1 && args[0][0].In(w.file.Handle), checks && assign < 0:
		c.minor = assign >= 0 || !checks && len(args) < 2
	default:
		return false
	}
	c.operands = call
	var rows []*row
	tables := append(slices.Clip(args), call[:max(0, call.Index(name)-1)])
	for i, arg := range tables {
		if table := w.scope.tableOf(arg); len(table) > 0 && table[0].tokens.Opener() >= 0 && rows == nil {
			rows, c.operands = table, joined(slices.Delete(slices.Clone(tables), i, i+1)...)
		}
	}
	direct, indirect := w.scope.read(c.operands)
	indirect.add(&flow{rows: rows})
	if helper != nil {
		indirect.add(helper.summary())
	}
	w.expand(c, direct, indirect)
	return true
}

// helper returns the function of the changed test files that a call goes to.
func (w *walk) helper(callee lang.Chain, onSelf bool) *unit {
	name := callee.Last().Name
	if len(callee) > 1 && !onSelf {
		if f := w.scope.lookup(callee.Root()); f != nil && callee.Root() == "assert" {
			return &unit{node: &lang.Node{}, walked: true} // a home-made stand-in for the library
		}
		passesHandle := !w.file.Handle.Has(callee.Root()) && callee.Last().Arg(0).HasAny(w.file.Handle)
		if u := w.file.side.helpers[name]; u != nil && u.method && passesHandle {
			return u
		}
		return nil
	}
	if f := w.scope.lookup(name); f != nil {
		return f.helper
	}
	if u := w.file.side.helpers[name]; u != nil && (!u.method || len(callee) > 1) {
		return u
	}
	return nil
}

// asserts reports whether a call of the helper u is, or was meant to be, an assertion.
func (u *unit) asserts() bool {
	return u != nil && slices.ContainsFunc(u.walk().claims, func(c *claim) bool { return !c.minor })
}

func (u *unit) strength() strength {
	best := vacuous
	for _, c := range u.claims {
		if c.live() && !c.minor {
			if c.strength == unknown {
				return unknown
			}
			best = max(best, c.strength)
		}
	}
	return best
}

// summary is what flows out of a helper.
func (u *unit) summary() *flow {
	if u.flow == nil {
		u.flow = &flow{}
		direct, _ := (&scope{}).read(u.node.TokensOf("body"))
		if u.asserts() {
			direct = flow{}
			for _, c := range u.claims {
				direct.add(&flow{values: slices.Concat(c.direct, c.other), names: c.names})
			}
		}
		u.flow.add(&direct)
	}
	return u.flow
}
