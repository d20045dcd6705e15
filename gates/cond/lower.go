package cond

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gateloop/internal/text"
)

// lowerer turns Python syntax into expr source over a frame. It keeps the first error.
type lowerer struct {
	names     []string
	constants []any
	temps     int
	err       error
}

// scope maps the variables of the enclosing comprehensions to their names in expr.
type scope map[string]string

func (l *lowerer) fail(n *node, format string, args ...any) string {
	if l.err == nil {
		l.err = n.errorf(format, args...)
	}
	return "nil"
}

func (l *lowerer) unsupported(n *node) string {
	return l.fail(n, "conditions cannot use `%s` (%s)", text.Line(text.Clip(n.text, 80)), strings.ReplaceAll(n.kind, "_", " "))
}

func (l *lowerer) constant(v any) string {
	l.constants = append(l.constants, v)
	return fmt.Sprintf("K[%d]", len(l.constants)-1)
}

// let evaluates value once and hands its name to body.
func (l *lowerer) let(value string, body func(name string) string) string {
	l.temps++
	name := "t" + strconv.Itoa(l.temps)
	return "(let " + name + " = " + value + "; " + body(name) + ")"
}

func op(name string, args ...string) string {
	return "Op(" + strings.Join(append([]string{strconv.Quote(name)}, args...), ", ") + ")"
}

func is(value string) string { return "Is(" + value + ")" }

func choose(test, yes, no string) string { return "(" + test + " ? " + yes + " : " + no + ")" }

func (l *lowerer) values(nodes []*node, s scope) []string {
	lowered := make([]string, len(nodes))
	for i, n := range nodes {
		lowered[i] = l.value(n, s)
	}
	return lowered
}

func (l *lowerer) value(n *node, s scope) string {
	n = n.unwrapped()
	switch n.kind {
	case "true", "false":
		return l.constant(n.kind == "true")
	case "none":
		return l.constant(nil)
	case "integer", "float", "string", "concatenated_string":
		v, err := literal(n)
		if l.err == nil {
			l.err = err
		}
		return l.constant(v)
	case "identifier":
		return l.variable(n, s)
	case "list", "tuple", "set":
		if len(n.children) == 0 && slices.Contains(n.tokens, ",") {
			return l.unsupported(n)
		}
		return op(n.kind, op("(,)", l.values(n.children, s)...))
	case "pair":
		return op("(,)", l.values(n.children, s)...)
	case "dictionary":
		return op("dict", op("(,)", l.values(n.children, s)...))
	case "list_comprehension":
		return l.collect(n, s)
	case "set_comprehension":
		return op("set", l.collect(n, s))
	case "dictionary_comprehension":
		return op("dict", l.collect(n, s))
	case "generator_expression":
		return l.fail(n, "a generator must be consumed, as by any(), all(), sum() or list()")
	case "not_operator":
		return "(!" + is(l.value(n.children[0], s)) + ")"
	case "boolean_operator":
		return l.let(l.value(n.children[0], s), func(left string) string {
			if n.tokens[0] == "and" {
				return choose(is(left), l.value(n.children[1], s), left)
			}
			return choose(is(left), left, l.value(n.children[1], s))
		})
	case "conditional_expression":
		return choose(is(l.value(n.children[1], s)), l.value(n.children[0], s), l.value(n.children[2], s))
	case "unary_operator":
		return op("unary", strconv.Quote(n.tokens[0]), l.value(n.children[0], s))
	case "binary_operator":
		return l.binary(n, s)
	case "comparison_operator":
		return l.let(l.value(n.children[0], s), func(left string) string { return l.chain(n, 0, left, s) })
	case "subscript":
		return l.subscript(n, s)
	case "call":
		if lazy(n) {
			return l.fail(n, "%s() must be consumed, as by a for clause or list()", n.children[0].text)
		}
		return l.call(n, s)
	case "attribute":
		object, name := text.Line(n.children[0].text), n.children[1].text
		return l.fail(n, "values have no attributes; write %s['%s'] or %s.get('%s'), or call the method", object, name, object, name)
	}
	return l.unsupported(n)
}

func (l *lowerer) variable(n *node, s scope) string {
	if name, ok := s[n.text]; ok {
		return name
	}
	if slices.Contains(l.names, n.text) {
		return "Var(" + strconv.Quote(n.text) + ")"
	}
	spelling := map[string]string{"true": "True", "false": "False", "null": "None", "nil": "None", "none": "None"}
	if python, ok := spelling[strings.ToLower(n.text)]; ok {
		return l.fail(n, "unknown name %q; Python spells it %s", n.text, python)
	}
	return l.fail(n, "unknown name %q; the names are %s", n.text, strings.Join(l.names, ", "))
}

func (l *lowerer) binary(n *node, s scope) string {
	operator := n.tokens[0]
	for _, child := range n.children {
		// The grammar binds ^ tighter than &, and Python the other way round.
		if operator == "&" && child.kind == "binary_operator" && child.tokens[0] == "^" {
			return l.fail(n, "use parentheses to mix & and ^")
		}
	}
	switch {
	case operator == "@":
		return l.unsupported(n)
	case operator == "%" && strings.HasSuffix(n.children[0].unwrapped().kind, "string"):
		return l.fail(n, "conditions have no %% formatting; join text with + and str()")
	}
	return op("binary", strconv.Quote(operator), l.value(n.children[0], s), l.value(n.children[1], s))
}

