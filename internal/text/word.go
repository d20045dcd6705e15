package text

import (
	"bytes"
	"strings"
	"unicode"
)

// HasWord reports whether text holds word as a whole word.
func HasWord(text []byte, word string) bool { return CountWord(text, word) > 0 }

// CountWord counts the places where text holds word without its first or last identifier running on.
func CountWord(text []byte, word string) (count int) {
	inWord := func(i int) bool { return i >= 0 && i < len(text) && isWordByte(text[i]) }
	for from := 0; word != ""; from++ {
		i := bytes.Index(text[from:], []byte(word))
		if i < 0 {
			break
		}
		from += i
		if end := from + len(word); (!inWord(from-1) || !inWord(from)) && (!inWord(end) || !inWord(end-1)) {
			count++
		}
	}
	return count
}

func isWordByte(c byte) bool {
	isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
	return isLetter || c == '_' || c >= '0' && c <= '9'
}

// Words counts the words of s. In scripts that put no spaces between them, two characters count as one.
func Words(s string) (n int) {
	for field := range strings.FieldsSeq(s) {
		unspaced := 0
		for _, r := range field {
			if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
				unspaced++
			}
		}
		if strings.ContainsFunc(field, unicode.IsLetter) {
			n += max(1, unspaced/2)
		}
	}
	return n
}
