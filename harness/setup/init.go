// Package setup gets a user started: the demo, a first config, and a look at what works here.
package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/executor"
	"gateloop/harness/config"
	"gateloop/harness/setup/initfiles"
)

// Written is what [Init] wrote.
type Written struct {
	Path     string   `json:"path"`
	Executor string   `json:"executor,omitempty"`
	Checks   []string `json:"checks"`
}

// Init writes a config from what is detected, and with exam turns that on. It replaces an existing one only if forced.
func Init(ctx context.Context, dir string, exam, force bool) (Written, error) {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return Written{}, err
	}
	defer repo.Close()
	for _, name := range config.Files {
		if _, err := os.Lstat(filepath.Join(repo.Root, name)); err == nil && !force {
			return Written{}, fmt.Errorf("%s is there already, and Gateloop reads it; edit it, or add --force to write a new %s", name, evidence.ConfigFile)
		}
	}
	tree, err := repo.Snapshot(ctx)
	if err != nil {
		return Written{}, err
	}
	found, err := initfiles.DetectAll(ctx, repo, tree)
	if err != nil {
		return Written{}, err
	}
	w := Written{Path: filepath.Join(repo.Root, evidence.ConfigFile), Checks: []string{}}
	if installed := executor.Installed(ctx); len(installed) == 1 {
		w.Executor = installed[0].Name
	}
	for _, c := range found {
		w.Checks = append(w.Checks, c.Name)
	}
	if err := os.Remove(w.Path); err != nil && !errors.Is(err, os.ErrNotExist) { // a link is replaced, not followed
		return w, err
	}
	return w, os.WriteFile(w.Path, initfiles.Render(w.Executor, exam, found), 0o644)
}
