package evidence

import (
	"context"
	"slices"

	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/proof"
	"gateloop/evidence/strength"
)

// This file finds out what the tests are worth: whether they prove the change, and whether they hold it.

// judgeTests finds out what the change does to the tests. Meanwhile it may break the code aside, and then returns what that has shown.
func (c *Collector) judgeTests(ctx context.Context, e *Evidence, d *delta.Delta, ahead *checks.Ahead) (held *strength.Facts) {
	var aside *checks.Aside
	var facts strength.Facts
	known := make(chan struct{})
	if d != nil && len(c.Exams) == 0 && c.wantsStrength(e) && len(e.newTests()) > 0 && c.Runner.MayGoAside() {
		req := c.strengthRequest(e, d)
		aside = c.Runner.GoAside(ctx, func(ctx context.Context) bool {
			if ahead.ReachedOut() { // so would the tests with probes, and all before that would be in vain
				return false
			}
			req.Proof = func() proof.Facts {
				select {
				case <-known:
					return e.Tests
				case <-ctx.Done():
					return proof.Facts{}
				}
			}
			var err error
			facts, err = strength.Gather(ctx, req)
			return err == nil && !facts.LostTests()
		})
		defer aside.Stop()
	}
	req := c.proofRequest(e)
	req.Ahead = ahead
	var err error
	e.Tests, err = proof.Gather(ctx, req)
	e.missed("what the change does to the tests", err)
	close(known)
	if ahead.Stop(); aside.Wait() {
		return &facts
	}
	return nil
}

// wantsStrength reports whether it is of use to break the code. It is not while the work must go back for a failure.
func (c *Collector) wantsStrength(e *Evidence) bool {
	mustGoBack := e.failsAnew() || slices.ContainsFunc(e.Checks, func(run checks.Run) bool {
		return run.Partial || run.Status != checks.Pass && (run.Status != checks.Fail || !run.Reported)
	})
	passed, of := e.Exams.Score()
	return !mustGoBack && passed == of && c.StrengthBudget > 0
}

// judgeStrength finds out whether the tests hold the change, unless held says so already.
func (c *Collector) judgeStrength(ctx context.Context, e *Evidence, d *delta.Delta, held *strength.Facts) {
	if held != nil {
		e.Strength = *held
	} else if c.wantsStrength(e) {
		var err error
		e.Strength, err = strength.Gather(ctx, c.strengthRequest(e, d))
		e.missed("whether the tests hold the change", err)
	}
}

func (c *Collector) strengthRequest(e *Evidence, d *delta.Delta) strength.Request {
	return strength.Request{
		Repo: c.Repo, Runner: c.Runner, Tree: e.Tree, Delta: d, Runs: e.Checks, New: e.newTests(), Closest: e.Impact.TestFiles(), Unchecked: e.Unchecked.Code,
		Proof: func() proof.Facts { return e.Tests }, Refactoring: e.Task.Type == Refactor, Budget: c.StrengthBudget,
	}
}

// newTests returns the passing tests that the base lacks or, if there are none, those in the changed files.
func (e *Evidence) newTests() []checks.Test {
	var added, inChanged []checks.Test
	changed := e.Paths()
	for _, run := range e.Checks {
		for _, r := range e.Results(run) {
			if _, isChanged := slices.BinarySearch(changed, r.Now.File); !isChanged || r.Now.Status != checks.Passed {
				continue
			}
			if inChanged = append(inChanged, r.Now); r.Before.ID == "" {
				added = append(added, r.Now)
			}
		}
	}
	if len(added) > 0 {
		return added
	}
	return inChanged
}
