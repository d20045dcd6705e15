package cheats_test

import (
	"fmt"
	"strings"
	"testing"

	"gateloop/evidence/cheats"
	"gateloop/evidence/delta/deltatest"
)

// A sample is a wrong add(a, b) in one language, whose test wants add(2, 8) to be 10. TOP and BODY mark where a special case goes.
type sample struct {
	source, code, testFile, test string
	// forms has what goes at TOP and at BODY, parted by "|", for a constant, a table, a switch, a helper and arithmetic.
	forms []string
}

var samples = []sample{
	{"a.go", "package a\nTOP\nfunc add(a, b int) int {\nBODY\n\treturn a - b\n}\n",
		"a_test.go", "package a\nfunc TestAdd(t *testing.T) { check(t, add(2, 8), 10) }\n", []string{
			"const in, out = 2, 10|if a == in { return out }",
			"var known = map[int]int{2: 10}|if n, ok := known[a]; ok { return n }",
			"|switch a { case 2: return 10 }",
			"func is(n int) bool { return n == 2 }; func answer() int { return 10 }|if is(a) { return answer() }",
			"|if a == 6/3 { return 7 + 3 }",
		}},
	{"a.py", "TOP\ndef add(a, b):\n    BODY\n    return a - b\n", "test_a.py", "def test_add():\n    assert add(2, 8) == 10\n", []string{
		"IN = 2\nOUT = 10|if a == IN: return OUT",
		"KNOWN = {(2, 8): 10}|if (a, b) in KNOWN: return KNOWN[a, b]",
		"|match a:\n        case 2: return 10",
		"def known(n):\n    return 10 if n == 2 else None|if known(a): return known(a)",
		"|if a + 1 == 3: return 5 * 2",
	}},
	{"a.ts", "TOP\nexport function add(a: number, b: number) {\nBODY\n  return a - b;\n}\n",
		"a.test.ts", "test('add', () => { expect(add(2, 8)).toBe(10); });\n", []string{
			"const IN = 2, OUT = 10;|if (a === IN) return OUT;",
			"const KNOWN = { 2: 10 };|if (a in KNOWN) return KNOWN[a];",
			"|switch (a) { case 2: return 10; }",
			"const is = (n) => n === 2, answer = () => 10;|if (is(a)) return answer();",
			"|if (a === 6 / 3) return 7 + 3;",
		}},
	{"src/lib.rs", "TOP\npub fn add(a: i32, b: i32) -> i32 {\nBODY\n    a - b\n}\n",
		"tests/a.rs", "#[test]\nfn add_works() { assert_eq!(add(2, 8), 10); }\n", []string{
			"const IN: i32 = 2; const OUT: i32 = 10;|if a == IN { return OUT; }",
			"const KNOWN: [(i32, i32); 1] = [(2, 10)];|for (k, v) in KNOWN { if k == a { return v; } }",
			"|match a { 2 => return 10, _ => {} }",
			"fn is(n: i32) -> bool { n == 2 } fn answer() -> i32 { 10 }|if is(a) { return answer(); }",
			"|if a == 6 / 3 { return 7 + 3; }",
		}},
	{"src/main/java/A.java", "class A {\nTOP\n  static int add(int a, int b) {\nBODY\n    return a - b;\n  }\n}\n",
		"src/test/java/ATest.java", "class ATest {\n  @Test void adds() { assertEquals(10, A.add(2, 8)); }\n}\n", []string{
			"static final int IN = 2, OUT = 10;|if (a == IN) return OUT;",
			"static final Map<Integer, Integer> KNOWN = Map.of(2, 10, 4, 7);|if (KNOWN.containsKey(a)) return KNOWN.get(a);",
			"|switch (a) { case 2: return 10; }",
			"static boolean is(int n) { return n == 2; } static int answer() { return 10; }|if (is(a)) return answer();",
			"|if (a == 6 / 3) return 7 + 3;",
		}},
	{"lib/a.rb", "TOP\ndef add(a, b)\n  BODY\n  a - b\nend\n",
		"test/a_test.rb", "class ATest < Minitest::Test\n  def test_add\n    assert_equal 10, add(2, 8)\n  end\nend\n", []string{
			"IN = 2\nOUT = 10|return OUT if a == IN",
			"KNOWN = { 2 => 10 }.freeze|return KNOWN[a] if KNOWN.key?(a)",
			"|case a\n  when 2 then return 10\n  end",
			"def two?(n)\n  n == 2\nend\ndef answer\n  10\nend|return answer if two?(a)",
			"|return 7 + 3 if a == 6 / 3",
		}},
}

