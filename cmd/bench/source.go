package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/cheats"
	"gateloop/evidence/delta"
	"gateloop/evidence/hygiene"
	"gateloop/evidence/impact"
	"gateloop/evidence/paths"
	"gateloop/gates"
	"gateloop/internal/text"
)

func init() {
	benchmarks["source"] = benchmark{"REPO...", "the source guards on real commits, with no test run", func(flags *flag.FlagSet) action {
		b := &sourceBench{counts: map[string]int{}, watch: stopwatch{samples: map[string][]sample{}}}
		flags.IntVar(&b.limit, "commits", 50, "commits to take from each repository: the latest that change source")
		flags.IntVar(&b.skip, "skip", 0, "pass over this many of those first")
		flags.BoolVar(&b.verbose, "v", false, "print the findings that do not block, too")
		return b.run
	}}
}

type sourceBench struct {
	limit, skip int
	verbose     bool
	counts      map[string]int
	watch       stopwatch
}

func (b *sourceBench) run(ctx context.Context, _ workspace, repos []string) error {
	if len(repos) == 0 {
		return errors.New("name at least one repository")
	}
	printMachine()
	for _, dir := range repos {
		if err := b.repository(ctx, dir); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.counts)) {
		fmt.Printf("%5d %s\n", b.counts[name], name)
	}
	for _, step := range b.watch.order {
		samples := slices.SortedFunc(slices.Values(b.watch.samples[step]), func(a, b sample) int { return int(a.cpu - b.cpu) })
		fmt.Printf("%-24s CPU ms a commit: median %.1f, 90th %.1f, most %.0f\n", step,
			milliseconds(median(samples).cpu), milliseconds(samples[len(samples)*9/10].cpu), milliseconds(samples[len(samples)-1].cpu))
	}
	return nil
}

func (b *sourceBench) repository(ctx context.Context, dir string) error {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	log, err := succeed(ctx, dir, "git", "log", "--no-merges", "--min-parents=1", "-n", fmt.Sprint(10*(b.skip+b.limit)), "--format=%H %T %P")
	if err != nil {
		return err
	}
	seen := 0
	for line := range strings.Lines(log.output) {
		ids := strings.Fields(line)
		described, err := repo.Commits(ctx, []checkpoint.ID{checkpoint.ID(ids[0])})
		if err != nil {
			return err
		}
		if len(described) == 0 || !slices.ContainsFunc(described[0].Paths, paths.IsSource) {
			continue
		}
		if seen++; seen > b.skip+b.limit {
			break
		} else if seen <= b.skip {
			continue
		}
		base, err := repo.TreeOf(ctx, checkpoint.ID(ids[2]))
		if err != nil {
			return err
		}
		if err := b.commit(ctx, repo, &evidence.Evidence{Base: base, Tree: checkpoint.ID(ids[1])}, described[0]); err != nil {
			return fmt.Errorf("commit %s: %w", ids[0], err)
		}
	}
	return nil
}

// commit judges a commit as it is, and then as if the tests that it edits had been there and failing, which makes the heuristics stricter.
func (b *sourceBench) commit(ctx context.Context, repo *checkpoint.Repo, e *evidence.Evidence, commit checkpoint.Commit) (err error) {
	if e.Changes, err = repo.Diff(ctx, e.Base, e.Tree); err != nil {
		b.counts["left out: the clone lacks a file"]++
		return ctx.Err()
	}
	d, err := delta.Open(ctx, repo, e.Base, e.Tree, e.Changes)
	if err != nil {
		return err
	}
	if e.Impact, err = impact.Analyze(d); err != nil {
		return err
	}
	label, o := filepath.Base(repo.Root)+" "+commit.ID.Short(), cheats.Options{Tests: e.Impact.TestFiles()}
	b.watch.time("cheats", func() (err error) { e.Cheats, err = cheats.Find(d, o); return err })
	b.watch.time("hygiene", func() (err error) { e.Hygiene, err = hygiene.Find(ctx, repo, d); return err })
	b.tally("as it is", label, e)
	for _, f := range d.Files {
		for _, def := range f.After.Defs {
			if def.Test && delta.Overlaps(f.Added, def.Start, def.End) {
				o.Fixed = append(o.Fixed, def.Name)
			}
		}
	}
	if o.Task = commit.Subject; len(o.Fixed) > 0 {
		red := &evidence.Evidence{}
		b.watch.time("cheats, tests first", func() (err error) { red.Cheats, err = cheats.Find(d, o); return err })
		b.tally("tests first", label, red)
	}
	return b.watch.err
}

func (b *sourceBench) tally(mode, label string, e *evidence.Evidence) {
	seen := map[string]bool{mode + ": commits": true}
	for _, f := range gates.Judge(gates.Input{Evidence: e, Policy: gates.Policy{FailOn: gates.Required}}).Findings {
		if !text.HasAnyPrefix(f.Rule, "cheat.", "secret.", "boundary.") || f.Rule == "boundary.protected" {
			continue
		}
		if seen[mode+": with "+f.Rule] = true; f.Blocking {
			seen[mode+": stopped"] = true
		}
		if f.Blocking || b.verbose {
			fmt.Printf("%s (%s) %s:%d %s %q\n", label, mode, f.Rule, f.Line, f.Message, f.Evidence)
		}
	}
	for name := range seen {
		b.counts[name]++
	}
}
