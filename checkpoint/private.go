package checkpoint

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"gateloop/trace"
)

// privateFolder is the part of a repository's cache that [Repo.Private] has to itself.
const privateFolder = "private"

// Private returns the same repository with a store, trees and records of its own, all in its CacheDir.
// It reads r's objects, and r knows none of its own. So hiding that one folder keeps from an agent all that is made there.
// Closing r closes it.
func (r *Repo) Private() (*Repo, error) {
	if r.outer != nil {
		return r, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.private == nil {
		p := &Repo{Root: r.Root, Sub: r.Sub, Head: r.Head, CacheDir: filepath.Join(r.CacheDir, privateFolder), gitDir: r.gitDir, outer: r}
		p.commonDir, p.sha256, p.config, p.outerStore = r.commonDir, r.sha256, r.config, r.storeDir
		if err := p.prepareStore(); err != nil {
			return nil, err
		}
		r.private = p
	}
	r.private.filtersGet.Store(r.filtersGet.Load())
	return r.private, nil
}

// UsedPrivate is Private for a repository that has had one. For any other it returns nil.
func (r *Repo) UsedPrivate() *Repo {
	if r.outer != nil || !exists(filepath.Join(r.CacheDir, privateFolder)) {
		return nil
	}
	p, _ := r.Private() // one that cannot be opened holds nothing of use
	return p
}

// Outer returns the repository whose Private r is, or else r.
func (r *Repo) Outer() *Repo { return cmp.Or(r.outer, r) }

// Records returns where the records of r's runs are kept.
func (r *Repo) Records() trace.Store {
	if r.outer != nil {
		return trace.Store{Dir: filepath.Join(r.CacheDir, "records")}
	}
	return trace.NewStore(r.Root)
}

// GitDirs returns the user's own git directories.
func (r *Repo) GitDirs() []string { return []string{r.gitDir, r.commonDir} }

// standsAlone reports whether gitDir is that of a private worktree, whose agent may read neither the store nor later history.
func (r *Repo) standsAlone(gitDir string) bool {
	return r.outer != nil && within(gitDir, filepath.Join(r.CacheDir, "worktrees"))
}

// packInto gives a git directory its own copy of a commit that has no parent.
func (r *Repo) packInto(ctx context.Context, gitDir string, commit ID) error {
	dir := filepath.Join(gitDir, "objects", "pack")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	_, err := r.git(ctx, call{stdin: []byte(commit + "\n"), offline: true},
		"pack-objects", "--quiet", "--revs", "--window=0", "--compression=1", "--missing=allow-any", filepath.Join(dir, "pack"))
	return err
}
