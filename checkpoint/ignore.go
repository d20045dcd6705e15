package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gateloop/executor/proc"
)

// ignoreRules asks one `git check-ignore`, started at the first question.
type ignoreRules struct {
	files   ruleFiles
	pipe    *proc.Pipe
	replies *bufio.Reader
	// standIn, if set, is a scratch folder that has the folders and rules of the tree, and no other file.
	standIn string
}

func (g *ignoreRules) ignores(ctx context.Context, strays []stray) (ignored []bool, err error) {
	if len(strays) == 0 {
		return nil, nil
	}
	if err := g.guard(ctx, strays); err != nil {
		return nil, err
	}
	if g.pipe == nil {
		tree := g.files.tree
		spec := tree.repo.spec(call{workTree: cmp.Or(g.standIn, tree.dir), alone: true, env: []string{"GIT_FLUSH=1"}},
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

// guard moves to a stand-in at the first .gitignore that git must be kept from, and from then on readies it for each question.
func (g *ignoreRules) guard(ctx context.Context, strays []stray) (err error) {
	if g.standIn == "" {
		if !slices.ContainsFunc(strays, func(s stray) bool { return g.files.unsafeAbove(ctx, s.path) }) {
			return nil
		}
		_ = g.close() // it has answered all that it was asked
		g.pipe = nil
		if g.standIn, _, err = g.files.tree.repo.scratch(); err != nil {
			return err
		}
	}
	for _, s := range strays {
		if s.mode == modeDir && len(s.path) <= maxPathBytes { // a pattern may be for folders alone
			err = errors.Join(err, os.MkdirAll(filepath.Join(g.standIn, s.path), 0o700))
		}
		err = errors.Join(err, g.files.copyAbove(ctx, s.path, g.standIn))
	}
	return err
}
