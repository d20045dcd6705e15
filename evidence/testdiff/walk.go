package testdiff

import (
	"slices"
	"strings"
)

// obstacle is something between a test's start and one of its assertions.
type obstacle uint8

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

// node walks n, reached by r. It returns the obstacles that n puts before the statements after it.
func (w *walk) node(n *node, r route) (after route) {
	if n == nil {
		return after
	}
	switch n.shape {
	case block:
		var marks []*node
		for _, kid := range n.kids {
			if kid.shape == decorator {
				marks = append(marks, kid)
				continue
			}
			if !w.definition(kid, marks, r.plus(after)) {
				after = after.plus(w.node(kid, r.plus(after)))
			}
			marks = nil
		}
	case branch:
		return w.branch(n, r)
	case loop:
		body := n.child("body")
		head := n.before(body)
		if head.at(len(head) - 1).is(":") {
			head = head[:len(head)-1]
		}
		head = head[min(1, len(head)):].bare()
		inner := w.inner()
		if in := head.index("in", "of", "range", ":"); in >= 0 {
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
	case attempt:
		guarded := r
		for _, kid := range n.kids {
			if kid.shape == handler && w.swallows(kid) {
				guarded = r.with(swallowed)
			}
		}
		after = w.node(n.child("body"), guarded)
		for _, kid := range n.kids {
			if kid.field != "body" {
				for _, b := range (&node{kids: []*node{kid}}).find(block) {
					after[skipped] += w.node(b, r)[skipped]
				}
			}
		}
	case with:
		return w.with(n, r)
	case function:
		w.inner().node(n.child("body"), r)
	case imports, decorator, container:
	default:
		if len(n.kids) == 1 && n.kids[0].shape != plain && n.kids[0].shape != function && n.kids[0].start == n.start {
			return w.node(n.kids[0], r) // an expression that serves as a statement
		}
		return w.statement(n, r)
	}
	return after
}

// iterate binds a loop's variables, and returns what keeps the body from seeing every element.
func (w *walk) iterate(variables, source tokens) (r route) {
	if cut := slices.IndexFunc(source, func(t token) bool { return t.is("[", "slice", "filter", "take", "skip") }); cut > 0 {
		if whole := source[:cut-btoi(!source[cut].is("["))]; w.scope.tableOf(whole) != nil {
			source, r = whole, r.with(conditional)
		}
	}
	if oneOf(source.key(), "[\x00]\x00", "", "0\x00", "range\x000\x00", "0\x00..\x000\x00") {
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

func (w *walk) branch(n *node, r route) (after route) {
	w.node(n.child("initializer"), r)
	cond := n.childTokens("condition").bare()
	then := n.child("consequence")
	var others []*node
	for _, kid := range n.kids {
		if kid.field == "alternative" {
			others = append(others, kid)
		}
	}
	if w.failsAtOnce(then) || len(others) == 1 && w.failsAtOnce(others[0]) {
		passing := others
		if !w.failsAtOnce(then) {
			passing = []*node{then}
		}
		w.claim(n.before(then), w.condition(cond, !w.failsAtOnce(then)), r)
		for _, kid := range passing {
			w.node(kid, r)
		}
		return after
	}
	asserted := w.assertions(cond[btoi(cond.at(0).is("!")):])
	w.claim(cond, asserted, r)

	start := len(w.unit.claims)
	left := w.node(then, r)
	middle := len(w.unit.claims)
	for _, kid := range others {
		left = left.plus(w.node(kid, r))
	}
	inThen, inElse := w.unit.claims[start:middle], w.unit.claims[middle:]
	always := len(cond) == 1 && cond.has("true", "True")
	// A condition is no obstacle if it picks between assertions, or between the rows of a table.
	fair := len(asserted) > 0 || w.selectsRows(cond) || len(inThen) > 0 && (len(inElse) > 0 || left[unreachable] > 0)
	for i, c := range w.unit.claims[start:] {
		if i < len(inThen) && isNever(cond) || i >= len(inThen) && always {
			c.route[unreachable]++
		} else if !fair && !always {
			c.route[conditional]++
		}
	}
	switch {
	case always:
		return left
	case left[skipped] > 0 && !isPlatform(cond):
		return after.with(skipped)
	case left[skipped]+left[platformSkip] > 0, left[unreachable] > 0 && isPlatform(cond):
		return after.with(platformSkip)
	case left[unreachable]+left[conditional] > 0 && !fair:
		return after.with(conditional)
	}
	return after
}

func isNever(cond tokens) bool {
	return len(cond) > 0 && oneOf(cond[0].text, "false", "False", "0") && (len(cond) == 1 || cond[1].is("&&", "and"))
}

// isPlatform reports whether a condition asks where the tests run, which is the usual reason for an honest skip.
func isPlatform(cond tokens) bool {
	return cond.mentions("goos", "goarch", "platform", "version", "windows", "pypy", "implementation", "lookpath", "which", "importorskip", "geteuid", "getuid", "onos", "onjre", "target_") ||
		cond.has("Short") || cond.has("os") && cond.has("name")
}

// selectsRows reports whether a condition only looks at a table's row, and singles out none.
func (w *walk) selectsRows(cond tokens) bool {
	direct, indirect := w.scope.read(cond)
	return len(indirect.rows) > 0 && len(indirect.names) == 0 && !cond.mentions("skip", "ignore", "disable", "todo", "broken") &&
		!slices.ContainsFunc(direct.values, func(v string) bool { return v != `"` && v != "0" }) && !cond.has("i")
}

func (w *walk) failsAtOnce(n *node) bool {
	if n == nil || n.shape != block {
		return n != nil && n.shape == plain && w.fails(n.tokens) && !skips(n.tokens)
	}
	return slices.ContainsFunc(n.kids, func(kid *node) bool { return (kid.shape != block || len(n.kids) == 1) && w.failsAtOnce(kid) })
}

// swallows reports whether a handler can catch a failed assertion, and lets the test go on.
func (w *walk) swallows(h *node) bool {
	var body *node
	if blocks := h.find(block); len(blocks) > 0 {
		body = blocks[0]
	}
	caught := h.before(body)
	catchesAll := w.file.isScript() || len(caught) <= 2 || caught.has("AssertionError", "BaseException", "Throwable", "Error") || caught.has("Exception") && !w.file.isJava()
	return catchesAll && !reports(h.tokens[len(caught):])
}

// reports tells whether a piece of error handling can still fail the test.
func reports(ts tokens) bool {
	return ts.has("raise", "throw", "panic", "done", "reject", "Error", "Errorf", "Fatal", "Fatalf") || ts.mentions("assert", "expect", "fail")
}

func (w *walk) with(n *node, r route) route {
	body := n.child("body")
	head := n.before(body)
	for _, item := range head[min(1, len(head)):].split(",", ":") {
		name := tokens(nil)
		if as := item.index("as"); as >= 0 {
			item, name = item[:as], item[as+1:]
		}
		asserted := w.assertions(item)
		if item.has("AssertionError") || item.has("suppress") && item.has("Exception", "BaseException") || len(asserted) > 0 && item.has("Exception") {
			r = r.with(swallowed)
		}
		if len(asserted) == 1 && body != nil {
			asserted[0].operands = joined(asserted[0].operands, body.tokens)
			w.claim(n.tokens, asserted, r)
			item = asserted[0].operands
		}
		w.scope.declare(name, w.scope.flowOf(item))
	}
	return w.node(body, r)
}

func (w *walk) statement(n *node, r route) (after route) {
	if w.scriptTest(n, r) {
		return after
	}
	closures := n.find(function)
	own := without(n.tokens, closures)
	c := own.chain()
	asserted := w.assertions(n.tokens.bare())
	nested, inner := r, w
	switch {
	case skips(own):
		if own.has("importorskip") || own.mentions("assume") && isPlatform(own) {
			return after.with(platformSkip)
		}
		return after.with(skipped)
	case w.fails(own):
		asserted = []assertion{{minor: own.at(0).is("raise", "throw") || c.root() == "panic"}}
	case own.at(0).is("pytestmark") || own.at(0).is("__test__"):
		return w.marked(own)
	case w.replacesAssertion(own):
		return after.with(swallowed)
	case own.at(0).is("defer") && n.tokens.has("recover") && !reports(n.tokens):
		return after.with(swallowed)
	case own.has("catch_unwind"), len(asserted) == 1 && asserted[0].raises, c.has("catch") && len(closures) > 0 && !reports(closures[len(closures)-1].tokens):
		nested = r.with(swallowed)
	case own.at(0).is("go"), oneOf(c.root(), "setTimeout", "setImmediate"):
		nested = r.with(conditional)
	case len(closures) > 0 && own.index("forEach", "for_each") > 1:
		inner = w.inner()
		nested = r.plus(inner.iterate(closures[0].before(closures[0].child("body")), own[:own.index("forEach", "for_each")-1]))
	}
	switch {
	case w.callsHelper(n, own, asserted, r):
	case len(asserted) > 0:
		w.claim(n.tokens, asserted, r)
	case w.unit.role == frame:
		w.file.setup = append(w.file.setup, n)
	}
	if len(asserted) == 0 || own.index("=", ":=") >= 0 {
		w.scope.bind(own)
	}
	claims := len(w.unit.claims)
	switch left := inner.nested(n, nested); {
	case n.shape == exit:
		return after.with(unreachable)
	case left[skipped] > 0 && isPlatform(own), left[platformSkip] > 0:
		return after.with(platformSkip)
	case left[skipped] > 0:
		return after.with(skipped)
	case left[unreachable] > 0 && len(w.unit.claims) == claims && own.has("return", "continue"): // from a switch, a match or a let-else
		return after.with(conditional)
	}
	return after
}

// nested walks the closures and blocks inside a statement, and returns the ways in which they leave it.
func (w *walk) nested(n *node, r route) (left route) {
	for _, kid := range n.kids {
		if kid.shape == plain || kid.shape == exit {
			if kid.field == "value" && kid.tokens.at(0).kind == word && kid.tokens.at(1).is("!") && len(w.assertions(kid.tokens)) > 0 {
				w.statement(kid, r) // the arm of a match
			} else {
				left = left.plus(w.nested(kid, r))
			}
			left[unreachable] += btoi(kid.shape == exit)
		} else {
			left = left.plus(w.node(kid, r))
		}
	}
	return left
}

// replacesAssertion reports whether a statement assigns to part of an assertion library.
func (w *walk) replacesAssertion(ts tokens) bool {
	assign := ts.index("=")
	return assign > 2 && ts[assign-2].is(".") && (ts[0].is("assert") || strings.HasPrefix(ts[assign-1].text, "assert") && !ts[0].is("exports", "module"))
}

// without returns ts less the tokens of some nodes, which are in order.
func without(ts tokens, nodes []*node) tokens {
	if len(nodes) == 0 {
		return ts
	}
	var rest tokens
	for _, t := range ts {
		for len(nodes) > 0 && t.start >= nodes[0].end {
			nodes = nodes[1:]
		}
		if len(nodes) == 0 || t.start < nodes[0].start {
			rest = append(rest, t)
		}
	}
	return rest
}
