package checks

import (
	"context"
	"slices"
)

// maxRetried is the most failed tests that are worth another try. More than that is no accident.
const maxRetried = 20

// retry runs a failed check's tests again, and marks those that pass as flaky.
//
// A test that passes alone may fail for certain after another one, and that is a real failure.
// So it is flaky only once it has also passed in the whole check.
func (b *testBed) retry(ctx context.Context, res *result) error {
	suspects := b.worthRetrying(*res)
	if len(suspects) == 0 {
		return nil
	}
	b.awaitAhead(ctx)
	part := selectionOf(suspects, res.Check)
	whole := len(part.tests) == 0
	retries := b.options.Retries
	isInOldFile := func(t Test) bool { return !b.isInChangedFile(t) }
	if b.allNew(res.Check, suspects) || b.limit > 0 && !slices.ContainsFunc(suspects, isInOldFile) {
		retries = min(retries, 1) // no pass is expected, and this only keeps an accident from passing for a bug
	}
	for left := retries - res.retried; left > 0; left-- {
		again, err := b.execute(ctx, res.Check, part)
		res.Duration += again.Duration
		if err != nil || again.Status == TimedOut || again.Status == Unavailable {
			return err
		}
		passed := slices.DeleteFunc(slices.Clone(suspects), func(t Test) bool { return !again.passes(t) })
		switch {
		case len(passed) == 0 && len(part.tests) > 0 && !res.Check.runner().PicksByTitle && !again.failsAlike(suspects): // they may lack their neighbours
			part.tests, left = nil, left+1
		case len(passed) == 0:
		case whole || again.Reported && res.Reported && len(again.Tests) >= len(res.Tests):
			if res.accept(again, passed); res.Status == Pass {
				return nil
			}
			if suspects = slices.DeleteFunc(suspects, again.passes); len(suspects) == 0 {
				return nil
			}
		default:
			whole, part, left = true, res.Check.part(), retries+1
		}
	}
	return nil
}

// worthRetrying returns the failed tests of res that may be flaky. The base's are left to [Runner.ConfirmBase].
func (b *testBed) worthRetrying(res result) []Test {
	plainFailure := res.Status == Fail && res.ExitCode != 0 && res.Denial == "" && res.Check.Kind == KindTest
	if !plainFailure || b.isBase || b.once || b.options.Retries == 0 {
		return nil
	}
	suspects := slices.DeleteFunc(res.Red(), func(t Test) bool { return t.Status == Broken || b.failedOnBase(t.ID) })
	if len(suspects) > maxRetried {
		return nil
	}
	return suspects
}

func (b *testBed) isInChangedFile(t Test) bool { return slices.Contains(b.env.Changed, t.File) }

// allNew reports whether the base's whole report lacks each of the tests.
func (b *testBed) allNew(c Check, tests []Test) bool {
	base, _ := b.baseRun(c.whole())
	return base.Reported && !slices.ContainsFunc(tests, func(t Test) bool {
		return base.Test(t.ID).ID != "" || t.Name == t.Suite || IsCommand(t)
	})
}

func (r *result) passes(t Test) bool {
	status, standsForMany := r.Test(t.ID).Status, IsCommand(t) || t.Name == t.Suite
	return status == Passed || status == "" && r.Status == Pass && standsForMany
}

// accept marks the tests that passed in another whole run as flaky. If that run was green, it takes the first one's place.
func (r *result) accept(again result, passed []Test) {
	for _, t := range passed {
		i, _ := slices.BinarySearchFunc(r.Tests, t, byID)
		r.Tests[i].Status, r.Tests[i].Flaky = Passed, true
	}
	if again.Status == Pass && len(r.Red()) == 0 {
		flaky := slices.DeleteFunc(r.Tests, func(t Test) bool { return !t.Flaky })
		r.Tests = slices.Concat(flaky, again.Tests)
		slices.SortStableFunc(r.Tests, byID)
		r.Tests = slices.CompactFunc(r.Tests, func(a, b Test) bool { return a.ID == b.ID })
		r.Status, r.ExitCode, r.Reported, r.Detail = Pass, 0, again.Reported, ""
	} else if len(r.Red()) == 0 {
		// Each run failed in something else.
		r.Tests, r.Output, r.ExitCode, r.Reported, r.Detail = again.Tests, again.Output, again.ExitCode, again.Reported, again.Detail
	}
}

// failedOnBase reports whether a run of the base that is already at hand has this test as Failed.
func (r *Runner) failedOnBase(id string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.baseRuns {
		if run.Test(id).Status == Failed {
			return true
		}
	}
	return false
}
