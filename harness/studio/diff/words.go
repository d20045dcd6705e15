package diff

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Span is a stretch of a line.
type Span struct {
	Text    string
	Changed bool
	// Spelt means that Text is the escape of a character that could not be seen, or told from another.
	Spelt bool
}

// words splits a line into its words and each other character.
func words(line string) (tokens []string) {
	for line != "" {
		end := strings.IndexFunc(line, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if end < 0 {
			end = len(line)
		} else if end == 0 {
			_, end = utf8.DecodeRuneInString(line)
		}
		tokens, line = append(tokens, line[:end]), line[end:]
	}
	return tokens
}

// Spans returns the row's whole text, with the words marked that differ from the line it is paired with.
func (r Row) Spans() (spans []Span) {
	for _, s := range r.marked() {
		spans = spell(spans, s)
	}
	return spans
}

func (r Row) marked() (spans []Span) {
	bare := func(line string) string {
		if r.crlf {
			return strings.TrimSuffix(line, "\r")
		}
		return line
	}
	own := bare(r.Text)
	if r.other == nil {
		return []Span{{Text: own}}
	}
	before, after := own, bare(*r.other)
	if r.Kind == Added {
		before, after = after, before
	}
	shared, end := 0, 0
	for _, p := range compare(words(before), words(after), wordPatience) {
		changed, n := p.kind != Same, len(spans)
		if changed && p.kind != r.Kind {
			continue
		}
		start := end
		if end += len(p.text); !changed {
			shared += len(strings.TrimSpace(p.text))
		}
		if n > 1 && changed && spans[n-1] == (Span{Text: " "}) { // two changed words are one change
			spans, start, n = spans[:n-1], start-1, n-1
		}
		if n > 0 && spans[n-1].Changed == changed {
			spans, start = spans[:n-1], start-len(spans[n-1].Text)
		}
		spans = append(spans, Span{Text: own[start:end], Changed: changed})
	}
	// Where one huge word has changed, such as encoded data, only its letters tell where.
	if start, end := commonEnds(before, after); len(own) > longLine && 2*shared < len(own) && start+end > shared+gistContext {
		spans = []Span{{Text: own[:start]}, {Text: own[start : len(own)-end], Changed: true}, {Text: own[len(own)-end:]}}
		return slices.DeleteFunc(spans, func(s Span) bool { return s.Text == "" })
	}
	if 3*shared < min(len(strings.TrimSpace(before)), len(strings.TrimSpace(after))) { // another line, not an edit of this one
		return []Span{{Text: own}}
	}
	return spans
}

// commonEnds returns how many bytes two texts share at their starts and, beyond that, at their ends. It splits no character.
func commonEnds(a, b string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start > 0 && start < shorter && !utf8.RuneStart(a[start]) {
		start--
	}
	for end < shorter-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	for end > 0 && !utf8.RuneStart(a[len(a)-end]) {
		end--
	}
	return start, end
}

// spell appends s to spans, with each character that does not show as itself in a span of its own.
func spell(spans []Span, s Span) []Span {
	start := 0
	for at := 0; at < len(s.Text); {
		r, size := utf8.DecodeRuneInString(s.Text[at:])
		if r == utf8.RuneError && size == 1 || unseen(r) {
			if at > start {
				spans = append(spans, Span{Text: s.Text[start:at], Changed: s.Changed})
			}
			quoted := strconv.QuoteToASCII(s.Text[at : at+size])
			spans, start = append(spans, Span{quoted[1 : len(quoted)-1], s.Changed, true}), at+size
		}
		at += size
	}
	if start < len(s.Text) {
		spans = append(spans, Span{Text: s.Text[start:], Changed: s.Changed})
	}
	return spans
}

// unseen reports whether r is drawn as nothing, or as a space that it is not.
func unseen(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\t' && unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Name returns a file's name as a row that spells it exactly.
func Name(path string) Row { return Row{Text: path} }

// In a line of more than longLine bytes a mark is easy to miss. Its gist has gistContext characters on each side of one.
const longLine, gistContext = 1000, 40

// Gist returns only the changes of a long line, with what lies next to them. It is nil where that would be no help.
func (r Row) Gist() (gist []Span) {
	if r.other == nil || len(r.Text) <= longLine {
		return nil
	}
	spans, size := r.marked(), 0
	for i, s := range spans {
		if runes := []rune(s.Text); !s.Changed && len(runes) > 2*gistContext {
			if s.Text = "…"; i > 0 {
				s.Text = string(runes[:gistContext]) + s.Text
			}
			if i < len(spans)-1 {
				s.Text += string(runes[len(runes)-gistContext:])
			}
		}
		gist, size = spell(gist, s), size+len(s.Text)
	}
	if size > len(r.Text)/2 || !slices.ContainsFunc(spans, func(s Span) bool { return s.Changed }) {
		return nil
	}
	return gist
}
