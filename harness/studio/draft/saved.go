package draft

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

var lineEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\r\n|\r|\n`) })

// encodingOf returns the encoding that a file's byte order mark names.
func encodingOf(saved []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(saved, []byte("\ufeff")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(saved, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(saved, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return encoding.Nop
}

// savedLike returns a text with LF line ends as the file that it was made from has its own: in its encoding, and with each line's end.
// A changed line ends as the one that it replaces, and a new line as the one before it.
func savedLike(original []byte, edited string) []byte {
	charset := encodingOf(original)
	raw, _ := charset.NewDecoder().String(string(original)) // it has been parsed
	ends, lines := lineEnd().FindAllString(raw, -1), strings.SplitAfter(edited, "\n")
	if len(ends) == 0 {
		ends = []string{"\n"}
	}
	var b strings.Builder
	emit := func(like int) {
		line, ended := strings.CutSuffix(lines[0], "\n")
		if b.WriteString(line); ended {
			b.WriteString(ends[min(max(like, 0), len(ends)-1)])
		}
		lines = lines[1:]
	}
	differ := diffmatchpatch.New()
	before, after, _ := differ.DiffLinesToRunes(lineEnd().ReplaceAllString(raw, "\n"), edited)
	// next is the first old line that has not been passed, and replaced the first of those before it that await a successor.
	next, replaced := 0, 0
	for _, d := range differ.DiffMainRunes(before, after, false) {
		for range utf8.RuneCountInString(d.Text) {
			switch d.Type {
			case diffmatchpatch.DiffDelete:
				next++
			case diffmatchpatch.DiffInsert:
				emit(min(replaced, next-1))
				replaced++
			default:
				emit(next)
				next++
				replaced = next
			}
		}
	}
	saved, _ := charset.NewEncoder().Bytes([]byte(b.String())) // each of them has every character
	return saved
}
