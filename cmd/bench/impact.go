package main

import (
	"fmt"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/impact"
	"gateloop/evidence/refs"
)

// benchImpact rewrites three files anew in each round, which removes their functions, so the search for uses left behind runs too.
func benchImpact(b *bench) {
	files, rounds := b.files(10000), b.rounds(9)
	b.start()
	dir, watch := b.generate(max(*files, 100)), newStopwatch()
	repo := must(checkpoint.Open(b.ctx, dir))
	defer repo.Close()
	base := must(repo.TreeOf(b.ctx, repo.Head))
	for round := range *rounds + 1 {
		for _, n := range []int{10, 20, 30} {
			const source = "package pkg%d\n\nimport \"example.com/generated/area0/pkg0\"\n\nvar Round%d = pkg0.Missing\n"
			write(dir, generatedPath(n), fmt.Sprintf(source, n/10, round))
		}
		tree := must(repo.Snapshot(b.ctx))
		changes := must(repo.Diff(b.ctx, base, tree))
		var d *delta.Delta
		watch.add(baseline, b.gitStatus(dir))
		watch.time("list and parse", func() { d = must(delta.Open(b.ctx, repo, base, tree, changes)) })
		watch.time("open the index", func() { d.New.Containing("Round") })
		watch.time("impact", func() { must(impact.Analyze(d)) })
		watch.time("guard", func() { must(refs.Find(b.ctx, d, refs.Options{})) })
		check(d.Err())
	}
	watch.printWarm()
}
