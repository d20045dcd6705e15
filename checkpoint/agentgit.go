package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
func (g agentGit) refs(ctx context.Context) (refs map[string]ID, err error) {
	var stashes []ID
	if exists(filepath.Join(g.dir, "reftable")) {
		refs, stashes, err = g.tableRefs(ctx)
	} else {
		refs, stashes = g.fileRefs()
	}
	maps.DeleteFunc(refs, func(name string, _ ID) bool { return name == "refs/stash" || strings.ContainsAny(name, " \n") })
	for n, id := range stashes {
		refs[fmt.Sprint(stashPrefix, n)] = id
	}
	return refs, err
}

// fileRefs reads refs in the format that git calls "files". The stashes are newest first.
// Git would give up on all of them over one bad line, and wait on a pipe.
func (g agentGit) fileRefs() (refs map[string]ID, stashes []ID) {
	refs = readPackedRefs(filepath.Join(g.dir, "packed-refs"))
	_ = filepath.WalkDir(filepath.Join(g.dir, "refs"), func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && !strings.HasSuffix(name, ".lock") {
			if id := ID(readLine(name)); id.Valid() {
				refs[filepath.ToSlash(name[len(g.dir)+1:])] = id
			}
		}
		return nil
	})
	if head := plainHead(g.dir); head != "" {
		refs["HEAD"] = head
	}
	log, _ := readRegular(filepath.Join(g.dir, "logs", "refs", "stash"))
	for line := range strings.Lines(string(log)) { // OLD NEW WHO WHEN MESSAGE
		if f := strings.Fields(line); len(f) > 1 && ID(f[1]).Valid() {
			stashes = append(stashes, ID(f[1]))
		}
	}
	slices.Reverse(stashes)
	return refs, stashes
}

// tableRefs has git read refs in the format "reftable", from a scratch git directory that has Gateloop's config and borrows the rest.
func (g agentGit) tableRefs(ctx context.Context) (refs map[string]ID, stashes []ID, err error) {
	if err := errors.Join(g.onlyPlainFiles("objects"), g.onlyPlainFiles("reftable")); err != nil {
		return nil, nil, err
	}
	dir, remove, err := g.repo.scratch()
	if err != nil {
		return nil, nil, err
	}
	defer remove()
	settings := append(g.repo.formatSettings(), setting{"core.repositoryformatversion", "1"}, setting{"extensions.refstorage", "reftable"})
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "config"), formatConfig(settings), 0o600),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte(storeHead), 0o600),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.Symlink(filepath.Join(g.dir, "objects"), filepath.Join(dir, "objects")),
		os.Symlink(filepath.Join(g.dir, "reftable"), filepath.Join(dir, "reftable")),
	); err != nil {
		return nil, nil, err
	}
	ask := func(args ...string) (out []byte) {
		if err == nil {
			out, err = proc.Output(ctx, g.repo.spec(call{alone: true}, append([]string{"--git-dir=" + dir}, args...)...))
		}
		return out
	}
	refs = map[string]ID{}
	for line := range strings.Lines(string(ask("for-each-ref", "--include-root-refs", "--format=%(objectname) %(refname) %(symref)"))) {
		if f := strings.Split(line, " "); f[1] == "HEAD" || f[2] == "\n" && strings.HasPrefix(f[1], "refs/") {
			refs[f[1]] = ID(f[0])
		}
	}
	if refs["refs/stash"] != "" {
		stashes = parseIDs(ask(listStashes...))
	}
	return refs, stashes, err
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
