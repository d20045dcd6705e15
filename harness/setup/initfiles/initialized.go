// Package initfiles knows the files that `gateloop init` writes, so that the gate can tell them from an agent's edits.
package initfiles

import (
	"bytes"
	"context"
	"reflect"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/harness/config"
)

// Initialized lists the paths, among the changes from base to tree, that changed just as `init` changes them.
func Initialized(ctx context.Context, repo *checkpoint.Repo, base, tree checkpoint.ID, changes []checkpoint.Change) (paths []string) {
	for _, c := range changes {
		addsConfig := c.Path == evidence.ConfigFile && c.Status == checkpoint.Added
		if addsConfig && fresh(ctx, repo, c.New, base, tree) || connected(ctx, repo, tree, c) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// fresh reports whether a config says no more than `init` would in one of the trees: the detected checks, an executor's name, and the exam.
func fresh(ctx context.Context, repo *checkpoint.Repo, blob checkpoint.ID, trees ...checkpoint.ID) bool {
	data, err := repo.ReadBlob(ctx, blob)
	if err != nil {
		return false
	}
	added, err := config.Parse(evidence.ConfigFile, data, repo.Root)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(trees, func(tree checkpoint.ID) bool {
		found, err := DetectAll(ctx, repo, tree)
		if err != nil {
			return false
		}
		written, err := config.Parse(evidence.ConfigFile, Render(added.Executor, added.WantsExam(), found), repo.Root)
		return err == nil && reflect.DeepEqual(added, written)
	})
}

// connected reports whether a file changed just as `init --for` changes it.
func connected(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID, c checkpoint.Change) bool {
	for _, h := range Hosts {
		for _, f := range h.Files {
			if !slices.Contains(f.names, c.Path) || c.Status == checkpoint.Deleted || c.Status == checkpoint.Renamed || !c.NewMode.IsRegular() {
				continue
			}
			var before []byte
			after, err := repo.ReadBlob(ctx, c.New)
			if err == nil && c.Status == checkpoint.Modified {
				before, err = repo.ReadBlob(ctx, c.Old)
			}
			if err != nil {
				return false
			}
			cfg, _ := config.LoadFrom(repo.FS(ctx, tree), repo.Root) // an edit of the config is judged by itself
			want, err := f.Edit(c.Path, before, cfg.PassEnv)
			return err == nil && bytes.Equal(want, after)
		}
	}
	return false
}
