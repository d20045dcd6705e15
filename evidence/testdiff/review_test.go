package testdiff

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAnErrorDoesNotGoUnseenWithItsSignature(t *testing.T) {
	source := fileOf("a.go", "package a\nfunc F(s string) «(int, error)→int» { panic(s) }\n", Source)
	test := fileOf("a_test.go", goHead+`if «_, err := F(""); err == nil→got := F(""); got != 80» { t.Fatal() } }`, Tests)
	if got := verdict(Compare([]File{source, test})); !strings.HasPrefix(got, "changed") {
		t.Errorf("got %q", got)
	}
}

func TestUnmarked(t *testing.T) {
	for text, want := range map[string]Mark{
		"#[test] «#[should_panic]→» fn a() { assert_eq!(f(1), 2); }":                               ErrorMark,
		"#[test] «#[should_panic]→» fn a() { f(1); }":                                              NoMark,
		"#[rstest] #[case(«2→3»)] «#[should_panic]→» fn a(#[case] x: u8) { assert_eq!(f(1), x); }": NoMark,
		"#[test] «#[ignore]→» fn a() { assert_eq!(f(1), 2); }":                                     FailureMark,
	} {
		if got := Compare([]File{fileOf("tests/a.rs", text, Tests)}).Old[0].Unmarked; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestEveryExpectationHasItsOwnLines(t *testing.T) {
	test := "def test_a():\n"
	for i := range 30 {
		test += fmt.Sprintf("  want%d = '«old→new» %[1]d'\n  assert f(%[1]d) == want%[1]d\n", i)
	}
	edits := slices.DeleteFunc(Compare([]File{fileOf("test_a.py", test, Tests)}).Edits, func(e Edit) bool { return e.Kind != Changed })
	if len(edits) != 30 {
		t.Fatalf("got %d edits", len(edits))
	}
	for i, e := range edits {
		if e.Old != fmt.Sprintf("  want%d = 'old %[1]d'", i) || e.New != fmt.Sprintf("  want%d = 'new %[1]d'", i) || e.Line != 3+2*i {
			t.Errorf("got %+v", e)
		}
	}
}

func TestLongDataIsWholeOrSaysWhereItIs(t *testing.T) {
	for lines, isCut := range map[int]bool{1000: false, 20000: true} {
		text := "«" + strings.Repeat("old line\n", lines) + "→" + strings.Repeat("new line\n", lines) + "»"
		e := Compare([]File{fileOf("testdata/a.golden", text, Tests)}).Edits[0]
		if isWhole := strings.Count(e.New, "new line") == lines; isWhole == isCut || strings.Contains(e.New, "the patch has them all") != isCut {
			t.Errorf("of %d lines, %d bytes are left", lines, len(e.New))
		}
	}
}

func TestBlame(t *testing.T) {
	const rows = goTable + "{\"one\", 1, «10→11»},\n{\"two\", 2, «20→21»},\n} { if F(tt.in) != tt.want { t.Error(tt.name) } } }"
	const lines = "def test_a():\n  assert f(1) == «5→6»\n  assert g(1) == «5→6»\n"
	for _, c := range []struct {
		file, text, name, message string
		want                      []string // for each changed expectation
	}{
		{"test_a.py", lines, "test_a", "E 6 != 5\ntest_a.py:3: Error", []string{"", "E 6 != 5\ntest_a.py:3: Error"}},
		{"test_a.py", lines, "test_a", "6 != 5", []string{"", ""}},
		{"a_test.go", rows, "TestA/two", "a_test.go:6: wrong", []string{"", "a_test.go:6: wrong"}},
		{"a_test.go", rows, "TestA", "a_test.go:6: want 10\na_test.go:6: want 20", []string{"a_test.go:6: want 10", "a_test.go:6: want 20"}},
	} {
		d := Compare([]File{fileOf(c.file, c.text, Tests)})
		found := d.Blame(&d.Old[0], c.name, c.message)
		if got := []string{d.Edits[0].Failure, d.Edits[1].Failure}; !slices.Equal(got, c.want) || found != (c.want[1] != "") {
			t.Errorf("%q: got %q, %v", c.message, got, found)
		}
	}
	d := Compare([]File{fileOf("testdata/a.golden", "«x 1→x 2»\n", Tests), fileOf("testdata/b.golden", "«y 1→y 2»\n", Tests)})
	if d.Blame(nil, "TestAll/b", "differs"); d.Edits[0].Failure != "" || d.Edits[1].Failing != "TestAll/b" {
		t.Errorf("got %+v", d.Edits)
	}
}

func TestCompareCode(t *testing.T) {
	for text, want := range map[string]CodeChange{
		"def f():\n  «→'''Doc.'''\n  »return 1«→  # one»\n": SameCode,
		"def f(x):\n«  if x:\n    raise E\n→»  return 1\n":  LessCode,
		"def f(x):\n  if x:\n    g()\n«  →»  h()\n":         OtherCode,
		"def f(x):\n  return «→f»'{x}'\n":                   OtherCode,
		"def f(x):\n«  g()\n→»  return «1→2»\n":             OtherCode,
	} {
		if f := fileOf("a.py", text, Source); CompareCode("a.py", f.Old, f.New) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
