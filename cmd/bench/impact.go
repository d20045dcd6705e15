package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/impact"
	"gateloop/evidence/refs"
)

func init() {
	benchmarks["impact"] = benchmark{
		summary: "what impact and the Hallucination guard add to an iteration, against `git status`",
		setup: func(flags *flag.FlagSet) action {
			files := filesFlag(flags, 10000)
			rounds := flags.Int("rounds", 9, "warm runs to take the median of")
			return func(ctx context.Context, w workspace, _ []string) error {
				return benchImpact(ctx, w, max(*files, 100), max(*rounds, 1))
			}
		},
	}
}

// benchImpact rewrites three files anew in each round, which removes their functions, so the search for uses left behind runs too.
func benchImpact(ctx context.Context, w workspace, files, rounds int) error {
	dir, err := w.generate(ctx, files)
	if err != nil {
		return err
	}
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	base, err := repo.TreeOf(ctx, repo.Head)
	watch := &stopwatch{samples: map[string][]sample{}, err: err}
	for round := 0; round <= rounds && watch.err == nil; round++ {
		for _, n := range []int{10, 20, 30} {
			source := fmt.Appendf(nil, "package pkg%d\n\nimport \"example.com/generated/area0/pkg0\"\n\nvar Round%d = pkg0.Missing\n", n/10, round)
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, generatedPath(n)), source, 0o644))
		}
		tree, snapshotErr := repo.Snapshot(ctx)
		changes, diffErr := repo.Diff(ctx, base, tree)
		watch.err = errors.Join(err, snapshotErr, diffErr)
		var d *delta.Delta
		watch.time("git status", func() (err error) { _, err = gitStatus(ctx, dir); return })
		watch.time("list and parse", func() (err error) { d, err = delta.Open(ctx, repo, base, tree, changes); return })
		watch.time("open the index", func() error { d.New.Containing("Round"); return d.Err() })
		watch.time("impact", func() (err error) { _, err = impact.Analyze(d); return })
		watch.time("guard", func() (err error) { _, err = refs.Find(ctx, d, refs.Options{}); return })
	}
	if watch.err != nil {
		return watch.err
	}
	watch.print()
	return nil
}
