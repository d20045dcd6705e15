package index

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// A Term is a hashed key of the index. Two keys rarely share a Term, and then look-ups return too much, never too little.
type Term uint32

// The kinds of term start from different seeds, so that they do not meet.
const (
	wordSeed       = 0xcbf29ce484222325
	nameSeed       = 0x9e3779b97f4a7c15
	definitionSeed = 0xd6e8feb86659fd93
	phraseSeed     = 0xa0761d6478bd642f
)

// maxWord is the length past which a run of letters is data and no word.
const maxWord = 32

func hash(seed uint64, key []byte) Term {
	for _, c := range key {
		seed = (seed ^ uint64(c)) * 0x100000001b3
	}
	return Term((seed ^ seed>>29) * 0xbf58476d1ce4e5b9 >> 32)
}

// Name returns the term for an identifier exactly as it is spelled.
// A plain lower-case word is recorded once for each file, in its first region; other names are recorded where they stand.
func Name(identifier string) Term { return hash(nameSeed, []byte(identifier)) }

// Definition returns the term for the lines that look like a definition of identifier.
func Definition(identifier string) Term { return hash(definitionSeed, []byte(identifier)) }

// Defining returns the term for a word where it is part of a name that is being defined.
func (word Term) Defining() Term { return word ^ 0x5bd1e995 }

// Words calls visit with each word of text and its term. Identifiers are split into their words;
// a term ignores case and common English endings, so "parseHeaders" and "header_parsing" give the same two.
func Words(text []byte, visit func(word []byte, term Term)) {
	Identifiers(text, func(identifier []byte) { split(identifier, visit) })
}

// Identifiers calls visit with each run of letters, digits and underscores in text.
func Identifiers(text []byte, visit func(identifier []byte)) {
	for i := 0; i < len(text); {
		if class[text[i]] == other {
			i++
			continue
		}
		if n := identifierLength(text[i:]); n > 0 {
			visit(text[i : i+n])
			i += n
		} else {
			_, size := utf8.DecodeRune(text[i:])
			i += size
		}
	}
}

// Phrases calls visit with each run of three identifiers that only spaces part, and its term.
// The index has those that follow a quotation mark on their line, which is how a program's messages are written.
func Phrases(text []byte, visit func(phrase []byte, term Term)) {
	var starts [3]int
	run, end := 0, 0
	Identifiers(text, func(identifier []byte) {
		start := cap(text) - cap(identifier)
		if start != end+1 || text[end] != ' ' {
			run = 0
		}
		starts, end = [3]int{starts[1], starts[2], start}, start+len(identifier)
		if run++; run >= len(starts) {
			visit(text[starts[0]:end], hash(phraseSeed, text[starts[0]:end]))
		}
	})
}

// IsPlain reports whether identifier is one lower-case English word, which prose may hold by chance.
func IsPlain(identifier []byte) bool {
	for _, c := range identifier {
		if class[c] != lower {
			return false
		}
	}
	return true
}

// Classes of byte.
const (
	other = iota
	wide  // part of a character beyond ASCII
	lower
	upper
	digit
	underscore
)

var class = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c >= utf8.RuneSelf:
			table[c] = wide
		case 'a' <= c && c <= 'z':
			table[c] = lower
		case 'A' <= c && c <= 'Z':
			table[c] = upper
		case '0' <= c && c <= '9':
			table[c] = digit
		case c == '_':
			table[c] = underscore
		}
	}
	return table
}()

// identifierLength returns the length of the identifier that text starts with.
func identifierLength(text []byte) int {
	i := 0
	for i < len(text) {
		kind := class[text[i]]
		if kind > wide {
			i++
			continue
		}
		if kind == other {
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) {
			break
		}
		i += size
	}
	return i
}

// split cuts an identifier at underscores, digits and changes of case: HTTPServer2 gives HTTP and Server.
func split(identifier []byte, visit func(word []byte, term Term)) {
	for i := 0; i < len(identifier); {
		start := i
		kind := class[identifier[i]]
		i = skip(identifier, i, kind)
		if kind == upper && i < len(identifier) && class[identifier[i]] != digit && class[identifier[i]] != underscore {
			if i-start > 1 && string(identifier[i:]) != "s" {
				i-- // the last capital starts the next word
			} else {
				i = skip(identifier, i, lower)
			}
		}
		if kind == wide || kind <= upper && i < len(identifier) && class[identifier[i]] == wide {
			i = start + splitWide(identifier[start:], visit)
			continue
		}
		word := identifier[start:i]
		isNumber := kind == digit && 3 <= len(word) && len(word) <= 5
		if isNumber || kind <= upper && 2 <= len(word) && len(word) <= maxWord {
			visit(word, wordTerm(word))
		}
	}
}

func skip(text []byte, i int, kind uint8) int {
	for i < len(text) && class[text[i]] == kind {
		i++
	}
	return i
}

// splitWide reads a word with letters beyond ASCII, and returns its length.
// Scripts that are written without spaces give each pair of neighbouring characters.
func splitWide(text []byte, visit func(word []byte, term Term)) int {
	first, _ := utf8.DecodeRune(text)
	end := bytes.IndexFunc(text, func(r rune) bool {
		return r < utf8.RuneSelf && class[r] >= digit || unspaced(r) != unspaced(first)
	})
	if end < 0 {
		end = len(text)
	}
	word := text[:end]
	if !unspaced(first) || utf8.RuneCount(word) == 1 {
		visit(word, hash(wordSeed, bytes.ToLower(word)))
		return end
	}
	for {
		_, one := utf8.DecodeRune(word)
		_, two := utf8.DecodeRune(word[one:])
		if two == 0 {
			return end
		}
		visit(word[:one+two], hash(wordSeed, word[:one+two]))
		word = word[one:]
	}
}

func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func wordTerm(word []byte) Term {
	var buffer [maxWord]byte
	folded := buffer[:len(word)]
	for i, c := range word {
		folded[i] = c | 0x20 // digits have this bit already
	}
	return hash(wordSeed, stem(folded))
}

// stem strips the endings that tell the forms of an English word apart. It may change word.
func stem(word []byte) []byte {
	if len(word) < 4 {
		return word
	}
	if n := len(word); word[n-1] == 's' && word[n-2] != 's' && word[n-2] != 'u' {
		word = word[:n-1]
	}
	n := len(word)
	ends := func(suffix string, keep int) bool {
		return n-len(suffix) >= keep && string(word[n-len(suffix):]) == suffix
	}
	switch word[n-1] {
	case 'g':
		if ends("ing", 3) && !ends("string", 0) {
			n -= 3
		}
	case 'd':
		if ends("ed", 3) {
			n -= 2
		}
	case 'r':
		if ends("er", 4) || ends("tor", 4) {
			n -= 2
		}
	case 'n':
		if ends("ification", 3) {
			n -= len("cation")
		} else if ends("ization", 3) {
			n -= len("ation")
		} else if ends("tion", 3) || ends("sion", 3) {
			n -= 3
		}
	}
	if n > 3 && word[n-1] == 'e' {
		n--
	}
	if n > 3 && word[n-1] == word[n-2] && word[n-1] != 's' && class[word[n-1]] == lower {
		n--
	}
	if word[n-1] == 'y' {
		word[n-1] = 'i'
	}
	return word[:n]
}
