package main

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"gateloop/harness"
	"gateloop/harness/fleet"
)

// The names under which Temporal knows the workflow and its activity.
const (
	workflowName = "gateloop.task"
	activityName = "gateloop.run"
)

// maxAttempts bounds how often a task is begun, so that one which kills its workers is not paid for without end.
const maxAttempts = 5

// task is the workflow: one order, given to workers until one returns a receipt. A worker that is silent for patience is taken for dead.
func task(ctx workflow.Context, order fleet.Order, patience time.Duration) (receipt fleet.Receipt, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 30 * 24 * time.Hour, // Temporal needs one; the run's own limits end it long before
		HeartbeatTimeout:    patience,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 2 * time.Second, MaximumAttempts: maxAttempts},
	})
	err = workflow.ExecuteActivity(ctx, activityName, order).Get(ctx, &receipt)
	return receipt, err
}

// doer is [fleet.Worker.Do].
type doer func(context.Context, fleet.Order, harness.Progress) (fleet.Receipt, error)

// run is the activity. Its heartbeats say that the process lives, and bring back word of a cancellation.
func (do doer) run(ctx context.Context, order fleet.Order) (fleet.Receipt, error) {
	done := make(chan struct{})
	defer close(done)
	go func() {
		for tick := time.Tick(time.Second); ; { // the SDK sends only as many as the timeout needs
			select {
			case <-tick:
				activity.RecordHeartbeat(ctx)
			case <-done:
				return
			}
		}
	}()
	receipt, err := do(ctx, order, nil)
	switch {
	case err == nil:
		return receipt, nil
	case temporal.IsCanceledError(context.Cause(ctx)):
		return receipt, context.Cause(ctx)
	case errors.Is(err, fleet.ErrRefused):
		return receipt, temporal.NewNonRetryableApplicationError(err.Error(), "refused", nil)
	case ctx.Err() != nil:
		return receipt, temporal.NewApplicationError("the worker was stopped", "stopped")
	}
	return receipt, temporal.NewApplicationError(err.Error(), "failed")
}
