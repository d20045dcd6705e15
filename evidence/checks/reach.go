package checks

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
)

// FindUnchecked returns the changed files that the runs on tree did not reach.
// Runs that stopped early say nothing, since they might have gone on to any file.
func (r *Runner) FindUnchecked(ctx context.Context, tree checkpoint.ID, runs []Run, changes []checkpoint.Change) (Unchecked, error) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return r.Check.Kind == KindLint })
	if len(runs) == 0 || slices.ContainsFunc(runs, func(r Run) bool { return r.Partial || r.Status != Pass && !r.Reported }) {
		return Unchecked{}, nil
	}
	var edited, removed []string
	for _, c := range changes {
		if c.Status == checkpoint.Deleted {
			removed = append(removed, c.Path)
		} else if c.NewMode.IsRegular() && (c.New != c.Old || c.OldPath != "") {
			edited = append(edited, c.Path)
		}
	}
	files := r.repo.FS(ctx, tree)
	u, doubtful := findUnchecked(files, runs, edited)
	noticed, err := r.noticesGarbage(ctx, tree, runs, doubtful)
	if !noticed {
		u.Code = append(u.Code, doubtful...)
	}
	u.Code = append(u.Code, removedUnchecked(files, runs, removed)...)
	return u, err
}

// noticesGarbage reports whether a check that opened one of the files ends otherwise when they are no longer code.
func (r *Runner) noticesGarbage(ctx context.Context, tree checkpoint.ID, runs []Run, files []string) (bool, error) {
	if len(files) == 0 {
		return true, nil
	}
	var broken []checkpoint.File
	for _, file := range files {
		source, err := r.repo.ReadFile(ctx, tree, file)
		if err != nil {
			return false, err
		}
		blob, err := r.repo.WriteBlob(ctx, withGarbage(source))
		if err != nil {
			return false, err
		}
		broken = append(broken, checkpoint.File{Path: file, Blob: blob})
	}
	tree, err := r.repo.Overlay(ctx, tree, broken)
	if err != nil {
		return false, err
	}
	for _, run := range runs {
		if !slices.ContainsFunc(files, func(file string) bool { return run.opened[file] }) {
			continue
		}
		if again, err := r.RunAlone(ctx, tree, run.Check); err != nil || run.differsFrom(again) {
			return true, err
		}
	}
	return false, nil
}

// withGarbage returns source with a syntax error on every line, so that some are outside comments. A licence at its start stays whole.
func withGarbage(source []byte) []byte {
	const garbage = "\n) ] } = = (\n"
	head := bytes.Index(source, []byte("\n\n")) + 1
	if head == 0 {
		head = bytes.IndexByte(source, '\n') + 1
	}
	return slices.Concat(source[:head], bytes.ReplaceAll(source[head:], []byte("\n"), []byte(garbage)), []byte(garbage))
}

// removedUnchecked returns the removed files that leave compiled code behind, in a language that none of the known runners tests.
func removedUnchecked(tree fs.FS, runs []Run, removed []string) []string {
	if slices.ContainsFunc(runs, func(r Run) bool { return r.Check.Runner == "" }) {
		return nil
	}
	tested := testedCodebases(tree, runs)
	return slices.DeleteFunc(removed, func(file string) bool {
		compiled := paths.IsProgram(file) && !paths.IsInterpreted(file)
		if !compiled || !mayMatter(file) || paths.IsAside(file) || testsLanguage(tested, tree, file) {
			return true
		}
		left, _ := fs.ReadDir(tree, path.Dir(file))
		return !slices.ContainsFunc(left, func(e fs.DirEntry) bool { return path.Ext(e.Name()) == path.Ext(file) })
	})
}
