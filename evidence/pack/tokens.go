package pack

import "unicode/utf8"

// Tokens estimates how many tokens a model reads in s. Models differ, so it errs on the high side.
// The estimate for two lines together is never more than the sum of theirs.
func Tokens(s string) int {
	// In twelfths of a token, by how byte-pair encodings cut text.
	const (
		token     = 12
		freeChars = 5 // in a word, before it may split
		longWord  = 3 // for each character after those
	)
	twelfths, run := 0, 0
	var previous byte
	for i := range len(s) {
		c := s[i]
		kind := kindOf(c)
		// A capital and the small letters after it are one word.
		if run++; kind != previous && (previous != 'A' || kind != 'a' || run > 2) {
			run = 1
		}
		switch {
		case c >= utf8.RuneSelf:
			twelfths += token * 2 / 3
		case kind == ' ':
			if run%16 == 2 || run == 1 && i+1 < len(s) && kindOf(s[i+1]) == '0' { // one space joins the next word
				twelfths += token
			}
		case run == 1:
			twelfths += token
		case kind == 'a' && run > freeChars:
			twelfths += longWord
		case kind == 'A', kind == '0':
			twelfths += token / 3
		case kind == '.':
			twelfths += token / 4
		}
		previous = kind
	}
	return max((twelfths+token-1)/token, (len(s)+3)/4)
}

// kindOf returns a character that stands for c's kind.
func kindOf(c byte) byte {
	switch {
	case 'a' <= c && c <= 'z':
		return 'a'
	case 'A' <= c && c <= 'Z':
		return 'A'
	case '0' <= c && c <= '9':
		return '0'
	case c == ' ', c == '\t':
		return ' '
	case c == '\n':
		return '\n'
	}
	return '.'
}
