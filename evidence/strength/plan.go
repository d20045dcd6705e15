package strength

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
)

// This file decides where a function gets probes, and what each can break.

// A function is one whose behaviour the change may alter.
type function struct {
	file        *source
	tree        *lang.Node
	name, shape string
	isNew       bool
	// isRearranged means that it is part of a refactoring, so that only its novel branches count.
	isRearranged bool
	locals       map[string]bool
	// user is an old function that calls this new one.
	user *function

	// body is the first of the branches. Its mark is the function's.
	body     *branch
	branches []*branch
	// probes are in the order of the walk, in which the outer of two around the same code comes first.
	probes    []*probe
	signature []lang.Span
	own       callable
	closures  []*callable
	// statements are all that can be left out, also in closures.
	statements []*probe
	// heldBy has the tests that notice when it is broken.
	heldBy []checks.Test
	// noticed is the variant that they noticed, while heldBy may have only the first of them.
	noticed *variant
	// exempt has the lines of the statements that need no test.
	exempt [][2]int

	Code
}

// A callable is a function or a closure. skip makes it do nothing, and results go around what it returns itself.
type callable struct {
	skip    *probe
	results []*probe
}

// A branch is statements that run together.
type branch struct {
	parent *branch
	// continues is set after a guard: the statements count as that branch's, and this only shows whether they ran.
	continues *branch
	// mark shows whether it ran. Where it can have none, the probe of avoid does: that is called only on the way here.
	mark     *probe
	avoid    *variant
	variants []variant
	// isChanged means that a statement or the condition is new, and isAdded that none of it was there before.
	isChanged, isAdded, givesResult bool
	// isNovel means that it is added, and matches nothing that the change removes.
	isNovel bool

	Code
}

// A probe goes around some code. It has four numbers, from number on.
type probe struct {
	start, end int
	template   string
	call       string
	number     int
	line       int
}

// The uses of a probe's numbers.
const (
	forceTrue   = 1 // of a condition
	didAlter    = 1 // of a result
	emptyResult = 2
	sameResult  = 3
	perProbe    = 4
)

// A variant switches on the number at an offset in some probes.
type variant struct {
	Variant
	file   string
	probes []*probe
	offset int
	// needsOther means that it has broken something only if a probe found another value.
	needsOther bool
	isNew      bool
}

func (w walk) variant(p *probe, change string, isNew bool) variant {
	return variant{Variant: Variant{p.line, change}, file: w.path, probes: []*probe{p}, isNew: isNew}
}

// A walk is at some place in a function, or in a closure inside it.
type walk struct {
	*function
	*source
	in *lang.Node
	// of has the probes of in.
	of *callable
}

func (fn *function) plan() {
	fn.Code = Code{Line: fn.file.lineOf(fn.tree), Last: fn.file.lastOf(fn.tree), Hold: Untried}
	fn.body, fn.locals = &branch{Code: fn.Code}, declaredIn(fn.tree)
	fn.branches = []*branch{fn.body}
	fn.own.skip = walk{fn, fn.file, fn.tree, &fn.own}.enter(fn.body)
	if !slices.ContainsFunc(fn.branches, func(b *branch) bool { return b.isChanged && b.continues == nil }) {
		fn.body.isChanged = true
	}
}

// add returns a probe around the nodes, or nil if there is no template for one.
func (w walk) add(template string, around ...*lang.Node) *probe {
	if template == "" {
		return nil
	}
	first := around[0]
	p := &probe{start: first.Start, end: endOf(around[len(around)-1]), template: template, call: w.Probes.Call(first), line: w.lineOf(first)}
	w.probes = append(w.probes, p)
	return p
}

// enter walks the body of w.in, and returns the probe that makes it do nothing, if it can have one.
func (w walk) enter(b *branch) (skip *probe) {
	body := w.bodyOf(w.in)
	if len(body) == 0 {
		return nil
	}
	b.mark = w.add(w.Probes.Mark(body[0]), body...)
	template, signature := w.Probes.Enter(w.in, body[0])
	skip, w.signature = w.add(template, body...), append(w.signature, signature...)
	whole := w.in.Get("body")
	if isExpression := body[0] == whole; isExpression {
		w.statement(whole, b, true)
	} else {
		w.node(whole, b, w.Syntax.ReturnsLast)
	}
	return skip
}

