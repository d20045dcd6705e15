package examiner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/exam"
	"gateloop/trace"
)

// Folder, under runs/ID, holds all that the examiner was told, said and wrote.
const Folder = "exam"

const (
	outcomeName = "exam.json"
	// patchName has the exam's files. As files of their own, the user's test runner would collect them.
	patchName = "tests.patch"
)

// Outcome is exam.json.
type Outcome struct {
	SchemaVersion int `json:"schemaVersion"`
	exam.About
	// Base is the tree that the examiner had, and that tests.patch applies to.
	Base     checkpoint.ID `json:"base"`
	Executor string        `json:"executor"`
	Model    string        `json:"model,omitempty"`
	// Files are the exam's, and LeftOut the others that the examiner changed.
	Files   []string `json:"files"`
	LeftOut []string `json:"leftOut,omitempty"`
	// Sessions names the agent CLIs that keep the examiner's conversation among the user's others.
	Sessions []string `json:"sessions,omitempty"`
	// Escapes lists what changed outside its worktree, where it was not confined.
	Escapes []string `json:"escapes,omitempty"`
}

// Adopt copies the exam with this id into a run's record, and reports whether it was written. Of one that was cut short, it copies the logs.
func Adopt(repo *checkpoint.Repo, id string, into trace.Record) (written bool, err error) {
	private, err := repo.Private()
	if err != nil {
		return false, err
	}
	files := private.Records().Record(id)
	from := files.Run(Folder)
	_, err = os.Stat(from)
	if written = err == nil; !written {
		from = files.Iteration(1)
	}
	if err := checkpoint.RemoveAll(into.Run(Folder)); err != nil {
		return false, err
	}
	return written, trace.CopyFiles(from, into.Run(Folder))
}

// SetAside keeps a run's exam, if it has one, as the one from before the reply with this number.
func SetAside(rec trace.Record, reply int) error {
	if _, err := os.Stat(rec.Run(Folder)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return trace.Move(rec.Run(Folder), rec.Run(Folder+"-before-reply-"+trace.Number(reply)))
}

// Forget deletes the private side's copy of an exam that no run needs any more.
func Forget(repo *checkpoint.Repo, id string) {
	if private := repo.UsedPrivate(); private != nil && !private.Records().Live(id) {
		_ = private.Records().Remove(private.Records().Record(id)) // what stays is for `clean`
	}
}

// ReadOutcome reads exam.json from the folder of a run.
func ReadOutcome(runDir string) (o Outcome, err error) {
	return o, trace.ReadJSON(filepath.Join(runDir, Folder, outcomeName), &o)
}

// Load returns the exam in the folder of a run. clis are the agent CLIs that the run's authors use.
func Load(ctx context.Context, repo *checkpoint.Repo, runDir string, clis []string) (*exam.Exam, Outcome, error) {
	o, err := ReadOutcome(runDir)
	x := &exam.Exam{About: o.About, Base: o.Base}
	if err == nil {
		x.Files, err = readFiles(ctx, repo, o.Base, filepath.Join(runDir, Folder, patchName))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, o, fmt.Errorf("the record lacks its exam: %w", err)
	} else if err != nil {
		return nil, o, fmt.Errorf("read the exam: %w", err)
	}
	if at := slices.IndexFunc(o.Sessions, func(cli string) bool { return slices.Contains(clis, cli) }); at >= 0 && x.Exposed == "" {
		x.Exposed = o.Sessions[at] + " keeps the sessions of both in one place"
	}
	return x, o, nil
}

func readFiles(ctx context.Context, repo *checkpoint.Repo, base checkpoint.ID, patchFile string) (files []checkpoint.File, err error) {
	private, err := repo.Private()
	if err != nil {
		return nil, err
	}
	patch, err := os.ReadFile(patchFile)
	if err != nil || len(patch) == 0 {
		return nil, err
	}
	tree, err := private.PatchTree(ctx, base, patch)
	if err != nil {
		return nil, err
	}
	changes, err := private.Diff(ctx, base, tree)
	for _, c := range slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return !exam.Takes(c) }) {
		files = append(files, checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode})
	}
	return files, err
}
