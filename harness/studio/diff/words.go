package diff

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sergi/go-diff/diffmatchpatch"

	"gateloop/internal/text"
)

const (
	// MaxLines bounds each text that Texts compares.
	MaxLines = 2000
	// Lines longer than maxMarked get no marks, and those longer than maxShown are clipped.
	maxMarked = 500
	maxShown  = 5000
)

// Span is a stretch of a line.
type Span struct {
	Text    string
	Changed bool
}

// piece is a token, and the side or sides that have it.
type piece struct {
	kind Kind
	text string
}

// compare diffs two lists of tokens.
func compare(before, after []string) (pieces []piece) {
	var tokens []string
	codes := map[string]rune{}
	encode := func(list []string) (runes []rune) {
		for _, token := range list {
			if _, known := codes[token]; !known {
				codes[token], tokens = rune(len(tokens)), append(tokens, token) // the limits keep these below the surrogates
			}
			runes = append(runes, codes[token])
		}
		return runes
	}
	for _, d := range diffmatchpatch.New().DiffMainRunes(encode(before), encode(after), false) {
		kind := Same
		switch d.Type {
		case diffmatchpatch.DiffDelete:
			kind = Removed
		case diffmatchpatch.DiffInsert:
			kind = Added
		}
		for _, code := range d.Text {
			pieces = append(pieces, piece{kind, tokens[code]})
		}
	}
	return pieces
}

// Texts compares the first MaxLines lines of two texts.
func Texts(before, after string) (rows []Row) {
	lines := func(s string) []string {
		if s == "" {
			return nil
		}
		all := strings.SplitN(strings.TrimSuffix(s, "\n"), "\n", MaxLines+1)
		if len(all) > MaxLines {
			all[MaxLines] = "[…]"
		}
		return all
	}
	n := numbering{1, 1}
	for _, p := range compare(lines(before), lines(after)) {
		rows = append(rows, n.row(p.kind, p.text))
	}
	pair(rows)
	return rows
}

// token matches a word, or any one other character.
var token = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)[\pL\p{Nd}_]+|.`) })

func words(line string) []string { return token().FindAllString(line, -1) }

// Spans returns the row's text, printable, with the words marked that differ from the line it is paired with.
// A carriage return at the end shows only where it is such a difference.
func (r Row) Spans() []Span {
	plain := []Span{{Text: text.Printable(text.Clip(strings.TrimSuffix(r.Text, "\r"), maxShown))}}
	if r.other == nil || max(len(r.Text), len(*r.other)) > maxMarked {
		return plain
	}
	before, after := r.Text, *r.other
	if r.Kind == Added {
		before, after = after, before
	}
	if strings.HasSuffix(before, "\r") && strings.HasSuffix(after, "\r") {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	var spans []Span
	shared := 0
	for _, p := range slices.DeleteFunc(compare(words(before), words(after)), func(p piece) bool { return p.kind != Same && p.kind != r.Kind }) {
		if p.kind == Same {
			shared += len(strings.TrimSpace(p.text))
		}
		if n := len(spans); n > 1 && p.kind != Same && spans[n-1] == (Span{Text: " "}) { // two changed words are one change
			spans, p.text = spans[:n-1], " "+p.text
		}
		if n := len(spans); n == 0 || spans[n-1].Changed != (p.kind != Same) {
			spans = append(spans, Span{Changed: p.kind != Same})
		}
		spans[len(spans)-1].Text += text.Printable(p.text)
	}
	if 3*shared < min(len(strings.TrimSpace(before)), len(strings.TrimSpace(after))) { // another line, not an edit of this one
		return plain
	}
	return spans
}
