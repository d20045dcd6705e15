package proof

import (
	"slices"
	"testing"

	"gateloop/evidence/lang"
)

func TestNeighbouringEditsAreApart(t *testing.T) {
	const old, now = "check(x)\nreturn pay(x)\n", "return pay(x) + bonus\n\ndef other():\n"
	var undone []string
	for _, span := range spansBack(old, now) {
		undone = append(undone, lang.Replace(now, []lang.Span{span}))
	}
	want := []string{"check(x)\n" + now, "return pay(x)\n\ndef other():\n", "return pay(x) + bonus\n"}
	if !slices.Equal(undone, want) {
		t.Errorf("got %q", undone)
	}
}

func FuzzSpansBack(f *testing.F) {
	f.Add("a b\nc\n\nd e\n", "x\na b c\n\ny\n\nd f")
	f.Add("a\r\nb", "")
	f.Add("\xff a\n", "\xfe a\nb\n")
	f.Fuzz(func(t *testing.T, old, now string) {
		if got := lang.Replace(now, spansBack(old, now)); got != old {
			t.Errorf("undoing every piece gives %q", got)
		}
	})
}
