// Package setup gets a user started: the demo, a first config, and a look at what works here.
package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness/config"
)

// Written is what [Init] wrote.
type Written struct {
	Path     string   `json:"path"`
	Executor string   `json:"executor,omitempty"`
	Checks   []string `json:"checks"`
}

// Init writes a config from what is detected. It replaces an existing one only if forced.
func Init(ctx context.Context, dir string, force bool) (Written, error) {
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
	found, err := detectAll(ctx, repo, tree)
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
	return w, os.WriteFile(w.Path, render(w.Executor, found), 0o644)
}

// detectAll finds the checks of the root and of every sub-project.
func detectAll(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) ([]checks.Check, error) {
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	return checks.Detect(repo.FS(ctx, tree), "", checkpoint.Paths(files)), nil
}

// asConfig splits detected checks into the root's, which always run, and those of sub-projects.
func asConfig(found []checks.Check) (always, byPath []config.Check) {
	for _, c := range found {
		if check := (config.Check{Command: proc.Join(c.Argv)}); c.Dir == "" || c.Dir == "." {
			always = append(always, check)
		} else {
			check.Dir, check.Paths = c.Dir, []string{"/" + c.Dir + "/**"}
			byPath = append(byPath, check)
		}
	}
	return always, byPath
}

func render(agent string, found []checks.Check) []byte {
	var b bytes.Buffer
	b.WriteString("// Gateloop's config: JSON with comments. Every key is optional; `gateloop schema config` lists them all.\n{\n")
	if agent == "" {
		fmt.Fprintf(&b, "  // The agent CLI: %s.\n  // \"executor\": \"opencode\",\n\n", strings.Join(executor.Names(), ", "))
	} else {
		fmt.Fprintf(&b, "  \"executor\": %q,\n\n", agent)
	}
	always, byPath := asConfig(found)
	section := func(comment, key string, list []config.Check) {
		fmt.Fprintf(&b, "  // %s\n  %q: [", comment, key)
		for i, c := range list {
			entry, _ := json.Marshal(c) // strings only
			if c.Dir == "" {
				entry, _ = json.Marshal(c.Command)
			}
			fmt.Fprintf(&b, "%s\n    %s", strings.Repeat(",", min(i, 1)), entry)
		}
		fmt.Fprintf(&b, "%s],\n\n", strings.Repeat("\n  ", min(len(list), 1)))
	}
	section("Commands that must pass, run with no shell. With none here, Gateloop finds them.", "checks", always)
	if len(byPath) > 0 {
		section("Checks that also run when a change touches their paths.", "path_checks", byPath)
	}
	b.WriteString("  // Tests that fail today and may go on failing.\n  \"known_failures\": [],\n\n")
	b.WriteString("  // Globs that no agent may edit, beside CI files and this one.\n  \"protected\": []\n}\n")
	return b.Bytes()
}

// Initialized lists the paths, among the changes from base to tree, that changed just as [Init] or [Connect] changes them.
func Initialized(ctx context.Context, repo *checkpoint.Repo, base, tree checkpoint.ID, changes []checkpoint.Change) (paths []string) {
	for _, c := range changes {
		if c.Path == evidence.ConfigFile && c.Status == checkpoint.Added && fresh(ctx, repo, c.New, base, tree) || connected(ctx, repo, c) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// fresh reports whether a config says no more than [Init] would in one of the trees: the detected checks, and an executor's name.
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
		found, err := detectAll(ctx, repo, tree)
		if err != nil {
			return false
		}
		written, err := config.Parse(evidence.ConfigFile, render(added.Executor, found), repo.Root)
		return err == nil && reflect.DeepEqual(added, written)
	})
}
