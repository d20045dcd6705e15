package strength

import (
	"testing"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// Source in any state gets probes that nest, and lie inside it.
func FuzzProbes(f *testing.F) {
	f.Add("func f(a int) int { if a > 0 { return 1 }; return 2 }")
	f.Add("def f(a):\n  if a: return\n  elif\n  return 1 if a else")
	f.Add("function f(a) { if () return; switch (a) { case: } try {} catch { } }")
	f.Add("fn f(a: i32) -> Option<> { match a { _ => } if { 1 } else }")
	f.Add("class A { int f() { if (a) else return ; x -> ; } }")
	f.Add("def f(a)\n  return unless\n  a ? : 1\nrescue\nend")
	f.Fuzz(func(t *testing.T, text string) {
		for _, language := range registry.All {
			if language.Probes.Install == nil {
				continue
			}
			name, text := "a"+language.Extensions[0], "package a\n"+text
			root := language.Syntax.Parse(name, text)
			if root == nil {
				continue
			}
			file := &source{reader: reader{language}, path: name, root: root, lines: lang.LinesOf(text), edited: []checkpoint.Lines{{Start: 1, Count: len(text)}}}
			for _, n := range file.functionsIn(root) {
				fn := &function{file: file, tree: n, shape: file.shapeOfFunction(n)}
				language.Probes.MayBeEmpty(n)
				language.Probes.IsEntryPoint(n)
				fn.plan()
				language.Probes.Install(name, root)
				for _, p := range fn.probes {
					if p.start < n.Start || p.end > len(text) {
						t.Errorf("%s: a probe from %d to %d, in a function from %d", name, p.start, p.end, n.Start)
					}
				}
			}
		}
	})
}

func FuzzHits(f *testing.F) {
	f.Add("1\ta\tb\n1\n\t\nx\t1\n99999999999999999999")
	f.Fuzz(func(t *testing.T, text string) {
		for n, lists := range parseHits(text) {
			if len(lists) == 0 {
				t.Errorf("%d ran for nobody", n)
			}
		}
	})
}
