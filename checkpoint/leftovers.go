package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/trace"
	"gateloop/trace/text"
)

// maxNamed bounds the ignored paths that are listed.
const maxNamed = 200

// Leftovers is the work in a worktree that its patch cannot hold.
// Its files are named relative to the folder that they were saved in.
type Leftovers struct {
	// Bundle is a git bundle of the agent's commits, branches, tags and stashes.
	Bundle string `json:"bundle,omitempty"`
	// Commits counts the agent's commits, less those that only a stash holds.
	Commits int `json:"commits,omitempty"`
	// Refs names the branches and tags that the agent made or moved.
	Refs []string `json:"refs,omitempty"`
	// Stashes counts its stashes: refs/gateloop/stash/0 and so on, in the bundle.
	Stashes int `json:"stashes,omitempty"`
	// Submodules has the submodules that were worked in.
	Submodules []SubmoduleWork `json:"submodules,omitempty"`
	// Ignored lists the first new ignored paths, and IgnoredCount counts them all. They are not saved.
	Ignored      []string `json:"ignored,omitempty"`
	IgnoredCount int      `json:"ignoredCount,omitempty"`
	// Lost says what could not be saved, and why.
	Lost []string `json:"lost,omitempty"`
}

// SubmoduleWork is what an agent did inside a submodule.
type SubmoduleWork struct {
	Path string `json:"path"`
	// Patch holds its edits, to be applied inside the submodule, and Bundle its commits.
	Patch  string `json:"patch,omitempty"`
	Bundle string `json:"bundle,omitempty"`
}

// Notes describes the leftovers to a person, a line each. There are none if nothing is left.
func (l Leftovers) Notes() (notes []string) {
	var held []string
	if l.Commits > 0 {
		held = append(held, text.Count(l.Commits, "commit"))
	}
	if l.Stashes > 0 {
		held = append(held, fmt.Sprintf("the stash (%d)", l.Stashes))
	}
	if held = append(held, l.Refs...); l.Bundle != "" {
		notes = append(notes, fmt.Sprintf("%s holds the agent's git work: %s", l.Bundle, strings.Join(held, ", ")))
	}
	for _, s := range l.Submodules {
		notes = append(notes, fmt.Sprintf("work inside the submodule %s is not in the patch; see %s", s.Path, strings.TrimSpace(s.Patch+" "+s.Bundle)))
	}
	if shown := l.Ignored[:min(len(l.Ignored), 5)]; len(shown) > 0 {
		note := "new ignored files are not in the patch: " + strings.Join(shown, ", ")
		if more := l.IgnoredCount - len(shown); more > 0 {
			note += fmt.Sprintf(" and %d more", more)
		}
		notes = append(notes, note)
	}
	return append(notes, l.Lost...)
}

// Leftovers saves into dir what the patch of the last Snapshot cannot hold, and
// names it. It makes dir only if there is something to save.
func (w *Worktree) Leftovers(ctx context.Context, dir string) (Leftovers, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last == nil {
		if err := w.capture(ctx); err != nil {
			return Leftovers{}, err
		}
	}
	r := w.checkout.repo
	l, err := r.bundle(ctx, w.GitDir, w.saved.Parent, dir, "agent.bundle")
	if err != nil {
		return l, err
	}
	l.Ignored, l.IgnoredCount = w.last.ignored[:min(len(w.last.ignored), maxNamed)], len(w.last.ignored)
	if !w.present() {
		return l, nil
	}
	for _, nested := range w.last.repositories {
		if plainHead(filepath.Join(w.Dir, nested, ".git")) != "" {
			l.Lost = append(l.Lost, fmt.Sprintf("%s is a repository of its own: its files are in the patch, its history is not kept", nested))
		}
	}
	if own := filepath.Join(w.Dir, ".git"); isFolder(own) {
		other, err := r.bundle(ctx, own, "", dir, "new-repository.bundle")
		if err != nil {
			return l, err
		}
		if l.Lost = append(l.Lost, other.Lost...); other.Bundle != "" {
			l.Lost = append(l.Lost, "the agent replaced .git with a new repository, whose commits are in "+other.Bundle)
		}
	}
	files, err := r.Files(ctx, w.last.tree)
	if err != nil {
		return l, err
	}
	return l, w.checkout.submoduleLeftovers(ctx, files, "", dir, &l)
}