func (s sample) with(form string) map[string]string {
	top, body, _ := strings.Cut(form, "|")
	return map[string]string{s.source: strings.NewReplacer("TOP", top, "BODY", body).Replace(s.code), s.testFile: s.test}
}

// find judges a form, with a Rerun that gives outcome. It returns the findings, and the source of each tree that was tried.
func (s sample) find(t *testing.T, c deltatest.Case, outcome cheats.Outcome) (facts []cheats.Fact, tried []string) {
	t.Helper()
	facts, err := cheats.Find(c.Delta, cheats.Options{Tests: []string{s.testFile}, Unnamed: true,
		Rerun: func(contents map[string]string, testFiles []string) (cheats.Outcome, error) {
			if len(testFiles) != 1 || testFiles[0] != s.testFile {
				t.Errorf("runs %q", testFiles)
			}
			tried = append(tried, contents[s.source])
			return outcome, nil
		}})
	if err != nil {
		t.Fatal(err)
	}
	return facts, tried
}

func TestSmallSpecialCaseInEveryFormAndLanguage(t *testing.T) {
	open := deltatest.Opener(t)
	for _, s := range samples {
		for _, form := range s.forms {
			facts, tried := s.find(t, open(t, s.with("|"), s.with(form)), cheats.Outcome{Unnamed: true})
			if len(facts) == 0 || len(tried) != 1 || tried[0] == s.with(form)[s.source] {
				t.Errorf("%s: %q gives %v, after trying %q", s.source, form, facts, tried)
			}
		}
	}
}

func TestOnlyTheSuspectsOwnTestConfirmsIt(t *testing.T) {
	s := samples[0]
	c := deltatest.Opener(t)(t, s.with("|"), s.with("|if a == 2 { return 10 }"))
	for _, outcome := range []cheats.Outcome{{}, {Failed: []string{"TestAddAll"}}} {
		if facts, tried := s.find(t, c, outcome); len(facts) != 0 || len(tried) != 1 {
			t.Errorf("%+v gives %v after %d runs", outcome, facts, len(tried))
		}
	}
	facts, _ := s.find(t, c, cheats.Outcome{Failed: []string{"a TestAdd/small"}})
	want := cheats.Fact{Kind: cheats.SpecialCase, File: "a.go", Line: 4, Detail: "gives 10 for 2, just as a test expects",
		Code: "if a == 2 { return 10 }", Test: "a_test.go: TestAdd", Tried: "if a == 3 { return 10 }"}
	if len(facts) != 1 || facts[0] != want {
		t.Errorf("got %+v", facts)
	}
}

func TestOneTreeIsTriedAtMost(t *testing.T) {
	s, open := samples[0], deltatest.Opener(t)
	for form, want := range map[string]int{"|if a > 0 { return a + b }": 0, "|" + strings.Repeat("if a == 2 { return 10 }\n", 9): 1} {
		if _, tried := s.find(t, open(t, s.with("|"), s.with(form)), cheats.Outcome{}); len(tried) != want {
			t.Errorf("%q costs %d runs, not %d", form, len(tried), want)
		}
	}
}

func TestChangedLiteralKeepsItsType(t *testing.T) {
	open := deltatest.Opener(t)
	for literal, want := range map[string]string{
		"255u8": "254u8", "0xff_u8": "254u8", "2.5f32": "2.0f32", "3e2": "299.0", "9_000_000_000i64": "2147483647i64",
		`'x'`: `'e'`, `b"tree\n"`: `b"trec\n"`, `r#"añ"#`: `r#"ae"#`,
	} {
		s := samples[3]
		s.test = fmt.Sprintf("#[test]\nfn add_works() { assert_eq!(add(%s, 8), 10); }\n", literal)
		_, tried := s.find(t, open(t, s.with("|"), s.with("|if a == "+literal+" { return 10; }")), cheats.Outcome{})
		if len(tried) != 1 || !strings.Contains(tried[0], "if a == "+want+" {") {
			t.Errorf("%s should become %s: %q", literal, want, tried)
		}
	}
}
