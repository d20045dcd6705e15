package prepare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/pack"
	"gateloop/evidence/paths"
	"gateloop/evidence/rank"
	"gateloop/gates"
	"gateloop/harness/judge"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Context is what was prepared for a task. It is run.json, and the answer of `plan`, `pack` and `run`.
type Context struct {
	SchemaVersion int               `json:"schemaVersion"`
	ID            string            `json:"taskId"`
	Task          string            `json:"task"`
	Type          evidence.TaskType `json:"type"`
	// Tree is the tree that the context was taken from.
	Tree   checkpoint.ID `json:"tree"`
	Budget int           `json:"tokenBudget"`
	pack.Pack

	// TestCommands run the related tests alone. Checks must all pass in the end.
	TestCommands []string `json:"testCommands"`
	Checks       []string `json:"checks"`
	// Allow, unless it is empty, bounds the edits or lifts protection. Deny and Protected are closed.
	Allow     []string `json:"allow"`
	Deny      []string `json:"deny"`
	Protected []string `json:"protected"`
	Risks     []string `json:"risks"`

	// TraceID names the trace that `run` opened, for `--trace`.
	TraceID string `json:"traceId,omitempty"`
	// Artifacts are the files written, from the repository's root.
	Artifacts []string `json:"artifacts,omitempty"`

	// frame is the prompt before the pack.
	frame   string
	bounded bool
}

// Job says what context to build.
type Job struct {
	ID   string
	Tree checkpoint.ID
	// Ranker is the ranker of Tree, where the caller has it open.
	Ranker *rank.Ranker
	// Budget is for the whole prompt, in tokens. The pack gets what the task and the rules leave, and at least half.
	Budget int
	// Failures and Edits are the evidence to pack around.
	Failures, Edits []pack.Place
}

// Build prepares the context for the judge's task.
func Build(ctx context.Context, j *judge.Judge, job Job) (*Context, error) {
	var all []checks.Check
	var detection sync.WaitGroup
	detection.Go(func() { all = j.Checks(ctx, nil) })
	r, err := job.Ranker, error(nil)
	if r == nil {
		r, err = rank.Open(ctx, j.Repo, job.Tree, j.Repo.Head)
	}
	detection.Wait()
	if err != nil {
		return nil, err
	}
	redact := func(s string) string { return prompt.Relative(j.Mask.String(s), j.Repo.Root) }
	c := &Context{
		SchemaVersion: trace.SchemaVersion, ID: job.ID, Task: j.Task.Text, Type: j.Task.Type, Tree: job.Tree, Budget: job.Budget,
		TestCommands: []string{}, Checks: []string{}, Risks: []string{},
		Allow: append([]string{}, j.Policy.Allow...), Deny: append([]string{}, j.Policy.Deny...), Protected: slices.Concat(gates.Protected, j.Policy.Protected),
		frame: redact(prompt.Opening + prompt.Task(j.Task.Text) + prompt.Rules(j.Task, all, j.Policy, false) + "\n"), bounded: j.Policy.Bounded(),
	}
	for _, check := range all {
		c.Checks = append(c.Checks, redact(check.Name))
	}
	packed, err := pack.Build(ctx, r, pack.Request{
		Task: c.Task, Budget: max(job.Budget-pack.Tokens(c.frame), job.Budget/2), Checks: c.Checks,
		Failures: job.Failures, Edits: job.Edits, Redact: redact,
	})
	if err != nil {
		return nil, fmt.Errorf("pack the context: %w", err)
	}
	c.Pack = *packed
	c.Surface = slices.DeleteFunc(c.Surface, c.closed)

	var tests []string
	for _, h := range c.Tests {
		tests = append(tests, h.Path)
	}
	for _, line := range checks.CommandLines(j.Repo.FS(ctx, job.Tree), all, tests) {
		c.TestCommands = append(c.TestCommands, redact(line))
	}
	c.assessRisks()
	return c, nil
}

// closed reports whether the gate would refuse an edit of the file.
func (c *Context) closed(file string) bool {
	return paths.Match(file, c.Deny...) || !paths.Match(file, c.Allow...) && (c.bounded || paths.Match(file, c.Protected...))
}

// assessRisks notes, as Markdown, what can be seen to stand in the way before any edit.
func (c *Context) assessRisks() {
	const likely, sure, manyDependents = 3, 0.2, 4
	note := func(format string, args ...any) { c.Risks = append(c.Risks, fmt.Sprintf(format, args...)) }
	switch {
	case len(c.Hits) == 0:
		note("No file matches the task. Name a file, a symbol or an error message in it.")
	case c.Hits[0].Score < sure:
		note("No file stands out, so the right one may not be listed.")
	}
	for _, h := range c.Hits[:min(len(c.Hits), likely)] {
		dependents := 0
		for _, n := range c.Neighbours {
			if n.Dependent && n.Of == h.Path {
				dependents++
			}
		}
		switch {
		case c.closed(h.Path):
			note("%s matches the task and may not be edited. A person can open it with `--allow`.", pack.Code(h.Path))
		case paths.IsManifest(h.Path):
			note("%s declares dependencies, so an edit reaches the whole project.", pack.Code(h.Path))
		case dependents >= manyDependents:
			note("%s defines names that at least %d other files mention.", pack.Code(h.Path), dependents)
		}
	}
	if len(c.Tests) == 0 {
		note("No test is near the task, so the change needs a new one.")
	}
	if len(c.Checks) == 0 {
		note("No checks were found, so nothing can confirm the change. Name one with `--check`, or in `gateloop.json`.")
	}
}

// Step returns the trace's entry for the context.
func (c *Context) Step() trace.Step {
	summary := fmt.Sprintf("Packed %s in %s.", text.Count(len(c.Files), "file"), text.Count(c.Tokens, "token"))
	return trace.Step{Action: "plan", Summary: summary, Trusted: true, Files: c.Files}
}

// file is a file of a record.
type file struct{ path, content string }

func (c *Context) write(rec trace.Record, files ...file) error {
	var errs []error
	for _, f := range files {
		errs = append(errs, trace.WriteFile(f.path, []byte(f.content)))
		c.Artifacts = append(c.Artifacts, record.Relative(rec, f.path))
	}
	return errors.Join(errs...)
}

// WriteTask writes the pages and the prompt to tasks/ID. The caller holds the task's lock.
func (c *Context) WriteTask(rec trace.Record) error {
	return c.write(rec,
		file{rec.Task("task.md"), c.taskPage("#")},
		file{rec.Task("relevant-files.md"), c.filesPage("#")},
		file{rec.Task("dependency-neighbors.md"), c.neighboursPage("#")},
		file{rec.Task("tests.md"), c.testsPage("#")},
		file{rec.Task("risk.md"), c.riskPage("#")},
		file{rec.Task("prompt.md"), c.Prompt()},
	)
}

// WriteRun writes plan.md, pack.md, edit-boundary.md and run.json to runs/ID. The caller holds the task's lock.
func (c *Context) WriteRun(rec trace.Record) error {
	err := c.write(rec,
		file{rec.Run("plan.md"), c.PlanPage()},
		file{rec.Run("pack.md"), c.Markdown},
		file{rec.Run("edit-boundary.md"), c.boundaryPage()},
	)
	c.Artifacts = append(c.Artifacts, record.Relative(rec, rec.Run("run.json")))
	return errors.Join(err, trace.WriteJSON(rec.Run("run.json"), c))
}
