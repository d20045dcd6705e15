package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Worktree is the checkout that an agent works in. Call its methods only while no agent runs in it.
type Worktree struct {
	// Dir lies outside the user's repository, in which .agent-context/worktrees/RUN-ID is a link to it.
	Dir string
	// GitDir is the agent's own git directory, which it must be allowed to write.
	GitDir string
	// Env goes to every process that runs in Dir.
	Env []string
	// Gaps says what could not be checked out, and why.
	Gaps []string

	checkout checkout
	site     site

	mu    sync.Mutex // guards the rest
	saved worktreeState
	index *index
	last  *captured
	// heads remembers which commit the agent was on when each tree was first seen.
	heads map[ID]ID
}

// worktreeState is what a worktree needs after a crash. Its file is written
// when the checkout is whole, and is the first thing to be removed.
type worktreeState struct {
	// Base is the tree that it started from, and Start the commit that holds it: Parent, or a child of it.
	Base    ID       `json:"base"`
	Start   ID       `json:"start"`
	Parent  ID       `json:"parent"`
	Exclude []string `json:"exclude"`
	Gaps    []string `json:"gaps"`
}

func (r *Repo) worktree(runID string) (*Worktree, error) {
	if !validPath(runID) || strings.Contains(runID, "/") {
		return nil, fmt.Errorf("%q cannot name a worktree", runID)
	}
	state := filepath.Join(r.CacheDir, "worktrees", runID)
	w := &Worktree{GitDir: filepath.Join(state, "git"), checkout: checkout{repo: r, state: state}, site: r.siteOf(runID), heads: map[ID]ID{}}
	w.setDir(w.site.tree())
	return w, nil
}

func (w *Worktree) setDir(dir string) {
	w.Dir, w.checkout.dir = dir, dir
	// Were .git deleted, git would otherwise go on upwards and find another repository.
	w.Env = []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
}

func (w *Worktree) stateFile() string { return filepath.Join(w.checkout.state, "state.json") }

func (w *Worktree) save() error {
	data, err := json.Marshal(w.saved)
	if err != nil {
		return err
	}
	return w.checkout.repo.replaceFile(w.stateFile(), data)
}

// present reports whether Dir is a folder that no link leads to.
func (w *Worktree) present() bool {
	resolved, err := filepath.EvalSymlinks(w.Dir)
	return err == nil && resolved == w.Dir && isFolder(w.Dir)
}

// NewWorktree checks base out for a run, which the caller has locked. What an
// earlier run of that name abandoned is saved first, by [Repo.Rescue].
func (r *Repo) NewWorktree(ctx context.Context, runID string, base ID) (*Worktree, error) {
	w, err := r.worktree(runID)
	if err != nil {
		return nil, err
	}
	if err := r.Records().Prepare(); err != nil {
		return nil, err
	}
	if _, err := r.Rescue(ctx, runID); err != nil {
		return nil, err
	}
	if err := errors.Join(w.site.vacate(), os.MkdirAll(filepath.Dir(w.checkout.state), 0o700)); err != nil {
		return nil, err
	}
	if err := w.create(ctx, base); err != nil {
		return nil, errors.Join(fmt.Errorf("create the worktree: %w", err), w.remove())
	}
	return w, nil
}

func (w *Worktree) create(ctx context.Context, base ID) error {
	r := w.checkout.repo
	dir, err := w.site.build(ctx)
	if err != nil {
		return err
	}
	w.setDir(dir)
	w.unpark()
	parent := r.Head
	if r.standsAlone(w.GitDir) {
		parent = ""
	}
	p, err := w.checkout.populate(ctx, base, parent, w.GitDir)
	if err != nil {
		return err
	}
	if err := w.link(); err != nil {
		return err
	}
	w.index, w.Gaps = p.index, p.gaps
	w.saved = worktreeState{Base: base, Start: p.head, Parent: parent, Gaps: p.gaps}
	w.heads[base] = p.head
	if err := w.save(); err != nil {
		return err
	}
	return w.Show()
}