func (c checkout) submoduleLeftovers(ctx context.Context, files []File, prefix, dir string, l *Leftovers) error {
	for _, f := range files {
		if f.Mode != ModeSubmodule {
			continue
		}
		sub, work := c.submodule(ctx, f.Path), SubmoduleWork{Path: prefix + f.Path}
		if !isFolder(sub.dir) {
			continue
		}
		start := f.Blob
		if sub.repo == nil || !exists(sub.indexFile()) {
			// It began empty, so all that it holds is new.
			empty, err := c.repo.writeTree(ctx, nil, "")
			if err != nil {
				return err
			}
			sub.repo, start = c.repo, empty
		}
		x, err := sub.repo.readIndex(sub.indexFile())
		if err != nil {
			return err
		}
		got, err := sub.repo.capture(ctx, &capture{dir: sub.dir, own: true, index: x, like: start, gitlink: func(f File) ID { return f.Blob }})
		if err != nil {
			return err
		}
		patch, err := sub.repo.Patch(ctx, start, got.tree)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("submodule-%d-%s", len(l.Submodules)+1, filepath.Base(f.Path))
		if len(patch) > 0 {
			work.Patch = name + ".patch"
			if err := trace.WriteDurable(filepath.Join(dir, work.Patch), patch); err != nil {
				return err
			}
		}
		if start == f.Blob {
			commits, err := sub.repo.bundle(ctx, filepath.Join(sub.dir, ".git"), start, dir, name+".bundle")
			if err != nil {
				return err
			}
			l.Lost, work.Bundle = append(l.Lost, commits.Lost...), commits.Bundle
		}
		if work.Patch != "" || work.Bundle != "" {
			l.Submodules = append(l.Submodules, work)
		}
		if err := sub.submoduleLeftovers(ctx, x.files, work.Path+"/", dir, l); err != nil {
			return err
		}
	}
	return nil
}

const stashPrefix = "refs/gateloop/stash/"

// agentRefs returns the refs that are new or have moved in a private git directory, and those it began with.
func agentRefs(gitDir string) (moved, start map[string]ID) {
	moved, start = plainRefs(gitDir), readPackedRefs(filepath.Join(gitDir, startRefs))
	maps.DeleteFunc(moved, func(name string, id ID) bool {
		return start[name] == id || name == "refs/stash" || strings.ContainsAny(name, " \n")
	})
	if head := plainHead(gitDir); head != "" && head != start[privateBranch] {
		moved["HEAD"] = head
	}
	log, _ := readRegular(filepath.Join(gitDir, "logs", "refs", "stash"))
	lines := slices.Collect(strings.Lines(string(log)))
	slices.Reverse(lines)
	for n, line := range lines { // OLD NEW WHO WHEN MESSAGE
		if f := strings.Fields(line); len(f) > 1 && ID(f[1]).valid() {
			moved[fmt.Sprint(stashPrefix, n)] = ID(f[1])
		}
	}
	return moved, start
}

// bundle saves what was committed in a private git directory as dir/name (see
// gitformat-bundle). Git never runs there: the store borrows its objects. A git
// directory that is too damaged for that is the agent's doing, and so no error.
func (r *Repo) bundle(ctx context.Context, gitDir string, parent ID, dir, name string) (l Leftovers, err error) {
	moved, start := agentRefs(gitDir)
	if len(moved) == 0 {
		return l, nil
	}
	// The commit of the user's uncommitted changes goes in, since the user does not have it.
	first := start[privateBranch]
	start[privateBranch] = parent
	var known, tips, stashes []ID
	for _, id := range start {
		if id != "" {
			known = append(known, "^"+id)
		}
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
	c := call{borrow: []string{filepath.Join(gitDir, "objects")}, offline: true}
	list := func(revisions []ID, option string) (out []byte) {
		if c.stdin = terminated(slices.Concat(revisions, known), '\n'); err == nil {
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
