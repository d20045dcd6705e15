package text

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzText(f *testing.F) {
	for _, seed := range []string{"\xef\xbb\xbfa\r\nb\r", "\xff\xfea\x00", "a\x00", "```\n\x1b[2J|\u202e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if out, err := Decode([]byte(s)); err == nil && (!utf8.Valid(out) || bytes.ContainsAny(out, "\r\x00")) {
			t.Errorf("decoded to %q", out)
		}
		if out := Markdown(s); strings.ContainsAny(out, "\n\r\x1b") || strings.Count(out, "|") != strings.Count(out, `\|`) {
			t.Errorf("a table cell of %q", out)
		}
		if fence, rest, _ := strings.Cut(Fence("", s), "\n"); strings.Count(rest, fence) != 1 {
			t.Errorf("%q closes %s early", rest, fence)
		}
	})
}
