package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"gateloop/harness"
	"gateloop/harness/fleet"
)

func TestOnlyFailuresAreRetried(t *testing.T) {
	for _, c := range []struct {
		err      error
		attempts int
		want     string
	}{
		{nil, 1, "<nil>"},
		{fmt.Errorf("%w: not listed", fleet.ErrRefused), 1, "the worker refuses the task: not listed"},
		{errors.New("the disk is full"), maxAttempts, "after 5 attempts: the disk is full"},
	} {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
		env, attempts := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute), 0
		env.RegisterActivityWithOptions(doer(func(context.Context, fleet.Order, harness.Progress) (fleet.Receipt, error) {
			attempts++
			return fleet.Receipt{}, c.err
		}).run, activity.RegisterOptions{Name: activityName})
		env.ExecuteWorkflow(task, fleet.Order{}, time.Minute)
		if got := fmt.Sprint(explain(env.GetWorkflowError())); got != c.want || attempts != c.attempts {
			t.Errorf("%v: %d attempts, and %q", c.err, attempts, got)
		}
	}
}
