package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"gateloop/executor/proc"
)

// maxIgnoreFile bounds what is read of a .gitignore.
const maxIgnoreFile = 5 << 20

// ignoreRules asks one `git check-ignore`, started at the first question.
type ignoreRules struct {
	repo    *Repo
	dir     string
	pipe    *proc.Pipe
	replies *bufio.Reader
	// standIn, if set, is a scratch folder that has the folders and rules of dir, and no other file.
	standIn string
	visited map[string]bool
}

func (g *ignoreRules) ignores(ctx context.Context, strays []stray) (ignored []bool, err error) {
	if len(strays) == 0 {
		return nil, nil
	}
	if err := g.guard(strays); err != nil {
		return nil, err
	}
	if g.pipe == nil {
		spec := g.repo.spec(call{workTree: cmp.Or(g.standIn, g.dir), alone: true, env: []string{"GIT_FLUSH=1"}},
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
	if g.standIn != "" {
		defer func() { _ = RemoveAll(g.standIn) }() // or else the next sweep does
	}
	if g.pipe == nil {
		return nil
	}
	return g.pipe.Close()
}

// guard keeps git from a .gitignore that it would wait on for ever, or read whole whatever its size.
// From the first such file on, git is asked about a stand-in for the tree.
func (g *ignoreRules) guard(strays []stray) (err error) {
	if g.standIn == "" {
		if !slices.ContainsFunc(strays, func(s stray) bool { return g.visitFolders(s.path, g.isUnsafe) }) {
			return nil
		}
		_ = g.close() // it has answered all that it was asked
		if g.standIn, _, err = g.repo.scratch(); err != nil {
			return err
		}
		g.pipe, g.visited = nil, map[string]bool{}
	}
	for _, s := range strays {
		if s.mode == modeDir { // a pattern may be for folders alone
			err = errors.Join(err, g.makeFolder(s.path))
		}
		g.visitFolders(s.path, func(dir string) bool {
			err = errors.Join(err, g.copyRules(dir))
			return false
		})
	}
	return err
}

// visitFolders calls found for each folder above name that it has not yet visited, until that returns true.
func (g *ignoreRules) visitFolders(name string, found func(dir string) bool) bool {
	for dir := path.Dir(name); !g.visited[dir]; dir = path.Dir(dir) {
		if g.visited[dir] = true; found(dir) {
			return true
		}
	}
	return false
}

func (g *ignoreRules) isUnsafe(dir string) bool {
	now, _ := look(unix.AT_FDCWD, filepath.Join(g.dir, dir, ".gitignore"))
	return now.mode == modeSpecial || now.size > maxIgnoreFile
}

// makeFolder makes a folder in the stand-in. One whose path is too long there is too long for a snapshot as well.
func (g *ignoreRules) makeFolder(dir string) error {
	if err := os.MkdirAll(filepath.Join(g.standIn, dir), 0o700); !errors.Is(err, unix.ENAMETOOLONG) {
		return err
	}
	return nil
}

// copyRules gives the stand-in as many whole lines of a folder's .gitignore as the limit allows.
func (g *ignoreRules) copyRules(dir string) error {
	f, _, err := openRegular(filepath.Join(g.dir, dir, ".gitignore"))
	if err != nil {
		return nil // as for git, what cannot be read has no rules
	}
	defer f.Close()
	rules, err := io.ReadAll(io.LimitReader(f, maxIgnoreFile+1))
	if len(rules) > maxIgnoreFile {
		rules = rules[:bytes.LastIndexByte(rules, '\n')+1]
	}
	return errors.Join(err, g.makeFolder(dir), os.WriteFile(filepath.Join(g.standIn, dir, ".gitignore"), rules, 0o600))
}
