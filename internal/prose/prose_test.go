package prose

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	markdown "github.com/yuin/goldmark/text"
)

var subjects = [][2]string{
	{"Fix the login timeout.", "Fix the login timeout"},
	{"\ufeff# Task\r\n\r\n## Make `port()` **default** to _80_\r\nMore.", "Make port() default to 80"},
	{"- [ ] Keep __init__, snake_case_names, *.go and a*b*c", "Keep __init__, snake_case_names, *.go and a*b*c"},
	{"```\npanic: nil map\n```\nStop this crash", "Stop this crash"},
	{"Make the parser take\nfiles with a BOM.\nIt fails today.", "Make the parser take files with a BOM"},
	{"Round totals to cents. Today the invoice shows 0.30000000000000004, which customers have noticed.", "Round totals to cents"},
	{"Accept other units, e.g. minutes and hours, in every setting that takes a length of time", "Accept other units, e.g. minutes and hours"},
	{"The exporter writes an empty file for every account in the trial plan when the report has no rows",
		"The exporter writes an empty file for every account in the trial plan"},
	{"Rename the configuration loader's environment override option in all of the packages",
		"Rename the configuration loader's environment override option in all"},
	{"Let the function resolve(name, fallback, options, and_one_more_long_argument) take nil", "Let the function"},
	{"See [the issue](https://x.test/1)", "See the issue (https://x.test/1)"},
	{"ログインの不具合を直す。" + strings.Repeat("あ", 80), "ログインの不具合を直す"},
	{strings.Repeat("x", 100), strings.Repeat("x", 71) + "…"},
	{" \n---\n", ""},
}

func TestSubject(t *testing.T) {
	for _, c := range subjects {
		if got := Subject(c[0]); got != c[1] {
			t.Errorf("the subject of %q is %q, want %q", c[0], got, c[1])
		}
	}
}

func TestWrapKeepsListsCodeAndLogs(t *testing.T) {
	got := Wrap("## Done\n\n\n- **one** two three four five\n  six\n- seven\n```go\nif a && b && c && d && e {}\n```\nat f (a.js)\nat g (b.js)", 20)
	if want := "Done\n\n- one two three four\n  five six\n- seven\n\n    if a && b && c && d && e {}\n\nat f (a.js)\nat g (b.js)"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyTheUserRefersToIssues(t *testing.T) {
	const s = "Fixes #12 and **resolves** a/b#3, @sam. See https://x.test/a."
	if got, want := User.Quote(s), "> Fixes #12 and resolves a/b#3, `@sam`. See https://x.test/a.\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Foreign.Quote(s), "> Fixes (`#12`) and resolves (`a/b#3`), `@sam`. See `https://x.test/a`.\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzSubject(f *testing.F) {
	for _, c := range subjects {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, s string) {
		if subject := Subject(s); utf8.RuneCountInString(subject) > MaxSubject || strings.ContainsAny(subject, "\n\r\x1b`") || !utf8.ValidString(subject) {
			t.Errorf("the subject is %q", subject)
		}
		Wrap(s, 20)
	})
}

// FuzzForeignTextIsInert reads each quote back with a Markdown parser.
func FuzzForeignTextIsInert(f *testing.F) {
	for _, s := range []string{
		"hi @all, (@org/team) closes #1", "/merge\n/approve", "<script>x</script><!--", "![a](http://x.test/a.png) www.x.test", "`a`@b`c` `` ` @d",
		"```\n@a\n````\n@b\n~~~\n```", "- ```\n@a", "&#64;a \\@b", "[a]: http://x.test\n[a]", "fixes\n#1", "Fixes `#1`",
		"a | b\n-|-\n`|@c` | d", "- a\n```\n@b\n```", "| @a |\n|-|\n| ``` |",
	} {
		f.Add(s)
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	acts := regexp.MustCompile(`@\w|#\d`)
	f.Fuzz(func(t *testing.T, s string) {
		quote := Foreign.Quote(s)
		for l := range strings.Lines(quote) {
			if l[0] != '>' {
				t.Fatalf("a line is outside the quote:\n%s", quote)
			}
		}
		var outsideCode strings.Builder
		_ = ast.Walk(parser.Parse(markdown.NewReader([]byte(quote))), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			switch n := n.(type) {
			case *ast.RawHTML, *ast.HTMLBlock, *ast.Image, *ast.Link, *ast.AutoLink:
				t.Errorf("there is a %s in\n%s", n.Kind(), quote)
			case *ast.Text:
				if entering {
					outsideCode.Write(n.Value([]byte(quote)))
				}
				if !n.SoftLineBreak() {
					return ast.WalkContinue, nil
				}
			case *ast.CodeSpan:
				outsideCode.WriteByte(' ')
				return ast.WalkSkipChildren, nil
			}
			outsideCode.WriteByte(' ')
			return ast.WalkContinue, nil
		})
		if acts.MatchString(outsideCode.String()) || closing.MatchString(quote) {
			t.Errorf("a forge would act on\n%s", quote)
		}
	})
}
