package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Reset makes the files those of tree, and stages them. Ignored and excluded
// files stay. The agent's branch goes back to where it was when tree was seen;
// the commits that this drops are kept for [Worktree.Leftovers].
func (w *Worktree) Reset(ctx context.Context, tree ID) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	files, err := w.checkout.repo.Files(ctx, tree)
	// Restoring a .gitignore can bring to light files that it was hiding, so look again.
	for round := 0; err == nil && round < 4; round++ {
		if err = w.capture(ctx); err == nil && round > 0 && w.last.tree == tree {
			return nil
		} else if err == nil {
			err = w.restore(ctx, files, tree)
		}
	}
	if err != nil {
		return fmt.Errorf("reset the worktree: %w", err)
	}
	return nil
}

func (w *Worktree) restore(ctx context.Context, files []File, tree ID) error {
	current, err := w.checkout.repo.Files(ctx, w.last.tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range current {
		if lookup(w.index.files, f.Path).Blob == "" {
			if err := RemoveAll(filepath.Join(w.Dir, f.Path)); err != nil {
				return err
			}
			pruneFolders(root, f.Path)
		}
	}
	x, err := w.checkout.sync(ctx, files, true)
	if err != nil {
		return err
	}
	w.index = x
	// A submodule is left alone, with any work in it, unless it is at another commit.
	inPlace := func(f File) bool { return lookup(current, f.Path) == f }
	if _, err := w.checkout.populateSubmodules(ctx, x, inPlace); err != nil {
		return err
	}
	if err := w.repair(ctx); err != nil {
		return err
	}
	return w.rewind(tree)
}

// rewind sets the agent's git directory back, following no link out of it.
func (w *Worktree) rewind(tree ID) error {
	root, err := os.OpenRoot(w.GitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	write := func(name string, data []byte) error {
		return errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.RemoveAll(name), root.WriteFile(name, data, 0o666))
	}
	head, target := plainHead(w.GitDir), w.heads[tree]
	if target == "" {
		target = w.saved.Start
	}
	if head != target && head != "" {
		branch, onBranch := strings.CutPrefix(readLine(filepath.Join(w.GitDir, "HEAD")), "ref: ")
		if !onBranch {
			branch = "HEAD"
		}
		if err := errors.Join(write("refs/gateloop/rolled-back/"+head.Short(), []byte(head+"\n")), write(branch, []byte(target+"\n"))); err != nil {
			return err
		}
	}
	return write("index", w.checkout.repo.encodeIndex(w.index))
}
