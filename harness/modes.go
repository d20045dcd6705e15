package harness

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gateloop/executor/proc"
)

// modes holds the files and folders of the user's checkout, by their paths in it.
type modes map[string]fs.FileInfo

// readModes looks at all that lies directly in a folder of the base, in .git or among the hooks.
// It returns nothing where confinement keeps modes from changing, or the agent is meant to edit the checkout.
func (r *run) readModes(ctx context.Context) (modes, error) {
	if r.inPlace() || r.state.Summary.Sandbox.Unconfined == "" && proc.GuardsModes() {
		return nil, nil
	}
	files, err := r.repo.Files(ctx, r.state.Summary.BaseTree)
	dirs := map[string]bool{".": true, ".git": true, ".git/hooks": true}
	for _, f := range files {
		for dir := path.Dir(f.Path); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	found := modes{}
	if info, err := os.Stat(r.repo.Root); err == nil {
		found["."] = info
	}
	for dir := range dirs {
		entries, _ := os.ReadDir(filepath.Join(r.repo.Root, dir)) // the user may have removed it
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
