package cond

import (
	"slices"
	"strings"
	"unicode"
)

// operation is something that a lowered condition calls.
type operation struct {
	// params is the Python signature, and is empty for what only the lowerer may call.
	// A parameter named iterable also takes a generator.
	params string
	// lazy marks a function that returns an iterator in Python.
	lazy bool
	// run gets a method's receiver first. It is nil where lowerer.special does the work.
	run func(m *machine, a []any) any
}

// given reports whether an argument that defaults to None has another value.
func given(v any) bool { return or(v, nil) != nil }

func or(v, fallback any) any {
	if _, ok := v.(absent); ok {
		return fallback
	}
	return v
}

func receiver[T any](v any, class string) T {
	t, ok := v.(T)
	if !ok {
		raise("AttributeError", "a method of %s was called on '%s'", class, className(v))
	}
	return t
}

// operations holds the operators, then the functions, then the methods, whose names start with a dot.
var operations = map[string]operation{
	"unary":   {run: func(m *machine, a []any) any { return m.unary(a[0].(string), a[1]) }},
	"binary":  {run: func(m *machine, a []any) any { return m.binary(a[0].(string), a[1], a[2]) }},
	"compare": {run: func(m *machine, a []any) any { return m.compare(a[0].(string), a[1], a[2]) }},
	"[]":      {run: func(m *machine, a []any) any { return m.item(a[0], a[1]) }},
	"[:]":     {run: func(m *machine, a []any) any { return m.slice(a[0], a[1], a[2], a[3]) }},
	"(,)":     {run: func(m *machine, a []any) any { return tuple(slices.Clone(m.items(tuple(a)))) }},
	"unpack":  {run: func(m *machine, a []any) any { return m.unpack(a[0], a[1].(int)) }},
	"start":   {run: func(*machine, []any) any { return new(list) }},
	"yielded": {run: func(_ *machine, a []any) any { return *a[0].(*list) }},
	"yield": {run: func(_ *machine, a []any) any {
		*a[0].(*list) = append(*a[0].(*list), a[1])
		return true
	}},
	"first": {run: func(_ *machine, a []any) any { return first(a[0].(list), a[1]) }},
	"instance of": {run: func(_ *machine, a []any) any {
		return slices.Contains(a[1:], any(className(a[0]))) || className(a[0]) == "bool" && slices.Contains(a[1:], "int")
	}},

	"any":        {params: "(iterable, /)"},
	"all":        {params: "(iterable, /)"},
	"next":       {params: "(iterable, default=..., /)"},
	"isinstance": {params: "(value, class, /)"},
	"len":        {params: "(value, /)", run: func(m *machine, a []any) any { return newInt(m.length(a[0])) }},
	"abs":        {params: "(number, /)", run: func(m *machine, a []any) any { return m.unary("abs", a[0]) }},
	"round":      {params: "(number, ndigits=None)", run: func(m *machine, a []any) any { return m.round(a[0], a[1]) }},
	"sum":        {params: "(iterable, /, start=0)", run: func(m *machine, a []any) any { return m.sum(m.items(a[0]), or(a[1], newInt(0))) }},
	"min":        extreme("<"),
	"max":        extreme(">"),
	"sorted":     {params: "(iterable, /, *, reverse=False)", run: sorted},
	"range":      {params: "(start_or_stop, stop=..., step=1, /)", run: newRange},
	"reversed":   {params: "(sequence, /)", lazy: true, run: reversed},
	"enumerate":  {params: "(iterable, start=0)", lazy: true, run: enumerate},
	"zip":        {params: "(*iterables)", lazy: true, run: zip},
	"bool":       {params: "(value=False, /)", run: func(_ *machine, a []any) any { return truth(a[0]) }},
	"int":        {params: "(value=0, /)", run: toInt},
	"float":      {params: "(value=0.0, /)", run: toFloat},
	"str":        {params: "(value='', /)", run: toText},
	"list":       {params: "(iterable=..., /)", run: func(m *machine, a []any) any { return list(m.items(or(a[0], list{}))) }},
	"tuple":      {params: "(iterable=..., /)", run: func(m *machine, a []any) any { return tuple(m.items(or(a[0], list{}))) }},
	"set":        {params: "(iterable=..., /)", run: func(m *machine, a []any) any { return m.newSet(m.items(or(a[0], list{}))) }},
	"dict":       {params: "(iterable=..., /)", run: func(m *machine, a []any) any { return m.newDict(or(a[0], list{})) }},

	".get": {params: "(key, default=None, /)", run: func(m *machine, a []any) any {
		if value, ok := m.lookup(receiver[*dict](a[0], "dict"), a[1]); ok {
			return value
		}
		return or(a[2], nil)
	}},
	".keys":   viewing("dict_keys", func(_ *machine, d *dict) []any { return d.keys }),
	".values": viewing("dict_values", func(_ *machine, d *dict) []any { return d.values }),
	".items":  viewing("dict_items", (*machine).pairs),

	".union":        onSet(func(m *machine, a set, b any) any { return m.combine("|", a, b) }),
	".intersection": onSet(intersection),
	".difference":   onSet(func(m *machine, a set, b any) any { return m.combine("-", a, b) }),
	".issubset":     onSet(func(m *machine, a set, b any) any { return m.subset(a, m.newSet(m.items(b))) }),
	".issuperset":   onSet(func(m *machine, a set, b any) any { return m.subset(b, a.dict) }),
	".isdisjoint": onSet(func(m *machine, a set, b any) any {
		return !slices.ContainsFunc(m.items(b), func(item any) bool { return m.contains(a.dict, item) })
	}),

	".count":        {params: "(value, /)", run: count},
	".index":        {params: "(value, /)", run: position},
	".lower":        converting(lower),
	".upper":        converting(upper),
	".casefold":     converting(fold),
	".capitalize":   converting(capitalize),
	".title":        converting(title),
	".strip":        trimming(strings.TrimFunc),
	".lstrip":       trimming(strings.TrimLeftFunc),
	".rstrip":       trimming(strings.TrimRightFunc),
	".removeprefix": removing(strings.TrimPrefix),
	".removesuffix": removing(strings.TrimSuffix),
	".startswith":   matching(strings.HasPrefix),
	".endswith":     matching(strings.HasSuffix),
	".find":         finding(strings.Index),
	".rfind":        finding(strings.LastIndex),
	".partition":    onText("(sep, /)", partition),
	".rpartition":   onText("(sep, /)", rpartition),
	".split":        onText("(sep=None, maxsplit=-1)", split),
	".rsplit":       onText("(sep=None, maxsplit=-1)", rsplit),
	".splitlines":   onText("()", splitLines),
	".replace":      onText("(old, new, /, count=-1)", replace),
	".join":         onText("(iterable, /)", join),
	".isalpha":      every(anyRune, unicode.IsLetter),
	".isalnum":      every(anyRune, isAlnum),
	".isdecimal":    every(anyRune, unicode.IsDigit),
	".isdigit":      every(anyRune, isDigit),
	".isnumeric":    every(anyRune, unicode.IsNumber),
	".isspace":      every(anyRune, isSpace),
	".islower":      every(isCased, isLower),
	".isupper":      every(isCased, isUpper),
}

func viewing(class string, items func(*machine, *dict) []any) operation {
	return operation{params: "()", run: func(m *machine, a []any) any {
		d := receiver[*dict](a[0], "dict")
		return view{class, items(m, d), d}
	}}
}

func onSet(run func(m *machine, a set, b any) any) operation {
	return operation{params: "(iterable, /)", run: func(m *machine, a []any) any {
		return run(m, receiver[set](a[0], "set"), a[1])
	}}
}
