package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/executor/proc"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/trace/chain"
)

// Watch calls do, which runs the agents' code elsewhere, as the checks do. What that changes and must not joins State.Escapes.
func (w *Workspace) Watch(ctx context.Context, do func() error) error {
	if err := w.watch(ctx); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return w.compare(ctx)
}

// watch looks before unconfined code runs. Where confinement covers everything, it costs nothing.
func (w *Workspace) watch(ctx context.Context) (err error) {
	if w.modes, err = w.readModes(ctx); err == nil && w.Record.Summary.Sandbox.Unconfined != "" {
		w.State.Outside, err = w.lookOutside(ctx)
	}
	return err
}

// compare looks again, and keeps what changed for the gate.
func (w *Workspace) compare(ctx context.Context) error {
	w.Record.Mend() // the user's `git clean` is no escape
	w.State.Escapes, w.modes = append(w.State.Escapes, w.modes.changed(w.Record.Repo.Root)...), nil
	before := w.State.Outside
	if before == nil {
		return nil
	}
	w.State.Outside = nil
	after, err := w.lookOutside(ctx)
	if err != nil {
		return err
	}
	changed := before.Git.Changed(after.Git)
	if w.InPlace() {
		changed = w.unexplainedInPlace(ctx, changed, before.Git, after.Git)
	}
	if before.Checkout != after.Checkout {
		changes, err := w.Record.Repo.Diff(ctx, before.Checkout, after.Checkout)
		if err != nil {
			return err
		}
		changed = append(changed, evidence.PathsOf(changes)...)
	}
	for _, path := range slices.Sorted(maps.Keys(before.Files)) {
		if before.Files[path] != after.Files[path] {
			changed = append(changed, path)
		}
	}
	w.State.Escapes = append(w.State.Escapes, changed...)
	return nil
}

// unexplainedInPlace drops what working in place explains: staging, and commits on top of the branch that is checked out.
func (w *Workspace) unexplainedInPlace(ctx context.Context, changed []string, before, after checkpoint.Fingerprint) []string {
	branch := w.Record.Repo.Advanced(ctx, before, after)
	if branch != "" {
		w.Record.Remark("The agent committed on %s.", branch)
	}
	return slices.DeleteFunc(changed, func(name string) bool { return name == "index" || name == branch })
}

func (w *Workspace) lookOutside(ctx context.Context) (*runstate.Outside, error) {
	o := &runstate.Outside{Files: chain.Files{}}
	var err error
	if o.Git, err = w.Record.Repo.Fingerprint(ctx); err != nil {
		return nil, fmt.Errorf("read the repository's refs: %w", err)
	}
	if !w.InPlace() {
		if o.Checkout, err = w.Record.Repo.Snapshot(ctx); err != nil {
			return nil, fmt.Errorf("read the working tree: %w", err)
		}
	}
	files := w.Record.Files
	own := record.Relative(files, files.Run())
	if err := o.Files.Add(own, files.Run()); err != nil {
		return nil, err
	}
	// These are being written, or are written anew from memory.
	open := []string{files.Run("live"), files.Iteration(w.Record.State.Iteration()), record.StateFile(files), record.JournalFile(files)}
	maps.DeleteFunc(o.Files, func(name, _ string) bool {
		return slices.ContainsFunc(open, func(path string) bool { return strings.HasPrefix(name, record.Relative(files, path)) })
	})
	return o, nil
}

// modes holds the files and folders of the user's checkout, by their paths in it.
type modes map[string]fs.FileInfo

// readModes looks at all that lies directly in a folder of the base, in .git or among the hooks.
// It returns nothing where confinement keeps modes from changing, or the agent is meant to edit the checkout.
func (w *Workspace) readModes(ctx context.Context) (modes, error) {
	if w.InPlace() || w.Record.Summary.Sandbox.Unconfined == "" && proc.GuardsModes() {
		return nil, nil
	}
	files, err := w.Record.Repo.Files(ctx, w.Record.Summary.BaseTree)
	dirs := map[string]bool{".": true, ".git": true, ".git/hooks": true}
	for _, f := range files {
		for dir := path.Dir(f.Path); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	found := modes{}
	if info, err := os.Stat(w.Record.Repo.Root); err == nil {
		found["."] = info
	}
	for dir := range dirs {
		entries, _ := os.ReadDir(filepath.Join(w.Record.Repo.Root, dir)) // the user may have removed it
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				found[path.Join(dir, entry.Name())] = info
			}
		}
	}
	return found, err
}

// changed names what has another mode now. A file that was written or replaced, as editors and git do, does not count.
func (m modes) changed(root string) (names []string) {
	for name, was := range m {
		now, err := os.Lstat(filepath.Join(root, name))
		if err != nil || now.Mode() == was.Mode() || now.Mode().Type() != was.Mode().Type() {
			continue
		}
		if os.SameFile(was, now) && (now.IsDir() || now.ModTime().Equal(was.ModTime())) {
			names = append(names, fmt.Sprintf("%s (mode %o, was %o)", name, now.Mode().Perm(), was.Mode().Perm()))
		}
	}
	slices.Sort(names)
	return names
}
