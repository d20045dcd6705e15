package harness

import (
	"context"
	"fmt"
	"os"

	"gateloop/checkpoint"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/trace"
)

// StoredTrees puts into repo's store the tree that a run started from, and the tree that its patch, as it is on disk, leads to.
func StoredTrees(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, sum *record.Summary) (start, result checkpoint.ID, err error) {
	start = sum.BaseTree
	uncommitted, err := os.ReadFile(record.BasePatchFile(rec))
	if err == nil && sum.BaseCommit != "" {
		start, err = repo.TreeOf(ctx, sum.BaseCommit)
	}
	if err == nil {
		start, err = repo.PatchTree(ctx, start, uncommitted)
	}
	if err != nil {
		return "", "", fmt.Errorf("rebuild the tree that run %s started from: %w", rec.Name(), err)
	}
	patch, err := os.ReadFile(record.PatchFile(rec))
	if err == nil {
		result, err = repo.PatchTree(ctx, start, patch)
	}
	return start, result, err
}

// StoredConfig returns the config that a run in repo was judged under, fit to judge with again. It is not fit to start an agent with.
func StoredConfig(_ *checkpoint.Repo, rec trace.Record) (config.Config, error) {
	var s State
	err := trace.ReadJSON(record.StateFile(rec), &s)
	return s.Config, err
}
