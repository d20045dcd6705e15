package cond

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// A Python value is nil, bool, *big.Int, float64, string, or one of these. None is ever changed.
type (
	list  []any
	tuple []any
	// dict keeps the order of insertion.
	dict struct {
		keys, values []any
		index        map[string]int // by hashKey
	}
	set struct{ *dict }
	// view is a range, or a dict's keys, values or items.
	view struct {
		class string
		items []any
		of    *dict
	}
)

func newInt(n int) *big.Int { return big.NewInt(int64(n)) }

func className(v any) string {
	switch v := v.(type) {
	case bool:
		return "bool"
	case *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case list:
		return "list"
	case tuple:
		return "tuple"
	case *dict:
		return "dict"
	case set:
		return "set"
	case view:
		return v.class
	}
	return "NoneType"
}

// members returns what iterating a container yields.
func members(v any) ([]any, bool) {
	switch v := v.(type) {
	case list:
		return v, true
	case tuple:
		return v, true
	case *dict:
		return v.keys, true
	case set:
		return v.keys, true
	case view:
		return v.items, true
	}
	return nil, false
}

func truth(v any) bool {
	switch v := v.(type) {
	case bool:
		return v
	case *big.Int:
		return v.Sign() != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	}
	items, _ := members(v)
	return len(items) > 0
}

// items iterates v, paying for each item.
func (m *machine) items(v any) []any {
	if s, ok := v.(string); ok {
		m.spend(len(s))
		return textItems(strings.Split(s, ""))
	}
	items, ok := members(v)
	if !ok {
		raise("TypeError", "'%s' object is not iterable", className(v))
	}
	m.spend(len(items))
	return items
}

func textItems(parts []string) list {
	items := make(list, len(parts))
	for i, part := range parts {
		items[i] = part
	}
	return items
}

// hashKey returns a text that is the same for exactly the values that are equal.
func (m *machine) hashKey(v any) string {
	m.spend(1)
	switch v := v.(type) {
	case nil:
		return "None"
	case string:
		m.spendText(len(v))
		return textKey(v)
	case tuple:
		var b strings.Builder
		for _, item := range v {
			key := m.hashKey(item)
			m.spendText(len(key))
			b.WriteString(strconv.Itoa(len(key)) + ":" + key)
		}
		return "(" + b.String()
	case float64:
		if v != math.Trunc(v) || math.IsInf(v, 0) {
			return floatText(v)
		}
		return m.hashKey(truncate(v))
	}
	i, ok := asInt(v)
	if !ok {
		raise("TypeError", "unhashable type: '%s'", className(v))
	}
	m.spend(len(i.Bits()))
	return i.Text(16)
}

func textKey(s string) string { return "'" + s }

func (d *dict) put(hash string, key, value any) {
	if i, ok := d.index[hash]; ok {
		d.values[i] = value
		return
	}
	if d.index == nil {
		d.index = map[string]int{}
	}
	d.index[hash] = len(d.keys)
	d.keys, d.values = append(d.keys, key), append(d.values, value)
}

func (m *machine) store(d *dict, key, value any) {
	m.spend(4) // an entry takes the memory of several items
	d.put(m.hashKey(key), key, value)
}

func (m *machine) lookup(d *dict, key any) (any, bool) {
	if i, ok := d.index[m.hashKey(key)]; ok {
		return d.values[i], true
	}
	return nil, false
}

func (m *machine) newSet(items []any) set {
	s := set{&dict{}}
	for _, item := range items {
		m.store(s.dict, item, nil)
	}
	return s
}

func fromGo(v any) any {
	switch v := v.(type) {
	case nil, bool, float64, string:
		return v
	case int:
		return newInt(v)
	case []string:
		return textItems(v)
	}
	data, err := json.Marshal(v)
	if err != nil {
		raise("ValueError", "%v", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return fromJSON(decoder)
}

// fromJSON reads the next value of valid JSON as Python's json module does.
func fromJSON(decoder *json.Decoder) any {
	next := func() json.Token {
		token, err := decoder.Token()
		if err != nil {
			raise("ValueError", "%v", err)
		}
		return token
	}
	switch token := next().(type) {
	case json.Number:
		if len(token) < maxIntBits/4 && !strings.ContainsAny(string(token), ".eE") {
			return parseInt(string(token))
		}
		f, _ := parseFloat(string(token)) // JSON's numbers are among Python's
		return f
	case json.Delim:
		items, d := list{}, &dict{}
		for decoder.More() {
			if token == '[' {
				items = append(items, fromJSON(decoder))
			} else {
				key := next().(string)
				d.put(textKey(key), key, fromJSON(decoder))
			}
		}
		if next() == json.Delim(']') {
			return items
		}
		return d
	default:
		return token
	}
}
