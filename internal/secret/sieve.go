package secret

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A sieve rules out most occurrences of a keyword without compiling or running the rule's pattern.
// Keywords such as "key", "sk" and "s." are everywhere, and the patterns read only about a megabyte a second.
//
// It holds patterns that must all match where the keyword starts, and tries them on the next 63 bytes.
// When in doubt it lets the occurrence through. An empty sieve lets everything through.
type sieve []*syntax.Regexp

const (
	// namePrefix starts the patterns that look for a name, an operator and a value. It can match nothing.
	namePrefix = `[\w.-]{0,50}?`
	// genericValue starts the generic rule's value, which its allowlist excuses unless it matches notAWord.
	genericValue = `([\w.=-]{10,150}`
	notAWord     = `[a-z_.-]*[0-9=+/]`
)

func newSieve(r *rule) sieve {
	patterns := []string{r.Regex}
	if name, _, ok := strings.Cut(r.Regex, genericValue); ok && r.ID == genericRule {
		patterns = append(patterns, name+notAWord)
	}
	var s sieve
	for _, pattern := range patterns {
		tree, err := syntax.Parse(strings.ReplaceAll(pattern, namePrefix, ""), syntax.Perl)
		if err != nil || !startsWithKeyword("", []*syntax.Regexp{tree}, r.Keywords) {
			return nil
		}
		s = append(s, tree)
	}
	return s
}

// startsWithKeyword reports whether every match of the sequence, put after read, starts with a keyword.
func startsWithKeyword(read string, sequence []*syntax.Regexp, keywords []string) bool {
	if slices.ContainsFunc(keywords, func(k string) bool { return strings.HasPrefix(read, k) }) {
		return true
	}
	if len(sequence) == 0 || !slices.ContainsFunc(keywords, func(k string) bool { return strings.HasPrefix(k, read) }) {
		return false
	}
	re := sequence[0]
	then := func(more string, first ...*syntax.Regexp) bool {
		return startsWithKeyword(read+strings.ToLower(more), slices.Concat(first, sequence[1:]), keywords)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return then(string(re.Rune))
	case syntax.OpEmptyMatch, syntax.OpWordBoundary:
		return then("")
	case syntax.OpConcat, syntax.OpCapture:
		return then("", re.Sub...)
	case syntax.OpQuest:
		return then("") && then("", re.Sub...)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !then("", sub) })
	case syntax.OpCharClass:
		for c := range byte(unicode.MaxASCII + 1) {
			if accepts(re, 0, c) && !then(string(c)) {
				return false
			}
		}
		return true
	}
	return false
}

// passes reports whether a match may start at text[at].
func (s sieve) passes(text string, at int) bool {
	for _, tree := range s {
		if (probe{text, at}).advance(tree, 1) == 0 {
			return false
		}
	}
	return true
}

// offsets is a set of distances from a probe's start, one bit each.
type offsets uint64

// unknown stands for every offset that a probe cannot follow. Once in a set, it stays.
const unknown offsets = 1 << 63

type probe struct {
	text  string
	start int
}

// advance returns the offsets at which a match of re can end, given those at which it can start.
func (p probe) advance(re *syntax.Regexp, from offsets) offsets {
	if from == 0 || from&unknown != 0 {
		return from
	}
	var to offsets
	switch re.Op {
	case syntax.OpLiteral:
		for i := 0; i < len(re.Rune) && from != 0; i++ {
			from = p.step(re, i, from)
		}
		return from
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return p.step(re, 0, from)
	case syntax.OpConcat, syntax.OpCapture:
		for i := 0; i < len(re.Sub) && from != 0; i++ {
			from = p.advance(re.Sub[i], from)
		}
		return from
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			to |= p.advance(sub, from)
		}
		return to
	case syntax.OpQuest:
		return p.repeat(re.Sub[0], 0, 1, from)
	case syntax.OpStar:
		return p.repeat(re.Sub[0], 0, -1, from)
	case syntax.OpPlus:
		return p.repeat(re.Sub[0], 1, -1, from)
	case syntax.OpRepeat:
		return p.repeat(re.Sub[0], re.Min, re.Max, from)
	case syntax.OpWordBoundary, syntax.OpEndText:
		for ; from != 0; from &= from - 1 {
			at := p.start + bits.TrailingZeros64(uint64(from))
			if re.Op == syntax.OpEndText && at == len(p.text) || re.Op == syntax.OpWordBoundary && p.isWord(at-1) != p.isWord(at) {
				to |= from & -from
			}
		}
		return to
	}
	return from // the other operators match no text
}

// repeat takes a negative most for no limit.
func (p probe) repeat(re *syntax.Regexp, least, most int, from offsets) offsets {
	for i := 0; i < least && from != 0; i++ {
		from = p.advance(re, from)
	}
	all := from
	for i := least; i != most && from != 0; i++ {
		from = p.advance(re, from) &^ all
		all |= from
	}
	return all
}

// step moves over one character: the i-th of a literal, or one of a class.
func (p probe) step(re *syntax.Regexp, i int, from offsets) offsets {
	to := from & unknown
	for from &^= unknown; from != 0; from &= from - 1 {
		at := p.start + bits.TrailingZeros64(uint64(from))
		switch {
		case at >= len(p.text):
		case p.text[at] > unicode.MaxASCII:
			if re.Op != syntax.OpLiteral && (re.Op != syntax.OpCharClass || re.Rune[len(re.Rune)-1] == unicode.MaxRune) {
				return unknown
			}
		case accepts(re, i, p.text[at]):
			to |= (from & -from) << 1
		}
	}
	return to
}

func (p probe) isWord(at int) bool {
	return at >= 0 && at < len(p.text) && syntax.IsWordChar(rune(p.text[at]))
}

// accepts reports whether an ASCII character is the i-th of a literal, or belongs to a class.
func accepts(re *syntax.Regexp, i int, c byte) bool {
	r := rune(c)
	switch re.Op {
	case syntax.OpLiteral:
		return r == re.Rune[i] || re.Flags&syntax.FoldCase != 0 && unicode.ToUpper(r) == unicode.ToUpper(re.Rune[i])
	case syntax.OpCharClass:
		for j := 0; j < len(re.Rune) && re.Rune[j] <= r; j += 2 {
			if r <= re.Rune[j+1] {
				return true
			}
		}
		return false
	}
	return re.Op == syntax.OpAnyChar || c != '\n'
}
