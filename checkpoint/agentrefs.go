package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/executor/proc"
)

// agentsRefs reads a git directory in which git must not be run, as its config is the agent's.
// Beside the refs that are not symbolic it returns HEAD, and each stash under stashPrefix.
func (r *Repo) agentsRefs(ctx context.Context, gitDir string) (refs map[string]ID, err error) {
	var stashes []ID
	if exists(filepath.Join(gitDir, "reftable")) {
		refs, stashes, err = r.tableRefs(ctx, gitDir)
	} else {
		refs, stashes = fileRefs(gitDir)
	}
	delete(refs, "refs/stash")
	for n, id := range stashes {
		refs[fmt.Sprint(stashPrefix, n)] = id
	}
	return refs, err
}

// agentsHead returns the commit that an agent's checkout at dir is on, or "" if it has none.
func (r *Repo) agentsHead(ctx context.Context, dir string) (ID, error) {
	gitDir := gitDirOf(dir)
	if gitDir == "" {
		return "", nil
	} else if head := plainHead(gitDir); head != "" {
		return head, nil
	}
	refs, err := r.agentsRefs(ctx, gitDir)
	return refs["HEAD"], err
}

// fileRefs reads refs in the format that git calls "files". The stashes are newest first.
func fileRefs(gitDir string) (refs map[string]ID, stashes []ID) {
	refs = readPackedRefs(filepath.Join(gitDir, "packed-refs"))
	_ = filepath.WalkDir(filepath.Join(gitDir, "refs"), func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && !strings.HasSuffix(name, ".lock") {
			if id := ID(readLine(name)); id.Valid() {
				refs[filepath.ToSlash(name[len(gitDir)+1:])] = id
			}
		}
		return nil
	})
	if head := plainHead(gitDir); head != "" {
		refs["HEAD"] = head
	}
	log, _ := readRegular(filepath.Join(gitDir, "logs", "refs", "stash"))
	for line := range strings.Lines(string(log)) { // OLD NEW WHO WHEN MESSAGE
		if f := strings.Fields(line); len(f) > 1 && ID(f[1]).Valid() {
			stashes = append(stashes, ID(f[1]))
		}
	}
	slices.Reverse(stashes)
	return refs, stashes
}

// tableRefs has git read refs in the format "reftable", from a scratch git directory that has Gateloop's config and borrows the rest.
func (r *Repo) tableRefs(ctx context.Context, gitDir string) (refs map[string]ID, stashes []ID, err error) {
	if err := checkBorrowable(gitDir); err != nil {
		return nil, nil, err
	}
	dir, remove, err := r.scratch()
	if err != nil {
		return nil, nil, err
	}
	defer remove()
	settings := append(r.formatSettings(), setting{"core.repositoryformatversion", "1"}, setting{"extensions.refstorage", "reftable"})
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "config"), formatConfig(settings), 0o600),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/.invalid\n"), 0o600),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.Symlink(filepath.Join(gitDir, "objects"), filepath.Join(dir, "objects")),
		os.Symlink(filepath.Join(gitDir, "reftable"), filepath.Join(dir, "reftable")),
	); err != nil {
		return nil, nil, err
	}
	ask := func(args ...string) (out []byte) {
		if err == nil {
			out, err = proc.Output(ctx, r.spec(call{alone: true}, append([]string{"--git-dir=" + dir}, args...)...))
		}
		return out
	}
	refs = map[string]ID{}
	for line := range strings.Lines(string(ask("for-each-ref", "--include-root-refs", "--format=%(objectname) %(refname) %(symref)"))) {
		if f := strings.Fields(line); f[1] == "HEAD" || len(f) == 2 && strings.HasPrefix(f[1], "refs/") {
			refs[f[1]] = ID(f[0])
		}
	}
	if refs["refs/stash"] != "" {
		stashes = parseIDs(ask(listStashes...))
	}
	return refs, stashes, err
}

// checkBorrowable refuses a git directory of an agent's in which git could meet a pipe, and wait on it for ever.
func checkBorrowable(gitDir string) error {
	check := func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !d.Type().IsRegular() {
			return &fs.PathError{Op: "read", Path: name[len(gitDir)+1:], Err: errNotRegular}
		}
		return nil
	}
	return errors.Join(filepath.WalkDir(filepath.Join(gitDir, "objects"), check), filepath.WalkDir(filepath.Join(gitDir, "reftable"), check))
}
