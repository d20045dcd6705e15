package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// privateBranch is the branch that worktrees and check trees are on.
const privateBranch = "refs/heads/gateloop-run"

// startRefs is the file of a private git directory that lists the refs it began with.
const startRefs = "gateloop-refs"

// copiedRefs are the kinds of the user's refs that a private git directory starts with.
var copiedRefs = []string{"refs/heads", "refs/remotes", "refs/tags"}

// writeGitDir replaces gitDir with a new git directory that borrows the user's
// objects and the store's, with head checked out as index describes. It has
// copies of the user's branches, tags, identity, attributes and excludes, and
// none of their hooks, stashes or credentials. One that [Repo.standsAlone] has only head.
func (r *Repo) writeGitDir(ctx context.Context, gitDir string, head ID, x *index) (err error) {
	var refs []ref
	var alternates []string
	if !r.standsAlone(gitDir) {
		if refs, err = r.knownRefs(ctx); err != nil {
			return err
		}
		alternates = append([]string{filepath.Join(r.storeDir, "objects")}, r.borrowed()...)
	}
	settings := append(r.formatSettings(), []setting{
		{"core.bare", "false"}, {"core.logAllRefUpdates", "true"},
		// Nothing is left running, the index stays in one piece, and a commit needs no key.
		{"core.fsmonitor", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"}, {"core.splitIndex", "false"},
		{"commit.gpgSign", "false"}, {"tag.gpgSign", "false"},
		{"user.name", gitcmd.OwnName}, {"user.email", gitcmd.OwnMail}, // unless the user's own follow
	}...)
	files := map[string][]byte{
		"HEAD":   []byte("ref: " + privateBranch + "\n"),
		"config": formatConfig(append(settings, r.config.private...)),
		"index":  r.encodeIndex(x),
	}
	packed := fmt.Appendf(nil, "%s %s\n", head, privateBranch)
	for _, f := range refs {
		for _, kind := range copiedRefs {
			if within(f.name, kind) && f.target != "" {
				files[f.name] = []byte("ref: " + f.target + "\n")
			} else if within(f.name, kind) && !within(f.name, privateBranch) {
				packed = fmt.Appendf(packed, "%s %s\n", f.id, f.name)
			}
		}
	}
	files["packed-refs"], files[startRefs] = packed, packed
	if r.commonDir != "" {
		for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
			files[name], _ = os.ReadFile(filepath.Join(r.commonDir, name))
		}
	}
	files["objects/info/alternates"] = gitcmd.Terminated(alternates, '\n')

	if err := errors.Join(RemoveAll(gitDir), os.MkdirAll(filepath.Join(gitDir, "refs"), 0o777)); err != nil {
		return err
	}
	for name, data := range files {
		if len(data) == 0 {
			continue
		}
		name = filepath.Join(gitDir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666)); err != nil {
			return err
		}
	}
	if r.standsAlone(gitDir) {
		return r.packInto(ctx, gitDir, head)
	}
	return nil
}

// populate makes a checkout hold tree and nothing else, submodules included,
// with a new git directory at gitDir whose HEAD is parent or a child of it.
func (c checkout) populate(ctx context.Context, tree, parent ID, gitDir string) (p populated, err error) {
	kind, data, err := c.repo.read(ctx, tree)
	if err != nil {
		return p, err
	} else if kind == "commit" {
		tree = ID(commitField(data, "tree"))
	}
	files, err := c.repo.Files(ctx, tree)
	if err != nil {
		return p, err
	}
	if p.head, err = c.repo.commitOf(ctx, tree, parent); err != nil {
		return p, err
	}
	if p.index, err = c.sync(ctx, files, false); err != nil {
		return p, err
	}
	if err := c.repo.writeGitDir(ctx, gitDir, p.head, p.index); err != nil {
		return p, err
	}
	p.gaps, err = c.populateSubmodules(ctx, p.index, func(File) bool { return false })
	p.gaps = append(p.gaps, c.repo.filterGaps(ctx, files)...)
	if i := slices.Index(p.index.sparse, true); i >= 0 {
		p.gaps = append(p.gaps, fmt.Sprintf("your sparse checkout leaves out some files, such as %s, and so does this tree", files[i].Path))
	}
	return p, err
}

type populated struct {
	index *index
	head  ID
	gaps  []string
}

// filterGaps names the filters that a tree's attributes ask for, and that could not run.
func (s *Store) filterGaps(ctx context.Context, files []File) (gaps []string) {
	for _, filter := range s.config.missingFilters {
		for _, f := range files {
			if filter == "lfs" || !isAttributes(f.Path) {
				continue
			}
			if data, _ := s.ReadBlob(ctx, f.Blob); strings.Contains(strings.Join(strings.Fields(string(data)), " ")+" ", "filter="+filter+" ") {
				gaps = append(gaps, fmt.Sprintf("the program of the git filter %q is not installed, so its files are checked out as they are stored", filter))
				break
			}
		}
	}
	return gaps
}
