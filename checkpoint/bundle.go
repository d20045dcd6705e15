package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
	"gateloop/trace"
)

// bundle saves what the agent committed as dir/name (see gitformat-bundle): `git bundle` would drop a ref to a commit that the user has.
// A git directory that is too damaged for that is the agent's doing, and so no error. h may be nil.
func (g agentGit) bundle(ctx context.Context, parent ID, h *withholder, dir, name string) (l Leftovers, err error) {
	r, start := g.repo, readPackedRefs(filepath.Join(g.dir, startRefs))
	moved, err := g.refs(ctx)
	maps.DeleteFunc(moved, func(name string, id ID) bool {
		return start[name] == id || name == "HEAD" && id == start[privateBranch]
	})
	if err == nil && len(moved) == 0 {
		return l, nil
	}
	err = cmp.Or(err, g.onlyPlainFiles("objects"))
	// The commit of the user's uncommitted changes goes in, since the user does not have it.
	first := start[privateBranch]
	start[privateBranch] = parent
	var known, tips, stashes []ID
	for _, id := range start {
		if id != "" {
			known = append(known, "^"+id)
		}
	}
	c := call{borrow: []string{filepath.Join(g.dir, "objects")}, offline: true}
	if h != nil && err == nil {
		first, err = h.rewrite(ctx, c, moved, known, first)
	}
	var refs []byte
	for _, ref := range slices.Sorted(maps.Keys(moved)) {
		refs = fmt.Appendf(refs, "%s %s\n", moved[ref], ref)
		if strings.HasPrefix(ref, stashPrefix) {
			stashes = append(stashes, moved[ref])
			continue
		}
		if tips = append(tips, moved[ref]); ref != "HEAD" && ref != privateBranch {
			l.Refs = append(l.Refs, ref)
		}
	}
	list := func(revisions []ID, option string) (out []byte) {
		if c.stdin = gitcmd.Terminated(slices.Concat(revisions, known), '\n'); err == nil {
			out, err = r.git(ctx, c, "rev-list", "--ignore-missing", option, "--stdin")
		}
		return out
	}
	commits, edges, objects := list(tips, "--topo-order"), list(slices.Concat(tips, stashes), "--boundary"), list(slices.Concat(tips, stashes), "--objects")
	if err != nil {
		return Leftovers{Lost: []string{"the agent's commits could not be read: " + err.Error()}}, ctx.Err()
	}
	l.Commits, l.Stashes = len(slices.DeleteFunc(parseIDs(commits), func(id ID) bool { return id == first })), len(stashes)
	if l.Commits+l.Stashes+len(l.Refs) == 0 {
		return Leftovers{}, nil // only HEAD moved, to a commit that the user has
	}

	header := []byte("# v2 git bundle\n")
	if r.sha256 {
		header = []byte("# v3 git bundle\n@object-format=sha256\n")
	}
	for _, id := range parseIDs(edges) {
		if id[0] == '-' {
			header = fmt.Appendf(header, "%s\n", id)
		}
	}
	file, err := trace.Create(filepath.Join(dir, name))
	if err != nil {
		return l, err
	}
	if _, err = file.Write(append(append(header, refs...), '\n')); err == nil {
		c.stdin, c.stdout = append([]byte{}, objects...), file
		_, err = r.git(ctx, c, "pack-objects", "--stdout", "-q")
	}
	if err != nil {
		file.Discard()
		return l, fmt.Errorf("save the agent's commits: %w", err)
	}
	l.Bundle = name
	return l, file.Commit()
}

// unbundle copies a bundle's objects into the store, and returns its HEAD, or "".
func (s *Store) unbundle(ctx context.Context, name string) (head ID) {
	f, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer f.Close()
	in := bufio.NewReader(f)
	for line := ""; line != "\n"; {
		if line, err = in.ReadString('\n'); err != nil {
			return ""
		}
		if id, ok := strings.CutSuffix(line, " HEAD\n"); ok && ID(id).Valid() {
			head = ID(id)
		}
	}
	_ = s.unpack(ctx, in) // the commits of a damaged pack turn out not to fit
	return head
}

// unpack copies a pack's objects into the store.
func (s *Store) unpack(ctx context.Context, pack io.Reader) error {
	spec := s.spec(call{alone: true}, "unpack-objects", "-q")
	spec.Stdin = pack
	_, err := proc.Output(ctx, spec)
	return err
}
