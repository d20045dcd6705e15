package draft

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// find returns the member that a reader takes for key, which is the last, or -1.
func find(object *hujson.Object, key string) int {
	for i, m := range slices.Backward(object.Members) {
		if strings.EqualFold(m.Name.Value.(hujson.Literal).String(), key) {
			return i
		}
	}
	return -1
}

func get(object *hujson.Object, path string) *hujson.Value {
	key, rest, nested := strings.Cut(path, ".")
	i := find(object, key)
	if i < 0 {
		return nil
	}
	value := &object.Members[i].Value
	if !nested {
		return value
	}
	if inner, ok := value.Value.(*hujson.Object); ok {
		return get(inner, rest)
	}
	return nil
}

// indentOf returns what starts the line of each member of the outermost object.
func indentOf(top *hujson.Object) string {
	if len(top.Members) == 0 {
		return "\n  "
	}
	return lastLine(top.Members[len(top.Members)-1].Name.BeforeExtra)
}

// lastLine returns the last newline of extra with the blanks after it, or "".
func lastLine(extra hujson.Extra) string {
	i := strings.LastIndexByte(string(extra), '\n')
	if i < 0 {
		return ""
	}
	line := string(extra[i+1:])
	return "\n" + line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

const blanks = " \t\n"

// comments returns extra without its last blanks.
func comments(extra hujson.Extra) string { return strings.TrimRight(string(extra), blanks) }

// prepend puts comments before extra, so that a line comment still ends.
func prepend(comments string, extra hujson.Extra) hujson.Extra {
	if comments != "" && !strings.HasPrefix(string(extra), "\n") {
		comments += "\n"
	}
	return hujson.Extra(comments + string(extra))
}

// set gives path a value, or with nil removes it. A new member starts with indent, unless the object has its own.
func set(object *hujson.Object, path string, value hujson.ValueTrimmed, indent string) {
	key, rest, nested := strings.Cut(path, ".")
	i := find(object, key)
	if nested {
		inner := &hujson.Object{}
		if i >= 0 && object.Members[i].Value.Value.Kind() == '{' {
			inner = object.Members[i].Value.Value.(*hujson.Object)
		}
		set(inner, rest, value, "")
		value = inner
	}
	switch {
	case value == nil:
		for ; i >= 0; i = find(object, key) {
			remove(object, i)
		}
	case i >= 0:
		object.Members[i].Value.Value = value
	default:
		add(object, key, value, indent)
	}
}

// add appends a member, after any comment that ends the last one's line.
func add(object *hujson.Object, key string, value hujson.ValueTrimmed, indent string) {
	m := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(key)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value}}
	kept := comments(object.AfterExtra)
	object.AfterExtra = object.AfterExtra[len(kept):]
	if n := len(object.Members); n > 0 {
		last := object.Members[n-1]
		if indent = lastLine(last.Name.BeforeExtra); indent == "" {
			indent = " "
		}
		if last.Value.AfterExtra != nil { // a trailing comma
			m.Value.AfterExtra = hujson.Extra{}
		}
	} else if indent != "" {
		object.AfterExtra = hujson.Extra("\n")
	}
	m.Name.BeforeExtra = prepend(kept, hujson.Extra(indent))
	object.Members = append(object.Members, m)
}

// remove deletes a member, with its line if it has one to itself. The comments and blank lines around it stay.
func remove(object *hujson.Object, i int) {
	m, next := object.Members[i], &object.AfterExtra
	object.Members = slices.Delete(object.Members, i, i+1)
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 {
		last := &object.Members[i-1].Value
		if m.Value.AfterExtra != nil { // a trailing comma stays one
			last.AfterExtra = append(hujson.Extra{}, last.AfterExtra...)
		} else {
			m.Name.BeforeExtra, last.AfterExtra = slices.Concat(hujson.Extra(emptied(string(last.AfterExtra))), m.Name.BeforeExtra), nil
		}
	}
	for _, inner := range []hujson.Extra{m.Value.AfterExtra, m.Value.BeforeExtra, m.Name.AfterExtra} {
		*next = prepend(comments(inner), *next)
	}
	before := string(m.Name.BeforeExtra)
	sameLine, below := split(*next)
	switch endsLine := strings.HasPrefix(below, "\n"); {
	case endsLine && emptied(sameLine) == "":
		*next = hujson.Extra(strings.TrimSuffix(strings.TrimRight(before, " \t"), "\n") + below)
	case endsLine || i < len(object.Members) || strings.Contains(before, "\n"): // what follows it takes its place
		*next = hujson.Extra(before + strings.TrimLeft(string(*next), " \t"))
	default:
		*next = hujson.Extra(comments(m.Name.BeforeExtra) + string(*next))
	}
}
