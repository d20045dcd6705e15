package evidence

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gateloop/evidence/checks"
	"gateloop/evidence/proof"
)

// This file ends a round early where a few tests show that it fails. Only a pass needs the whole suite.

const (
	// slowSuite is the time of a check from which it pays to run some tests first.
	slowSuite = 10 * time.Second
	// The tests close to the change are at most one in earlyShare of all, as are their files, since a round that passes runs them twice.
	earlyShare = 8
)

// failsEarly runs the tests that are likeliest to fail, and reports whether one did in a way that blocks the change.
func (c *Collector) failsEarly(ctx context.Context, e *Evidence, read reading) (bool, error) {
	var fresh []checks.Test
	for _, base := range e.BaseChecks {
		took, failed := c.Runner.LastTime(base)
		// An agent that leaves an early failure as it is may have seen the test pass in the whole suite.
		isRepeated := failed.Partial && failed.Tree == e.Tree
		if !base.Reported || took < slowSuite || isRepeated || !c.Runner.PartsHelp() {
			continue
		}
		if read(); fresh == nil {
			fresh = proof.FreshTests(ctx, c.requestAhead(e))
		}
		asked := slices.DeleteFunc(base.Red(), func(t checks.Test) bool { return c.Task.AsksFor(t) == "" })
		likely, ok := checks.Pick(base.Check, slices.Concat(failed.Tests, asked, fresh, closest(base, e.Impact.TestFiles())))
		if !ok {
			continue
		}
		if fails, err := c.failsInPart(ctx, e, likely, fresh, took/2); fails || err != nil {
			return fails, err
		}
	}
	return false, nil
}

// failsInPart runs a part of a check, for a limited time. The base's results say nothing of the fresh tests, and need no second look for them.
func (c *Collector) failsInPart(ctx context.Context, e *Evidence, part checks.Check, fresh []checks.Test, limit time.Duration) (bool, error) {
	run, err := c.Runner.RunBriefly(checks.For(ctx, "on the tests likeliest to fail"), e.Tree, part, limit)
	if err != nil {
		return false, fmt.Errorf("run the tests likeliest to fail: %w", err)
	}
	if e.Checks = []checks.Run{run}; !c.isStopped(e) {
		return false, nil
	}
	isOldFailure := func(r Result) bool {
		return r.Fails() && r.Before.ID != "" && !slices.ContainsFunc(fresh, func(t checks.Test) bool { return t.ID == r.Before.ID })
	}
	if slices.ContainsFunc(e.Results(run), isOldFailure) {
		err = c.confirmBase(ctx, e)
	}
	return c.isStopped(e), err
}

// closest returns the base's tests in the first of the files that fit their share.
func closest(base checks.Run, files []string) (tests []checks.Test) {
	inFile := map[string][]checks.Test{}
	for _, t := range base.Tests {
		if !t.Status.Red() && t.Name != t.Suite {
			inFile[t.File] = append(inFile[t.File], t)
		}
	}
	filesLeft := max(1, len(inFile)/earlyShare)
	for _, file := range files {
		if more := inFile[file]; filesLeft > 0 && len(more) > 0 && len(tests)+len(more) <= len(base.Tests)/earlyShare {
			tests, filesLeft = append(tests, more...), filesLeft-1
		}
	}
	return tests
}

// isStopped reports whether the part of a check that has run has a failure that the base does not excuse.
// That of the command does not count: a part can fail for reasons of its own, such as a floor of coverage.
func (c *Collector) isStopped(e *Evidence) bool {
	run := e.Checks[0]
	return run.Status == checks.Fail && slices.ContainsFunc(e.Results(run), func(r Result) bool {
		return r.Fails() && !checks.IsCommand(r.Now) && (!r.Before.Status.Red() || c.Task.AsksFor(r.Now) != "")
	})
}
