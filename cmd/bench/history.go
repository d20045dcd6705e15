package main

import (
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
)

// realCommit is a commit of a real repository, beside its parent.
type realCommit struct {
	checkpoint.Commit
	repo *checkpoint.Repo
	// age counts the commits after it, less merges.
	age    int
	parent checkpoint.Base
	tree   checkpoint.ID
}

func (c realCommit) String() string { return filepath.Base(c.repo.Root) + " " + c.ID.Short() }

// history yields, newest first, those of the latest commits that pass keep. It leaves out merges and the oldest, which may have no parent.
func (b *bench) history(repo *checkpoint.Repo, depth int, keep func(checkpoint.Commit) bool) iter.Seq[realCommit] {
	commits := must(repo.Commits(b.ctx, must(repo.Ancestors(b.ctx, repo.Head, depth))))
	return func(yield func(realCommit) bool) {
		for age, c := range commits[:max(len(commits)-1, 0)] {
			if keep(c) && !yield(realCommit{c, repo, age, must(repo.MergeBase(b.ctx, string(c.ID)+"^")), must(repo.TreeOf(b.ctx, c.ID))}) {
				return
			}
		}
	}
}

// eachCommit gives judge the commits of each repository on the command line that change a wanted file, until it has counted so many.
func (b *bench) eachCommit(limit int, wanted func(path string) bool, judge func(realCommit) (counted bool)) {
	for _, dir := range b.Args() {
		repo, counted := must(checkpoint.Open(b.ctx, dir)), 0
		for c := range b.history(repo, 20*max(limit, 10), func(c checkpoint.Commit) bool { return slices.ContainsFunc(c.Paths, wanted) }) {
			if judge(c) {
				counted++
			}
			if counted == limit {
				break
			}
		}
		check(repo.Close())
	}
}

// changes returns what the commit changed, or nil where the clone lacks an old file.
func (b *bench) changes(c realCommit) []checkpoint.Change {
	changes, err := c.repo.Diff(b.ctx, c.parent.Tree, c.tree)
	if check(b.ctx.Err()); err != nil {
		fmt.Printf("%s is left out: %v\n", c, err)
		return nil
	}
	return changes
}

// tally counts outcomes by name.
type tally map[string]int

func (t tally) print() {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Printf("%5d %s\n", t[name], name)
	}
}
