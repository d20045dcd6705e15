package checkpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"gateloop/executor/proc"
	"gateloop/trace"
)

// maxNewFile is the size above which an untracked file counts as ignored. A
// forgotten dump or log would otherwise be copied into every tree and patch.
const maxNewFile = 100 << 20

// untracked returns the new files, among got's strays and below them, that
// belong in a snapshot. It notes in got what it passes over. It goes down one
// level at a time, so that it never enters an ignored folder.
func (r *Repo) untracked(ctx context.Context, c *capture, got *captured) (fresh []stray, err error) {
	rules := ignoreRules{repo: r, dir: c.dir}
	defer func() {
		if closeErr := rules.close(); err != nil {
			err = errors.Join(err, closeErr)
		}
	}()
	cache := filepath.Dir(filepath.Dir(r.CacheDir))
	// forced holds what lies in an ignored folder in which the agent tracks files.
	level, forced := got.strays, []stray(nil)
	var entered []string
	for len(level)+len(forced) > 0 {
		var asked []stray
		for _, s := range level {
			switch {
			case isDotGit(path.Base(s.path)):
				got.repositories = append(got.repositories, path.Dir(s.path))
			case s.path == trace.ContextDir:
				forced = append(forced, s)
			case s.mode != modeSpecial && !c.excludes(s.path) && filepath.Join(c.dir, s.path) != cache:
				asked = append(asked, s)
			}
		}
		verdicts, err := rules.ignores(ctx, asked)
		if err != nil {
			return nil, err
		}
		all := append(asked, forced...)
		level, forced = nil, nil
		for i, s := range all {
			isIgnored := i >= len(verdicts) || verdicts[i] || s.huge
			switch {
			case isIgnored && c.excludes(s.path):
			case isIgnored && !c.agentTracks(s):
				if s.mode == modeDir {
					s.path += "/"
				}
				got.ignored = append(got.ignored, s.path)
			case s.mode == modeDir:
				children, err := c.children(s.path)
				if err != nil {
					return nil, err
				}
				if entered = append(entered, s.path); isIgnored {
					forced = append(forced, children...)
				} else {
					level = append(level, children...)
				}
			case s.mode != modeSpecial && validPath(s.path):
				fresh = append(fresh, s)
			}
		}
	}
	got.ignored = collapse(got.ignored, entered, fresh)
	return fresh, nil
}

// collapse sorts ignored paths, and lets an untracked folder with no fresh file
// stand for all that it holds, as when it has a .gitignore that says "*".
func collapse(ignored, folders []string, fresh []stray) []string {
	barren := make(map[string]bool, len(folders))
	for _, dir := range folders {
		barren[dir] = true
	}
	for _, f := range fresh {
		for dir := path.Dir(f.path); barren[dir]; dir = path.Dir(dir) {
			delete(barren, dir)
		}
	}
	for i, name := range ignored {
		for dir := path.Dir(strings.TrimSuffix(name, "/")); barren[dir]; dir = path.Dir(dir) {
			ignored[i] = dir + "/"
		}
	}
	slices.Sort(ignored)
	return slices.Compact(ignored)
}

// excludes reports whether a new path is one of those that the caller keeps out.
func (c *capture) excludes(name string) bool {
	return slices.ContainsFunc(c.exclude, func(pattern string) bool {
		pattern = strings.Trim(pattern, "/")
		return within(name, pattern) || doublestar.MatchUnvalidated(pattern, name)
	})
}

// agentTracks reports whether the agent has added a path, or one below it, to its index.
func (c *capture) agentTracks(s stray) bool {
	if c.staged == nil {
		return false
	}
	if s.mode == modeDir {
		start, end := below(c.staged(), s.path)
		return start < end
	}
	return lookup(c.staged(), s.path).Blob != ""
}

// children lists an untracked folder. In the user's tree, one that cannot be
// read or is another repository counts as empty. In the agent's it is work to
// be kept: `cargo new` and its like start a repository unasked.
func (c *capture) children(dir string) ([]stray, error) {
	opener := scanner{root: c.dir, own: c.own}
	full := filepath.Join(c.dir, dir)
	fd, _, err := opener.openFolder(unix.AT_FDCWD, full)
	if gone(err) || errors.Is(err, fs.ErrPermission) && !c.own {
		return nil, nil
	} else if err != nil {
		return nil, &os.PathError{Op: "open", Path: full, Err: err}
	}
	defer unix.Close(fd)
	names, err := listFolder(fd, 0)
	if err != nil {
		return nil, &os.PathError{Op: "read", Path: full, Err: err}
	}
	if !c.own && slices.Contains(names, ".git") {
		return nil, nil
	}
	err = opener.addStrays(fd, dir+"/", names, nil)
	if errors.Is(err, fs.ErrPermission) && !c.own {
		return nil, nil
	}
	return opener.strays, err
}

// ignoreRules asks one `git check-ignore`, started at the first question.
type ignoreRules struct {
	repo    *Repo
	dir     string
	pipe    *proc.Pipe
	replies *bufio.Reader
}

func (g *ignoreRules) ignores(ctx context.Context, strays []stray) (ignored []bool, err error) {
	if len(strays) == 0 {
		return nil, nil
	}
	if g.pipe == nil {
		spec := g.repo.spec(call{workTree: g.dir, alone: true, env: []string{"GIT_FLUSH=1"}},
			"check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
		if g.pipe, err = proc.Start(ctx, spec); err != nil {
			return nil, err
		}
		g.replies = bufio.NewReader(g.pipe.Out)
	}
	var questions []byte
	for _, s := range strays {
		questions = fmt.Appendf(questions, "./%s\x00", s.path) // "./" keeps a leading colon from being magic
	}
	go func() { _, _ = g.pipe.In.Write(questions) }() // a failure shows in the replies
	ignored = make([]bool, len(strays))
	for i := range 4 * len(strays) { // SOURCE, LINE, PATTERN and PATH for each
		field, err := g.replies.ReadString(0)
		if err != nil {
			return nil, fmt.Errorf("git check-ignore: %w", err)
		}
		if i%4 == 2 {
			ignored[i/4] = field != "\x00" && field[0] != '!'
		}
	}
	return ignored, nil
}

// close's error is worth showing only beside another: git exits with 1 when nothing was ignored.
func (g *ignoreRules) close() error {
	if g.pipe == nil {
		return nil
	}
	return g.pipe.Close()
}
