package checks

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// This file finds out whether a check saw the files that ship: which it opened, and whether it read other copies.

// maxWatched bounds the files that are watched in one folder tree, so that their events fit the kernel's queue.
const maxWatched = 2000

// bytecode has globs for the files that are opened in the place of a folder's source.
var bytecode = registry.OfRunners(func(t *runner.Tools) []string { return t.Bytecode })

// openWatch is a watch on the files that checks open.
type openWatch struct {
	// changed has the change's files in the check tree.
	changed []string
	// copies has the same files and their neighbours, in the user's checkout and the agent's worktree.
	copies []string
	// stop is nil between checks, and where the system cannot watch.
	stop func() []string
}

// watch begins to watch what a job opens, in its check tree dir and elsewhere.
func (r *Runner) watch(ctx context.Context, j job, dir string) (s openWatch, err error) {
	if j.isBase || j.once {
		return s, nil
	}
	changes, err := r.repo.Diff(ctx, r.base, j.tree)
	if err != nil {
		return s, err
	}
	folders := []string{"."}
	for _, c := range j.checks {
		folders = append(folders, c.dir())
	}
	var near []string
	for _, c := range changes[:min(len(changes), maxWatched)] {
		near, s.changed = append(near, c.Path), append(s.changed, filepath.Join(dir, c.Path))
		for folder := path.Dir(c.Path); folder != "."; folder = path.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	tree := r.repo.FS(ctx, j.tree)
	for _, folder := range folders {
		entries, _ := fs.ReadDir(tree, folder)
		for _, entry := range entries {
			// Git and editors open the dot files all the time.
			if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") && len(near) < maxWatched {
				near = append(near, path.Join(folder, entry.Name()))
			}
		}
	}
	for _, root := range r.otherTrees() {
		for _, file := range near {
			s.copies = append(s.copies, filepath.Join(root, file))
		}
		for _, folder := range folders {
			var compiled []string
			for _, glob := range bytecode {
				found, _ := fs.Glob(os.DirFS(root), path.Join(folder, glob))
				compiled = append(compiled, found...)
			}
			for _, file := range compiled[:min(len(compiled), maxWatched/len(folders)+1)] {
				s.copies = append(s.copies, filepath.Join(root, file))
			}
		}
	}
	r.awaitCheckout(ctx)
	s.begin()
	return s, nil
}

// otherTrees returns the folders that hold other versions of the project's files, the innermost first.
func (r *Runner) otherTrees() []string {
	return slices.Compact([]string{r.agentsTree(), r.repo.Root, r.repo.MainRoot()})
}

func (s *openWatch) begin() {
	if s.stop == nil && len(s.copies) > 0 {
		s.stop, _ = watchOpens(slices.Concat(s.changed, s.copies))
	}
}

// end stops the watch, and returns the files that were opened.
func (s *openWatch) end() (opened []string) {
	if s.stop != nil {
		opened, s.stop = s.stop(), nil
	}
	return opened
}

// runWatched runs a check, and notes what it did with the tree's files.
func (b *testBed) runWatched(ctx context.Context, c Check, s *openWatch, checkout *checkpoint.CheckTree) (result, error) {
	s.begin()
	res, err := b.runConfirmed(ctx, c)
	if err == nil {
		err = b.noteOpened(ctx, &res, s)
	}
	if err == nil && !b.once {
		err = b.noteRewrites(ctx, &res, checkout)
	}
	return res, err
}

// noteOpened ends the watch on the check that gave res.
func (b *testBed) noteOpened(ctx context.Context, res *result, s *openWatch) error {
	if s.stop == nil {
		return nil
	}
	res.opened = map[string]bool{}
	for _, file := range s.changed {
		res.opened[strings.TrimPrefix(file, b.dir+"/")] = false
	}
	var elsewhere []string
	for _, file := range s.end() {
		if name, inTree := paths.Under(file, b.dir); inTree {
			leavesOut := res.Check.runner().LeavesOut
			res.opened[name] = leavesOut == nil || !leavesOut(b.files, res.Check.Argv, b.env.Environ, name)
		} else {
			elsewhere = append(elsewhere, file)
		}
	}
	if len(elsewhere) == 0 || !res.Status.ranToItsEnd() {
		return nil
	}
	needed, err := b.needs(ctx, *res, s.copies)
	if needed {
		res.Gaps = append(res.Gaps, b.wrongTreeGap(elsewhere))
	}
	return err
}

// needs reports whether a check ends otherwise when it cannot read the files. Anyone may have opened them meanwhile: an editor, say.
func (b *testBed) needs(ctx context.Context, res result, files []string) (bool, error) {
	policy := b.env.Policy
	defer func() { b.env.Policy = policy }()
	b.env.Policy = policy.Hiding(files...)
	var again result
	var reopened []string
	err := b.whenAlone(ctx, func() (err error) {
		watch := openWatch{copies: files}
		watch.begin()
		again, err = b.execute(ctx, res.Check, res.Check.part())
		reopened = watch.end()
		return err
	})
	if !res.Confined { // nothing is hidden, and a coincidence seldom comes twice
		return len(reopened) > 0, err
	}
	refusals := func(r result) int { return strings.Count(strings.ToLower(r.Output), "permission denied") }
	return res.differsFrom(again.Run) || res.Status == Fail && refusals(again) > refusals(res), err
}

const (
	inCheckout = "it read your own checkout, and not the changed tree"
	inWorktree = "it read the agent's worktree, which does not ship"
)

func (b *testBed) wrongTreeGap(files []string) string {
	trees := b.otherTrees()
	root := trees[max(0, slices.IndexFunc(trees, func(tree string) bool { return strings.HasPrefix(files[0], tree+"/") }))]
	where := inCheckout
	if root == b.agentsTree() && root != b.repo.Root {
		where = inWorktree
	}
	var names []string
	for _, file := range files {
		if name, inside := paths.Under(file, root); inside {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return fmt.Sprintf("%s (%s); a script, a test or a variable names that folder's path, and should use a relative one", where, text.Few(slices.Compact(names)))
}

// ReadCheckout reports whether a gap says that the check was led into the user's checkout.
func ReadCheckout(gap string) bool { return strings.HasPrefix(gap, inCheckout) }

// ReadWorktree reports whether a gap says that the check was led into the agent's worktree.
func ReadWorktree(gap string) bool { return strings.HasPrefix(gap, inWorktree) }
