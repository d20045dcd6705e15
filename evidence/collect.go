package evidence

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/contracts"
	"gateloop/evidence/delta"
	"gateloop/evidence/exam"
	"gateloop/evidence/impact"
	"gateloop/evidence/lint"
	"gateloop/evidence/proof"
	"gateloop/evidence/refs"
	"gateloop/internal/environ"
)

// Collector gathers evidence on changes to one base.
type Collector struct {
	Repo   *checkpoint.Repo
	Base   checkpoint.ID
	Task   Task
	Plan   CheckPlan
	Runner *checks.Runner
	// Setup is the config's setup command.
	Setup     string
	Contracts []contracts.Contract
	// Env is the environment of the run, in which installed packages and the user's credentials are looked for.
	Env environ.Changes
	// StrengthBudget limits the time for breaking the changed code. With zero, nothing is found out about [Evidence.Strength].
	StrengthBudget time.Duration
	// Lint says which of the project's linters run.
	Lint lint.Options
	// Exams are tests that the author never saw. They run with the checks.
	Exams []*exam.Exam

	// private runs them. It is nil until then.
	private *checks.Runner
}

// Checks returns the checks that judge a change of these paths. With none, it returns those that every change gets.
func (c *Collector) Checks(ctx context.Context, changed []string) []checks.Check {
	return c.Plan.For(c.Repo.FS(ctx, c.Base), c.Repo.Sub, changed)
}

// Compare returns evidence that holds nothing but what has changed.
func (c *Collector) Compare(ctx context.Context, tree checkpoint.ID) (*Evidence, error) {
	changes, err := c.Repo.Diff(ctx, c.Base, tree)
	if err != nil {
		return nil, fmt.Errorf("compare with the base: %w", err)
	}
	return &Evidence{Task: c.Task, Base: c.Base, Tree: tree, Changes: changes}, nil
}

// Collect runs the checks on tree and gathers every other fact about the change.
// If quick is set, a failure among the tests likeliest to fail may end it early: see [Evidence.Partial].
func (c *Collector) Collect(ctx context.Context, tree checkpoint.ID, quick bool) (*Evidence, error) {
	e, err := c.gather(ctx, tree, quick, func(e *Evidence, read reading) (*checks.Ahead, error) { return c.runChecks(ctx, e, read, quick) })
	if err != nil {
		return nil, err
	}
	c.judgeLint(ctx, e)
	return e, ctx.Err()
}

// Inspect is Collect without running any check.
func (c *Collector) Inspect(ctx context.Context, tree checkpoint.ID) (*Evidence, error) {
	return c.gather(ctx, tree, false, func(*Evidence, reading) (*checks.Ahead, error) { return nil, nil })
}

// reading waits for [Collector.read], which goes on while the checks run, and returns its result.
type reading func() *delta.Delta

// checking runs the checks. It returns the runs that it has started beside them, which the caller stops.
type checking func(*Evidence, reading) (*checks.Ahead, error)

func (c *Collector) gather(ctx context.Context, tree checkpoint.ID, quick bool, runChecks checking) (*Evidence, error) {
	e, err := c.Compare(ctx, tree)
	if err != nil {
		return nil, err
	}
	read := sync.OnceValue(func() *delta.Delta { return c.read(ctx, e) })
	go func() {
		defer func() { _ = recover() }() // the next call panics again, where the caller can handle it
		read()
	}()
	ahead, err := runChecks(e, read)
	defer ahead.Stop()
	d := read()
	if err != nil {
		return nil, err
	}
	held := c.judgeTests(ctx, e, d, ahead)
	passing := c.judgeExams(ctx, e, quick)
	if d != nil {
		c.judgeSource(ctx, e, d)
		c.judgeOldFailures(ctx, e, d)
		c.judgeStrength(ctx, e, d, held)
		c.addExamsStrength(ctx, e, d, passing)
	}
	return e, ctx.Err()
}

