package verify

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gateloop/agents"
	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/deps"
	"gateloop/evidence/exam"
	"gateloop/executor"
	"gateloop/executor/credentials"
	"gateloop/harness"
	"gateloop/harness/budget"
	"gateloop/harness/examiner"
	"gateloop/harness/runstate"
	"gateloop/internal/fspath"
)

// examine has an examiner write the exam with this id. It sees the case's base, and nothing of the change that leads to tree.
func (c Case) examine(ctx context.Context, repo *checkpoint.Repo, id string, tree checkpoint.ID, progress harness.Progress) (*exam.Exam, error) {
	x, err := examiner.Choose(c.library(ctx, repo), c.Config)
	if err != nil {
		return nil, err
	}
	req := examiner.Request{Repo: repo, ID: id, Pool: budget.NewPool(0, c.Config.Options), Run: runstate.State{Sub: repo.Sub}, Hide: repo.GitDirs()}
	sum := &req.Run.Summary
	sum.Task, sum.Type, sum.BaseTree = harness.Masked(c.Task.Text), c.Task.Typed().Type, c.Base.Tree
	o := x.Options()
	if o.StartDir, err = os.Getwd(); err != nil {
		return nil, err
	}
	o.Repo, req.Run.StartDir = repo.Root, o.StartDir
	if x.Executor, err = executor.New(ctx, o); err != nil {
		return nil, err
	}
	if err := (budget.Run{State: &req.Run, Pool: req.Pool}).Check(x.Executor); err != nil {
		return nil, err
	}
	changes, err := repo.Diff(ctx, c.Base.Tree, tree)
	if err != nil {
		return nil, err
	}
	for _, path := range evidence.PathsOf(changes) {
		if info, err := os.Lstat(filepath.Join(repo.Root, path)); err == nil && info.Mode().IsRegular() { // of a link, its target would be hidden
			req.Hide = append(req.Hide, filepath.Join(repo.Root, path))
		}
	}
	progress.Tell(harness.Note{Kind: harness.Stage, Iteration: 1, Text: fmt.Sprintf("the examiner (%s) is working", x.Executor.Name)})
	if _, err := x.Write(ctx, req); err != nil {
		return nil, err
	}
	private, err := repo.Private()
	if err != nil {
		return nil, err
	}
	written, _, err := examiner.Load(ctx, repo, private.Records().Record(id).Run(), nil)
	return written, err
}

// library returns the agents of the base, so that a change cannot brief its own examiner.
func (c Case) library(ctx context.Context, repo *checkpoint.Repo) *agents.Library {
	dir := fspath.Typed(repo.Root, cmp.Or(c.Config.AgentsDir, "agents"))
	if inside, err := filepath.Rel(repo.Root, dir); err == nil {
		if tree, err := fs.Sub(repo.FS(ctx, c.Base.Tree), inside); err == nil {
			return agents.LoadFrom(tree, inside)
		}
	}
	return agents.Load(dir)
}

// modelKeys returns the entries for an environment that take away the keys of model providers, but for those that the config passes.
func (c Case) modelKeys(ctx context.Context, repo *checkpoint.Repo) (unset []string, err error) {
	withheld, err := deps.Withheld(ctx, repo, nil, deps.Options{PassEnv: c.Config.PassEnv}, "")
	for _, w := range withheld {
		if w.Variable != "" && w.Use == credentials.Model {
			unset = append(unset, w.Variable)
		}
	}
	return unset, err
}
