package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
)

func init() {
	benchmarks["trees"] = benchmark{
		summary: "each git step of a run, against `git status`",
		setup: func(flags *flag.FlagSet) action {
			files := filesFlag(flags, 10000)
			rounds := flags.Int("rounds", 9, "warm runs to take the median of")
			return func(ctx context.Context, w workspace, _ []string) error {
				return benchTrees(ctx, w, max(*files, 1), max(*rounds, 1))
			}
		},
	}
}

func benchTrees(ctx context.Context, w workspace, files, rounds int) error {
	dir, err := w.generate(ctx, files)
	if err != nil {
		return err
	}
	watch := &stopwatch{samples: map[string][]sample{}}
	for round := range rounds + 1 {
		watch.time("git status", func() (err error) { _, err = gitStatus(ctx, dir); return })
		if playTrees(ctx, watch, dir, round); watch.err != nil {
			return watch.err
		}
	}
	watch.print()
	return nil
}

// playTrees does what a run of one iteration asks of git.
func playTrees(ctx context.Context, watch *stopwatch, dir string, round int) {
	var (
		repo       *checkpoint.Repo
		worktree   *checkpoint.Worktree
		base, tree checkpoint.ID
	)
	watch.time("open", func() (err error) { repo, err = checkpoint.Open(ctx, dir); return })
	watch.time("snapshot the user's", func() (err error) { base, err = repo.Snapshot(ctx); return })
	watch.time("fingerprint", func() (err error) { _, err = repo.Fingerprint(ctx); return })
	watch.time("new worktree", func() (err error) { worktree, err = repo.NewWorktree(ctx, "bench", base); return })
	if watch.err == nil {
		watch.err = os.WriteFile(filepath.Join(worktree.Dir, generatedPath(0)), fmt.Appendf(nil, "package pkg0 // %d\n", round), 0o644)
	}
	watch.time("snapshot the agent's", func() (err error) { tree, err = worktree.Snapshot(ctx); return })
	watch.time("diff", func() (err error) { _, err = repo.Diff(ctx, base, tree); return })
	watch.time("patch", func() (err error) { _, err = repo.Patch(ctx, base, tree); return })
	watch.time("check tree", func() error {
		checked, err := repo.CheckTree(ctx, tree)
		if err == nil {
			checked.Release()
		}
		return err
	})
	watch.time("discard", func() error {
		_, err := worktree.Leftovers(ctx, filepath.Join(filepath.Dir(dir), "leftovers"))
		return errors.Join(err, worktree.Discard(ctx), repo.Close())
	})
}
