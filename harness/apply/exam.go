package apply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/exam"
	"gateloop/evidence/paths"
	"gateloop/harness/examiner"
	"gateloop/internal/text"
)

// addExam adds to the work's result the examiner's tests that it passes, and returns their files and a note.
func (w *Work) addExam(ctx context.Context, repo *checkpoint.Repo) (files []checkpoint.File, note string, err error) {
	at := slices.IndexFunc(w.Exams, func(f exam.Facts) bool { return f.Origin == exam.Examiner })
	if at < 0 {
		return nil, "", errors.New("the run had no examiner; apply it without --with-exam")
	}
	x, _, err := examiner.Load(ctx, repo, w.Record.Run(), nil)
	if err != nil {
		return nil, "", err
	}
	private, err := repo.Private()
	if err != nil {
		return nil, "", err
	}
	own := w.Exams[at : at+1]
	passed := len(own.Tests(func(t exam.Test) bool { return t.Result == exam.Passed }))
	contents, err := x.PassingFiles(ctx, private, own[0])
	if err != nil {
		return nil, "", err
	} else if passed == 0 || len(contents) == 0 {
		return nil, "", errors.New("the change passed no test of the exam; apply it without --with-exam")
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		f := x.Files[slices.IndexFunc(x.Files, func(f checkpoint.File) bool { return f.Path == name })]
		if f.Blob, err = repo.WriteBlob(ctx, contents[name]); err != nil {
			return nil, "", err
		}
		if f.Path, err = freeName(repo.FS(ctx, w.Result), name); err != nil {
			return nil, "", err
		}
		files, names = append(files, f), append(names, f.Path)
	}
	if note = "the exam's tests are in " + text.Few(names); passed < len(own[0].Tests) {
		note += ", less those that the change did not pass"
	}
	w.Result, err = repo.Overlay(ctx, w.Result, files)
	return files, note, err
}

// freeName returns the name of an exam's file or, if the author has taken it, another that is still a test's.
func freeName(tree fs.FS, name string) (string, error) {
	dir, base := path.Split(name)
	stem, ext := base[:len(base)-len(path.Ext(base))], path.Ext(base)
	for _, free := range []string{name, dir + stem + "_exam" + ext, dir + "exam_" + base} {
		if _, err := fs.Lstat(tree, free); err != nil && (free == name || paths.IsTestPath(free)) {
			return free, nil
		}
	}
	return "", fmt.Errorf("the change and the exam each have a file %s; apply it without --with-exam", name)
}
