package uncommitted

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/trace"
)

// committedTree returns the tree of the commit that a run started on. Outside git, that is the base tree itself.
func committedTree(ctx context.Context, repo *checkpoint.Repo, sum *record.Summary) (checkpoint.ID, error) {
	if sum.BaseCommit == "" {
		return sum.BaseTree, nil
	}
	return repo.TreeOf(ctx, sum.BaseCommit)
}

// ErrFileNeeded is in the error of a [StartTree] that lacks only a file which the record does not hold.
var ErrFileNeeded = errors.New("put it in this checkout as it was then")

// StartTree rebuilds in repo's store the tree that a run started from. dir is its runs/ID folder.
// The files that base.patch leaves out are taken from the store, or else from the checkout.
func StartTree(ctx context.Context, repo *checkpoint.Repo, dir string, sum *record.Summary) (checkpoint.ID, error) {
	committed, err := committedTree(ctx, repo, sum)
	if err != nil {
		return "", err
	}
	patch, err := os.ReadFile(filepath.Join(dir, record.BasePatchName))
	if err != nil {
		return "", err
	}
	tree, err := repo.PatchTree(ctx, committed, patch)
	if err != nil {
		return "", err
	}
	var list baseList
	if err := trace.ReadJSON(filepath.Join(dir, checkpoint.UnstoredList), &list); errors.Is(err, fs.ErrNotExist) {
		return tree, nil
	} else if err != nil {
		return "", err
	}
	known, _ := repo.Files(ctx, sum.BaseTree) // the store may have lost it
	if files, err := findFiles(list, known); err == nil {
		if whole, err := repo.Overlay(ctx, tree, files); err == nil {
			return whole, nil
		}
	}
	current, err := repo.Snapshot(ctx)
	if err == nil {
		known, err = repo.Files(ctx, current)
	}
	if err != nil {
		return "", err
	}
	files, err := findFiles(list, known)
	if err != nil {
		return "", err
	}
	return repo.Overlay(ctx, tree, files)
}

// findFiles returns the listed files, if known has the content of each. It also gives back the names that are masked.
func findFiles(list baseList, known []checkpoint.File) (files []checkpoint.File, err error) {
	names := map[checkpoint.ID][]string{}
	for _, f := range known {
		names[f.Blob] = append(names[f.Blob], f.Path)
	}
	for _, f := range list.Files {
		start, _, masked := strings.Cut(f.Path, secret.Mask)
		i := slices.IndexFunc(names[f.Blob], func(name string) bool { return !masked || strings.HasPrefix(name, start) })
		switch {
		case f.Blob == "":
		case i < 0:
			return nil, fmt.Errorf("the record does not keep your uncommitted %q, which %s: %w", f.Path, f.Reason, ErrFileNeeded)
		case masked:
			f.Path = names[f.Blob][i]
			names[f.Blob] = slices.Delete(names[f.Blob], i, i+1)
		}
		files = append(files, f.File)
	}
	return files, nil
}
