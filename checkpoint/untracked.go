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

// untracked sorts a scan's strays into the new files that belong in a snapshot,
// and the paths that are ignored (a folder's ends in a slash). It goes down one
// level at a time, so that it never enters an ignored folder.
func (r *Repo) untracked(ctx context.Context, c *capture, level []stray) (fresh []stray, ignored []string, err error) {
	rules := ignoreRules{repo: r, dir: c.dir}
	defer func() {
		if closeErr := rules.close(); err != nil {
			err = errors.Join(err, closeErr)
		}
	}()
	for hidden := []stray(nil); len(level) > 0 || len(hidden) > 0; {
		level = slices.DeleteFunc(level, func(s stray) bool {
			return s.mode == modeSpecial || isDotGit(path.Base(s.path)) || c.excludes(s.path) ||
				s.mode == modeDir && filepath.Join(c.dir, s.path) == filepath.Dir(filepath.Dir(r.CacheDir))
		})
		// The records are always ignored, and so is what lies in an ignored folder: git is asked about the rest.
		if i := slices.IndexFunc(level, func(s stray) bool { return s.path == trace.ContextDir }); i >= 0 {
			hidden = append(hidden, level[i])
			level = slices.Delete(level, i, i+1)
		}
		verdicts, err := rules.ignores(ctx, level)
		if err != nil {
			return nil, nil, err
		}
		var next, nextHidden []stray
		for i, s := range slices.Concat(level, hidden) {
			isIgnored := i >= len(level) || verdicts[i]
			switch {
			case c.excludes(s.path):
			case isIgnored && !c.agentTracks(s):
				if s.mode == modeDir {
					s.path += "/"
				}
				ignored = append(ignored, s.path)
			case s.mode == modeDir:
				children, err := c.children(s.path)
				if err != nil {
					return nil, nil, err
				}
				if isIgnored {
					nextHidden = append(nextHidden, children...)
				} else {
					next = append(next, children...)
				}
			case s.mode != modeSpecial && validPath(s.path):
				fresh = append(fresh, s)
			}
		}
		level, hidden = next, nextHidden
	}
	slices.Sort(ignored)
	return fresh, ignored, nil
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
	fd, err := opener.openFolder(unix.AT_FDCWD, full)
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
