package main

import (
	"fmt"

	"gateloop/evidence"
	"gateloop/evidence/cheats"
	"gateloop/evidence/delta"
	"gateloop/evidence/hygiene"
	"gateloop/evidence/impact"
	"gateloop/evidence/paths"
	"gateloop/gates"
	"gateloop/internal/text"
)

// benchSource judges each commit as it is, and then as if the tests that it edits had been there and failing, which makes the heuristics stricter.
func benchSource(b *bench) {
	limit := b.count("commits", 50, "commits to take from each repository: the latest that change source")
	b.start()
	counts, watch := tally{}, newStopwatch()
	judge := func(mode string, c realCommit, e *evidence.Evidence) {
		seen := map[string]bool{"commits": true}
		for _, f := range gates.Judge(gates.Input{Evidence: e, Policy: gates.Policy{FailOn: gates.Required}}).Findings {
			if !text.HasAnyPrefix(f.Rule, "cheat.", "secret.", "boundary.") || f.Rule == "boundary.protected" {
				continue
			}
			if seen["with "+f.Rule] = true; f.Blocking {
				seen["stopped"] = true
				fmt.Printf("%s (%s) %s:%d %s %q\n", c, mode, f.Rule, f.Line, f.Message, f.Evidence)
			}
		}
		for name := range seen {
			counts[mode+": "+name]++
		}
	}
	b.eachCommit(*limit, paths.IsSource, func(c realCommit) bool {
		e := &evidence.Evidence{Base: c.parent.Tree, Tree: c.tree, Changes: b.changes(c)}
		if e.Changes == nil {
			return true
		}
		d := must(delta.Open(b.ctx, c.repo, e.Base, e.Tree, e.Changes))
		e.Impact = must(impact.Analyze(d))
		o := cheats.Options{Tests: e.Impact.TestFiles()}
		watch.time("cheats", func() { e.Cheats = must(cheats.Find(d, o)) })
		watch.time("hygiene", func() { e.Hygiene = must(hygiene.Find(b.ctx, c.repo, d, nil)) })
		judge("as it is", c, e)
		for _, f := range d.Files {
			for _, def := range f.After.Defs {
				if def.Test && delta.Overlaps(f.Added, def.Start, def.End) {
					o.Fixed = append(o.Fixed, def.Name)
				}
			}
		}
		if o.Task, e = c.Subject, new(evidence.Evidence); len(o.Fixed) > 0 {
			watch.time("cheats, tests first", func() { e.Cheats = must(cheats.Find(d, o)) })
			judge("tests first", c, e)
		}
		return true
	})
	counts.print()
	watch.printSpread()
}
