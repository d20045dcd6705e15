package diff

import (
	"slices"
	"strings"
	"testing"
)

// A small change in a long line is repeated on its own, also where the line has moved down or is one word.
func TestALongLineHasAGist(t *testing.T) {
	for name, filler := range map[string]string{"words": "ab, ", "one word": "abé0"} {
		half := strings.Repeat(filler, 2000)
		patch := "--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n-" + half + "è" + half + "\n+\n+" + half + "ê" + half + "\n"
		files, err := Parse([]byte(patch))
		if err != nil {
			t.Fatal(err)
		}
		for row, want := range map[int]string{1: "è", 3: "ê"} {
			gist := files[0].Rows[row].Gist()
			if !slices.ContainsFunc(gist, func(s Span) bool { return s.Changed && strings.Contains(s.Text, want) && len(s.Text) < 10 }) {
				t.Errorf("%s: row %d has the gist %v", name, row, gist)
			}
		}
	}
}
