package cond

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

func (m *machine) compare(operator string, a, b any) bool {
	switch operator {
	case "==", "!=":
		return m.equal(a, b) == (operator == "==")
	case "in", "not in":
		return m.contains(b, a) == (operator == "in")
	case "is", "is not": // one side is None, True or False
		return (className(a) == className(b) && a == b) == (operator == "is")
	}
	sign, ordered := m.order(operator, a, b)
	return ordered && strings.Contains(operator, [...]string{"<", "=", ">"}[1+cmp.Compare(sign, 0)])
}

func (m *machine) equal(a, b any) bool {
	m.spend(1)
	switch {
	case isNumber(a) && isNumber(b):
		sign, ordered := orderNumbers(a, b)
		return ordered && sign == 0
	case setLike(a) && setLike(b):
		return m.length(a) == m.length(b) && m.subset(a, b)
	case className(a) != className(b) || className(a) == "dict_values":
		return false
	}
	switch a := a.(type) {
	case string:
		m.spendText(min(len(a), len(b.(string))))
		return a == b
	case *dict:
		other := b.(*dict)
		if len(a.keys) != len(other.keys) {
			return false
		}
		for i, key := range a.keys {
			if value, ok := m.lookup(other, key); !ok || !m.equal(a.values[i], value) {
				return false
			}
		}
		return true
	}
	left, _ := members(a)
	right, _ := members(b)
	return slices.EqualFunc(left, right, m.equal)
}

// order gives the sign of a against b. NaN, and sets of which neither holds the other, are not ordered.
func (m *machine) order(operator string, a, b any) (sign int, ordered bool) {
	m.spend(1)
	switch class := className(a); {
	case isNumber(a) && isNumber(b):
		return orderNumbers(a, b)
	case setLike(a) && setLike(b):
		if sign = m.length(a) - m.length(b); sign > 0 {
			a, b = b, a
		}
		return sign, m.subset(a, b)
	case class != className(b):
	case class == "str":
		m.spendText(min(len(a.(string)), len(b.(string))))
		return strings.Compare(a.(string), b.(string)), true
	case class == "list" || class == "tuple":
		left, _ := members(a)
		right, _ := members(b)
		for i := range min(len(left), len(right)) {
			if !m.equal(left[i], right[i]) {
				return m.order(operator, left[i], right[i])
			}
		}
		return len(left) - len(right), true
	}
	raise("TypeError", "'%s' not supported between instances of '%s' and '%s'", operator, className(a), className(b))
	return 0, false
}

// orderNumbers compares exactly, also an int with a float that cannot hold it.
func orderNumbers(a, b any) (sign int, ordered bool) {
	var exact [2]big.Float
	for i, v := range []any{a, b} {
		if n, ok := asInt(v); ok {
			exact[i].SetInt(n)
		} else if math.IsNaN(v.(float64)) {
			return 0, false
		} else {
			exact[i].SetFloat64(v.(float64))
		}
	}
	return exact[0].Cmp(&exact[1]), true
}

func setLike(v any) bool {
	class := className(v)
	return class == "set" || class == "dict_keys" || class == "dict_items"
}

func (m *machine) subset(a, b any) bool {
	return !slices.ContainsFunc(m.items(a), func(item any) bool { return !m.contains(b, item) })
}

func (m *machine) contains(container, item any) bool {
	switch c := container.(type) {
	case string:
		part, ok := item.(string)
		if !ok {
			raise("TypeError", "'in <string>' requires string as left operand, not %s", className(item))
		}
		m.spendText(len(c))
		return strings.Contains(c, part)
	case *dict:
		_, ok := m.lookup(c, item)
		return ok
	case set:
		return className(item) != "set" && m.contains(c.dict, item)
	case view:
		switch c.class {
		case "dict_keys":
			return m.contains(c.of, item)
		case "dict_items":
			pair, _ := item.(tuple)
			if len(pair) != 2 {
				return false
			}
			value, ok := m.lookup(c.of, pair[0])
			return ok && m.equal(value, pair[1])
		}
	}
	items, ok := members(container)
	if !ok {
		raise("TypeError", "argument of type '%s' is not iterable", className(container))
	}
	return slices.ContainsFunc(items, func(v any) bool { return m.equal(v, item) })
}
