package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

type ref struct {
	name    string
	id      ID
	target  string // of a symbolic ref
	current bool   // whether it is the branch that is checked out
}

var listStashes = []string{"rev-list", "--walk-reflogs", "refs/stash", "--"}

// readRefs lists the user's refs, sorted by name.
func (r *Repo) readRefs(ctx context.Context) ([]ref, error) {
	refs := []ref{}
	if r.Head == "" {
		return refs, nil
	}
	out, err := gitcmd.Run(ctx, r.Root, "for-each-ref", "--format=%(objectname):%(refname):%(symref):%(HEAD)")
	if err != nil {
		return nil, fmt.Errorf("list refs: %w", err)
	}
	for line := range strings.Lines(string(out)) {
		if f := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(f) == 4 {
			refs = append(refs, ref{name: f[1], id: ID(f[0]), target: f[2], current: f[3] == "*"})
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refs = refs
	return refs, nil
}

// knownRefs is readRefs, content with the last answer.
func (r *Repo) knownRefs(ctx context.Context) ([]ref, error) {
	r.mu.Lock()
	refs := r.refs
	r.mu.Unlock()
	if refs != nil {
		return refs, nil
	}
	return r.readRefs(ctx)
}

// readPackedRefs reads a file in the format of packed-refs.
func readPackedRefs(name string) map[string]ID {
	refs := map[string]ID{}
	data, _ := readRegular(name)
	for line := range strings.Lines(string(data)) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); ID(id).Valid() {
			refs[name] = ID(id)
		}
	}
	return refs
}

// plainHead returns the commit that a git directory has checked out, or "" if only git can tell.
func plainHead(gitDir string) ID { return sharedHead(gitDir, gitDir) }

// checkedOut returns the commit that a git directory of the user's has checked out, or "" if it has none.
func checkedOut(ctx context.Context, gitDir string) (ID, error) {
	if head := plainHead(gitDir); head != "" || !exists(filepath.Join(gitDir, "HEAD")) {
		return head, nil
	}
	out, err := gitcmd.Run(ctx, gitDir, "--git-dir=.", "--work-tree=.", "rev-parse", "--revs-only", "HEAD")
	return ID(strings.TrimSpace(string(out))), err
}

// Moved reports whether another commit than Head may be checked out by now. It starts no process,
// and so says yes wherever only git can tell.
func (r *Repo) Moved() bool { return r.Head != "" && sharedHead(r.gitDir, r.commonDir) != r.Head }

// sharedHead is plainHead for a git directory whose branches are in commonDir.
func sharedHead(gitDir, commonDir string) ID {
	head := readLine(filepath.Join(gitDir, "HEAD"))
	if name, ok := strings.CutPrefix(head, "ref: "); ok && validPath(name) {
		loose := filepath.Join(commonDir, name)
		if !exists(loose) {
			return readPackedRefs(filepath.Join(commonDir, "packed-refs"))[name]
		}
		head = readLine(loose)
	}
	if !ID(head).Valid() {
		return ""
	}
	return ID(head)
}

// gitDirOf returns the git directory of the checkout at dir, or "" if it has none.
func gitDirOf(dir string) string {
	dotGit := filepath.Join(dir, ".git")
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		return dotGit
	}
	if target, ok := strings.CutPrefix(readLine(dotGit), "gitdir: "); ok {
		return expandPath(target, dir)
	}
	return ""
}