// branch walks statements that run only sometimes. With avoid, that variant keeps them from running. condition may be nil.
func (w walk) branch(parent *branch, condition *lang.Node, list []*lang.Node, avoid *variant, isLast bool) *branch {
	if w.onlyFails(list) {
		if len(list) > 0 {
			w.exempt = append(w.exempt, [2]int{w.lineOf(list[0]), w.lastOf(list[len(list)-1])})
		}
		return &branch{}
	}
	b, parts := w.open(parent, list), list
	if condition != nil {
		parts = append(slices.Clone(list), condition)
	}
	b.isNovel = w.isRearranged && b.isAdded && w.isNovel(parts)
	if b.avoid = avoid; avoid != nil {
		b.variants, b.isChanged = append(b.variants, *avoid), avoid.isNew
	}
	w.block(list, b, isLast)
	return b
}

func (w walk) open(parent *branch, list []*lang.Node) *branch {
	b := &branch{parent: parent, Code: Code{Line: w.lineOf(list[0]), Last: w.lastOf(list[len(list)-1]), Hold: Untried}}
	b.isAdded = w.isEdited(b.Line, b.Line) && w.isEdited(b.Last, b.Last)
	if slices.ContainsFunc(list, w.wrote) || b.isAdded {
		b.mark = w.add(w.Probes.Mark(list[0]), list...)
	}
	w.branches = append(w.branches, b)
	return b
}

// block walks statements. With isLast, the last is the function's result.
func (w walk) block(list []*lang.Node, b *branch, isLast bool) {
	for i, statement := range list {
		w.statement(statement, b, isLast && i == len(list)-1)
		if rest := list[i+1:]; w.leaves(statement) && !w.onlyFails(rest) {
			guarded, _ := w.onlyBranch(statement)
			before := b
			if b = w.open(before, rest); w.onlyFails(guarded) {
				b.continues = cmp.Or(before.continues, before)
			}
		}
	}
}

func (w walk) statement(statement *lang.Node, b *branch, isLast bool) {
	if w.isLeftOut(statement) || w.fails(statement) {
		w.exempt = append(w.exempt, [2]int{w.lineOf(statement), w.lastOf(statement)})
		return
	}
	n := w.inner(statement)
	op := w.op(n)
	isCompound := slices.Contains([]lang.Op{lang.OpIf, lang.OpSwitch, lang.OpBlock, lang.OpTry, lang.OpWith, lang.OpCatch, lang.OpLoop}, op)
	switch isLast = isLast && !strings.HasSuffix(statement.Text, ";"); {
	case isCompound && (!isLast || w.Syntax.ReturnsLast):
		w.node(n, b, isLast && op != lang.OpLoop)
		return
	case op == lang.OpReturn && (valueOf(n) != nil || w.Probes.ResultIsStatement):
		w.result(statement, cmp.Or(valueOf(n), n), b)
	case op == lang.OpReturn, op == lang.OpJump:
	case isLast:
		w.result(statement, statement, b)
	default:
		w.removable(statement, n, b)
	}
	if !w.isOwnFunction(n) && w.wrote(statement) {
		b.isChanged, b.owner().isChanged = true, true
	}
	w.node(n, b, false)
}

func (b *branch) owner() *branch { return cmp.Or(b.continues, b) }

// result puts a probe around what a statement returns.
func (w walk) result(statement, value *lang.Node, b *branch) {
	around := value
	if w.Probes.ResultIsStatement {
		around = statement
	}
	p := w.add(w.Probes.Result(w.in, value), around)
	isValue := p != nil || value != statement || w.in.Get("return_type") != nil
	b.givesResult = b.givesResult || isValue && !givesNull(statement)
	if p != nil {
		v := w.variant(p, "it gives another value", w.wrote(statement))
		v.needsOther = true
		b.owner().variants, w.of.results = append(b.owner().variants, v), append(w.of.results, p)
	}
}

func (w walk) removable(statement, action *lang.Node, b *branch) {
	assigns := w.Probes.Assignments.Has(action.Kind)
	b.givesResult = b.givesResult || assigns && action.Value != ":=" || w.actsOnResult(action)
	if !w.isStatement(statement) || !assigns && !w.Probes.Calls.Has(action.Kind) {
		return
	}
	if p := w.add(w.Probes.Remove(statement, action), statement); p != nil {
		v := w.variant(p, "the statement is left out", w.wrote(statement))
		b.owner().variants, w.statements = append(b.owner().variants, v), append(w.statements, p)
	}
}

