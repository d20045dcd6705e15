package rank

import (
	"strings"
	"testing"
)

func TestLinksAndTrailersAreNoWords(t *testing.T) {
	var got []string
	const task = "Escape pipes\n\nhttps://github.com/owner/name/issues/24 http://example.org/tables\n\nCo-authored-by: Some Body <some@example.org>"
	for _, w := range parseQuery(task).words {
		got = append(got, w.text)
	}
	if strings.Join(got, " ") != "escape pipes tables" {
		t.Errorf("the words are %q", got)
	}
}
