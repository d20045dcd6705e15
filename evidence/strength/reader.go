package strength

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// A reader tells what the statements of one language do.
type reader struct{ *lang.Language }

// op returns what n is, whether it stands as a statement or in an expression.
func (r reader) op(n *lang.Node) lang.Op {
	if n == nil {
		return lang.OpGroup
	}
	return r.Syntax.Kinds[n.Kind].Op
}

// nameOf returns a function's name, or that of the variable or key that it is given to, or "".
func nameOf(function *lang.Node) string {
	name := function.Get("name")
	if function.Field == "value" || function.Field == "right" {
		name = cmp.Or(name, function.Parent.Get("name"), function.Parent.Get("key"), function.Parent.Get("left").Get("property"))
	}
	return name.String()
}

// isOwnFunction reports whether n is a function that is judged by itself, even inside another.
func (r reader) isOwnFunction(n *lang.Node) bool {
	return r.op(n) == lang.OpFunc && (n.Get("name") != nil || n.Parent.Is(lang.OpAssign) && nameOf(n) != "" && n.Get("body").Is(lang.OpBlock))
}

// functionsIn returns the functions that are declared or lie in no other, and can take probes.
func (r reader) functionsIn(root *lang.Node) (found []*lang.Node) {
	var visit func(n *lang.Node, inFunction bool)
	visit = func(n *lang.Node, inFunction bool) {
		if r.op(n) == lang.OpFunc {
			if r.Probes.Skips != nil && r.Probes.Skips(n) {
				return
			}
			if n.Get("body") != nil && (!inFunction || r.isOwnFunction(n)) {
				found = append(found, n)
			}
			inFunction = true
		}
		for _, kid := range n.Kids {
			visit(kid, inFunction)
		}
	}
	visit(root, false)
	return found
}

// givesNull reports whether a statement returns nothing, or only the absent value.
func givesNull(statement *lang.Node) bool {
	return !slices.ContainsFunc(statement.Tokens, func(t lang.Token) bool { return !t.Null && !t.Is("return", ";", ",", "(", ")") })
}

// bodyOf returns the statements with which a function begins.
func (r reader) bodyOf(function *lang.Node) []*lang.Node {
	body := function.Get("body")
	if body.Is(lang.OpTry) {
		body = body.Get("body")
	}
	return r.statementsOf(body)
}

// statementsOf returns the statements of a block, a case or a handler, from the first that does anything. Any other node is its own.
func (r reader) statementsOf(n *lang.Node) []*lang.Node {
	op := r.op(n)
	if n == nil {
		return nil
	} else if op == lang.OpCatch {
		if last := n.Kid(len(n.Kids) - 1); last.Is(lang.OpBlock) {
			return r.statementsOf(last)
		}
		return nil
	} else if n.Op == lang.OpTry || n.Op != lang.OpBlock && op != lang.OpBlock && op != lang.OpCase {
		return []*lang.Node{n}
	}
	labels := r.Syntax.Kinds[n.Kind].Parts
	list := slices.DeleteFunc(slices.Clone(n.Kids), func(kid *lang.Node) bool {
		return kid.IsKeyword() || kid.Field == "pattern" || labels.Has(kid.Field) || labels.Has(kid.Kind) || r.isInert(kid)
	})
	if len(list) == 1 && list[0].Op == lang.OpBlock {
		return r.statementsOf(list[0])
	}
	return list
}

// inner returns what a statement consists of.
func (r reader) inner(n *lang.Node) *lang.Node {
	for n != nil && r.Probes.Wrappers.Has(n.Kind) {
		i := slices.IndexFunc(n.Kids, func(kid *lang.Node) bool { return !kid.IsKeyword() })
		if i < 0 {
			break
		}
		n = n.Kids[i]
	}
	return n
}

// valueOf returns what a return statement gives, or nil.
func valueOf(statement *lang.Node) *lang.Node {
	if last := statement.Kid(len(statement.Kids) - 1); !last.IsKeyword() {
		return last
	}
	return nil
}

// calleeOf returns the words that n begins with, up to its arguments, in lower case.
func calleeOf(n *lang.Node) string {
	var b strings.Builder
	afterWord := false
	for _, t := range n.Tokens {
		isWord := t.Kind == lang.WordToken
		if isWord && afterWord || !isWord && !t.Is(".", "::", "?.", "&.") {
			break
		}
		b.WriteString(strings.ToLower(t.Text))
		afterWord = isWord
	}
	return b.String()
}

