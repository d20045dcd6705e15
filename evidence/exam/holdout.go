package exam

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
)

// Limits on a holdout.
const (
	maxHoldoutFiles = 10_000
	maxHoldoutBytes = 128 << 20
)

// ReadHoldout returns the exam that the folder dir holds, for changes to base. No file of dir may be in base, or in one of the other trees.
func ReadHoldout(ctx context.Context, repo *checkpoint.Repo, dir string, base checkpoint.ID, others ...checkpoint.ID) (*Exam, error) {
	x := &Exam{About: About{Origin: Holdout}, Base: base}
	dir = fspath.Resolve(dir)
	err := checkApart(ctx, repo, dir, append(others, base))
	if err == nil {
		x.Files, err = storeFolder(ctx, repo, dir)
	}
	if err == nil && len(x.Files) == 0 {
		err = errors.New("it has no file")
	}
	if err != nil {
		return nil, fmt.Errorf("the holdout %s: %w", dir, err)
	}
	return x, nil
}

func checkApart(ctx context.Context, repo *checkpoint.Repo, dir string, trees []checkpoint.ID) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return errors.New("there is no such folder")
	}
	if _, holdsRepo := fspath.Inside(repo.Root, dir); holdsRepo {
		return errors.New("it holds the repository; name a folder with only the files to lay over the tree")
	}
	path, isInRepo := fspath.Inside(dir, repo.Root)
	isIn := func(tree checkpoint.ID) bool {
		_, err := fs.Lstat(repo.FS(ctx, tree), path)
		return err == nil
	}
	if isInRepo && slices.ContainsFunc(trees, isIn) {
		return errors.New("it is part of the tree that the author gets; move it out of the repository, or have git ignore it")
	}
	return nil
}

func storeFolder(ctx context.Context, repo *checkpoint.Repo, dir string) (files []checkpoint.File, err error) {
	private, err := repo.Private()
	if err != nil {
		return nil, err
	}
	var size int64
	err = filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && d.Name() == ".git" {
			return fs.SkipDir
		} else if err != nil || d.IsDir() || d.Name() == ".git" {
			return err
		}
		path, _ := fspath.Inside(name, dir)
		info, err := os.Lstat(name)
		if err != nil || !info.Mode().IsRegular() { // what a link leads to would not be hidden
			return errors.Join(err, fmt.Errorf("%s is a link, or no plain file; put the file itself there", path))
		}
		if size += info.Size(); size > maxHoldoutBytes || len(files) == maxHoldoutFiles {
			return fmt.Errorf("it is larger than the limit of %d files or %d MiB", maxHoldoutFiles, maxHoldoutBytes>>20)
		}
		f := checkpoint.File{Path: path, Mode: checkpoint.ModeFile}
		if info.Mode()&0o100 != 0 {
			f.Mode = checkpoint.ModeExecutable
		}
		data, err := os.ReadFile(name)
		if err == nil {
			f.Blob, err = private.WriteBlob(ctx, data)
		}
		files = append(files, f)
		return err
	})
	return files, err
}

// whyIdle says why a holdout with these results has had no say, or returns "".
// Its data has one if a check fails once that is spoiled.
func (g *grading) whyIdle(ctx context.Context, tree checkpoint.ID, tests []Test) (string, error) {
	if slices.ContainsFunc(tests, func(t Test) bool { return t.Counts() || t.Result == Dropped }) {
		return "", nil
	} else if len(g.sources) > 0 {
		return "none of its tests counts", nil
	}
	files, names := slices.Clone(g.Files), []string{}
	blob, err := g.repo.WriteBlob(ctx, []byte(spoiled))
	if err != nil {
		return "", err
	}
	for i := range files {
		files[i].Blob, names = blob, append(names, files[i].Path)
	}
	if tree, err = g.repo.Overlay(ctx, tree, files); err != nil {
		return "", err
	}
	for _, plain := range g.Runs {
		if plain.Check.Kind != checks.KindTest {
			continue
		}
		runs, err := g.Runner.Run(ctx, tree, []checks.Check{plain.Check})
		if err != nil || slices.ContainsFunc(runs[0].Red(), func(t checks.Test) bool { return g.isSwayed(t, plain.Check) }) {
			return "", err
		}
	}
	return "no check runs or reads " + text.Few(names), nil
}
