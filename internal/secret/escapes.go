package secret

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapeDepth is how many layers of escapes are seen through: colours in JSON in JSON.
const escapeDepth = 3

// findThroughEscapes applies find to text, and to what text reads as without backslash escapes
// and terminal colours. The spans refer to text, and are in order.
func findThroughEscapes(text string, depth int, find func(string) []span) []span {
	spans := find(text)
	if depth > 0 {
		if plain := unescape(text); len(plain) < len(text) {
			inner := findThroughEscapes(plain, depth-1, find)
			relocate(inner, text)
			spans = append(spans, inner...)
		}
	}
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(a.start-b.start, b.end-a.end, strings.Compare(a.rule, b.rule))
	})
	return slices.Compact(spans)
}

// escapes yields the place of each escape in text, and what it stands for.
func escapes(text string) iter.Seq2[span, string] {
	return func(yield func(span, string) bool) {
		next := func(c byte, from int) int {
			if i := strings.IndexByte(text[from:], c); i >= 0 {
				return from + i
			}
			return len(text)
		}
		backslash, colour := next('\\', 0), next('\x1b', 0)
		for at := min(backslash, colour); at < len(text); at = min(backslash, colour) {
			meaning, size := readEscape(text[at:])
			if size > 0 && !yield(span{start: at, end: at + size}, meaning) {
				return
			}
			if at += max(size, 1); backslash < at {
				backslash = next('\\', at)
			}
			if colour < at {
				colour = next('\x1b', at)
			}
		}
	}
}

// readEscape reads the JSON escape or terminal colour that s starts with. Its size is 0 if there is none.
func readEscape(s string) (meaning string, size int) {
	if rest, ok := strings.CutPrefix(s, "\x1b["); ok {
		if rest = strings.TrimLeft(rest, "0123456789;"); strings.HasPrefix(rest, "m") || strings.HasPrefix(rest, "K") {
			return "", len(s) - len(rest) + 1
		}
	}
	if len(s) < 2 || s[0] != '\\' {
		return "", 0
	}
	if i := strings.IndexByte(`"\/'bfnrt`, s[1]); i >= 0 {
		return "\"\\/'\b\f\n\r\t"[i : i+1], 2
	}
	first, ok := codeUnit(s)
	if !ok {
		return "", 0
	}
	if second, ok := codeUnit(s[6:]); ok {
		if r := utf16.DecodeRune(first, second); r != utf8.RuneError {
			return string(r), 12
		}
	}
	return string(first), 6
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}

func unescape(text string) string {
	var plain strings.Builder
	done := 0
	for escape, meaning := range escapes(text) {
		if done == 0 {
			plain.Grow(len(text))
		}
		plain.WriteString(text[done:escape.start])
		plain.WriteString(meaning)
		done = escape.end
	}
	if done == 0 {
		return text
	}
	plain.WriteString(text[done:])
	return plain.String()
}

// relocate turns spans in unescape(text) into spans in text.
func relocate(spans []span, text string) {
	// An end is moved by its last byte, so that a colour after a secret stays outside the span.
	type edge struct {
		offset *int
		byte   int
	}
	var edges []edge
	for i := range spans {
		s := &spans[i]
		edges = append(edges, edge{&s.start, s.start}, edge{&s.end, s.end - 1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.byte - b.byte })
	shift := 0
	for escape, meaning := range escapes(text) {
		if len(edges) == 0 {
			return
		}
		for ; len(edges) > 0 && edges[0].byte+shift < escape.start+len(meaning); edges = edges[1:] {
			switch e := edges[0]; {
			case e.byte+shift < escape.start:
				*e.offset += shift
			case *e.offset == e.byte:
				*e.offset = escape.start
			default:
				*e.offset = escape.end
			}
		}
		shift += escape.end - escape.start - len(meaning)
	}
	for _, e := range edges {
		*e.offset += shift
	}
}
