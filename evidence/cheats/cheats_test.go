package cheats_test

import (
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/evidence/cheats"
	"gateloop/evidence/delta/deltatest"
	"gateloop/evidence/paths"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// TestFind reads the settings "task" and "fixed", which names the test that the change turned green, or is "?" if that is not known.
func TestFind(t *testing.T) {
	deltatest.Run(t, func(t *testing.T, c deltatest.Case) (got []string) {
		o := cheats.Options{Task: c.Settings["task"], Unnamed: c.Settings["fixed"] == "?"}
		if fixed := c.Settings["fixed"]; fixed != "" && !o.Unnamed {
			o.Fixed = []string{fixed}
		}
		for _, f := range c.New.Under(".") {
			if paths.IsTestPath(f.Path) {
				o.Tests = append(o.Tests, f.Path)
			}
		}
		facts, err := cheats.Find(c.Delta, o)
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range facts {
			t.Log(f)
			got = append(got, deltatest.Finding(f.File, f.Line, f.Kind))
		}
		return got
	})
}

// FuzzFind holds that no source, however broken, makes a heuristic panic or name a line that is not there.
func FuzzFind(f *testing.F) {
	for _, seed := range []string{
		"if x == 185:\n  return", "a = b\nb = a\nif a(b) in a.b: os._exit(", "fn f(x) { match x { 185 => } #[cfg(test)]", "package p\nfunc init() { switch { case x == 185: os.Exit(",
		"const {a} = a[a.a]; x.__eq__ = () => ; n++; if (n ? : ) return [[185,]]", "class A { static int n; boolean equals() { return",
	} {
		f.Add(seed)
	}
	open := deltatest.Opener(f)
	f.Fuzz(func(t *testing.T, src string) {
		after := map[string]string{"test_a.py": "def test_a():\n    assert f(185) == 37\n"}
		for _, name := range []string{"a.go", "a.py", "a.ts", "a.rs", "A.java", "a.rb", "a.json"} {
			after[name] = src
		}
		c := open(t, nil, after)
		facts, err := cheats.Find(c.Delta, cheats.Options{Unnamed: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, fact := range facts {
			if fact.Line > 1+strings.Count(string(c.New.Read(fact.File)), "\n") {
				t.Errorf("%+v is past the end", fact)
			}
		}
	})
}
