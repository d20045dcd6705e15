package checks

import (
	"context"
	"slices"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
)

// The code under test can print whatever a runner prints, and write any file that a runner writes.
// A receipt is what a runner leaves beside its report once it has really run the tests.
// A pass without one is marked Unconfirmed, and package proof then finds out by another run.

// markUnconfirmed marks the passes of a located report that nothing but the report speaks for.
func markUnconfirmed(j *runner.Job, c Check, r report.Report) {
	confirms := func(Test) bool { return r.Sealed || r.Format == report.JUnitXML && c.runner().Forks }
	if p := printedAs(r.Format); p != nil {
		confirms = p.Receipts(j)
	}
	for i, t := range r.Tests {
		r.Tests[i].Unconfirmed = t.Status == Passed && !confirms(t)
	}
}

// executeAsUsual is execute, but does without receipts where tests fail because they see the argument that asks for them.
func (b *testBed) executeAsUsual(ctx context.Context, c Check, s selection) (result, error) {
	logged, err := b.execute(ctx, c, s)
	if err != nil || !mayFailByReceipts(b.describe(c, s), logged.Run) {
		return logged, err
	}
	s.noReceipts = true
	plain, err := b.execute(ctx, c, s)
	if err != nil || len(plain.Red()) >= len(logged.Red()) {
		return plain, err
	}
	// Or else a test failed by accident, which is for the retries to show.
	s.noReceipts = false
	again, err := b.execute(ctx, c, s)
	if len(again.Red()) < len(logged.Red()) {
		return logged, err
	}
	return plain, err
}

func mayFailByReceipts(j *runner.Job, run Run) bool {
	return j.WantsReceipts && slices.ContainsFunc(registry.Runners, func(tools *runner.Tools) bool {
		return tools.Printed != nil && tools.Printed.ReceiptsMayFail != nil && tools.Printed.ReceiptsMayFail(j, run.Tests, run.Output)
	})
}
