package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/internal/fspath"
	"gateloop/trace"
)

// site is the place of one run's worktree. It is outside the repository, where the user's tools and `git clean` do not go.
//
// Tools look for settings and packages in the folders above their own. So below the site's folder "in", the path to the
// worktree repeats the end of the path to the repository, and each folder on the way has links to what the real one holds.
type site struct {
	repo  *Repo
	store trace.Store
	// dir has the link "tree" to the worktree. shown is .agent-context/worktrees/RUN-ID.
	dir, shown string
}

// maxNeighbours bounds the entries of a folder that get a link each. One with more, such as /tmp, belongs to no project.
const maxNeighbours = 500

func (r *Repo) siteOf(runID string) site {
	store := r.Records()
	return site{r, store, filepath.Join(r.Sites(), runID), store.Record(runID).Worktree()}
}

// Sites returns the folder that holds every run's site.
func (r *Repo) Sites() string {
	home := r.Records().Home
	if home == "" {
		return filepath.Join(r.CacheDir, "sites")
	}
	return filepath.Join(fspath.Resolve(home), "worktrees")
}

func (s site) pointer() string { return filepath.Join(s.dir, "tree") }

// tree returns the worktree's folder. Without a site, that is shown itself, where earlier releases made it.
func (s site) tree() string {
	if path, err := os.Readlink(s.pointer()); err == nil && filepath.IsLocal(path) {
		return filepath.Join(s.dir, path)
	}
	return s.shown
}

// vacate clears shown of the patch that an earlier run exported, and of nothing else.
func (s site) vacate() error {
	if err := trace.MakeDir(filepath.Dir(s.shown)); err != nil {
		return err
	}
	if isFolder(s.shown) {
		entries, _ := os.ReadDir(s.shown)
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !strings.Contains(e.Name(), "diff.patch") }) {
			return fmt.Errorf("%s holds files that are not Gateloop's: move it away, or give the run another --id", s.shown)
		}
	}
	return RemoveAll(s.shown)
}

// build makes the folders above the worktree, and returns the path that it is to have.
func (s site) build(ctx context.Context) (string, error) {
	root := s.repo.Root
	shared := filepath.Dir(root) // the nearest folder above both, which needs no copy
	for shared != "/" && !within(s.dir, shared) {
		shared = filepath.Dir(shared)
	}
	rest, _ := filepath.Rel(shared, root)
	path := filepath.Join("in", rest)
	tree := filepath.Join(s.dir, path)
	if err := os.MkdirAll(filepath.Dir(tree), 0o700); err != nil {
		return "", err
	}
	for theirs, ours := root, tree; filepath.Dir(theirs) != shared; theirs, ours = filepath.Dir(theirs), filepath.Dir(ours) {
		entries, _ := os.ReadDir(filepath.Dir(theirs))
		for _, e := range entries {
			if len(entries) <= maxNeighbours && e.Name() != filepath.Base(theirs) && !isDotGit(e.Name()) {
				_ = os.Symlink(filepath.Join(filepath.Dir(theirs), e.Name()), filepath.Join(filepath.Dir(ours), e.Name()))
			}
		}
	}
	// The ignored files at the repository's top, such as CLAUDE.local.md and .tool-versions, are found further up.
	ignored, err := s.repo.Ignored(ctx)
	if err != nil {
		return "", err
	}
	if err := os.Symlink(path, s.pointer()); err != nil {
		return "", err
	}
	ignored = slices.DeleteFunc(ignored, func(name string) bool { return strings.Contains(name, "/") })
	for _, name := range ignored[:min(len(ignored), maxNeighbours)] {
		_ = os.Symlink(filepath.Join(root, name), filepath.Join(s.dir, name))
	}
	return tree, nil
}

