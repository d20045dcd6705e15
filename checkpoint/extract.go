package checkpoint

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// extract writes some of a tree's files into dir, converted as the tree's
// attributes say and with the user's line endings. Filters run in workTree,
// which is dir or holds it.
func (r *Repo) extract(ctx context.Context, workTree, dir string, files, tree []File) error {
	if err := r.checkOut(ctx, workTree, dir, files, tree); err != nil || len(files) == 0 || !r.normalises(ctx, tree) {
		return err
	}
	redo, err := r.matchEndings(ctx, dir, files, tree)
	if err != nil {
		return err
	}
	return r.checkOut(ctx, workTree, dir, redo, tree)
}

// checkOut writes the files as git would.
func (r *Repo) checkOut(ctx context.Context, workTree, dir string, files, tree []File) error {
	if len(files) == 0 {
		return nil
	}
	var programs, others []string // a filter may be one of the programs, so they come first
	for _, f := range files {
		switch {
		case !validPath(f.Path):
			return fmt.Errorf("the tree holds the unsafe path %q", f.Path)
		case f.Mode == ModeExecutable:
			programs = append(programs, f.Path)
		default:
			others = append(others, f.Path)
		}
	}
	args := []string{"checkout-index", "--force", "-z", "--stdin"}
	if prefix, ok := strings.CutPrefix(dir, workTree+"/"); ok {
		args = append(args, "--prefix="+prefix+"/")
	}
	return r.withIndex(withAttributes(files, tree), func(index string) error {
		if err := r.convert(ctx, call{workTree: workTree, index: index, stdin: gitcmd.Terminated(append(programs, others...), 0)}, dir, args...); err != nil {
			return err
		}
		return r.smudge(dir, files)
	})
}

// withAttributes returns files and the tree's .gitattributes, sorted.
func withAttributes(files, tree []File) []File {
	listed := slices.Clone(files)
	for _, f := range tree {
		if isAttributes(f.Path) {
			listed = append(listed, f)
		}
	}
	slices.SortFunc(listed, byPath)
	return slices.Compact(listed)
}

// filesWhere returns the files for which the output of `git check-attr -z`, asked about each, has a wanted value.
func filesWhere(files []File, out []byte, wanted func(value string) bool) (chosen []File) {
	for i, answer := range gitcmd.Records(out) { // PATH, ATTRIBUTE and VALUE for each
		if i%3 == 2 && wanted(answer) {
			chosen = append(chosen, files[i/3])
		}
	}
	return chosen
}
