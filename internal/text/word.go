package text

import "bytes"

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
