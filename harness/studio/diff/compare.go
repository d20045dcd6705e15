package diff

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// The time that lines and words are compared for. After it, more is marked as changed than need be.
const (
	linePatience = time.Second
	wordPatience = 20 * time.Millisecond
)

// piece is a token, and the side or sides that have it.
type piece struct {
	kind Kind
	text string
}

// compare diffs two lists of tokens.
func compare(before, after []string, patience time.Duration) (pieces []piece) {
	take := func(kind Kind, n int) {
		from := after
		if kind == Removed {
			from = before
		}
		for _, token := range from[:n] {
			pieces = append(pieces, piece{kind, token})
		}
		if kind != Added {
			before = before[n:]
		}
		if kind != Removed {
			after = after[n:]
		}
	}
	const firstCode = 0xe000 // the library takes runes, and below this are the surrogates
	codes := map[string]rune{}
	encode := func(list []string) (runes []rune) {
		for _, token := range list {
			if _, known := codes[token]; !known {
				codes[token] = firstCode + rune(len(codes))
			}
			runes = append(runes, codes[token])
		}
		return runes
	}
	if a, b := encode(before), encode(after); firstCode+len(codes) <= utf8.MaxRune {
		for _, d := range (&diffmatchpatch.DiffMatchPatch{DiffTimeout: patience}).DiffMainRunes(a, b, false) {
			take(operations[d.Type], utf8.RuneCountInString(d.Text))
		}
	}
	take(Removed, len(before))
	take(Added, len(after))
	return pieces
}

var operations = map[diffmatchpatch.Operation]Kind{diffmatchpatch.DiffEqual: Same, diffmatchpatch.DiffDelete: Removed, diffmatchpatch.DiffInsert: Added}

// Texts compares two texts, line by line.
func Texts(before, after string) (rows []Row) {
	lines := func(s string) []string {
		if s == "" {
			return nil
		}
		return strings.Split(strings.TrimSuffix(s, "\n"), "\n")
	}
	n := numbering{1, 1}
	for _, p := range compare(lines(before), lines(after), linePatience) {
		rows = append(rows, n.row(p.kind, p.text+"\n"))
	}
	pair(rows)
	markCRLF(rows)
	return rows
}
