package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"gateloop/internal/fspath"
	"gateloop/trace"
)

// untracked returns the new files, among got's strays and below them, that
// belong in a snapshot. It notes in got what it passes over. It goes down one
// level at a time, so that it never enters an ignored folder.
func (c *capture) untracked(ctx context.Context, got *captured) (fresh []stray, err error) {
	rules := ignoreRules{files: c.ruleFiles(".gitignore")}
	defer func() {
		if closeErr := rules.close(); err != nil {
			err = errors.Join(err, closeErr)
		}
	}()
	state, _ := trace.StateDir() // without one, the repository cannot hold it
	ownFolders := []string{filepath.Dir(filepath.Dir(c.repo.Outer().CacheDir)), fspath.Resolve(state)}
	// forced holds what lies in an ignored folder in which the agent tracks files.
	level, forced := got.strays, []stray(nil)
	var entered []string
	for len(level)+len(forced) > 0 {
		var asked []stray
		for _, s := range level {
			switch {
			case path.Base(s.path) == ".git":
				got.repositories = append(got.repositories, path.Dir(s.path))
			case s.path == trace.ContextDir:
				forced = append(forced, s)
			case !c.excludes(s.path) && !slices.Contains(ownFolders, filepath.Join(c.dir, s.path)):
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
			isIgnored := i >= len(verdicts) || verdicts[i]
			switch {
			case s.mode == modeSpecial:
				c.passOverSpecial(s, isIgnored, got)
			case isIgnored && (c.excludes(s.path) || s.mode == modeLocked):
			case isIgnored && !c.agentTracks(s) && !c.holdsExcluded(s):
				if s.mode == modeDir {
					s.path += "/"
				}
				got.ignored = append(got.ignored, s.path)
			case c.whyUnstorable(s) != "":
				got.leftOut = append(got.leftOut, LeftOut{Path: s.path, Reason: c.whyUnstorable(s)})
			case s.mode == modeDir:
				children, err := c.children(s.path)
				if errors.Is(err, fs.ErrPermission) {
					got.leftOut = append(got.leftOut, LeftOut{Path: s.path, Reason: reasonUnreadable})
				} else if err != nil {
					return nil, err
				}
				if entered = append(entered, s.path); isIgnored {
					forced = append(forced, children...)
				} else {
					level = append(level, children...)
				}
			default:
				fresh = append(fresh, s)
			}
		}
	}
	got.ignored = collapse(got.ignored, entered, fresh)
	return fresh, nil
}

// passOverSpecial notes a pipe, a socket or a device, unless it is ignored or has been noted in a tracked file's place.
// One under a name that git reads would hang any git in the tree. It holds nothing, so in a tree of Gateloop's it is removed.
func (c *capture) passOverSpecial(s stray, ignored bool, got *captured) {
	if !ignored && lookup(c.index.files, s.path).Blob == "" {
		got.leftOut = append(got.leftOut, LeftOut{Path: s.path, Reason: reasonSpecial})
	}
	if c.own && strings.HasPrefix(path.Base(s.path), ".git") {
		_ = os.Remove(filepath.Join(c.dir, s.path)) // Gateloop's own git is kept from it in any case
	}
}

// collapse sorts ignored paths, and lets an untracked folder with no fresh file
// stand for all that it holds, as when it has a .gitignore that says "*".
func collapse(ignored, folders []string, fresh []stray) []string {
	withoutFresh := make(map[string]bool, len(folders))
	for _, dir := range folders {
		withoutFresh[dir] = true
	}
	for _, f := range fresh {
		for dir := path.Dir(f.path); withoutFresh[dir]; dir = path.Dir(dir) {
			delete(withoutFresh, dir)
		}
	}
	for i, name := range ignored {
		for dir := path.Dir(strings.TrimSuffix(name, "/")); withoutFresh[dir]; dir = path.Dir(dir) {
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

// holdsExcluded reports whether a folder has some of what the caller keeps out, and so may have nothing else.
func (c *capture) holdsExcluded(s stray) bool {
	return s.mode == modeDir && slices.ContainsFunc(c.exclude, func(pattern string) bool { return strings.HasPrefix(pattern, s.path+"/") })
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

// children lists an untracked folder. In the user's tree, one that is another
// repository counts as empty. In the agent's it is work to be kept:
// `cargo new` and its like start a repository unasked.
func (c *capture) children(dir string) ([]stray, error) {
	full := filepath.Join(c.dir, dir)
	folder, err := openFolder(unix.AT_FDCWD, full, c.own)
	if gone(err) {
		return nil, nil
	} else if err != nil {
		return nil, &os.PathError{Op: "open", Path: full, Err: err}
	}
	defer folder.Close()
	if !c.own && gitDirOf(full) != "" {
		return nil, nil
	}
	return straysIn(folder, dir+"/", nil, c.own)
}
