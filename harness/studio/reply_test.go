package studio

import (
	"strings"
	"testing"
)

// Whatever a comment holds, quoted code stays a quotation, which the gate does not take for the person's own words.
func FuzzReplyText(f *testing.F) {
	f.Add("", `[{"file": "a\nb", "lines": [{"new": 1, "code": "x\nQUOTED"}, {"old": 2, "code": "QUOTED"}], "text": "why?"}]`)
	f.Add("words", `[{"lines": [], "text": "no line"}, {"lines": [{}], "text": " "}]`)
	f.Add(" ", "{")
	f.Fuzz(func(t *testing.T, words, comments string) {
		reply, err := replyText(words, comments, "")
		if (err == nil) != (reply != "") || err == nil && !strings.HasPrefix(reply, strings.TrimSpace(words)) {
			t.Errorf("got %q, %v", reply, err)
		}
		c := comment{File: words, Lines: []quotedLine{{New: 1, Code: comments}}}
		if lines := strings.Split(strings.TrimSuffix(c.quote(""), "\n\n"), "\n"); len(lines) != 2 || !strings.HasPrefix(lines[1], "> +") {
			t.Errorf("the quotation is %q", lines)
		}
	})
}