// actsOnResult reports whether action calls a method of a local variable that the function goes on to return, or to compute its result from.
func (w walk) actsOnResult(action *lang.Node) bool {
	if !w.Probes.Calls.Has(action.Kind) || len(action.Tokens) < 2 || !action.Tokens[1].Is(".", "<<") || action.Tokens[0].Self {
		return false
	}
	receiver, body := action.Tokens[0].Text, w.bodyOf(w.in)
	last := body[len(body)-1]
	givesResult := last.Start > action.Start && (w.Syntax.ReturnsLast || w.op(w.inner(last)) == lang.OpReturn)
	return givesResult && w.locals[receiver] && slices.ContainsFunc(last.Tokens, func(t lang.Token) bool { return t.Is(receiver) })
}

// node finds the branches and closures in n.
func (w walk) node(n *lang.Node, b *branch, isLast bool) {
	if condition, then, otherwise := w.arms(n); condition != nil {
		w.choice(condition, then, otherwise, b, isLast)
		return
	}
	op := w.op(n)
	hasCases := slices.ContainsFunc(n.Kids, func(kid *lang.Node) bool { return w.op(kid) == lang.OpCase })
	isBlock := (n.Op == lang.OpBlock || op == lang.OpBlock) && n.Op != lang.OpTry && !hasCases
	isDefaultCase := isBlock && w.op(n.Parent) == lang.OpSwitch && n.Field == ""
	switch {
	case op == lang.OpFunc:
		w.closure(n, b)
	case op == lang.OpCase, op == lang.OpCatch, isDefaultCase:
		w.branch(b, nil, w.statementsOf(n), nil, isLast)
	case isBlock:
		w.block(w.statementsOf(n), b, isLast)
	default:
		for _, kid := range n.Kids {
			w.node(kid, b, isLast && (hasCases || op == lang.OpSwitch || n.Op == lang.OpTry))
		}
	}
}

// arms returns the parts of an `if` or a conditional expression, or nils.
func (w walk) arms(n *lang.Node) (condition, then *lang.Node, otherwise []*lang.Node) {
	if w.op(n) == lang.OpIf {
		return n.Get("condition"), n.Get("consequence"), n.GetAll("alternative")
	}
	if w.Probes.Arms != nil {
		if condition, then, other := w.Probes.Arms(n); condition != nil {
			return condition, then, []*lang.Node{other}
		}
	}
	return nil, nil, nil
}

// choice walks an `if`. Of several alternatives, each but the last is another `if`.
func (w walk) choice(condition, then *lang.Node, otherwise []*lang.Node, b *branch, isLast bool) {
	var never, always *variant
	isChanged := w.wrote(condition)
	if isChanged || w.wrote(condition.Parent) {
		if p := w.add(w.Probes.Condition(condition), condition); p != nil {
			never, always = new(w.variant(p, "the condition is never true", isChanged)), new(w.variant(p, "the condition is always true", isChanged))
			always.offset = forceTrue
		}
	}
	w.node(condition, b, false)
	if initializer := condition.Parent.Get("initializer"); initializer != nil {
		b.owner().isChanged = b.owner().isChanged || w.wrote(initializer)
	}
	isReturned := w.op(condition.Parent.Parent) == lang.OpReturn
	arm := func(n *lang.Node, avoid *variant) {
		if taken := w.branch(b, condition, w.statementsOf(n), avoid, isLast); isReturned && !givesNull(n) {
			taken.givesResult = true
		}
	}
	if arm(then, never); len(otherwise) == 0 {
		return
	}
	if list := w.statementsOf(otherwise[0]); len(list) == 1 && list[0].Op == lang.OpIf && startsWithKeyword(otherwise[0], list[0]) {
		next, then, more := w.arms(list[0])
		w.choice(next, then, append(more, otherwise[1:]...), b, isLast)
	} else {
		arm(otherwise[0], always)
	}
}

// startsWithKeyword reports whether an `if` is the whole alternative, or follows its `else` with no block between.
func startsWithKeyword(alternative, inner *lang.Node) bool {
	return inner == alternative || inner.Parent == alternative && alternative.Kid(0).IsKeyword()
}

func (w walk) closure(n *lang.Node, parent *branch) {
	if w.isOwnFunction(n) || w.onlyFails(w.bodyOf(n)) || !w.wrote(n) {
		return
	}
	b := &branch{parent: parent, Code: Code{Line: w.lineOf(n), Last: w.lastOf(n), Hold: Untried}}
	w.in, w.of = n, &callable{}
	w.branches, w.closures = append(w.branches, b), append(w.closures, w.of)
	if w.of.skip = w.enter(b); w.of.skip != nil {
		b.variants = append(b.variants, w.variant(w.of.skip, "the function does nothing", true))
	}
}
