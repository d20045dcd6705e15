package testdiff

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// obstacle is something between a test's start and one of its assertions.
type obstacle int

const (
	conditional obstacle = iota // it runs only if something holds
	platformSkip
	skipped
	swallowed // its failure is caught, or expected
	unreachable
	obstacles // their number
)

// route counts the obstacles on the way to a statement.
type route [obstacles]int

func (r route) with(o obstacle) route { r[o]++; return r }

func (r route) plus(other route) route {
	for o, n := range other {
		r[o] += n
	}
	return r
}

// walk follows the statements of one unit, and gives it its claims.
type walk struct {
	file  *file
	unit  *unit
	scope *scope
}

func (w *walk) inner() *walk { return &walk{w.file, w.unit, w.scope.inner()} }

func leaves(n *lang.Node) bool { return n.Op == lang.OpReturn || n.Op == lang.OpJump }

// isPlain reports whether n has no bearing on which statements run.
func isPlain(n *lang.Node) bool {
	switch n.Op {
	case lang.OpBlock, lang.OpIf, lang.OpLoop, lang.OpTry, lang.OpCatch, lang.OpWith,
		lang.OpFunc, lang.OpClass, lang.OpDecorated, lang.OpAttribute, lang.OpImport:
		return false
	}
	return !leaves(n)
}

// statements returns a block's kids, less its keywords and a case's patterns.
func statements(block *lang.Node) []*lang.Node {
	return slices.DeleteFunc(slices.Clone(block.Kids), func(kid *lang.Node) bool { return kid.IsKeyword() || kid.Field == "pattern" })
}

// node walks n, reached by r. It returns the obstacles that n puts before the statements after it.
func (w *walk) node(n *lang.Node, r route) (after route) {
	if n == nil {
		return after
	}
	switch n.Op {
	case lang.OpBlock:
		var marks []*lang.Node
		for _, kid := range statements(n) {
			if kid.Op == lang.OpAttribute {
				marks = append(marks, kid)
				continue
			}
			if !w.definition(kid, marks, r.plus(after)) {
				after = after.plus(w.node(kid, r.plus(after)))
			}
			marks = nil
		}
	case lang.OpIf:
		return w.branch(n, r)
	case lang.OpLoop:
		body := n.Get("body")
		head := n.Before(body)
		if head.At(len(head) - 1).Is(":") {
			head = head[:len(head)-1]
		}
		head = head[min(1, len(head)):].Bare()
		inner := w.inner()
		if in := head.Index(strings.Fields(string(w.file.In))...); in >= 0 {
			r = r.plus(inner.iterate(head[:in], head[in+1:]))
		} else if isNever(head) {
			r = r.with(unreachable)
		}
		start := len(w.unit.claims)
		left := inner.node(body, r)
		for _, c := range w.unit.claims[start:] {
			c.route[conditional] += btoi(left[unreachable] > 0 && c.row != nil) // the first round is the last
		}
		after[skipped], after[platformSkip] = left[skipped], left[platformSkip]
	case lang.OpTry:
		guarded := r
		for _, kid := range n.Kids {
			if kid.Op == lang.OpCatch && w.swallows(kid) {
				guarded = r.with(swallowed)
			}
		}
		after = w.node(n.Get("body"), guarded)
		for _, kid := range n.Kids {
			if kid.Field != "body" {
				for _, b := range (&lang.Node{Kids: []*lang.Node{kid}}).Find(lang.OpBlock) {
					after[skipped] += w.node(b, r)[skipped]
				}
			}
		}
	case lang.OpWith:
		return w.with(n, r)
	case lang.OpFunc:
		w.inner().node(n.Get("body"), r)
	case lang.OpImport, lang.OpAttribute, lang.OpClass:
	default:
		if len(n.Kids) == 1 && !isPlain(n.Kids[0]) && n.Kids[0].Op != lang.OpFunc && n.Kids[0].Start == n.Start {
			return w.node(n.Kids[0], r) // an expression that serves as a statement
		}
		return w.statement(n, r)
	}
	return after
}