func (c *Collector) proofRequest(e *Evidence) proof.Request {
	req := proof.Request{
		Repo: c.Repo, Runner: c.Runner, Base: e.Base, Tree: e.Tree, Changes: e.Changes,
		Task: e.Task.Text, WantProof: e.Task.Type != Refactor,
	}
	for _, run := range e.Checks {
		base, _ := e.OnBase(run)
		req.Runs = append(req.Runs, proof.Pair{Base: base, Now: run})
	}
	return req
}

// requestAhead is proofRequest before the checks have run on the change, with the base's runs in their place.
func (c *Collector) requestAhead(e *Evidence) proof.Request {
	return c.proofRequest(&Evidence{Task: e.Task, Base: e.Base, Tree: e.Tree, Changes: e.Changes, Checks: e.BaseChecks, BaseChecks: e.BaseChecks})
}

// read gathers the facts that need no code to run. It returns nil if the change cannot be read.
func (c *Collector) read(ctx context.Context, e *Evidence) *delta.Delta {
	d, err := delta.Open(ctx, c.Repo, e.Base, e.Tree, e.Changes)
	if e.missed("the change's syntax", err) {
		return nil
	}
	e.Impact, err = impact.Analyze(d)
	e.missed("the change's impact", err)
	options := refs.Options{Roots: []string{c.Repo.Root}, Task: c.Task.Wants(), Setup: c.Setup, Env: c.Env}
	for _, given := range c.Plan.Given {
		options.Programs = append(options.Programs, given.Argv[0])
	}
	e.Refs, err = refs.Find(ctx, d, options)
	e.missed("the change's references", err)
	return d
}

// missed notes a fact that could not be gathered, and reports whether there was an error.
func (e *Evidence) missed(subject string, err error) bool {
	if err != nil {
		e.Blind = append(e.Blind, Blind{subject, err.Error()})
	}
	return err != nil
}

func (c *Collector) runChecks(ctx context.Context, e *Evidence, read reading, quick bool) (ahead *checks.Ahead, err error) {
	list := c.Checks(ctx, e.Paths())
	if e.BaseChecks, err = c.Runner.Base(ctx, list); err != nil {
		return ahead, fmt.Errorf("run the checks on the base: %w", err)
	}
	if e.Tree == e.Base {
		e.Checks = e.BaseChecks
		return nil, nil
	}
	if len(list) == 0 {
		list = checks.Detect(c.Repo.FS(ctx, e.Tree), c.Repo.Sub, e.Paths())
		for i := range list {
			list[i].Origin = checks.Added
		}
	}
	defer func() {
		read()
		e.TestCommands = checks.CommandLines(c.Repo.FS(ctx, e.Tree), list, e.Impact.TestFiles())
	}()
	if quick {
		if failed, err := c.failsEarly(ctx, e, read); failed || err != nil {
			return nil, err
		}
	}
	if c.Runner.MayGoAside() {
		ahead = proof.Anticipate(ctx, c.requestAhead(e))
	}
	if e.Checks, err = c.Runner.Run(ctx, e.Tree, list); err != nil {
		return ahead, fmt.Errorf("run the checks: %w", err)
	}
	if e.Unchecked, err = c.Runner.FindUnchecked(ctx, e.Tree, e.Checks, e.Changes); err != nil {
		return ahead, fmt.Errorf("find the code that no check reaches: %w", err)
	}
	return ahead, c.confirmBase(ctx, e)
}

// confirmBase sees again, now, those of the base's results that the verdict would turn on.
func (c *Collector) confirmBase(ctx context.Context, e *Evidence) (err error) {
	for i, base := range e.BaseChecks {
		j := slices.IndexFunc(e.Checks, func(run checks.Run) bool { return keyOf(run.Check) == keyOf(base.Check) })
		if j < 0 {
			continue
		}
		if e.BaseChecks[i], err = c.Runner.ConfirmBase(ctx, base, e.Checks[j]); err != nil {
			return fmt.Errorf("confirm the results on the base: %w", err)
		}
	}
	return nil
}

// ImpactMarkdown returns impact.md.
func (e *Evidence) ImpactMarkdown() string { return e.Impact.Markdown(e.TestCommands) }
