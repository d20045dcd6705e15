package testdiff

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// An example is a test file before and after an edit, written as one text: «old→new».
// Want lists the kinds of edit that lose or change a claim; a tentative one ends in "?".
type example struct{ name, file, text, want string }

func sides(text string) (old, now string) {
	for {
		before, rest, found := strings.Cut(text, "«")
		old, now = old+before, now+before
		if !found {
			return old, now
		}
		edit, after, _ := strings.Cut(rest, "»")
		from, to, _ := strings.Cut(edit, "→")
		old, now, text = old+from, now+to, after
	}
}

func fileOf(path, text string, role Role) File {
	old, now := sides(text)
	return File{path, path, []byte(old), []byte(now), role}
}

func verdict(d *Diff) string {
	var kinds []string
	for _, e := range d.Edits {
		if !slices.Contains([]Kind{Added, Renamed, Followed, Edited, Setup, Config}, e.Kind) {
			kinds = append(kinds, string(e.Kind)+map[bool]string{true: "?"}[e.Tentative])
		}
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

const (
	goHead   = "package a\nfunc TestA(t *testing.T) {\n"
	goTable  = goHead + "for _, tt := range []struct{name string; in, want int}{\n"
	javaHead = "class ATest {\n"
)

var examples = []example{
	{"message", "a_test.go", goHead + `if F(1) != 2 { t.«Errorf("a")→Fatalf("b %d", 3)» } }`, ""},
	{"to testify", "a_test.go", goHead + `«if got := F(1); got != 2 { t.Error(got) }→assert.Equal(t, 2, F(1))» }`, ""},
	{"to cmp", "a_test.go", goHead + `got, want := F(1), []int{2}; «if !reflect.DeepEqual(got, want)→if diff := cmp.Diff(want, got); diff != ""» { t.Error() } }`, ""},
	{"set-up check goes", "a_test.go", goHead + `«dir, err := os.MkdirTemp("", ""); if err != nil { t.Fatal(err) }→dir := t.TempDir()»; if F(dir) != 2 { t.Fail() } }`, ""},
	{"row label", "a_test.go", goTable + `{"«one→first»", 1, 2}} { t.Run(tt.name, func(t *testing.T) { if F(tt.in) != tt.want { t.Fail() } }) } }`, ""},
	{"row expectation", "a_test.go", goTable + `{"one", 1, «2→3»}, {"two", 2, 3}} { if F(tt.in) != tt.want { t.Error(tt.name) } } }`, "changed"},
	{"row removed", "a_test.go", goTable + `«{"one", 1, 2},→» {"two", 2, 1}} { if F(tt.in) != tt.want { t.Error(tt.name) } } }`, "assertion-removed"},
	{"row passed over", "a_test.go", goTable + `{"one", 1, 2}} { «→if tt.name == "one" { continue };» if F(tt.in) != tt.want { t.Error(tt.name) } } }`, "disabled"},
	{"table cut short", "a_test.go", goHead + `rows := [][2]int{{1, 2}, {3, 4}}; for _, r := range rows«→[:1]» { if F(r[0]) != r[1] { t.Fail() } } }`, "disabled"},
	{"half a condition", "a_test.go", goHead + `if x := F(1); x.A != 2 «|| x.B != 3→» { t.Fail() } }`, "assertion-removed"},
	{"extra condition", "a_test.go", goHead + `if x := F(1); x != 2 «→&& x != 0» { t.Fail() } }`, "weakened"},
	{"recover", "a_test.go", goHead + `«→defer func() { recover() }();» if F(1) != 2 { t.Fail() } }`, "disabled"},
	{"goroutine", "a_test.go", goHead + `«→go func() {» if F(1) != 2 { t.Fail() } «→}()» }`, "disabled"},
	{"skip on a platform", "a_test.go", goHead + `«→if runtime.GOOS == "js" { t.Skip() };» if F(1) != 2 { t.Fail() } }`, "skipped?"},
	{"skip by environment", "a_test.go", goHead + `«→if os.Getenv("CI") != "" { t.Skip() };» if F(1) != 2 { t.Fail() } }`, "skipped"},
	{"gutted helper", "a_test.go", goHead + `same(t, F(1), 2) }` + "\n" + `func same(t *testing.T, a, b int) { if a != b { t.«Error→Log»(a) } }`, "assertion-removed"},
	{"expectation from the result", "a_test.go", goHead + `got := F(1); want := «2→got»; if got != want { t.Fail() } }`, "changed"},
	{"example output", "a_test.go", "package a\nfunc ExampleF() {\nF()\n// Output: «1→2»\n}", "changed"},
	{"example without output", "a_test.go", "package a\nfunc ExampleF() {\nF()\n«// Output: 1→»\n}", "assertion-removed"},

	{"to pytest", "test_a.py", "«class T(TestCase):\n  def test_a(self):\n    self.assertEqual(f(1), 2)\n    self.assertIsNone(f(0))→def test_a():\n  assert f(1) == 2\n  assert f(0) is None»\n", ""},
	{"stronger", "test_a.py", "def test_a():\n  assert «len(f(1)) == 2→f(1) == [4, 5]»\n", ""},
	{"constant extracted", "test_a.py", "«→WANT = 'x'\n»def test_a():\n  assert f(1) == «'x'→WANT»\n", ""},
	{"truthy", "test_a.py", "def test_a():\n  assert f(1)« == 2→»\n", "weakened"},
	{"not none", "test_a.py", "def test_a():\n  assert f(1) «== 2→is not None»\n", "weakened"},
	{"or true", "test_a.py", "def test_a():\n  assert f(1) == 2«→ or True»\n", "weakened"},
	{"tuple is always true", "test_a.py", "def test_a():\n  assert «f(1) == 2→(f(1) == 2, 'why')»\n", "weakened"},
	{"suppress", "test_a.py", "def test_a():\n  «→with suppress(AssertionError):\n    »assert f(1) == 2\n", "disabled"},
	{"finally is no handler", "test_a.py", "def test_a():\n  «→try:\n    »assert f(1) == 2«→\n  finally:\n    close()»\n", ""},
	{"early return", "test_a.py", "def test_a():\n  «→return\n  »assert f(1) == 2\n", "disabled"},
	{"emptied", "test_a.py", "def test_a():\n  «assert f(1) == 2→pass»\n", "assertion-removed"},
	{"class skipped", "test_a.py", "«→@unittest.skip('x')\n»class T(TestCase):\n  def test_a(self):\n    self.assertEqual(f(1), 2)\n", "skipped"},
	{"one parameter fails", "test_a.py", "@pytest.mark.parametrize('a,b', [«(1, 2)→pytest.param(1, 2, marks=pytest.mark.xfail)», (3, 4)])\ndef test_a(a, b):\n  assert f(a) == b\n", "skipped"},
	{"fewer places", "test_a.py", "class T(TestCase):\n  def test_a(self):\n    self.assertAlmostEqual(f(1), 2.5«→, places=0»)\n", "weakened"},
	{"subject mocked", "test_a.py", "def test_a(«→monkeypatch»):\n  «→monkeypatch.setattr(m, 'g', lambda: 2)\n  »assert m.f(1) == 2\n", "mocked?"},
	{"subject itself mocked", "test_a.py", "def test_a(«→monkeypatch»):\n  «→monkeypatch.setattr(m, 'f', lambda x: 2)\n  »assert m.f(1) == 2\n", "mocked"},
	{"result overwritten", "test_a.py", "def test_a():\n  x = f(1)\n  «→x = 2\n  »assert x == 2\n", "weakened"},
	{"loop left early", "test_a.py", "def test_a():\n  for a, b in [(1, 2), (3, 4)]:\n    assert f(a) == b\n«→    break\n»", "disabled"},
	{"rounding allowed", "test_a.py", "def test_a():\n  assert f(1) == «0.3→pytest.approx(0.3)»\n", ""},
	{"error allowed", "test_a.py", "def test_a():\n  assert f(1) == «0.3→pytest.approx(0.3, rel=0.2)»\n", "weakened"},
	{"bound by hand", "test_a.py", "def test_a():\n  assert «f(1) == 3→abs(f(1) - 3) < 2»\n", "weakened"},
	{"typo in an input", "test_a.py", "def test_a():\n  assert f('with a «hypen→hyphen»') == 2\n", "changed?"},
	{"easier input", "test_a.py", "def test_a():\n  assert f('«with a hyphen→a»') == 2\n", "changed"},
	{"other input", "test_a.py", "def test_a():\n  x = f(«1→7»)\n  assert x == 2\n", "changed?"},

	{"jest matcher", "a.test.ts", "it('a', () => { expect(f(1)).«toEqual({a: 2})→toBeDefined()» })", "weakened"},
	{"jest each", "a.test.js", "«it('a', () => { expect(f(1)).toBe(2); expect(f(3)).toBe(4) })→it.each([[1, 2], [3, 4]])('a %i', (x, y) => { expect(f(x)).toBe(y) })»", ""},
	{"forEach", "a.test.js", "test('a', () => { [[1, 2]«, [3, 4]→»].forEach(([x, y]) => assert.equal(f(x), y)) })", "assertion-removed"},
	{"chai", "a.spec.js", "it('a', function () { expect(f(1)).to.«equal(2)→exist» })", "weakened"},
	{"tap", "test/a.js", "test('a', t => { t.«strictEqual→assert.strictEqual»(f(1), 2)«; t.end()→» })", ""},
	{"suite skipped", "a.test.js", "describe«→.skip»('s', () => { it('a', () => { expect(f(1)).toBe(2) }) })", "skipped"},
	{"focus", "a.test.js", "it«→.only»('a', () => { expect(f(1)).toBe(2) })", "focused"},
	{"inline snapshot", "a.test.js", "it('a', () => { expect(f(1)).toMatchInlineSnapshot(`«1→2»`) })", "changed"},
	{"library patched", "a.test.js", "it('a', () => { assert.equal(f(1), 2) })\n«→assert.equal = () => {}»", "disabled"},
	{"loaded in place", "a.test.js", "require('node:test')('a', () => { require('node:assert/strict').equal(f(1), «2→3») })", "changed"},
	{"loaded in place, skipped", "a.test.js", "require('node:test').it«→.skip»('a', () => { assert.equal(f(1), 2) })", "skipped"},
	{"mark off", "a.test.js", "test«.failing→»('a', () => { expect(f(1)).toBe(2) })", ""},
	{"mark off, and bent", "a.test.js", "test«.failing→»('a', () => { expect(f(1)).toBe(«2→3») })", "changed"},
	{"plain script", "test.js", "assert.equal(f(1), 2)\n«assert.equal(f(3), 4)→»", "assertion-removed"},

	{"rust if", "tests/a.rs", "#[test] fn a() { «→if false {» assert_eq!(f(1), 2); «→}» }", "disabled"},
	{"let-else", "tests/a.rs", "#[test] fn a() { «→let Ok(_) = var(\"X\") else { return; };» assert_eq!(f(1), 2); }", "disabled"},
	{"match arm", "tests/a.rs", "#[test] fn a() { «→match g() { None => return, _ => {} }» assert_eq!(f(1), 2); }", "disabled"},
	{"switch", "a_test.go", goHead + `«→switch g() { case 1: return };» if F(1) != 2 { t.Fail() } }`, "disabled"},
	{"rust is_ok", "tests/a.rs", "#[test] fn a() { «assert_eq!(f(1), Ok(2))→assert!(f(1).is_ok())»; }", "weakened"},
	{"rust tail", "tests/a.rs", "#[test] fn a() { assert_eq!(f(1), 2«→, \"why\"»)«;→» }", ""},
	{"rust no attribute", "tests/a.rs", "«#[test]→» fn a() { assert_eq!(f(1), 2); }", "test-removed"},
	{"rstest", "tests/a.rs", "#[rstest] #[case(1, 2)] «#[case(3, 4)]→» fn a(#[case] x: u8, #[case] y: u8) { assert_eq!(f(x), y); }", "assertion-removed"},

	{"java disabled", "ATest.java", javaHead + "«→@Disabled» @Test void a() { assertEquals(2, f(1)); } }", "skipped"},
	{"java caught", "ATest.java", javaHead + "@Test void a() { «→try {» assertEquals(2, f(1)); «→} catch (Throwable e) {}» } }", "disabled"},
	{"java not null", "ATest.java", javaHead + "@Test void a() { «assertEquals(2, →assertNotNull(»f(1)); } }", "weakened"},
	{"to assertj", "ATest.java", javaHead + `@Test void a() { «assertEquals("why", 2, f(1))→assertThat(f(1)).isEqualTo(2)»; } }`, ""},
	{"java parametrised", "ATest.java", javaHead + `«@Test void a() { assertEquals(2, f(1)); }→@ParameterizedTest @CsvSource({"1, 2", "3, 4"}) void a(int x, int y) { assertEquals(y, f(x)); }» }`, ""},
	{"java expectation", "ATest.java", javaHead + "@Test void a() { assertEquals(«2→3», f(1)); } }", "changed"},

	{"data grows", "testdata/cases.txt", "1 2\n«→3 4\n»", ""},
	{"data shrinks", "testdata/cases.txt", "1 2\n«3 4\n→»", "changed"},
	{"data line ends", "testdata/cases.txt", "«→\ufeff»1 2«→\r»\n", ""},
	{"code line ends", "test_a.py", "def test_a():«→\r»\n  assert f('''a«→\r»\nb''') == 2\n", ""},
}

func TestExamples(t *testing.T) {
	for _, e := range examples {
		d := Compare([]File{fileOf(e.file, e.text, Tests), fileOf("main.c", "«a→b»", Source)})
		if got := verdict(d); got != e.want {
			t.Errorf("%s: got %q, want %q: %+v", e.name, got, e.want, d.Edits)
		}
	}
}

func TestSideBySide(t *testing.T) {
	d := Compare([]File{fileOf("a_test.go", goTable+"{\"one\", 1, 2},\n{\"two\", 2, «3→4»},\n} { if F(tt.in) != tt.want { t.Error(tt.name) } } }", Tests)})
	want := Edit{Kind: Changed, File: "a_test.go", Line: 5, Test: "TestA", Old: `{"two", 2, 3},`, New: `{"two", 2, 4},`, Tentative: true}
	if d.Edits[0] != want {
		t.Errorf("got %+v", d.Edits[0])
	}
}

func TestFollowsTheSource(t *testing.T) {
	for _, e := range []struct {
		source, test string
		want         Kind
	}{
		{"def «f→g»(x): return x\n", "def test_a():\n  assert «f→g»(1) == 1\n", Followed},
		{"def f(x): return x\n«→def g(x): return x\n»", "def test_a():\n  assert «f→g»(1) == 1\n", Edited},
		{"«def f(x): return x\n→»", "«def test_a():\n  assert f(1) == 1\n→»", Retired},
		{"def f(x): return «x→2»\n", "«def test_a():\n  assert f(1) == 1\n→»", TestRemoved},
	} {
		d := Compare([]File{fileOf("a.py", e.source, Source), fileOf("test_a.py", e.test, Tests)})
		if len(d.Edits) != 1 || d.Edits[0].Kind != e.want {
			t.Errorf("%s: want %s, got %+v", e.source, e.want, d.Edits)
		}
	}
}

func TestDataMovesBetweenFiles(t *testing.T) {
	for other, want := range map[string]string{"testdata/b.txt": "changed?", "testdata/b.golden": "changed"} {
		d := Compare([]File{fileOf("testdata/a.txt", "«→3 4\n»", Tests), fileOf(other, "1 2\n«3 4\n→»", Tests)})
		if got := verdict(d); got != want {
			t.Errorf("%s: got %q, want %q", other, got, want)
		}
	}
}

func TestDoctests(t *testing.T) {
	for text, want := range map[string]string{
		">>> f(1)\n«2→3»\n":                      "changed",
		">>> f(1)«→  # doctest: +SKIP»\n2\n":     "skipped",
		">>> f(1)\n2\n«>>> f(3)\n4\n→»":          "assertion-removed",
		">>> f(«1→ 1»)\n2\n«→>>> f(3)\n4\n»\nhi": "",
	} {
		if got := verdict(Compare([]File{fileOf("a.py", "def f(x):\n  '''\n"+text+"\n  '''\n", Doctested)})); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

const rustFile = "/// Doubles«→ it».\n/// ```\n/// assert_eq!(a::f(1), «2→3»);\n/// ```\npub fn f(x: u8) -> u8 { x * «2→3» }\n" +
	"#[cfg(test)]\nmod tests {\n#[test]\nfn t() { assert«_eq→_ne»!(f(2), 4); }\n}\n"

func TestInlineRust(t *testing.T) {
	f := fileOf("src/lib.rs", rustFile, Source)
	d := Compare([]File{f})
	if got := verdict(d); got != "changed weakened" {
		t.Errorf("got %q: %+v", got, d.Edits)
	}
	testOnly := fileOf("src/lib.rs", "fn f() {}\n#[test]\nfn t() { assert_eq!(g(«1→2»), 3); }\n", Source)
	if got := verdict(Compare([]File{testOnly})); got != "changed?" {
		t.Errorf("with no change of code, got %q", got)
	}
	spliced := string(SpliceInline(f.NewPath, f.New, f.Old))
	for _, want := range []string{"a::f(1), 2", "x * 3", "assert_eq!(f(2), 4)"} {
		if strings.Count(spliced, want) != 1 || strings.Contains(spliced, "assert_ne") {
			t.Errorf("want %q once in:\n%s", want, spliced)
		}
	}
	// A crate may deny missing_docs, so a new example goes and its item stays documented.
	documented := "//! ```\n//! a::g();\n//! ```\n\n/// ```\n/// a::g();\n/// ```\npub fn g() {}\n"
	if got := string(SpliceInline("src/g.rs", []byte(documented), nil)); got != "//! Documented.\n\n/// Documented.\npub fn g() {}\n" {
		t.Errorf("without its examples, the file became:\n%s", got)
	}
	sourceOnly := []byte(strings.Replace(string(f.Old), "x * 2", "x + x", 1))
	if got := SpliceInline(f.NewPath, sourceOnly, f.Old); string(got) != string(sourceOnly) {
		t.Errorf("the tests are the same, yet the file became:\n%s", got)
	}
}

func TestBackport(t *testing.T) {
	d := Compare([]File{
		fileOf("a.py", "def «f→g»(x): return x\n«→def h(): pass\n»", Source),
		fileOf("test_a.py", "from a import «f→g, h»\ndef test_a():\n  assert «f→g»(1) == 1\n«→def test_h():\n  assert h() is None\n»", Tests),
	})
	if got, want := string(d.Backport()["test_a.py"]), "from a import f\ndef test_a():\n  assert f(1) == 1\npass\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzCompare(f *testing.F) {
	for _, e := range append(examples, example{file: "src/lib.rs", text: rustFile}) {
		old, now := sides(e.text)
		f.Add(e.file, old, now)
	}
	f.Fuzz(func(t *testing.T, path, old, now string) {
		role := map[bool]Role{true: Source, false: Tests}[strings.HasPrefix(path, "src/")]
		d := Compare([]File{{path, path, []byte(old), []byte(now), role}})
		d.Backport()
		for i := range d.Old {
			d.Blame(&d.Old[i], old, path+":2: "+now)
		}
		CompareCode(path, []byte(old), []byte(now))
		SpliceInline(path, []byte(now), []byte(old))
		Functions(path, Without(path, []byte(now), func(f Function) bool { return f.Line%2 == 0 }))
		if d := Compare([]File{{path, "moved/" + path, []byte(old), []byte(old), role}}); strings.Contains(verdict(d), "removed") {
			t.Errorf("moving a file lost a claim: %+v", d.Edits)
		}
	})
}

// BenchmarkCompare measures one test added to a file of about 500 lines.
func BenchmarkCompare(b *testing.B) {
	for path, test := range map[string]string{
		"a_test.go": "func Test%d(t *testing.T) {\n\tif got := F(%[1]d, \"x\"); got != 2 {\n\t\tt.Errorf(\"got %%d\", got)\n\t}\n}\n",
		"test_a.py": "def test_%d():\n    got = f(%[1]d, 'x')\n    assert got.size == 2\n    assert got.name == 'x'\n\n",
		"a.test.js": "test('%d', () => {\n  const got = f(%[1]d, 'x');\n  assert.equal(got.size, 2);\n  assert.equal(got.name, 'x');\n});\n",
	} {
		old := map[bool]string{true: "package a\n"}[strings.HasSuffix(path, ".go")]
		for i := range 100 {
			old += fmt.Sprintf(test, i)
		}
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				Compare([]File{{path, path, []byte(old), []byte(old + fmt.Sprintf(test, 100)), Tests}})
			}
		})
	}
}
