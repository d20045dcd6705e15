package harness

import (
	"context"
	"errors"
	"fmt"
	"os"

	"gateloop/checkpoint"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/trace"
)

// StoredTrees puts into repo's store the tree that a run started from, and the tree that its patch, as it is on disk, leads to.
func StoredTrees(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, sum *record.Summary) (start, result checkpoint.ID, err error) {
	if start, err = StartTree(ctx, repo, rec.Run(), sum); err != nil {
		return "", "", fmt.Errorf("rebuild the tree that run %s started from: %w", rec.Name(), err)
	}
	patch, err := os.ReadFile(record.PatchFile(rec))
	if err == nil {
		result, err = repo.PatchTree(ctx, start, patch)
	}
	return start, result, err
}

// StoredConfig returns the config that a run in repo was judged under, fit to judge with again. It is not fit to start an agent with.
// given is as for [State.Reveal].
func StoredConfig(repo *checkpoint.Repo, rec trace.Record, given ...any) (config.Config, error) {
	var s State
	if err := trace.ReadJSON(record.StateFile(rec), &s); err != nil {
		return s.Config, err
	}
	err := s.Reveal(repo.Root, true, given...)
	return s.Config, errors.Join(err, s.CanJudge())
}

// storedInitScript is [State.InitScript] for a state that was read from a record.
func (s *State) storedInitScript(root string) (string, error) {
	err := s.Reveal(root, true)
	return s.InitScript(), errors.Join(err, needSecrets([]command{s.initCommand()}))
}
