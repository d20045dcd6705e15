// Package text reads text as people save it, looks for words in it, and keeps foreign text inert where it is shown.
package text

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a saved file as UTF-8 with LF line ends and no byte order mark.
func Decode(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	if valid := validPrefix(data); valid < len(data) {
		return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", 1+bytes.Count(data[:valid], []byte("\n")))
	}
	return []byte(lineEnds.Replace(string(data))), nil
}

// Normalize is Decode for a file that need not be text: what cannot be decoded is returned as it is.
func Normalize(data []byte) []byte {
	if decoded, err := Decode(data); err == nil {
		return decoded
	}
	return data
}

// ReadSmall returns the decoded text of a regular file of at most 1 MiB, or else "".
func ReadSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(path)
	data, _ = Decode(data)
	return string(data)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func validPrefix(data []byte) int {
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return len(data)
}

// Printable spells out the characters that would steer a terminal. It keeps newlines and tabs.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			quoted := fmt.Sprintf("%+q", r)
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line returns s as one printable line.
func Line(s string) string { return Printable(strings.Join(strings.Fields(s), " ")) }

// Clip shortens s to about limit bytes, keeping its start and its end. Where s has lines, it cuts between them.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := s[:limit/2], s[len(s)-limit/2:]
	if end, start := strings.LastIndexByte(head, '\n'), strings.IndexByte(tail, '\n'); end > limit/4 && start >= 0 && start < limit/4 {
		return head[:end] + "\n[…]" + tail[start:]
	}
	return strings.ToValidUTF8(head, "") + " […] " + strings.ToValidUTF8(tail, "")
}

// Markdown returns s as one line that renders as itself, in a table cell too.
func Markdown(s string) string {
	var b strings.Builder
	for i, r := range Line(s) {
		if strings.ContainsRune("\\`*_[]<>|#~&!$@", r) || i == 0 && strings.ContainsRune("+-=", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Fence returns s as a fenced code block, ending in a newline, that nothing in s can close.
func Fence(language, s string) string {
	longest, run := 2, 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + Printable(strings.TrimRight(s, "\n")) + "\n" + fence + "\n"
}

// Count returns "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Few names the first five items, and counts the rest.
func Few(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