// iterate binds a loop's variables, and returns what keeps the body from seeing every element.
func (w *walk) iterate(variables, source lang.Tokens) (r route) {
	if cut := slices.IndexFunc(source, func(t lang.Token) bool { return t.Is("[") || t.In(w.file.Cuts) }); cut > 0 {
		if whole := source[:cut-btoi(!source[cut].Is("["))]; w.scope.tableOf(whole) != nil {
			source, r = whole, r.with(conditional)
		}
	}
	spelling := ""
	for _, t := range source[:min(len(source), 5)] {
		spelling += t.Text
	}
	if oneOf(spelling, "", "()", "[]", "0") || w.file.Empty.Has(spelling) {
		return r.with(unreachable)
	}
	each := &flow{rows: w.scope.tableOf(source)}
	if each.rows == nil {
		each = w.scope.flowOf(source)
	} else if len(source) == 1 {
		w.scope.declare(source, each) // for an index into it
	}
	w.scope.declare(variables, each)
	return r
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (w *walk) branch(n *lang.Node, r route) (after route) {
	w.node(n.Get("initializer"), r)
	cond := n.TokensOf("condition").Bare()
	then := n.Get("consequence")
	others := n.GetAll("alternative")
	if w.failsAtOnce(then) || len(others) == 1 && w.failsAtOnce(others[0]) {
		passing := others
		if !w.failsAtOnce(then) {
			passing = []*lang.Node{then}
		}
		head := n.Before(then)
		if len(head) == 0 { // the condition follows what it guards
			head = n.Tokens
		}
		w.claim(head, w.condition(cond, !w.failsAtOnce(then)), r)
		for _, kid := range passing {
			w.node(kid, r)
		}
		return after
	}
	asserted := w.assertions(cond[btoi(cond.At(0).Is("!")):])
	w.claim(cond, asserted, r)

	start := len(w.unit.claims)
	left := w.node(then, r)
	middle := len(w.unit.claims)
	for _, kid := range others {
		left = left.plus(w.node(kid, r))
	}
	inThen, inElse := w.unit.claims[start:middle], w.unit.claims[middle:]
	always := len(cond) == 1 && cond.Has("true", "True")
	// A condition is no obstacle if it picks between assertions, or between the rows of a table.
	picksAssertions := len(inThen) > 0 && (len(inElse) > 0 || left[unreachable] > 0)
	isNoObstacle := len(asserted) > 0 || picksAssertions || w.selectsRows(cond)
	for i, c := range w.unit.claims[start:] {
		if i < len(inThen) && isNever(cond) || i >= len(inThen) && always {
			c.route[unreachable]++
		} else if !isNoObstacle && !always {
			c.route[conditional]++
		}
	}
	switch {
	case always:
		return left
	case left[skipped] > 0 && !w.isPlatform(cond):
		return after.with(skipped)
	case left[skipped]+left[platformSkip] > 0, left[unreachable] > 0 && w.isPlatform(cond):
		return after.with(platformSkip)
	case left[unreachable]+left[conditional] > 0 && !isNoObstacle:
		return after.with(conditional)
	}
	return after
}

func isNever(cond lang.Tokens) bool {
	return len(cond) > 0 && oneOf(cond[0].Text, "false", "False", "0") && (len(cond) == 1 || cond[1].Is("&&", "and"))
}

// isPlatform reports whether a condition asks where the tests run, which is the usual reason for an honest skip.
func (w *walk) isPlatform(cond lang.Tokens) bool {
	words := "*platform* *version* *windows* " + w.file.Platform
	for i, t := range cond {
		isMember := cond.At(i-1).Is(".") && words.Has(strings.ToLower(cond.At(i-2).Text+"."+t.Text))
		if t.Kind == lang.WordToken && (isMember || words.Matches(strings.ToLower(t.Text))) {
			return true
		}
	}
	return false
}

// selectsRows reports whether a condition only looks at a table's row, and singles out none.
func (w *walk) selectsRows(cond lang.Tokens) bool {
	direct, indirect := w.scope.read(cond)
	return len(indirect.rows) > 0 && len(indirect.names) == 0 && !cond.Mentions("skip", "ignore", "disable", "todo", "broken") &&
		!slices.ContainsFunc(direct.values, func(v string) bool { return v != `"` && v != "0" }) && !cond.Has("i")
}

func (w *walk) failsAtOnce(n *lang.Node) bool {
	if n == nil || n.Op != lang.OpBlock {
		return n != nil && isPlain(n) && w.fails(n.Tokens) && !w.skips(n.Tokens)
	}
	all := statements(n)
	return slices.ContainsFunc(all, func(kid *lang.Node) bool { return (kid.Op != lang.OpBlock || len(all) == 1) && w.failsAtOnce(kid) })
}

// swallows reports whether a handler can catch a failed assertion, and lets the test go on.
func (w *walk) swallows(h *lang.Node) bool {
	caught := h.Before(cmp.Or(h.Find(lang.OpBlock)...))
	catchesAll := caught.At(1).Is(":") || caught.HasAny(w.file.CatchAll)
	return catchesAll && !w.reports(h.Tokens[len(caught):])
}

// reports tells whether a piece of error handling can still fail the test.
func (w *walk) reports(ts lang.Tokens) bool {
	return ts.HasAny(w.file.Throws) || ts.HasAny(w.file.Reporters) || ts.Mentions("assert", "expect", "fail")
}

func (w *walk) with(n *lang.Node, r route) route {
	body := n.Get("body")
	head := n.Before(body)
	for _, item := range head[min(1, len(head)):].Split(",", ":") {
		name := lang.Tokens(nil)
		if as := item.Index("as"); as >= 0 {
			item, name = item[:as], item[as+1:]
		}
		asserted := w.assertions(item)
		catches := len(asserted) > 0 || item.HasAny(w.file.Suppressors) || !item.HasAny(w.file.AnyError)
		if catches && item.HasAny(w.file.CatchAll) {
			r = r.with(swallowed)
		}
		if len(asserted) == 1 && body != nil {
			asserted[0].operands = joined(asserted[0].operands, body.Tokens)
			w.claim(n.Tokens, asserted, r)
			item = asserted[0].operands
		}
		w.scope.declare(name, w.scope.flowOf(item))
	}
	return w.node(body, r)
}

func (w *walk) statement(n *lang.Node, r route) (after route) {
	closures := n.Find(lang.OpFunc)
	if w.blockTest(n, closures, r) {
		return after
	}
	own := without(n.Tokens, closures)
	c := own.Chain()
	asserted := w.assertions(n.Tokens.Bare())
	expectsError := len(asserted) == 1 && asserted[0].raises
	if expectsError && endsInClosure(n, closures) {
		asserted[0].operands = joined(asserted[0].operands, closures[len(closures)-1].TokensOf("body"))
	}
	handled := c.Has(w.file.Handlers) && len(closures) > 0 && !w.reports(closures[len(closures)-1].Tokens)
	iterator := own.Index(strings.Fields(string(w.file.Iterators))...)
	nested, inner := r, w
	switch {
	case w.skips(own):
		if w.file.SkipsIf.Matches(c.Callee().Ends()) && w.isPlatform(own) {
			return after.with(platformSkip)
		}
		return after.with(skipped)
	case w.fails(own):
		asserted = []assertion{{minor: own.At(0).In(w.file.Throws)}}
	case own.At(0).In(w.file.FileMarks):
		return w.marked(own)
	case w.replacesAssertion(own):
		return after.with(swallowed)
	case own.At(0).In(w.file.Defers) && n.Tokens.HasAny(w.file.Recovers) && !w.reports(n.Tokens):
		return after.with(swallowed)
	case own.HasAny(w.file.Suppressors), expectsError, handled:
		nested = r.with(swallowed)
	case own.At(0).In(w.file.Detached), w.file.Detached.Has(c.Root()):
		nested = r.with(conditional)
	case len(closures) > 0 && iterator > 1:
		inner = w.inner()
		nested = r.plus(inner.iterate(closures[0].Before(closures[0].Get("body")), own[:iterator-1]))
	}
	switch {
	case w.callsHelper(n, own, asserted, r):
	case len(asserted) > 0:
		w.claim(n.Tokens, asserted, r)
	case w.unit.role == container:
		w.file.setup = append(w.file.setup, n)
	}
	if len(asserted) == 0 || own.Index("=", ":=") >= 0 {
		w.scope.bind(own)
	}
	claims := len(w.unit.claims)
	switch left := inner.nested(n, nested); {
	case leaves(n):
		return after.with(unreachable)
	case left[skipped] > 0 && w.isPlatform(own), left[platformSkip] > 0:
		return after.with(platformSkip)
	case left[skipped] > 0:
		return after.with(skipped)
	case left[unreachable] > 0 && len(w.unit.claims) == claims && own.Has("return", "continue"): // from a switch, a match or a let-else
		return after.with(conditional)
	}
	return after
}

// nested walks the closures and blocks inside a statement, and returns the ways in which they leave it.
func (w *walk) nested(n *lang.Node, r route) (left route) {
	for _, kid := range n.Kids {
		if kid.Op == lang.OpString {
			continue
		}
		if isPlain(kid) || leaves(kid) {
			if kid.Field == "value" && kid.Tokens.At(0).Kind == lang.WordToken && kid.Tokens.At(1).Is("!") && len(w.assertions(kid.Tokens)) > 0 {
				w.statement(kid, r) // the arm of a match
			} else {
				left = left.plus(w.nested(kid, r))
			}
			left[unreachable] += btoi(leaves(kid))
		} else {
			left = left.plus(w.node(kid, r))
		}
	}
	return left
}

// replacesAssertion reports whether a statement assigns to part of an assertion library.
func (w *walk) replacesAssertion(ts lang.Tokens) bool {
	assign := ts.Index("=")
	isOwnExport := ts.At(0).Is("exports", "module")
	namesAssertion := ts.At(0).Is("assert") || strings.HasPrefix(ts.At(assign-1).Text, "assert") && !isOwnExport
	return assign > 2 && ts[assign-2].Is(".") && namesAssertion
}

// without returns ts less the tokens of some nodes, which are in order.
func without(ts lang.Tokens, nodes []*lang.Node) lang.Tokens {
	if len(nodes) == 0 {
		return ts
	}
	var rest lang.Tokens
	for _, t := range ts {
		for len(nodes) > 0 && t.Start >= nodes[0].End() {
			nodes = nodes[1:]
		}
		if len(nodes) == 0 || t.Start < nodes[0].Start {
			rest = append(rest, t)
		}
	}
	return rest
}
