package cond

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// absent stands for an optional argument that was not given.
type absent struct{}

// call lowers a call of a built-in function or of a method.
func (l *lowerer) call(n *node, s scope) string {
	callee, args := n.children[0], n.children[1].children
	if n.children[1].kind == "generator_expression" {
		args = n.children[1:]
	}
	name := callee.text
	var lowered []string
	if callee.kind == "attribute" {
		name, lowered = "."+callee.children[1].text, []string{l.value(callee.children[0], s)}
	}
	spec := operations[name]
	if _, shadowed := s[name]; spec.params == "" || shadowed {
		if callee.kind == "attribute" {
			return l.fail(callee.children[1], "unknown method %q; the methods are %s", name[1:], callable(true))
		}
		return l.fail(n, "unknown function %q; the functions are %s", name, callable(false))
	}
	if name == "min" || name == "max" {
		if len(args) > 1 && args[1].kind != "keyword_argument" {
			args = []*node{{kind: "tuple", children: args}}
		}
	}
	if name == "zip" {
		for _, arg := range args {
			lowered = append(lowered, l.iterable(arg, s))
		}
		return op(name, lowered...)
	}
	params := spec.parameters()
	args, ok := match(params, args)
	if !ok {
		return l.fail(n, "wrong arguments; conditions call it as %s%s", strings.TrimPrefix(name, "."), spec.params)
	}
	if spec.run == nil {
		return l.special(name, args, s)
	}
	for i, arg := range args {
		switch {
		case arg == nil:
			lowered = append(lowered, l.constant(absent{}))
		case params[i].name == "iterable":
			lowered = append(lowered, l.iterable(arg, s))
		default:
			lowered = append(lowered, l.value(arg, s))
		}
	}
	return op(name, lowered...)
}

// special lowers the functions that do not simply evaluate their arguments.
func (l *lowerer) special(name string, args []*node, s scope) string {
	switch name {
	case "any":
		return l.each(args[0], s, is)
	case "all":
		return "(!" + l.each(args[0], s, func(item string) string { return "!" + is(item) }) + ")"
	case "isinstance":
		classes := []*node{args[1].unwrapped()}
		if classes[0].kind == "tuple" {
			classes = classes[0].children
		}
		lowered := []string{l.value(args[0], s)}
		for _, class := range classes {
			if !slices.Contains([]string{"bool", "int", "float", "str", "list", "tuple", "set", "dict"}, class.text) {
				return l.fail(class, "isinstance takes bool, int, float, str, list, tuple, set, dict, or a tuple of them")
			}
			lowered = append(lowered, strconv.Quote(class.text))
		}
		return op("instance of", lowered...)
	}
	if !lazy(args[0].unwrapped()) {
		return l.fail(args[0], "next takes a generator, such as (x for x in items)")
	}
	fallback := l.constant(absent{})
	if args[1] != nil {
		fallback = l.value(args[1], s)
	}
	return l.let(fallback, func(fallback string) string {
		return l.let(op("start"), func(yielded string) string {
			loop := l.each(args[0], s, func(item string) string { return is(op("yield", yielded, item)) })
			return l.let(loop, func(string) string { return op("first", op("yielded", yielded), fallback) })
		})
	})
}

type parameter struct {
	name                          string
	optional, positional, keyword bool
}

// parameters reads o.params, where / and * mean what they do in a Python signature.
func (o operation) parameters() []parameter {
	var params []parameter
	keyword, positional := !strings.Contains(o.params, "/"), true
	for _, field := range strings.FieldsFunc(o.params, func(r rune) bool { return strings.ContainsRune("(, )", r) }) {
		switch name, _, optional := strings.Cut(field, "="); name {
		case "/":
			keyword = true
		case "*":
			positional = false
		default:
			params = append(params, parameter{name, optional, positional, keyword})
		}
	}
	return params
}

// match returns the argument of each parameter, nil for those left out.
func match(params []parameter, args []*node) ([]*node, bool) {
	matched := make([]*node, len(params))
	named := false
	for i, arg := range args {
		if arg.kind == "keyword_argument" {
			named = true
			i = slices.IndexFunc(params, func(p parameter) bool { return p.keyword && p.name == arg.children[0].text })
			arg = arg.children[1]
		} else if named || i >= len(params) || !params[i].positional {
			return nil, false
		}
		if i < 0 || matched[i] != nil {
			return nil, false
		}
		matched[i] = arg
	}
	for i, p := range params {
		if matched[i] == nil && !p.optional {
			return nil, false
		}
	}
	return matched, true
}

// callable lists the methods, or the functions.
func callable(methods bool) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		if bare, method := strings.CutPrefix(name, "."); method == methods && operations[name].params != "" {
			names = append(names, bare)
		}
	}
	return strings.Join(names, ", ")
}
