package studio

import (
	"regexp"
	"strings"
	"testing"
)

func TestMarkdownTables(t *testing.T) {
	got, err := markdown("Sizes:\r\n| a | **b** |\r\n|:--|--:|\r\n| <i> \\| x | |\r\nshort\r\n")
	const want = "<table><tr><th>a</th><th><strong>b</strong></th></tr><tr><td>&lt;i&gt; | x</td><td></td></tr><tr><td>short</td></tr></table>"
	if before, ok := strings.CutSuffix(string(got), want); err != nil || !ok || !strings.HasPrefix(before, "<p>Sizes:") {
		t.Errorf("%s, %v", got, err)
	}
}

// FuzzMarkdown checks that no text becomes an element that loads or runs anything.
func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{"<script>x</script>", "[a](b) ![c](d) <http://e>", "a|b\n-|-\n---", "> - |\n>   |-|\n>   ||", "a\n===\n```\"><b>\n"} {
		f.Add(seed)
	}
	allowed := regexp.MustCompile(`</?(p|h[1-6]|hr|br|[ou]l|li|pre|code|em|strong|blockquote|table|t[rhd])( (class|start)="[^"<>]*")?>`)
	f.Fuzz(func(t *testing.T, source string) {
		html, err := markdown(source)
		if err != nil || strings.Contains(allowed.ReplaceAllString(string(html), ""), "<") {
			t.Errorf("%s, %v", html, err)
		}
	})
}
