package main

import (
	"fmt"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
)

// benchChecks does in each round what a run of one iteration asks of the checks.
func benchChecks(b *bench) {
	files, rounds, modules := b.files(10000), b.rounds(9), b.Int("modules", 0, "files in its node_modules")
	b.start()
	dir, watch := b.generate(*files), newStopwatch()
	write(dir, ".gitignore", "node_modules\n")
	for n := range *modules {
		write(dir, "node_modules/"+generatedPath(n), strings.Repeat("x", 8<<10))
	}
	list := []checks.Check{must(checks.FromCommand("true", "", checks.Flag))}
	for round := range *rounds + 1 {
		watch.add(baseline, b.gitStatus(dir))
		repo := must(checkpoint.Open(b.ctx, dir))
		base, blob := must(repo.Snapshot(b.ctx)), must(repo.WriteBlob(b.ctx, fmt.Appendf(nil, "package pkg0 // %d\n", round)))
		tree := must(repo.Overlay(b.ctx, base, []checkpoint.File{{Path: generatedPath(0), Blob: blob}}))
		runner := checks.NewRunner(repo, base, checks.Options{})
		watch.time("detect", func() {
			if found := checks.Detect(repo.FS(b.ctx, base), "", []string{generatedPath(0)}); len(found) != 1 {
				check(fmt.Errorf("detected %v, not one check", found))
			}
		})
		watch.time("the base's result", func() { must(runner.Base(b.ctx, list)) })
		watch.time("run, with checkout", func() { must(runner.Run(b.ctx, tree, list)) })
		watch.time("checkout alone", func() { must(repo.CheckTree(b.ctx, base)).Release() })
		check(repo.Close())
	}
	watch.printWarm()
}
