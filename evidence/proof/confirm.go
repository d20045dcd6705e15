package proof

import (
	"context"
	"slices"

	"gateloop/evidence/checks"
)

// confirmProof keeps only the proof that the surroundings cannot explain.
//
// A service that stops, or a row that the first run left in a database, makes a test pass and then fail whatever the code.
// So the result must flip twice. An old test has failed on the base before and after its pass.
// A new one has passed and then failed, and must now pass again, run as it was on the base.
func (q *gatherer) confirmProof(ctx context.Context) error {
	isProving := map[Witness]bool{}
	for _, w := range q.Proving {
		isProving[w] = true
	}
	for _, pair := range q.Runs {
		base := index(pair.Base)
		open := slices.DeleteFunc(withWhole(pair.Now), func(t checks.Test) bool {
			failedBefore := base.byID[t.ID].Status == checks.Failed || t == whole(pair.Now) && whole(pair.Base).Status == checks.Failed
			// Beside another check, a pass may have been against that one's server.
			return !isProving[witness(t)] || failedBefore && !pair.Now.Crowded
		})
		if len(open) == 0 {
			continue
		}
		failing, err := q.failingAgain(ctx, pair, open)
		if err != nil {
			return err
		}
		for _, t := range failing {
			isProving[witness(t)], q.Unsteady = false, append(q.Unsteady, witness(t))
		}
	}
	q.Proving = slices.DeleteFunc(q.Proving, func(w Witness) bool { return !isProving[w] })
	return nil
}

// failingAgain returns those of the tests that do not pass when the check runs on the change once more.
func (q *gatherer) failingAgain(ctx context.Context, pair Pair, tests []checks.Test) ([]checks.Test, error) {
	check := pair.Now.Check
	onBase, _ := q.newScope()
	files := slices.Clone(onBase)
	for _, t := range tests {
		files = append(files, t.File)
	}
	tries := []checks.Check{check}
	if picked, ok := checks.Pick(check, q.freshTests(pair)); ok && q.onlyFresh {
		tries = []checks.Check{picked}
	} else if narrow, ok := checks.Narrow(check, files); ok && len(onBase) > 0 {
		tries = []checks.Check{narrow}
	} else if ok { // the whole check ran on the base, so a test may need the others
		tries = []checks.Check{narrow, check}
	}
	for _, try := range tries {
		run, err := q.runAlone(checks.For(ctx, "on the change, to confirm the proof"), q.Tree, try)
		if err != nil {
			return nil, err
		}
		again := statuses(run)
		tests = slices.DeleteFunc(tests, func(t checks.Test) bool { return again[t.ID] == checks.Passed })
		if len(tests) == 0 {
			break
		}
	}
	return tests, nil
}

// statuses returns the results of run's tests, and of the command itself, by ID.
func statuses(run checks.Run) map[string]checks.TestStatus {
	byID := map[string]checks.TestStatus{}
	for _, t := range withWhole(run) {
		byID[t.ID] = t.Status
	}
	return byID
}

// withWhole returns run's tests, and the command itself as one more.
func withWhole(run checks.Run) []checks.Test { return append(slices.Clone(run.Tests), whole(run)) }
