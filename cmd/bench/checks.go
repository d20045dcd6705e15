package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
)

func init() {
	benchmarks["checks"] = benchmark{
		summary: "finding checks, a stored base and the check `true`, against `git status`",
		setup: func(flags *flag.FlagSet) action {
			files := filesFlag(flags, 10000)
			modules := flags.Int("modules", 0, "files in its node_modules")
			rounds := flags.Int("rounds", 9, "warm runs to take the median of")
			return func(ctx context.Context, w workspace, _ []string) error {
				return benchChecks(ctx, w, max(*files, 1), *modules, max(*rounds, 1))
			}
		},
	}
}

func benchChecks(ctx context.Context, w workspace, files, modules, rounds int) error {
	dir, err := w.generate(ctx, files)
	if err != nil {
		return err
	}
	err = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("node_modules\n"), 0o644)
	for n := 0; n < modules && err == nil; n++ {
		name := filepath.Join(dir, "node_modules", generatedPath(n))
		err = errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(strings.Repeat("x", 8<<10)), 0o644))
	}
	watch := &stopwatch{samples: map[string][]sample{}, err: err}
	for round := range rounds + 1 {
		watch.time("git status", func() (err error) { _, err = gitStatus(ctx, dir); return })
		if err := playChecks(ctx, watch, dir, round); err != nil {
			return err
		}
	}
	watch.print()
	return nil
}

// playChecks does what a run of one iteration asks of the checks.
func playChecks(ctx context.Context, watch *stopwatch, dir string, round int) error {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	base, err := repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	blob, err := repo.WriteBlob(ctx, fmt.Appendf(nil, "package pkg0 // %d\n", round))
	if err != nil {
		return err
	}
	tree, err := repo.Overlay(ctx, base, []checkpoint.File{{Path: generatedPath(0), Blob: blob}})
	if err != nil {
		return err
	}
	check, err := checks.FromCommand("true", "", checks.Flag)
	if err != nil {
		return err
	}
	list, runner := []checks.Check{check}, checks.NewRunner(repo, base, checks.Options{})
	watch.time("detect", func() error {
		if found := checks.Detect(repo.FS(ctx, base), "", []string{generatedPath(0)}); len(found) != 1 {
			return fmt.Errorf("detected %v, not one check", found)
		}
		return nil
	})
	watch.time("the base's result", func() (err error) { _, err = runner.Base(ctx, list); return })
	watch.time("run, with checkout", func() (err error) { _, err = runner.Run(ctx, tree, list); return })
	watch.time("checkout alone", func() error {
		checkout, err := repo.CheckTree(ctx, base)
		if err == nil {
			checkout.Release()
		}
		return err
	})
	return watch.err
}
