// Package remote carries commits and records between a checkout and a git remote, for the fleet.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/checkpoint/internal/gitcmd"
)

// ErrNotPushed means that no branch or tag of a remote holds a commit.
var ErrNotPushed = errors.New("is on no branch or tag of the remote")

// Remote is a git remote as one checkout reaches it, with that checkout's config and credentials.
type Remote struct {
	URL string
	// name is the checkout's name for it, if it has one.
	name, dir, objects string
	// scratch is a folder that no agent may write.
	scratch string
}

// Open returns the remote of this name or URL.
func Open(ctx context.Context, r *checkpoint.Repo, name string) (Remote, error) {
	m := Remote{name: name, dir: r.Root, scratch: filepath.Join(r.CacheDir, "tmp")}
	objects, err := m.git(ctx, nil, nil, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return m, err
	}
	m.objects = strings.TrimSuffix(string(objects), "\n")
	out, err := m.git(ctx, nil, nil, "ls-remote", "--get-url", "--", name)
	if err != nil {
		return m, err
	}
	if m.URL = strings.TrimSpace(string(out)); !strings.Contains(m.URL, ":") && !filepath.IsAbs(m.URL) {
		m.URL = filepath.Join(r.Root, m.URL)
		if _, err := os.Stat(m.URL); err != nil {
			return m, fmt.Errorf("this repository has no remote %q; add it, or name another with --remote", name)
		}
	}
	return m, nil
}

// Clone makes dir, which is Gateloop's own, a checkout of a commit that is on a branch or tag of the remote at url.
// It fetches only what an earlier call has not.
func Clone(ctx context.Context, dir, url string, commit checkpoint.ID) (Remote, error) {
	m := Remote{URL: url, dir: dir, objects: filepath.Join(dir, ".git", "objects"), scratch: filepath.Join(dir, ".git")}
	if !commit.Valid() {
		return m, fmt.Errorf("%q is not the full id of a commit", commit)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return m, err
	}
	gitDir := filepath.Join(dir, ".git")
	// The caller has the folder to itself, so any lock is that of a git that was killed.
	_ = filepath.WalkDir(gitDir, func(name string, _ fs.DirEntry, _ error) error {
		if name == m.objects {
			return fs.SkipDir
		} else if strings.HasSuffix(name, ".lock") {
			_ = os.Remove(name)
		}
		return nil
	})
	// A git directory that git cannot read is set up anew.
	if head, _ := m.git(ctx, nil, nil, "--git-dir="+gitDir, "rev-parse", "--revs-only", "HEAD"); checkpoint.ID(bytes.TrimSpace(head)) != commit {
		if err := m.fetchCommit(ctx, commit); err != nil {
			return m, err
		}
	}
	return m, m.each(ctx, []string{"checkout", "-q", "--force", "--detach", string(commit)}, []string{"clean", "-qffdx"})
}

// fetchCommit fetches the branches and tags, and makes sure that one of them leads to commit.
func (m Remote) fetchCommit(ctx context.Context, commit checkpoint.ID) error {
	format := "sha1"
	if len(commit) == 64 {
		format = "sha256"
	}
	if err := m.each(ctx,
		[]string{"init", "-q", "--template=", "--object-format=" + format},
		[]string{"config", "--", "remote.origin.url", m.URL},
		[]string{"fetch", "-q", "--prune", "--no-recurse-submodules", "origin", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"},
	); err != nil {
		return err
	}
	if out, err := m.git(ctx, nil, nil, "rev-list", "-n1", string(commit), "--not", "--remotes", "--tags"); err != nil || len(out) > 0 {
		return cmp.Or(ctx.Err(), fmt.Errorf("commit %s %w", commit.Short(), ErrNotPushed))
	}
	return nil
}

func (m Remote) each(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := m.git(ctx, nil, nil, args...); err != nil {
			return err
		}
	}
	return nil
}

// Uncommitted lists the paths in which the checkout differs from its commit, with those that are untracked and not ignored.
func (m Remote) Uncommitted(ctx context.Context) ([]string, error) {
	out, err := m.git(ctx, nil, nil, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
	paths := gitcmd.Records(out)
	for i, entry := range paths {
		paths[i] = entry[len("XY "):]
	}
	return paths, err
}

// Refs returns the remote's refs that match the patterns, or all of them.
func (m Remote) Refs(ctx context.Context, patterns ...string) (map[string]checkpoint.ID, error) {
	out, err := m.git(ctx, nil, nil, append([]string{"ls-remote", "--", m.URL}, patterns...)...)
	refs := map[string]checkpoint.ID{}
	for line := range strings.Lines(string(out)) {
		if id, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "\t"); ok && checkpoint.ID(id).Valid() {
			refs[name] = checkpoint.ID(id)
		}
	}
	return refs, err
}

// Holds reports whether one of the branches and tags in refs leads to commit, as far as the checkout can tell.
func (m Remote) Holds(ctx context.Context, refs map[string]checkpoint.ID, commit checkpoint.ID) (bool, error) {
	revisions := []checkpoint.ID{commit}
	for name, id := range refs {
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			revisions = append(revisions, "^"+id)
		}
	}
	// Where a branch has moved on since the last fetch, its remote-tracking ref speaks for it.
	out, err := m.git(ctx, nil, gitcmd.Terminated(revisions, '\n'), "rev-list", "-n1", "--ignore-missing", "--stdin", "--not", "--remotes="+m.name)
	return len(out) == 0, err
}

