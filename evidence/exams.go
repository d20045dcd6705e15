package evidence

import (
	"context"
	"slices"

	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/exam"
	"gateloop/evidence/proof"
	"gateloop/evidence/strength"
)

// judgeExams runs the tests that the author never saw. It returns, for each exam, those that pass.
// With quick they wait while one of the project's own tests fails anew.
func (c *Collector) judgeExams(ctx context.Context, e *Evidence, quick bool) (passing []exam.Passing) {
	for _, x := range c.Exams {
		facts := exam.Facts{About: x.About, Waits: x.Unknown == "" && (e.Tree == x.Base || e.stoppedShort() || quick && e.failsAnew())}
		if !facts.Waits {
			found, p, err := c.runExam(ctx, e, x)
			if err != nil {
				facts.Unknown = "it could not run: " + err.Error()
			} else {
				facts, passing = found, append(passing, p)
			}
		}
		e.Exams = append(e.Exams, facts)
	}
	return passing
}

// stoppedShort reports whether the change keeps the project's own tests from running to their end. An exam would only say so again.
func (e *Evidence) stoppedShort() bool {
	return slices.ContainsFunc(e.Checks, func(run checks.Run) bool {
		return run.Partial || run.Status == checks.TimedOut ||
			slices.ContainsFunc(e.Results(run), func(r Result) bool { return r.Now.Status == checks.Broken && !r.FailedBefore() })
	})
}

func (e *Evidence) failsAnew() bool {
	return slices.ContainsFunc(e.Checks, func(run checks.Run) bool {
		return slices.ContainsFunc(e.Results(run), func(r Result) bool { return r.Fails() && !r.FailedBefore() })
	})
}

func (c *Collector) runExam(ctx context.Context, e *Evidence, x *exam.Exam) (facts exam.Facts, passing exam.Passing, err error) {
	if c.private == nil {
		if c.private, err = c.Runner.Private(); err != nil {
			return facts, passing, err
		}
	}
	req := c.proofRequest(e)
	if req.Base != x.Base {
		if req.Changes, err = c.Repo.Diff(ctx, x.Base, e.Tree); err != nil {
			return facts, passing, err
		}
		req.Base = x.Base
	}
	withOldTests, err := proof.WithOldTests(ctx, req)
	if err != nil {
		return facts, passing, err
	}
	return x.Run(ctx, exam.Request{
		Runner: c.private, Tree: e.Tree, WithOldTests: withOldTests,
		Runs: e.Checks, BaseRuns: e.BaseChecks, Retries: c.Runner.Retries(), Task: e.Task.Text,
	})
}

// addExamsStrength lets the exams' tests hold what the project's own do not.
func (c *Collector) addExamsStrength(ctx context.Context, e *Evidence, d *delta.Delta, passing []exam.Passing) {
	var proving proof.Facts
	for _, t := range e.Exams.Proving() {
		proving.Proving = append(proving.Proving, proof.Witness{Name: t.Name, File: t.File, Line: t.Line})
	}
	for _, p := range passing {
		if len(p.Runs) == 0 || !e.Strength.IsOpen() {
			continue
		}
		more, err := strength.Gather(ctx, strength.Request{
			Repo: c.private.Repo(), Runner: c.private, Tree: p.Tree, Delta: d, Runs: p.Runs, Unchecked: e.Unchecked.Code,
			Proof: func() proof.Facts { return proving }, Refactoring: e.Task.Type == Refactor, Budget: c.StrengthBudget,
		})
		if !e.missed("whether the exam holds the change", err) {
			e.Strength = e.Strength.With(more)
		}
	}
}
