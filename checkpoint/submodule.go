package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// submodule opens the user's own checkout of a submodule, or returns nil if they have none.
func (r *Repo) submodule(ctx context.Context, name string) *Repo {
	r.mu.Lock()
	defer r.mu.Unlock()
	if sub, ok := r.submodules[name]; ok {
		return sub
	}
	var sub *Repo
	if dir := filepath.Join(r.Root, name); gitDirOf(dir) != "" {
		if sub, _ = Open(ctx, dir); sub != nil && sub.Sub != "" {
			sub = nil // git passed over a broken .git, and found this repository
		}
	}
	if r.submodules == nil {
		r.submodules = map[string]*Repo{}
	}
	r.submodules[name] = sub
	return sub
}

// submodule returns the checkout of a submodule inside c. Its repo is nil if the user has none.
func (c checkout) submodule(ctx context.Context, name string) checkout {
	key := sha256.Sum256([]byte(name))
	return checkout{c.repo.submodule(ctx, name), filepath.Join(c.dir, name), filepath.Join(c.state, "modules", hex.EncodeToString(key[:8]))}
}

// submoduleHead returns the commit that a submodule is at, or the recorded one if it is not checked out.
func (c *capture) submoduleHead(ctx context.Context, f File) (ID, error) {
	if c.own {
		return c.repo.agentsSubmoduleHead(ctx, c.dir, f)
	}
	gitDir := gitDirOf(filepath.Join(c.dir, f.Path))
	if gitDir == "" {
		return f.Blob, nil
	}
	head, err := checkedOut(ctx, gitDir)
	if head != "" && len(head) != len(f.Blob) {
		err = errors.New("it has another hash function than the repository")
	}
	return cmp.Or(head, f.Blob), err
}

// agentsSubmoduleHead is submoduleHead for the worktree at dir. A patch can move a submodule only to a commit that the user has.
func (r *Repo) agentsSubmoduleHead(ctx context.Context, dir string, f File) (ID, error) {
	sub := r.submodule(ctx, f.Path)
	if sub == nil {
		return f.Blob, nil
	}
	head, err := agentGit{sub, gitDirOf(filepath.Join(dir, f.Path))}.head(ctx)
	if head != "" && head != f.Blob {
		if _, lacking := sub.TreeOf(ctx, head); lacking == nil {
			return head, nil
		}
	}
	return f.Blob, err
}

// dirty reports whether the working tree differed from Head when this was first asked.
func (r *Repo) dirty(ctx context.Context) bool {
	r.compared.Do(func() {
		now, _ := r.Snapshot(ctx) // what cannot be read counts as a difference
		committed, _ := r.TreeOf(ctx, r.Head)
		r.differs = now != committed
	})
	return r.differs
}

// EmptySubmodule returns the path of the submodule that a gap says is empty, or "".
func EmptySubmodule(gap string) string {
	_, rest, _ := strings.Cut(gap, "the submodule ")
	if name, _, empty := strings.Cut(rest, " is empty, "); empty {
		return name
	}
	return ""
}

// populateSubmodules fills each submodule from the user's checkout of it, offline.
func (c checkout) populateSubmodules(ctx context.Context, x *index, skip func(File) bool) (gaps []string, err error) {
	for i, f := range x.files {
		if f.Mode != ModeSubmodule || x.sparse[i] || skip(f) {
			continue
		}
		sub := c.submodule(ctx, f.Path)
		var tree ID
		if sub.repo != nil {
			tree, _ = sub.repo.TreeOf(ctx, f.Blob)
		}
		if tree == "" {
			gaps = append(gaps, fmt.Sprintf("the submodule %s is empty, as your checkout lacks its commit %s: run `git submodule update --init --recursive`",
				f.Path, f.Blob.Short()))
			if err := errors.Join(RemoveAll(sub.state), RemoveAll(sub.dir), makeFolder(sub.dir)); err != nil {
				return nil, err
			}
			continue
		}
		p, err := sub.populate(ctx, tree, f.Blob, filepath.Join(sub.dir, ".git"))
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", f.Path, err)
		}
		if sub.repo.dirty(ctx) {
			gaps = append(gaps, fmt.Sprintf("your uncommitted changes in the submodule %s are left out: commit them there", f.Path))
		}
		for _, gap := range p.gaps {
			gaps = append(gaps, "in "+f.Path+", "+gap)
		}
	}
	return gaps, nil
}