// chain lowers the comparisons of n from the i-th on, evaluating each operand once and only if it is reached.
func (l *lowerer) chain(n *node, i int, left string, s scope) string {
	operators := comparisons(n)
	operator, right, last := operators[i], n.children[i+1].unwrapped(), i == len(operators)-1
	switch {
	case operator == "<>":
		return l.fail(n, "write != for <>")
	case strings.HasPrefix(operator, "is") && !singleton(right) && !singleton(n.children[i].unwrapped()):
		return l.fail(n, "`is` compares with None, True or False; use == for other values")
	case strings.HasSuffix(operator, "in") && last && lazy(right):
		found := l.each(right, s, func(item string) string { return is(op("compare", `"=="`, left, item)) })
		if operator == "not in" {
			return "(!" + found + ")"
		}
		return found
	}
	return l.let(l.value(right, s), func(right string) string {
		holds := is(op("compare", strconv.Quote(operator), left, right))
		if last {
			return holds
		}
		return "(" + holds + " && " + l.chain(n, i+1, right, s) + ")"
	})
}

// comparisons returns n's operators. The grammar gives each word of "not in" and "is not" that whole name.
func comparisons(n *node) []string {
	if len(n.tokens) == len(n.children)-1 {
		return n.tokens
	}
	var operators []string
	for i := 0; i < len(n.tokens); i += 1 + strings.Count(n.tokens[i], " ") {
		operators = append(operators, n.tokens[i])
	}
	return operators
}

func singleton(n *node) bool { return n.kind == "none" || n.kind == "true" || n.kind == "false" }

func (l *lowerer) subscript(n *node, s scope) string {
	if len(n.children) != 2 || slices.Contains(n.tokens, ",") {
		return l.fail(n, "give one index; write a tuple key in parentheses")
	}
	object, index := l.value(n.children[0], s), n.children[1]
	if index.kind != "slice" {
		return op("[]", object, l.value(index, s))
	}
	bounds, i := []string{object, "nil", "nil", "nil"}, 1
	for _, part := range index.children {
		if part.kind == ":" {
			i++
		} else {
			bounds[i] = l.value(part, s)
		}
	}
	return op("[:]", bounds...)
}

// each lowers a loop over an iterable, or over what a comprehension yields.
// The loop stops, and is true, at the first item for which body is true.
// A generator is inlined, so that like Python's it computes no item that is not asked for.
func (l *lowerer) each(n *node, s scope, body func(item string) string) string {
	if n = n.unwrapped(); n.kind == "generator_expression" {
		return l.clauses(n, 1, s, body)
	}
	return "any(Items(" + l.iterable(n, s) + "), " + l.let("#", body) + ")"
}

// iterable lowers a value that is about to be consumed whole.
func (l *lowerer) iterable(n *node, s scope) string {
	switch n = n.unwrapped(); {
	case n.kind == "generator_expression":
		return l.collect(n, s)
	case lazy(n):
		return l.call(n, s)
	}
	return l.value(n, s)
}

// lazy reports whether n makes an iterator, which conditions allow only where it is consumed.
func lazy(n *node) bool {
	return n.kind == "generator_expression" || n.kind == "call" && operations[n.children[0].text].lazy
}

func (l *lowerer) clauses(n *node, i int, s scope, body func(item string) string) string {
	if i == len(n.children) {
		return l.let(l.value(n.children[0], s), body)
	}
	clause := n.children[i]
	if clause.kind == "if_clause" {
		return "(" + is(l.value(clause.children[0], s)) + " && " + l.clauses(n, i+1, s, body) + ")"
	}
	if !slices.Equal(clause.tokens, []string{"for", "in"}) {
		return l.fail(clause, "a for clause takes one iterable; put the generator, or a tuple, in its own parentheses")
	}
	return l.each(clause.children[1], s, func(item string) string {
		inner := scope{}
		maps.Copy(inner, s)
		return l.bind(clause.children[0], item, inner, func() string { return l.clauses(n, i+1, inner, body) })
	})
}

// bind adds the names of a for clause's target to s, unpacking item as needed.
func (l *lowerer) bind(target *node, item string, s scope, rest func() string) string {
	switch {
	case target.kind == "identifier":
		s[target.text] = item
		return rest()
	case target.kind == "tuple_pattern" && len(target.children) == 1 && !slices.Contains(target.tokens, ","):
		return l.bind(target.children[0], item, s, rest)
	case target.kind != "pattern_list" && target.kind != "tuple_pattern" && target.kind != "list_pattern":
		return l.unsupported(target)
	}
	return l.let(op("unpack", item, strconv.Itoa(len(target.children))), func(parts string) string {
		var from func(i int) string
		from = func(i int) string {
			if i == len(target.children) {
				return rest()
			}
			return l.bind(target.children[i], fmt.Sprintf("%s[%d]", parts, i), s, func() string { return from(i + 1) })
		}
		return from(0)
	})
}

// collect lowers a comprehension to the list of what it yields.
func (l *lowerer) collect(n *node, s scope) string {
	return l.let(op("start"), func(yielded string) string {
		loop := l.clauses(n, 1, s, func(item string) string { return "!" + is(op("yield", yielded, item)) })
		return l.let(loop, func(string) string { return op("yielded", yielded) })
	})
}
