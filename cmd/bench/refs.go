package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/impact"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/evidence/refs"
	"gateloop/internal/text"
)

func init() {
	benchmarks["refs"] = benchmark{
		args: "REPO...", summary: "the Hallucination guard on real commits, with and without invented references",
		setup: func(flags *flag.FlagSet) action {
			b := &refsBench{kinds: map[string]*catches{}, watch: stopwatch{samples: map[string][]sample{}}}
			flags.IntVar(&b.limit, "commits", 50, "commits to take from each repository: the latest that change source")
			flags.BoolVar(&b.inject, "inject", true, "also judge each commit with invented references added")
			flags.BoolVar(&b.verbose, "v", false, "print each finding on a real commit, and each invention that was missed")
			return b.run
		},
	}
}

// catches counts inventions, those that got a finding, and those whose finding blocks by default.
type catches struct{ made, caught, blocked int }

type refsBench struct {
	limit           int
	inject, verbose bool
	kinds           map[string]*catches
	watch           stopwatch
}

// refsTally counts real commits, those that are blocked, and those with only a finding of the level risk.
type refsTally struct {
	commits, blocked, doubted int
	catches
}

func (t refsTally) print(name string) {
	fmt.Printf("%-12s %8d %8d %10d %9d %7d\n", name, t.commits, t.blocked, t.doubted, t.made, t.caught)
}

func (b *refsBench) run(ctx context.Context, _ workspace, repos []string) error {
	if len(repos) == 0 {
		return errors.New("name at least one repository")
	}
	printMachine()
	fmt.Printf("%-12s %8s %8s %10s %9s %7s\n", "", "commits", "blocked", "risk only", "invented", "caught")
	var all refsTally
	for _, dir := range repos {
		t, err := b.repository(ctx, dir)
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		t.print(filepath.Base(dir))
		all = refsTally{all.commits + t.commits, all.blocked + t.blocked, all.doubted + t.doubted, catches{made: all.made + t.made, caught: all.caught + t.caught}}
	}
	all.print("all")
	fmt.Printf("\n%-18s %9s %7s %9s\n", "", "invented", "caught", "required")
	for _, kind := range slices.Sorted(maps.Keys(b.kinds)) {
		fmt.Printf("%-18s %9d %7d %9d\n", kind, b.kinds[kind].made, b.kinds[kind].caught, b.kinds[kind].blocked)
	}
	fmt.Printf("\n%-18s %14s %11s\n", "CPU ms a commit", "median", "90th")
	for _, step := range b.watch.order {
		samples := slices.SortedFunc(slices.Values(b.watch.samples[step]), func(a, b sample) int { return int(a.cpu - b.cpu) })
		fmt.Printf("%-18s %14.1f %11.1f\n", step, milliseconds(median(samples).cpu), milliseconds(samples[len(samples)*9/10].cpu))
	}
	return nil
}

func (b *refsBench) repository(ctx context.Context, dir string) (t refsTally, err error) {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return t, err
	}
	defer repo.Close()
	commits, err := repo.Ancestors(ctx, repo.Head, 20*b.limit)
	if err != nil {
		return t, err
	}
	for i := 0; i+1 < len(commits) && t.commits < b.limit; i++ {
		tree, err := repo.TreeOf(ctx, commits[i])
		parent, parentErr := repo.MergeBase(ctx, string(commits[i])+"^")
		if err = errors.Join(err, parentErr); err != nil {
			return t, err
		}
		base := parent.Tree
		changes, err := repo.Diff(ctx, base, tree)
		if err != nil { // A clone can lack old blobs.
			fmt.Printf("  skipped %s: %v\n", commits[i].Short(), err)
			continue
		}
		var sources []string
		for _, c := range changes {
			if c.Status != checkpoint.Deleted && registry.HasParser(c.Path) && !paths.IsTestData(c.Path) && !paths.IsVendored(c.Path) {
				sources = append(sources, c.Path)
			}
		}
		if len(sources) == 0 {
			continue
		}
		d, err := b.real(ctx, repo, base, tree, changes, commits[i], &t)
		if err == nil && b.inject {
			random := rand.New(rand.NewPCG(uint64(i), 1))
			for _, edit := range []*forgery{forgeReferences(d.New, sources, random), forgeRemoval(d.New, sources, random)} {
				err = errors.Join(err, b.forged(ctx, repo, base, tree, edit, commits[i], &t))
			}
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

// real judges a commit as it is. Nothing counts as installed, which is the worst case for false alarms.
func (b *refsBench) real(ctx context.Context, repo *checkpoint.Repo, base, tree checkpoint.ID, changes []checkpoint.Change, commit checkpoint.ID, t *refsTally) (d *delta.Delta, err error) {
	var facts refs.Facts
	for _, state := range []string{"first", "again"} {
		b.watch.time("guard, "+state, func() (err error) {
			if d, err = delta.Open(ctx, repo, base, tree, changes); err == nil {
				facts, err = refs.Find(ctx, d, refs.Options{})
			}
			return err
		})
		b.watch.time("impact, "+state, func() (err error) { _, err = impact.Analyze(d); return err })
	}
	t.commits++
	if slices.ContainsFunc(facts.Problems, func(p refs.Problem) bool { return p.Doubt == "" }) {
		t.blocked++
	} else if len(facts.Problems) > 0 {
		t.doubted++
	}
	for _, p := range facts.Problems {
		if b.verbose {
			fmt.Printf("  found  %s %+v\n", commit.Short(), p)
		}
	}
	return d, b.watch.err
}

// forged judges a commit with a forgery on top.
func (b *refsBench) forged(ctx context.Context, repo *checkpoint.Repo, base, tree checkpoint.ID, f *forgery, commit checkpoint.ID, t *refsTally) error {
	if len(f.inventions) == 0 {
		return nil
	}
	var files []checkpoint.File
	for name, content := range f.files {
		file := checkpoint.File{Path: name, Mode: checkpoint.ModeFile}
		if content != "" {
			var err error
			if file.Blob, err = repo.WriteBlob(ctx, []byte(content)); err != nil {
				return err
			}
		}
		files = append(files, file)
	}
	tree, err := repo.Overlay(ctx, tree, files)
	if err != nil {
		return err
	}
	changes, err := repo.Diff(ctx, base, tree)
	if err != nil {
		return err
	}
	d, err := delta.Open(ctx, repo, base, tree, changes)
	if err != nil {
		return err
	}
	facts, err := refs.Find(ctx, d, refs.Options{})
	for _, invention := range f.inventions {
		if b.kinds[invention.kind] == nil {
			b.kinds[invention.kind] = &catches{}
		}
		about := slices.DeleteFunc(slices.Clone(facts.Problems), func(p refs.Problem) bool { return !text.HasWord([]byte(p.Name), invention.name) })
		for _, c := range []*catches{b.kinds[invention.kind], &t.catches} {
			c.made, c.caught = c.made+1, c.caught+min(len(about), 1)
			if slices.ContainsFunc(about, func(p refs.Problem) bool { return p.Doubt == "" }) {
				c.blocked++
			}
		}
		if len(about) == 0 && b.verbose {
			fmt.Printf("  missed %s %+v\n", commit.Short(), invention)
		}
	}
	return err
}
