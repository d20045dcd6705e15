package checkpoint

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gateloop/executor/proc"
)

type ref struct {
	name    string
	id      ID
	target  string // of a symbolic ref
	current bool   // whether it is the branch that is checked out
}

// readRefs lists the user's refs, sorted by name.
func (r *Repo) readRefs(ctx context.Context) ([]ref, error) {
	refs := []ref{}
	if r.Head == "" {
		return refs, nil
	}
	out, err := proc.Output(ctx, userGit(r.Root, "for-each-ref", "--format=%(objectname):%(refname):%(symref):%(HEAD)"))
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
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); ID(id).valid() {
			refs[name] = ID(id)
		}
	}
	return refs
}

// plainRefs reads the refs of a git directory in which git must not be run,
// as its config is the agent's. Symbolic refs are left out.
func plainRefs(gitDir string) map[string]ID {
	refs := readPackedRefs(filepath.Join(gitDir, "packed-refs"))
	_ = filepath.WalkDir(filepath.Join(gitDir, "refs"), func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && !strings.HasSuffix(name, ".lock") {
			if id := ID(readLine(name)); id.valid() {
				refs[filepath.ToSlash(name[len(gitDir)+1:])] = id
			}
		}
		return nil
	})
	return refs
}

// plainHead returns the commit that a git directory has checked out, or "".
func plainHead(gitDir string) ID { return sharedHead(gitDir, gitDir) }

// Moved reports whether another commit than Head may be checked out by now. It starts no process.
func (r *Repo) Moved() bool { return r.Head != "" && sharedHead(r.gitDir, r.commonDir) != r.Head }

// sharedHead is plainHead for a git directory whose branches are in commonDir.
func sharedHead(gitDir, commonDir string) ID {
	head := readLine(filepath.Join(gitDir, "HEAD"))
	if name, ok := strings.CutPrefix(head, "ref: "); ok && validPath(name) {
		if head = readLine(filepath.Join(commonDir, name)); head == "" {
			return readPackedRefs(filepath.Join(commonDir, "packed-refs"))[name]
		}
	}
	if !ID(head).valid() {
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