func (r reader) isInert(statement *lang.Node) bool {
	return r.isStatement(statement) && r.Probes.Inert.Has(r.inner(statement).Kind)
}

// isStatement reports whether n stands by itself, and is not the value of a closure, an arm or a conditional expression.
func (r reader) isStatement(n *lang.Node) bool {
	return n.Parent.Is(lang.OpBlock) || r.op(n.Parent) == lang.OpBlock || strings.HasSuffix(n.Kind, "statement")
}

// endOf returns the offset after n's last token. A statement that a line's end closes may take in a comment.
func endOf(n *lang.Node) int {
	if len(n.Tokens) == 0 {
		return n.End()
	}
	return n.Tokens[len(n.Tokens)-1].End
}

// loggers are the names under which logging libraries of any language go, and levels the methods by which those write.
// A list or a file may go by such a name too.
const (
	loggers = lang.WordSet("log logging slog tracing *logger")
	levels  = lang.WordSet("trace* debug* fine* info* notice warn* error* exception severe critical log* print* event msg*")
)

func (r reader) logs(statement *lang.Node) bool {
	call := r.inner(statement)
	if !r.Probes.Calls.Has(call.Kind) {
		return false
	}
	callee := calleeOf(call)
	words := lang.SplitWords(callee)
	if r.Probes.Logs.Matches(callee) {
		return true
	} else if len(words) < 2 || !slices.ContainsFunc(words[:len(words)-1], func(word string) bool { return loggers.Matches(strings.Trim(word, "_")) }) {
		return false
	}
	for i, t := range call.Tokens {
		if isChained := i > 1 && call.Tokens[i-2].Is(")") && call.Tokens[i-1].Is("."); isChained && levels.Matches(strings.ToLower(t.Text)) {
			return true
		}
	}
	return levels.Matches(words[len(words)-1])
}

// fails reports whether a statement raises, or passes an error on.
func (r reader) fails(statement *lang.Node) bool {
	n := r.inner(statement)
	switch op := r.op(n); {
	case op == lang.OpThrow:
		return true
	case op != lang.OpReturn:
		return !r.Probes.Assignments.Has(n.Kind) && r.Probes.Raises.Matches(calleeOf(n))
	case r.Probes.PassesError != nil && r.Probes.PassesError(r.functionOf(n), n):
		return true
	}
	return valueOf(n) != nil && r.Probes.Calls.Has(valueOf(n).Kind) && r.Probes.Raises.Matches(calleeOf(valueOf(n)))
}

func (r reader) functionOf(n *lang.Node) *lang.Node {
	for n != nil && r.op(n) != lang.OpFunc {
		n = n.Parent
	}
	return n
}

// onlyFails reports whether statements end in a failure, or only log.
func (r reader) onlyFails(list []*lang.Node) bool {
	list = slices.DeleteFunc(slices.Clone(list), r.logs)
	if last := len(list) - 1; last > 0 && r.op(r.inner(list[last])) == lang.OpReturn && r.fails(list[last-1]) {
		return true
	}
	return len(list) == 0 || r.fails(list[len(list)-1])
}

// onlyBranch returns the statements of an `if` that has no other branch.
func (r reader) onlyBranch(statement *lang.Node) (list []*lang.Node, found bool) {
	n := r.inner(statement)
	then, otherwise := n.Get("consequence"), n.Get("alternative")
	if r.op(n) != lang.OpIf || then != nil && otherwise != nil {
		return nil, false
	}
	return r.statementsOf(cmp.Or(then, otherwise)), true
}

// isLeftOut reports whether a statement does nothing, logs, or is a guard that only fails.
func (r reader) isLeftOut(statement *lang.Node) bool {
	if r.isInert(statement) || r.logs(statement) {
		return true
	}
	list, found := r.onlyBranch(statement)
	return found && r.onlyFails(list) && r.inner(statement).Get("initializer") == nil
}

// leaves reports whether the code after a statement runs only if the statement's one branch does not.
func (r reader) leaves(statement *lang.Node) bool {
	list, _ := r.onlyBranch(statement)
	if len(list) == 0 {
		return false
	}
	last := list[len(list)-1]
	return r.op(r.inner(last)) == lang.OpReturn || r.op(r.inner(last)) == lang.OpJump || r.fails(last)
}
