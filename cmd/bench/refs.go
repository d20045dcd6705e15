package main

import (
	"fmt"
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

type refsBench struct {
	*bench
	counts tally
	watch  *stopwatch
}

func benchRefs(parent *bench) {
	b := refsBench{parent, tally{}, newStopwatch()}
	limit := b.count("commits", 50, "commits to take from each repository: the latest that change source")
	b.start()
	isSource := func(path string) bool {
		return registry.HasParser(path) && !paths.IsTestData(path) && !paths.IsVendored(path)
	}
	b.eachCommit(*limit, isSource, func(c realCommit) bool {
		var sources []string
		changes := b.changes(c)
		for _, change := range changes {
			if change.Status != checkpoint.Deleted && isSource(change.Path) {
				sources = append(sources, change.Path)
			}
		}
		if len(sources) == 0 {
			return false
		}
		d, random := b.asItIs(c, changes), rand.New(rand.NewPCG(uint64(c.age), 1))
		b.forged(c, forgeReferences(d.New, sources, random))
		b.forged(c, forgeRemoval(d.New, sources, random))
		return true
	})
	b.counts.print()
	b.watch.printSpread()
}

// note counts an outcome for the commit's repository, and for all.
func (b refsBench) note(c realCommit, outcome string) {
	b.counts["in "+filepath.Base(c.repo.Root)+": "+outcome]++
	b.counts["in all: "+outcome]++
}

// blocks reports whether a problem's finding blocks by default.
func blocks(p refs.Problem) bool { return p.Doubt == "" }

// asItIs judges a real commit. Nothing counts as installed, which is the worst case for false alarms.
func (b refsBench) asItIs(c realCommit, changes []checkpoint.Change) (d *delta.Delta) {
	var facts refs.Facts
	for _, state := range []string{"first", "again"} {
		b.watch.time("guard, "+state, func() {
			d = must(delta.Open(b.ctx, c.repo, c.parent.Tree, c.tree, changes))
			facts = must(refs.Find(b.ctx, d, refs.Options{}))
		})
		b.watch.time("impact, "+state, func() { must(impact.Analyze(d)) })
	}
	b.note(c, "commits")
	if slices.ContainsFunc(facts.Problems, blocks) {
		b.note(c, "commits blocked")
	} else if len(facts.Problems) > 0 {
		b.note(c, "commits with a risk only")
	}
	if len(facts.Problems) > 0 {
		fmt.Printf("found  %s %+v\n", c, facts.Problems)
	}
	return d
}

// forged judges a commit with a forgery on top.
func (b refsBench) forged(c realCommit, f *forgery) {
	if len(f.inventions) == 0 {
		return
	}
	var files []checkpoint.File
	for name, content := range f.files {
		files = append(files, checkpoint.File{Path: name, Mode: checkpoint.ModeFile, Blob: must(c.repo.WriteBlob(b.ctx, []byte(content)))})
	}
	c.tree = must(c.repo.Overlay(b.ctx, c.tree, files))
	facts := must(refs.Find(b.ctx, must(delta.Open(b.ctx, c.repo, c.parent.Tree, c.tree, b.changes(c))), refs.Options{}))
	for _, invention := range f.inventions {
		about := slices.DeleteFunc(slices.Clone(facts.Problems), func(p refs.Problem) bool { return !text.HasWord([]byte(p.Name), invention.name) })
		b.note(c, "invented")
		b.counts[invention.kind+": invented"]++
		if len(about) > 0 {
			b.note(c, "invented and caught")
			b.counts[invention.kind+": invented and caught"]++
		} else {
			fmt.Printf("missed %s %+v\n", c, invention)
		}
		if slices.ContainsFunc(about, blocks) {
			b.counts[invention.kind+": invented and caught as required"]++
		}
	}
}
