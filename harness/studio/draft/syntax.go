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

// comments returns extra without its last blanks.
func comments(extra hujson.Extra) string { return strings.TrimRight(string(extra), " \t\n") }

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

// remove deletes a member, and leaves the comments around it.
func remove(object *hujson.Object, i int) {
	m, next := object.Members[i], &object.AfterExtra
	object.Members = slices.Delete(object.Members, i, i+1)
	if i < len(object.Members) {
		next = &object.Members[i].Name.BeforeExtra
	} else if i > 0 && m.Value.AfterExtra == nil && comments(object.Members[i-1].Value.AfterExtra) == "" {
		object.Members[i-1].Value.AfterExtra = nil // no trailing comma
	}
	for _, extra := range []hujson.Extra{m.Value.AfterExtra, m.Value.BeforeExtra, m.Name.AfterExtra, m.Name.BeforeExtra} {
		*next = prepend(comments(extra), *next)
	}
}

// item is an element of a list, with the comments that move with it: those above it, and that at the end of its line.
type item struct {
	above, after string
	value        hujson.Value
}

// split divides what lies between two elements at its first line's end.
func split(extra hujson.Extra) (sameLine, below string) {
	first, rest, found := strings.Cut(string(extra), "\n")
	if !found || strings.LastIndex(first, "/*") > strings.LastIndex(first, "*/") {
		return "", strings.TrimSpace(string(extra))
	}
	return strings.TrimSpace(first), strings.TrimSpace(rest)
}

// itemsOf returns the elements of a list, or a value that stands alone.
func itemsOf(list *hujson.Value) (items []item) {
	if list == nil {
		return nil
	}
	array, ok := list.Value.(*hujson.Array)
	if !ok {
		return []item{{value: hujson.Value{Value: list.Value}}}
	}
	for i, element := range array.Elements {
		sameLine, above := split(element.BeforeExtra)
		if i > 0 {
			items[i-1].after = sameLine
		}
		if before := strings.TrimSpace(string(element.AfterExtra)); before != "" { // between the element and its comma
			above = strings.TrimSpace(above + "\n" + before)
		}
		items = append(items, item{above: above, value: hujson.Value{Value: element.Value}})
	}
	if len(items) > 0 {
		items[len(items)-1].after, _ = split(array.AfterExtra)
	}
	return items
}

// listOf returns a list of items in the place of old, whose own first and last comments it keeps.
// Plain strings share a line, unless they had a line each.
func listOf(items []item, old *hujson.Value, indent string) *hujson.Array {
	var opening, closing string
	tall := slices.ContainsFunc(items, func(it item) bool { return it.above+it.after != "" || indent != "" && it.value.Value.Kind() == '{' })
	if old != nil && old.Value.Kind() == '[' {
		was := old.Value.(*hujson.Array)
		if opening, closing = split(was.AfterExtra); len(was.Elements) > 0 {
			opening, _ = split(was.Elements[0].BeforeExtra)
			tall = tall || lastLine(was.Elements[0].BeforeExtra) != ""
		}
	}
	tall = tall || opening+closing != ""
	if indent == "" {
		indent = "\n  "
	}
	line, array := indent+indent[1:], &hujson.Array{}
	between := func(sameLine, below, last string) hujson.Extra {
		if sameLine != "" {
			sameLine = " " + sameLine
		}
		if below != "" {
			below = line + below
		}
		return hujson.Extra(sameLine + below + last)
	}
	for i, it := range items {
		if tall {
			it.value.BeforeExtra, opening = between(opening, it.above, line), it.after
		} else if i > 0 {
			it.value.BeforeExtra = hujson.Extra(" ")
		}
		array.Elements = append(array.Elements, it.value)
	}
	if tall {
		array.AfterExtra = between(opening, closing, indent)
	}
	return array
}
