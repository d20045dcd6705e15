package cond

import (
	"slices"
	"strings"
	"unicode/utf8"
)

func (m *machine) binary(operator string, a, b any) any {
	x, aIsInt := asInt(a)
	y, bIsInt := asInt(b)
	bitwise := strings.ContainsAny(operator, "&|^<>")
	isView := func(v any) bool { return className(v) != "set" && setLike(v) }
	switch class, same := className(a), className(a) == className(b); {
	case same && class == "bool" && strings.ContainsAny(operator, "&|^"):
		return truth(m.intArithmetic(operator, x, y))
	case aIsInt && bIsInt:
		return m.intArithmetic(operator, x, y)
	case isNumber(a) && isNumber(b) && !bitwise:
		return m.floatArithmetic(operator, asFloat(a), asFloat(b))
	case operator == "+" && same && class == "str":
		m.spendText(len(a.(string)) + len(b.(string)))
		return a.(string) + b.(string)
	case operator == "+" && same && isSequence(a):
		return like(a, slices.Concat(m.items(a), m.items(b)))
	case operator == "*" && isSequence(a) && bIsInt:
		return m.repeat(a, index(b))
	case operator == "*" && isSequence(b) && aIsInt:
		return m.repeat(b, index(a))
	case operator == "|" && same && class == "dict":
		return m.newDict(list(slices.Concat(m.pairs(a.(*dict)), m.pairs(b.(*dict)))))
	case strings.ContainsAny(operator, "-&|^") && (same && class == "set" || slices.ContainsFunc([]any{a, b}, isView)):
		return m.combine(operator, a, b)
	case operator == "%" && class == "str":
		raise("TypeError", "conditions have no %% formatting")
	}
	raise("TypeError", "unsupported operand types for %s: '%s' and '%s'", operator, className(a), className(b))
	return nil
}

func isSequence(v any) bool {
	switch v.(type) {
	case string, list, tuple:
		return true
	}
	return false
}

// like returns items as a sequence of the same class as model.
func like(model any, items []any) any {
	switch model := model.(type) {
	case string:
		var b strings.Builder
		for _, item := range items {
			b.WriteString(item.(string))
		}
		return b.String()
	case tuple:
		return tuple(items)
	case view:
		return view{class: model.class, items: items}
	}
	return list(items)
}

func (m *machine) repeat(v any, times int) any {
	times = max(0, min(times, 32*maxWork))
	if s, ok := v.(string); ok {
		m.spendText(len(s) * times)
		return strings.Repeat(s, times)
	}
	items := m.items(v)
	m.spend(len(items) * times)
	return like(v, slices.Repeat(items, times))
}

// combine applies a set operator to two iterables.
func (m *machine) combine(operator string, a, b any) set {
	left, right := m.newSet(m.items(a)), m.newSet(m.items(b))
	return m.newSet(slices.DeleteFunc(slices.Concat(left.keys, right.keys), func(item any) bool {
		both := m.contains(left, item) && m.contains(right, item)
		if operator == "-" {
			return m.contains(right, item)
		}
		return operator == "&" && !both || operator == "^" && both
	}))
}

func (m *machine) pairs(d *dict) []any {
	m.spend(4 * len(d.keys))
	pairs := make([]any, len(d.keys))
	for i, key := range d.keys {
		pairs[i] = tuple{key, d.values[i]}
	}
	return pairs
}

func (m *machine) newDict(from any) *dict {
	if d, ok := from.(*dict); ok {
		return d
	}
	d := &dict{}
	for _, item := range m.items(from) {
		pair := m.unpack(item, 2)
		m.store(d, pair[0], pair[1])
	}
	return d
}

func (m *machine) unpack(v any, n int) []any {
	items := m.items(v)
	if len(items) != n {
		raise("ValueError", "cannot unpack %d values into %d names", len(items), n)
	}
	return items
}

func (m *machine) length(v any) int {
	if s, ok := v.(string); ok {
		m.spendText(len(s))
		return utf8.RuneCountInString(s)
	}
	items, ok := members(v)
	if !ok {
		raise("TypeError", "object of type '%s' has no len()", className(v))
	}
	return len(items)
}

// indexed returns the length of a sequence, and a way to its items.
func (m *machine) indexed(v any) (int, func(int) any) {
	if s, ok := v.(string); ok {
		m.spendText(4 * len(s))
		runes := []rune(s)
		return len(runes), func(i int) any { return string(runes[i]) }
	}
	if !isSequence(v) && className(v) != "range" {
		raise("TypeError", "'%s' object is not subscriptable", className(v))
	}
	items, _ := members(v)
	return len(items), func(i int) any { return items[i] }
}

func (m *machine) item(v, key any) any {
	if d, ok := v.(*dict); ok {
		value, found := m.lookup(d, key)
		if !found {
			raise("KeyError", "%s", brief(key))
		}
		return value
	}
	n, at := m.indexed(v)
	i := index(key)
	if i < -n || i >= n {
		raise("IndexError", "%s index out of range", className(v))
	}
	return at((i + n) % n)
}

// bound places a slice's bound within [low, high], counting a negative one from the end.
func bound(v any, fallback, n, low, high int) int {
	if !given(v) {
		return fallback
	}
	i := index(v)
	if i < 0 {
		i += n
	}
	return max(low, min(i, high))
}

func (m *machine) slice(v, from, to, by any) any {
	n, at := m.indexed(v)
	step := 1
	if given(by) {
		step = index(by)
	}
	start, stop := bound(from, 0, n, 0, n), bound(to, n, n, 0, n)
	if step < 0 {
		start, stop = bound(from, n-1, n, -1, n-1), bound(to, -1, n, -1, n-1)
	}
	return like(v, m.stride(start, stop, step, at))
}

func (m *machine) stride(start, stop, step int, at func(int) any) []any {
	if step == 0 {
		raise("ValueError", "the step cannot be zero")
	}
	m.spend(2 * max(0, (stop-start)/step))
	var items []any
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		items = append(items, at(i))
	}
	return items
}
