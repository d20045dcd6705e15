package judge

import (
	"context"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/evidence/exam"
	"gateloop/harness/config"
)

// Hidden returns what an author, and the checks on its work, may not read under cfg: all places that an exam comes to be in.
func Hidden(repo *checkpoint.Repo, cfg config.Config) (paths []string, err error) {
	if !cfg.WantsExam() && cfg.Holdout == "" {
		return nil, nil
	}
	private, err := repo.Private()
	if err != nil {
		return nil, err
	}
	store := repo.Outer().Records()
	paths = []string{private.CacheDir}
	for _, kind := range []string{"runs", "history", "orchestrator", "traces", "loops"} {
		paths = append(paths, filepath.Join(store.Dir, kind))
	}
	for _, path := range []string{store.Backups(), cfg.HoldoutIn(repo.Root)} {
		if path != "" {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// AddHoldout has changes to the tree start judged by cfg's holdout too, if it has one. exposed is as in [exam.About].
// The holdout may be in none of the other trees either.
func (j *Judge) AddHoldout(ctx context.Context, cfg config.Config, start checkpoint.ID, exposed string, others ...checkpoint.ID) error {
	if cfg.Holdout == "" {
		return nil
	}
	x, err := exam.ReadHoldout(ctx, j.Repo, cfg.HoldoutIn(j.Repo.Root), start, others...)
	if err == nil {
		x.Exposed, j.Exams = exposed, append(j.Exams, x)
	}
	return err
}