// Show makes .agent-context/worktrees/RUN-ID a link to Dir, unless something is there. It may be called while an agent runs.
func (w *Worktree) Show() error { return w.site.show(w.Dir) }

// link points Dir's .git at GitDir, unless it does so already.
func (w *Worktree) link() error {
	name, text := filepath.Join(w.Dir, ".git"), "gitdir: "+w.GitDir
	if readLine(name) == text {
		return nil
	}
	if err := RemoveAll(name); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(text+"\n"), 0o666)
}

// OpenWorktree takes up the worktree of a run that crashed, with its edits. The
// error is fs.ErrNotExist if it is gone, or was never whole.
func (r *Repo) OpenWorktree(ctx context.Context, runID string) (*Worktree, error) {
	w, err := r.worktree(runID)
	if err != nil {
		return nil, err
	}
	if !w.load() || !w.present() {
		return nil, fmt.Errorf("the worktree of %s: %w", runID, fs.ErrNotExist)
	}
	if w.index, err = r.readIndex(ctx, w.checkout.indexFile()); err != nil || w.index.file == nil {
		files, err := r.Files(ctx, w.saved.Base)
		if err != nil {
			return nil, err
		}
		w.index = indexOf(files)
	}
	return w, w.repair(ctx)
}

func (w *Worktree) load() bool {
	data, err := readRegular(w.stateFile())
	if err != nil || json.Unmarshal(data, &w.saved) != nil {
		return false
	}
	w.Gaps = w.saved.Gaps
	return true
}

// repair makes git work for the next agent, whatever the last one did to .git
// and wherever it was killed. A repository that it started in Dir stays.
func (w *Worktree) repair(ctx context.Context) error {
	r := w.checkout.repo
	if !isFolder(w.GitDir) || !exists(filepath.Join(w.GitDir, "objects")) {
		if err := r.writeGitDir(ctx, w.GitDir, w.saved.Start, w.index); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(w.GitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range []string{"index", "HEAD", "config", "packed-refs", privateBranch} {
		_ = root.Remove(name + ".lock") // seldom there
	}
	if isFolder(filepath.Join(w.Dir, ".git")) {
		return nil
	}
	return w.link()
}

// Snapshot returns the tree of the files as they are on disk: those it started
// with, the new ones that are not ignored, and the ignored ones that the agent
// has added to its index. New files that match exclude, which holds paths and
// globs, are left out; Reset and Leftovers then leave them alone too.
func (w *Worktree) Snapshot(ctx context.Context, exclude ...string) (ID, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(exclude, w.saved.Exclude) {
		w.saved.Exclude = slices.Clone(exclude)
		if err := w.save(); err != nil {
			return "", err
		}
	}
	err := w.capture(ctx)
	if err == nil {
		err = w.repair(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("snapshot the worktree: %w", err)
	}
	if _, seen := w.heads[w.last.tree]; !seen {
		w.heads[w.last.tree] = plainHead(w.GitDir)
	}
	return w.last.tree, nil
}

func (w *Worktree) capture(ctx context.Context) error {
	if !w.present() {
		return fmt.Errorf("%s has been removed, or replaced by a link", w.Dir)
	}
	r := w.checkout.repo
	staged := sync.OnceValue(func() []File {
		gitDir := w.GitDir
		if own := filepath.Join(w.Dir, ".git"); isFolder(own) {
			gitDir = own
		}
		return agentGit{r, gitDir}.staged(ctx)
	})
	c := capture{
		repo: r, dir: w.Dir, own: true, index: w.index, recent: filepath.Join(w.checkout.state, "recent"),
		like: w.saved.Base, exclude: w.saved.Exclude, staged: staged,
	}
	got, err := c.take(ctx)
	if err == nil {
		w.last = &got
	}
	return err
}
