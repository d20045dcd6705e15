package diff

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func show(r *Row) string {
	if r == nil {
		return "-"
	}
	s := fmt.Sprintf("%s %d %d ", r.Kind, r.Old, r.New)
	for _, span := range r.Spans() {
		if span.Changed {
			span.Text = "«" + span.Text + "»"
		}
		s += span.Text
	}
	return s
}

func TestEveryChangeShows(t *testing.T) {
	long := strings.Repeat("key: 1, ", 1000)
	for _, c := range [][3]string{
		{long + "limit: 5, " + long, long + "limit: 9, " + long, long + "limit: «9», " + long},
		{"caf\xe9 au lait", "caf\xe8 au lait", `caf«\xe8» au lait`},
		{"is admin", "is\u00a0admin", `is«\u00a0»admin`},
		{"the admin, or not", "the admin\u200b, or not", `the admin«\u200b», or not`},
		{"a b\r", "a c\r", "a «c»"},
		{"a\r", "other\rwords\r", `other\rwords`},
	} {
		if got := show(&Texts(c[0], c[1])[1]); got != "add 0 1 "+c[2] {
			t.Errorf("%.40q shows as %.80q", c[1], got)
		}
	}
	gist := Texts(long+"limit: 5, "+long, long+"limit: 9, "+long)[1].Gist()
	if len(gist) != 3 || gist[1] != (Span{Text: "9", Changed: true}) || len(gist[0].Text)+len(gist[2].Text) > 100 {
		t.Errorf("the gist is %v", gist)
	}
	var many strings.Builder
	for i := range 70000 { // more kinds of line than there are runes below the surrogates
		fmt.Fprintln(&many, i)
	}
	if rows := Texts(many.String()+"a", many.String()+"b"); len(rows) != 70002 || rows[56000].Text != "56000" || rows[70001].Text != "b" {
		t.Errorf("there are %d rows", len(rows))
	}
}

const patch = `diff --git "a/caf\303\251.go" "b/caf\303\251.go"
--- "a/caf\303\251.go"
+++ "b/caf\303\251.go"
@@ -7,3 +7,4 @@ func f() {
 keep
-return n * time.Second
-crlf line
+return n * time.Minute
+crlf line` + "\r\n+\u202ehidden" + `
diff --git a/old b/new
old mode 100644
new mode 100755
similarity index 100%
rename from old
rename to new
`

func TestParse(t *testing.T) {
	files, err := Parse([]byte(patch))
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, f := range files {
		fmt.Fprintf(&got, "%s +%d -%d %v\n", f.Path, f.Added, f.Removed, f.Notes)
		for _, r := range f.Rows {
			fmt.Fprintln(&got, show(&r))
		}
	}
	const want = `café.go +3 -2 []
hunk 0 0 @@ -7,3 +7,4 @@ func f() {
same 7 7 keep
del 8 0 return n * time.«Second»
del 9 0 crlf line
add 0 8 return n * time.«Minute»
add 0 9 crlf line«\r»
add 0 10 \u202ehidden
new +0 -0 [renamed from old mode 100644 → 100755]
`
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}

func TestSideBySide(t *testing.T) {
	var got []string
	for _, p := range SideBySide(Texts("a\nwant := 1\ngone\n", "a\nwant := 2\n")) {
		got = append(got, show(p[0])+" | "+show(p[1]))
	}
	if want := "same 1 1 a | same 1 1 a\ndel 2 0 want := «1» | add 0 2 want := «2»\ndel 3 0 gone | -"; strings.Join(got, "\n") != want {
		t.Errorf("got %q", got)
	}
}

// Each side of the rows is the text that it came from, and so is what they show.
func FuzzTexts(f *testing.F) {
	f.Add("a\nb c\n", "b d\n\xff\n")
	f.Add(patch, "x")
	f.Fuzz(func(t *testing.T, before, after string) {
		_, _ = Parse([]byte(before))
		var sides [2][]string
		for _, p := range SideBySide(Texts(before, after)) {
			for side, row := range p {
				if row != nil {
					var shown strings.Builder
					for _, span := range row.Spans() {
						if span.Spelt {
							span.Text, _ = strconv.Unquote(`"` + span.Text + `"`)
						}
						shown.WriteString(span.Text)
					}
					if got := shown.String(); got != row.Text && (!row.crlf || got+"\r" != row.Text) {
						t.Errorf("%q shows as %q", row.Text, got)
					}
					sides[side] = append(sides[side], row.Text)
				}
			}
		}
		for side, whole := range []string{before, after} {
			if got := strings.Join(sides[side], "\n"); got != strings.TrimSuffix(whole, "\n") {
				t.Errorf("side %d is %q", side, got)
			}
		}
	})
}
