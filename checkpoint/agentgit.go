package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gateloop/executor/proc"
)

const stashPrefix = "refs/gateloop/stash/"

// agentGit is a git directory that an agent could write. Git is never run in it, as its config is the agent's.
type agentGit struct {
	repo *Repo
	// dir is empty for a checkout that has none.
	dir string
}

// staged lists the index. One that cannot be read lists nothing.
func (g agentGit) staged(ctx context.Context) []File {
	x, err := g.repo.readIndex(ctx, filepath.Join(g.dir, "index"), filepath.Join(g.dir, "objects"))
	if err != nil {
		return nil
	}
	return x.files
}

// head returns the commit that is checked out, or "" if there is none.
func (g agentGit) head(ctx context.Context) (ID, error) {
	if g.dir == "" {
		return "", nil
	} else if head := plainHead(g.dir); head != "" {
		return head, nil
	}
	refs, err := g.refs(ctx)
	return refs["HEAD"], err
}

// refs returns the refs that are not symbolic, HEAD, and each stash under stashPrefix.
// Git reads them from a scratch git directory that has Gateloop's config and borrows the rest.
func (g agentGit) refs(ctx context.Context) (refs map[string]ID, err error) {
	if !exists(filepath.Join(g.dir, "objects")) {
		return nil, nil // it went with the cache, or is no repository
	}
	dir, remove, err := g.repo.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	settings := g.repo.formatSettings()
	if exists(filepath.Join(g.dir, "reftable")) {
		settings = append(settings, setting{"core.repositoryformatversion", "1"}, setting{"extensions.refstorage", "reftable"})
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "config"), formatConfig(settings), 0o600),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte(storeHead), 0o600),
	)
	for _, part := range []string{"objects", "refs", "packed-refs", "logs", "reftable"} {
		err = cmp.Or(err, g.onlyPlainFiles(part), os.Symlink(filepath.Join(g.dir, part), filepath.Join(dir, part)))
	}
	ask := func(args ...string) (out []byte) {
		if err == nil {
			out, err = proc.Output(ctx, g.repo.spec(call{offline: true}, append([]string{"--git-dir=" + dir}, args...)...))
		}
		return out
	}
	refs = map[string]ID{}
	for line := range strings.Lines(string(ask("for-each-ref", "--format=%(objectname) %(refname) %(symref)"))) {
		if f := strings.Split(line, " "); len(f) == 3 && f[2] == "\n" {
			refs[f[1]] = ID(f[0])
		}
	}
	if refs["refs/stash"] != "" {
		delete(refs, "refs/stash")
		for n, id := range parseIDs(ask(listStashes...)) {
			refs[fmt.Sprint(stashPrefix, n)] = id
		}
	}
	head := plainHead(g.dir)
	if head == "" {
		head = ID(bytes.TrimSpace(ask("rev-parse", "--revs-only", "HEAD")))
	}
	if head != "" {
		refs["HEAD"] = head
	}
	return refs, err
}

// onlyPlainFiles refuses a part of the directory in which git could meet a pipe, and wait on it for ever.
func (g agentGit) onlyPlainFiles(part string) error {
	return filepath.WalkDir(filepath.Join(g.dir, part), func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !d.Type().IsRegular() {
			return &fs.PathError{Op: "read", Path: name[len(g.dir)+1:], Err: errNotRegular}
		}
		return nil
	})
}
