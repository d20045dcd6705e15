package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/urfave/cli/v2"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/semaphore"

	"gateloop/cmd/internal/front"
	"gateloop/harness/batch"
	"gateloop/harness/fleet"
)

// Bounds on the calls that are open at once. Temporal limits a namespace's long polls, and workers need most of them.
const (
	maxStarts = 16
	maxWaits  = 200
)

func submitCommand() *cli.Command {
	return &cli.Command{
		Name: "submit", Usage: "run a file of tasks on the fleet, and bring the records back", ArgsUsage: "FILE [REPO]",
		Description: "FILE and the other flags are as for `gateloop batch`. REPO's commit must be pushed. " +
			"Ctrl-C leaves the tasks running, and the same command picks them up again.\n\n" +
			"Example: gateloop-fleet submit backlog.md --executor claude-code --branch nightly",
		Flags: front.BatchFlags(
			&cli.StringFlag{Name: "remote", Value: "origin", Usage: "the `NAME` or URL of the remote that workers clone from"},
			queueFlag(),
			front.PositiveFlag("jobs", "leave `N` tasks with the fleet at once", "all, or 4 under a budget", "j"),
			&cli.IntFlag{Name: "heartbeat-timeout", Value: 60, Usage: "give a task to another worker when its own is silent for `SECONDS`"},
			front.BoolFlag("cancel", "stop the file's tasks that are with the fleet, and start none"),
		),
		Action: func(c *cli.Context) error {
			if c.Int("heartbeat-timeout") < 5 {
				return errors.New("--heartbeat-timeout must be at least 5")
			}
			d := &dispatcher{
				queue: c.String("task-queue"), patience: time.Duration(c.Int("heartbeat-timeout")) * time.Second, cancel: c.Bool("cancel"),
				starts: semaphore.NewWeighted(maxStarts), waits: semaphore.NewWeighted(maxWaits),
			}
			defer d.close()
			return front.RunBatch(c, func(ctx context.Context, req batch.Request, watch func(batch.Update)) (*batch.Summary, error) {
				return fleet.Submit(ctx, req, c.String("remote"), func() (fleet.Engine, error) { return d.dispatch, d.connect(ctx) }, watch)
			})
		},
	}
}

// dispatcher gives each order a workflow of its own, named after it.
type dispatcher struct {
	server        client.Client
	queue         string
	patience      time.Duration
	cancel        bool
	starts, waits *semaphore.Weighted
}

func (d *dispatcher) connect(ctx context.Context) (err error) {
	if d.server, err = dial(ctx, slog.LevelError); err != nil {
		return err
	}
	queue, err := d.server.DescribeTaskQueue(ctx, d.queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err == nil && len(queue.GetPollers()) == 0 {
		front.NewConsole(os.Stderr).Line("No worker serves the queue %s yet. The tasks wait for `gateloop-fleet worker`.", d.queue)
	}
	return err
}

func (d *dispatcher) close() {
	if d.server != nil {
		d.server.Close()
	}
}

// dispatch is a [fleet.Engine].
func (d *dispatcher) dispatch(ctx context.Context, o fleet.Order) (receipt fleet.Receipt, err error) {
	id := "gateloop/" + o.Name()
	err = holding(ctx, d.starts, func() error {
		if d.cancel {
			return d.server.CancelWorkflow(ctx, id, "")
		}
		_, err := d.server.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: id, TaskQueue: d.queue, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
		}, workflowName, o, d.patience)
		return err
	})
	if err == nil {
		err = holding(ctx, d.waits, func() error { return d.server.GetWorkflow(ctx, id, "").Get(ctx, &receipt) })
	}
	return receipt, explain(err)
}

func holding(ctx context.Context, slots *semaphore.Weighted, do func() error) error {
	if err := slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer slots.Release(1)
	return do()
}

// explain takes Temporal's wrapping off the reason for which a task has no result.
func explain(err error) error {
	failure, failed := errors.AsType[*temporal.ApplicationError](err)
	_, unknown := errors.AsType[*serviceerror.NotFound](err)
	switch {
	case temporal.IsCanceledError(err), temporal.IsTerminatedError(err):
		return errors.New("it was cancelled")
	case temporal.IsTimeoutError(err):
		return fmt.Errorf("after %d attempts, its worker fell silent", maxAttempts)
	case failed && failure.NonRetryable():
		return errors.New(failure.Message())
	case failed:
		return fmt.Errorf("after %d attempts: %s", maxAttempts, failure.Message())
	case unknown:
		return errors.New("it is not with the fleet")
	}
	return err
}
