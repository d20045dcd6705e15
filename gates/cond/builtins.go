package cond

import (
	"slices"
	"strings"
)

func first(items []any, fallback any) any {
	if len(items) > 0 {
		return items[0]
	}
	if _, ok := fallback.(absent); ok {
		raise("ValueError", "there are no items, and no default")
	}
	return fallback
}

func extreme(operator string) operation {
	return operation{params: "(iterable, /, *, default=...)", run: func(m *machine, a []any) any {
		items := m.items(a[0])
		best := first(items, a[1])
		for i, item := range items {
			if i > 0 && m.compare(operator, item, best) {
				best = item
			}
		}
		return best
	}}
}

func sorted(m *machine, a []any) any {
	items := slices.Clone(m.items(a[0]))
	slices.SortStableFunc(items, func(x, y any) int {
		if truth(a[1]) {
			x, y = y, x
		}
		if m.compare("<", x, y) {
			return -1
		}
		return 0
	})
	return list(items)
}

func newRange(m *machine, a []any) any {
	start, stop := a[0], a[1]
	if _, ok := stop.(absent); ok {
		start, stop = newInt(0), a[0]
	}
	span := index(m.binary("-", stop, start))
	items := m.stride(0, span, index(or(a[2], newInt(1))), func(i int) any { return m.binary("+", start, newInt(i)) })
	return view{class: "range", items: items}
}

func reversed(m *machine, a []any) any {
	if _, ok := a[0].(set); ok {
		raise("TypeError", "'set' object is not reversible")
	}
	items := slices.Clone(m.items(a[0]))
	slices.Reverse(items)
	return list(items)
}

func enumerate(m *machine, a []any) any {
	start := or(a[1], newInt(0))
	index(start)
	var pairs list
	for i, item := range m.items(a[0]) {
		m.spend(4)
		pairs = append(pairs, tuple{m.binary("+", start, newInt(i)), item})
	}
	return pairs
}

func zip(m *machine, a []any) any {
	var rows list
	for column, iterable := range a {
		items := m.items(iterable)
		m.spend(2 * len(items))
		if column == 0 {
			rows = slices.Repeat(list{tuple{}}, len(items))
		}
		rows = rows[:min(len(rows), len(items))]
		for i, row := range rows {
			rows[i] = append(row.(tuple), items[i])
		}
	}
	return rows
}

func toInt(m *machine, a []any) any {
	v := or(a[0], false)
	if s, ok := v.(string); ok {
		m.spend(len(s))
		return parseInt(s)
	}
	if i, ok := asInt(v); ok {
		return i
	}
	return truncate(asFloat(v))
}

func toFloat(m *machine, a []any) any {
	s, ok := a[0].(string)
	if !ok {
		return asFloat(or(a[0], 0.0))
	}
	m.spend(len(s))
	f, ok := parseFloat(asciiNumber(s))
	if !ok {
		raise("ValueError", "could not convert string to float: %s", brief(s))
	}
	return f
}

func toText(m *machine, a []any) any {
	if s, ok := or(a[0], "").(string); ok {
		return s
	}
	return m.repr(a[0])
}

// searchable returns the items of a receiver of count or index.
func (m *machine) searchable(v any) []any {
	if !isSequence(v) && className(v) != "range" {
		raise("AttributeError", "a method of str and list was called on '%s'", className(v))
	}
	return m.items(v)
}

func count(m *machine, a []any) any {
	if s, ok := a[0].(string); ok {
		m.spendText(len(s))
		return newInt(strings.Count(s, asText(a[1])))
	}
	n := 0
	for _, item := range m.searchable(a[0]) {
		if m.equal(item, a[1]) {
			n++
		}
	}
	return newInt(n)
}

func position(m *machine, a []any) any {
	var i int
	if s, ok := a[0].(string); ok {
		m.spendText(len(s))
		i = find(s, []any{a[1], nil, nil}, strings.Index)
	} else {
		i = slices.IndexFunc(m.searchable(a[0]), func(item any) bool { return m.equal(item, a[1]) })
	}
	if i < 0 {
		raise("ValueError", "%s is not in the %s", brief(a[1]), className(a[0]))
	}
	return newInt(i)
}

// intersection looks no further once it has all of s, as Python's does.
func intersection(m *machine, s set, other any) any {
	both := set{&dict{}}
	for _, item := range m.items(other) {
		if m.contains(s.dict, item) {
			if m.store(both.dict, item, nil); len(both.keys) == len(s.keys) {
				break
			}
		}
	}
	return both
}
