package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
)

// Repo is the user's repository, and the store that goes with it. It is safe
// for concurrent use, also by many processes.
type Repo struct {
	// Root is the top of the working tree: absolute, with links resolved.
	Root string
	// Sub is the path under Root of the folder that was opened, or "".
	Sub string
	// Head is the commit that was checked out when the repository was opened.
	// It is empty for a plain folder.
	Head ID
	// CacheDir is this repository's folder in the user's cache.
	CacheDir string

	Store

	gitDir string // the user's
	// outer is set for the result of [Repo.Private].
	outer *Repo
	// differs is the answer of dirty, once compared has run.
	compared sync.Once
	differs  bool

	mu         sync.Mutex // guards the rest
	refs       []ref
	userIndex  *index
	last       *captured // the last snapshot
	submodules map[string]*Repo
	private    *Repo
}

// Open finds the repository that holds dir. It creates nothing in it.
func Open(ctx context.Context, dir string) (*Repo, error) {
	dir, err := realFolder(dir)
	if err != nil {
		return nil, err
	}
	var (
		settings  []byte
		configErr error
		wg        sync.WaitGroup
	)
	wg.Go(func() { settings, configErr = listConfig(ctx, dir) })
	out, err := gitcmd.Run(ctx, dir, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix", "--revs-only", "HEAD^{commit}")
	wg.Wait()
	if err == nil {
		err = configErr
	}
	if err != nil {
		return nil, explainOpen(dir, err)
	}
	lines := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	switch {
	case !filepath.IsAbs(lines[0]):
		return nil, errors.New("this git is too old: install version 2.32 or later")
	case strings.Contains(dir, "\n"):
		return nil, fmt.Errorf("the path %q has a line break: rename the folder", dir)
	case len(lines) < 5:
		return nil, fmt.Errorf("%s: %w: make one with `git add -A && git commit`", lines[0], ErrNoCommit)
	}
	r := &Repo{Root: lines[0], gitDir: lines[1], Sub: strings.TrimSuffix(lines[3], "/"), Head: ID(lines[4])}
	r.commonDir, r.sha256, r.config = lines[2], len(r.Head) == 64, parseConfig(settings, r.Root, lines[2])
	if err := r.openStore(); err != nil {
		return nil, err
	}
	return r, nil
}

// OpenPlain opens a folder that is in no repository. Its .gitignore files
// apply. It has no Head, so no history, merge base or worktree.
func OpenPlain(ctx context.Context, dir string) (*Repo, error) {
	dir, err := realFolder(dir)
	if err != nil {
		return nil, err
	}
	settings, err := listConfig(ctx, dir)
	if err != nil {
		return nil, explainOpen(dir, err)
	}
	r := &Repo{Root: dir, Store: Store{config: parseConfig(settings, dir, filepath.Join(dir, ".git"))}}
	if err := r.openStore(); err != nil {
		return nil, err
	}
	return r, nil
}

// Create makes dir a repository, with all its files in one commit on the branch
// main. The user's config has no part in it, so it needs no identity and runs no hooks.
func Create(ctx context.Context, dir, message string) error {
	env := []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_AUTHOR_NAME=" + gitcmd.OwnName,
		"GIT_AUTHOR_EMAIL=" + gitcmd.OwnMail, "GIT_COMMITTER_NAME=" + gitcmd.OwnName, "GIT_COMMITTER_EMAIL=" + gitcmd.OwnMail}
	for _, args := range [][]string{{"init", "-q", "--template=", "-b", "main"}, {"add", "-A"}, {"commit", "-q", "--allow-empty", "-m", message}} {
		if _, err := gitcmd.RunWith(ctx, dir, env, nil, args...); err != nil {
			return explainOpen(dir, err)
		}
	}
	return nil
}

// MainRoot returns the repository's main checkout, which is Root unless that is a linked worktree.
func (r *Repo) MainRoot() string {
	if r.gitDir != r.commonDir && filepath.Base(r.commonDir) == ".git" {
		return filepath.Dir(r.commonDir)
	}
	return r.Root
}

// Project names what the repository is a checkout of. Clones of one origin, and linked worktrees, have the same name.
func (r *Repo) Project() string {
	return cmp.Or(r.config.get("remote.origin.url"), r.commonDir, r.Root)
}

// Close ends the repository's helper processes. Once a day it also sweeps the cache.
func (r *Repo) Close() error {
	r.sweep()
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.objects.close()
	for _, sub := range append(slices.Collect(maps.Values(r.submodules)), r.private) {
		if sub != nil {
			err = errors.Join(err, sub.Close())
		}
	}
	return err
}

func realFolder(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(abs)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return "", fmt.Errorf("the folder %s does not exist: check the path", abs)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: name the repository's folder", abs)
	}
	return filepath.EvalSymlinks(abs)
}

func explainOpen(dir string, err error) error {
	var exit *proc.ExitError
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("git is not installed, or not on PATH: %w", err)
	case !errors.As(err, &exit):
	case strings.Contains(exit.Stderr, "not a git repository"):
		return fmt.Errorf("%s: %w: run `git init` and commit, or name another folder", dir, ErrNoRepository)
	case strings.Contains(exit.Stderr, "must be run in a work tree"):
		return fmt.Errorf("%s: %w with a working tree: name a checkout of it", dir, ErrNoRepository)
	}
	return fmt.Errorf("open %s: %w", dir, err)
}

// formatSettings returns the config that declares the repository's hash function.
func (s *Store) formatSettings() []setting {
	if s.sha256 {
		return []setting{{"core.repositoryformatversion", "1"}, {"extensions.objectformat", "sha256"}}
	}
	return []setting{{"core.repositoryformatversion", "0"}}
}