// Publish creates ref on the remote, at a commit of these files with no parent, unless the ref exists.
// It returns the commit that the ref then has: the remote decides between rivals.
func (m Remote) Publish(ctx context.Context, ref, message string, files map[string][]byte) (checkpoint.ID, error) {
	env, remove, err := m.tempObjects(true)
	if err != nil {
		return "", err
	}
	defer remove()
	const unborn = "refs/gateloop/outgoing" // reset before git would write it
	stream := fmt.Appendf(nil, "commit %s\nmark :1\ncommitter %s now\ndata %d\n%s\n", unborn, gitcmd.OwnIdentity, len(message), message)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		stream = fmt.Appendf(stream, "M 100644 inline %s\ndata %d\n%s\n", gitcmd.Quote(name), len(files[name]), files[name])
	}
	stream = fmt.Appendf(stream, "\nget-mark :1\nreset %s\n\n", unborn)
	out, err := m.git(ctx, env, stream, "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--date-format=now")
	if err != nil {
		return "", err
	}
	commit := checkpoint.ID(bytes.TrimSpace(out))
	unlessItExists := "--force-with-lease=" + ref + ":"
	_, err = m.git(ctx, env, nil, "push", "-q", "--no-follow-tags", "--recurse-submodules=no", unlessItExists, "--", m.URL, string(commit)+":"+ref)
	if err == nil {
		return commit, nil
	}
	if refs, _ := m.Refs(ctx, ref); refs[ref] != "" { // a rival's, or ours if only the answer was lost
		return refs[ref], nil
	}
	return "", err
}

// Download returns the files of the commit that ref has on the remote, and leaves the checkout as it is.
// It refuses links, and more than limit bytes in all. The names are the remote's: the caller vets them.
func (m Remote) Download(ctx context.Context, ref string, commit checkpoint.ID, limit int64) (map[string][]byte, error) {
	if !commit.Valid() {
		return nil, fmt.Errorf("%q is not the full id of a commit", commit)
	}
	env, remove, err := m.tempObjects(true)
	if err != nil {
		return nil, err
	}
	defer remove()
	if _, err := m.git(ctx, env, nil, "-c", "fetch.negotiationAlgorithm=noop", "-c", "fetch.unpackLimit=1", "-c", "fetch.writeCommitGraph=false",
		"fetch", "-q", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--", m.URL, ref); err != nil {
		return nil, err
	}
	listing, err := m.git(ctx, env, nil, "ls-tree", "-r", "-l", "-z", "--full-tree", string(commit))
	if err != nil {
		return nil, err
	}
	type entry struct {
		name string
		size int64
	}
	var entries []entry
	var blobs []string
	for _, line := range gitcmd.Records(listing) {
		var mode, kind, blob string
		var e entry
		about, name, _ := strings.Cut(line, "\t")
		if _, err := fmt.Sscan(about, &mode, &kind, &blob, &e.size); err != nil || mode != "100644" {
			return nil, fmt.Errorf("%s holds %q, which is no plain file", ref, name)
		}
		if e.name, limit = name, limit-e.size; limit < 0 {
			return nil, fmt.Errorf("%s holds more than a record may", ref)
		}
		entries, blobs = append(entries, e), append(blobs, blob)
	}
	out, err := m.git(ctx, env, gitcmd.Terminated(blobs, '\n'), "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, e := range entries {
		if _, out, _ = bytes.Cut(out, []byte("\n")); int64(len(out)) <= e.size {
			return nil, fmt.Errorf("%s lacks the content of %q", ref, e.name)
		}
		files[e.name], out = out[:e.size], out[e.size+1:]
	}
	return files, nil
}

// Inflate returns all the objects in a git bundle as one text that can be searched, if that is within limit bytes.
func (m Remote) Inflate(ctx context.Context, bundle []byte, limit int64) ([]byte, error) {
	env, remove, err := m.tempObjects(false)
	if err != nil {
		return nil, err
	}
	defer remove()
	_, pack, _ := bytes.Cut(bundle, []byte("\n\n"))
	if _, err := m.git(ctx, env, pack, "index-pack", "--stdin"); err != nil {
		return nil, err
	}
	sizes, err := m.git(ctx, env, nil, "cat-file", "--batch-all-objects", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(sizes)) {
		var size int64
		if _, err := fmt.Sscan(line, &size); err != nil || size > limit {
			return nil, errors.New("the bundle is too large to search")
		}
		limit -= size
	}
	return m.git(ctx, env, nil, "cat-file", "--batch-all-objects", "--batch")
}

// tempObjects returns the variables that make git write objects to a temporary folder. With borrow, it still reads the checkout's.
func (m Remote) tempObjects(borrow bool) (env []string, remove func(), err error) {
	dir, err := os.MkdirTemp(m.scratch, "objects")
	if env = []string{"GIT_OBJECT_DIRECTORY=" + dir}; borrow {
		env = append(env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+gitcmd.Quote(m.objects))
	}
	return env, func() { _ = os.RemoveAll(dir) }, err
}

func (m Remote) git(ctx context.Context, env []string, stdin []byte, args ...string) ([]byte, error) {
	out, err := gitcmd.RunWith(ctx, m.dir, env, stdin, append([]string{"-c", "gc.auto=0"}, args...)...)
	if err != nil {
		for args[0] == "-c" {
			args = args[2:]
		}
		return nil, fmt.Errorf("git %s: %w", args[0], err)
	}
	return out, nil
}
