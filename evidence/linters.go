package evidence

import (
	"context"

	"gateloop/evidence/checks"
	"gateloop/evidence/lint"
)

// findLinters returns the base's tools for these files, beside the checks that run anyway.
func (c *Collector) findLinters(ctx context.Context, files []string, anyway []checks.Check) []lint.Job {
	project := lint.Project{Tree: c.Repo.FS(ctx, c.Base), Root: c.Repo.Root, Hooks: c.Repo.HooksDir(), Checks: anyway, Options: c.Lint}
	return lint.Find(project, files)
}

// Linters returns the tools that judge a change of these files, and that no check runs. Those that cannot run say why.
func (c *Collector) Linters(ctx context.Context, files []string) []lint.Job {
	return lint.Located(ctx, c.Runner, c.findLinters(ctx, files, c.Checks(ctx, files)))
}

// judgeLint runs the project's linters on the change. It does so even where a test fails, so that the agent hears of both at once.
func (c *Collector) judgeLint(ctx context.Context, e *Evidence) {
	if len(e.Changes) == 0 {
		return
	}
	var anyway []checks.Check
	for _, run := range e.BaseChecks {
		anyway = append(anyway, run.Check)
	}
	var err error
	e.Lint, err = lint.Gather(ctx, lint.Request{
		Repo: c.Repo, Runner: c.Runner, Base: e.Base, Tree: e.Tree, Changes: e.Changes, Jobs: c.findLinters(ctx, e.Paths(), anyway),
	})
	e.missed("what the project's linters say", err)
}
