package draft

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// item is an element of a list, with the text that moves with it.
type item struct {
	// space leads up to above, the comments before the value. after is what follows it on its line, past the comma.
	space, above, after string
	value               hujson.Value
	// home is the list in which space is the item's own. It is nil for a first item, whose space is the list's.
	home *list
}

func (it item) hasComment() bool { return emptied(it.above+string(it.value.AfterExtra)+it.after) != "" }

// list is the text of a list, taken apart so that put together again it is the same.
type list struct {
	// opening follows the bracket on its line, and first leads up to the first item. closing leads up to the other bracket.
	opening, first, closing string
	trailingComma           bool
	items                   []item
	// alone is true for a value that stands for a list of one.
	alone bool
}

// split divides what lies between two values at its first line's end, if it has one outside of a comment.
func split(extra hujson.Extra) (sameLine, below string) {
	s := string(extra)
	for i := 0; i < len(s); i++ {
		switch rest := s[i:]; {
		case rest[0] == '\n':
			return s[:i], rest
		case strings.HasPrefix(rest, "//"):
			i += strings.IndexByte(rest, '\n') - 1
		case strings.HasPrefix(rest, "/*"):
			i += strings.Index(rest[2:], "*/") + 3
		}
	}
	return "", s
}

// listIn takes a value apart, which may be nil.
func listIn(v *hujson.Value) *list {
	l := &list{}
	if v == nil {
		return l
	}
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		l.alone, l.items = true, []item{{value: hujson.Value{Value: v.Value}}}
		return l
	}
	previous := &l.opening
	l.items = make([]item, len(array.Elements))
	for i, element := range array.Elements {
		it, lead := &l.items[i], ""
		*previous, lead = split(element.BeforeExtra)
		it.above, it.value, it.home = strings.TrimLeft(lead, blanks), element, l
		if it.space = strings.TrimSuffix(lead, it.above); i == 0 {
			l.first, it.home = it.space, nil
		}
		previous, l.trailingComma = &it.after, element.AfterExtra != nil
	}
	*previous, l.closing = split(array.AfterExtra)
	return l
}

// with returns the list with these items in place of its own. indent starts the line of the key that holds it, if that has a line.
func (l *list) with(items []item, indent string) hujson.ValueTrimmed {
	if l.alone && len(items) == 1 && !items[0].hasComment() {
		return items[0].value.Value
	}
	line := l.line(indent)
	first, between, closing := l.spaces(items, indent)
	array, sameLine := &hujson.Array{}, l.opening
	for i, it := range items {
		switch {
		case i == 0:
			it.space = first
		case it.home != l:
			it.space = between
		}
		it.value.BeforeExtra = join(sameLine, it.space+it.above, line)
		array.Elements, sameLine = append(array.Elements, it.value), it.after
	}
	array.AfterExtra = join(sameLine, closing, strings.TrimSuffix(line, step(indent)))
	if len(items) == 0 {
		array.AfterExtra = hujson.Extra(emptied(string(array.AfterExtra)))
		return array
	}
	// hujson writes a comma after the last element if, and only if, that has an AfterExtra.
	if last := &array.Elements[len(items)-1]; !l.trailingComma {
		array.AfterExtra, last.AfterExtra = slices.Concat(hujson.Extra(emptied(string(last.AfterExtra))), array.AfterExtra), nil
	} else if last.AfterExtra == nil {
		last.AfterExtra = hujson.Extra{}
	}
	return array
}

// emptied returns extra if it has a comment, and else "".
func emptied(extra string) string {
	if strings.Trim(extra, blanks) == "" {
		return ""
	}
	return extra
}

// spaces returns what leads up to the first item, to a later one that is new there, and to the closing bracket.
// A list keeps its shape. One that had no items gives each a line, unless all are plain strings.
func (l *list) spaces(items []item, indent string) (first, between, closing string) {
	needsLine := func(it item) bool { return it.hasComment() || indent != "" && it.value.Value.Kind() == '{' }
	line := l.line(indent)
	switch had := len(l.items) > 0 && !l.alone; {
	case had && len(l.items) > 1:
		last := l.items[len(l.items)-1].space
		return l.first, last[max(strings.LastIndexByte(last, '\n'), 0):], l.closing
	case had && strings.Contains(l.first, "\n"):
		return l.first, line, l.closing
	case had:
		return l.first, " ", l.closing
	case strings.Contains(l.closing, "\n"):
		return line, line, l.closing
	case slices.ContainsFunc(items, needsLine):
		return line, line, l.closing + strings.TrimSuffix(line, step(indent))
	}
	return "", " ", l.closing
}

// line returns what starts the line of an item.
func (l *list) line(indent string) string {
	if own := lastLine(hujson.Extra(l.first)); own != "" {
		return own
	}
	return "\n" + strings.Repeat(step(indent), 2)
}

// step returns one level of indentation.
func step(indent string) string {
	if indent == "" {
		return "  "
	}
	return indent[1:]
}

// join returns the end of one item's line, and then what leads up to the next. Where that stays in the line, a comment is ended by newLine.
func join(sameLine, lead, newLine string) hujson.Extra {
	if strings.Contains(sameLine, "//") && !strings.HasPrefix(lead, "\n") {
		lead = newLine + strings.TrimLeft(lead, " \t")
	}
	return hujson.Extra(sameLine + lead)
}

// withWords returns the list with these strings. Those that stay keep their text, and one that changes its place and its comments.
func (l *list) withWords(words []string) hujson.ValueTrimmed {
	same := func(it item, word string) bool {
		literal, ok := it.value.Value.(hujson.Literal)
		return ok && literal.Kind() == '"' && literal.String() == word
	}
	head, tail := 0, 0
	for head < min(len(l.items), len(words)) && same(l.items[head], words[head]) {
		head++
	}
	for head+tail < min(len(l.items), len(words)) && same(l.items[len(l.items)-1-tail], words[len(words)-1-tail]) {
		tail++
	}
	items, old := slices.Clone(l.items[:head]), l.items[head:len(l.items)-tail]
	for i, word := range words[head : len(words)-tail] {
		var it item
		if i < len(old) {
			it = old[i]
		}
		if !same(it, word) {
			it.value.Value = hujson.String(word)
		}
		items = append(items, it)
	}
	return l.with(append(items, l.items[len(l.items)-tail:]...), "")
}