// LinkBesideWorktree makes link, a path that leads out of the worktree at dir, stand for target, if it is within that worktree's own surroundings.
func (r *Repo) LinkBesideWorktree(dir, target, link string) {
	path, _ := fspath.Inside(dir, r.Sites())
	runID, _, _ := strings.Cut(path, "/")
	parent := filepath.Dir(link)
	if within(dir, r.Sites()) && within(fspath.Resolve(parent), filepath.Join(r.Sites(), runID)) && os.MkdirAll(parent, 0o700) == nil {
		_ = os.Symlink(target, link) // one may be there already
	}
}

// UnlinkAboveWorktree removes the link to one of the user's ignored files from above the worktree at dir, which has a copy. A tool would read both.
func (r *Repo) UnlinkAboveWorktree(dir, name string) {
	path, inside := fspath.Inside(dir, r.Sites())
	runID, _, _ := strings.Cut(path, "/")
	link := filepath.Join(r.Sites(), runID, name)
	if target, _ := os.Readlink(link); inside && target == filepath.Join(r.Root, name) {
		_ = os.Remove(link)
	}
}

// show makes shown a link to the worktree at dir, unless something is there.
func (s site) show(dir string) error {
	if exists(s.shown) {
		return nil
	}
	if mark := filepath.Join(s.dir, checkedOutMark); !exists(mark) && os.WriteFile(mark, nil, 0o600) == nil {
		touchUntilNewer(mark)
	}
	if s.usesVitest() {
		// Vitest follows links, but reads ".." in one by the names alone, and so finds nothing. The system finds the worktree.
		dir = s.pointer() + "/../" + filepath.Base(dir)
	}
	if err := errors.Join(s.store.Prepare(), trace.MakeDir(filepath.Dir(s.shown))); err != nil {
		return err
	}
	return os.Symlink(dir, s.shown)
}

// usesVitest looks in every package of the repository, since Vitest can be run at the top for all of them.
func (s site) usesVitest() bool {
	r := s.repo
	r.mu.Lock()
	tree := r.Head
	if r.last != nil {
		tree = r.last.tree
	}
	r.mu.Unlock()
	files, _ := r.Files(context.Background(), tree) // listed already, as a rule
	return exists(filepath.Join(r.Root, "node_modules", "vitest")) || slices.ContainsFunc(files, func(f File) bool {
		name := filepath.Base(f.Path)
		if name != "package.json" && !strings.HasPrefix(name, "vite.config.") {
			return strings.HasPrefix(name, "vitest.")
		}
		content, _ := readRegular(filepath.Join(r.Root, f.Path))
		return bytes.Contains(content, []byte("vitest"))
	})
}

// checkedOutMark is a file of the site that is newer than all that the checkout wrote, and no newer than any edit.
const checkedOutMark = ".gateloop-checked-out"

// checkedOutAt returns the time of the mark in the site that path lies in, or zero.
func checkedOutAt(path string) time.Time {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(dir, checkedOutMark)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// foreignTree returns the worktree that shown leads to, if that is another checkout's.
func (s site) foreignTree() string {
	dir, err := filepath.EvalSymlinks(s.shown)
	if err != nil || dir == s.shown || within(dir, s.dir) || !pointsIntoCache(dir, filepath.Base(s.dir)) {
		return ""
	}
	return dir
}

// hide removes shown, if it is a link in a folder that no link leads to.
func (s site) hide() error {
	parent := filepath.Dir(s.shown)
	if _, err := os.Readlink(s.shown); err != nil || fspath.Resolve(parent) != parent {
		return nil
	}
	return os.Remove(s.shown)
}

// clear removes the site, and the link to it.
func (s site) clear() error { return errors.Join(s.hide(), RemoveAll(s.dir)) }

// keepAside moves the worktree at dir out of the site, and returns its new path.
func (s site) keepAside(dir string) (string, error) {
	unsaved := filepath.Join(filepath.Dir(s.repo.Sites()), "unsaved")
	if err := os.MkdirAll(unsaved, 0o700); err != nil {
		return "", err
	}
	kept, err := os.MkdirTemp(unsaved, filepath.Base(s.dir)+"-")
	if err != nil {
		return "", err
	}
	kept = filepath.Join(kept, filepath.Base(dir))
	return kept, os.Rename(dir, kept)
}
