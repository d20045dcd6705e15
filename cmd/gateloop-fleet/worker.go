package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"gateloop/cmd/internal/front"
	"gateloop/harness"
	"gateloop/harness/batch"
	"gateloop/harness/fleet"
)

func workerCommand() *cli.Command {
	return &cli.Command{
		Name: "worker", Usage: "take tasks from the queue, until stopped",
		Description: "Each flag that lists what is served may be repeated.\n\n" +
			"Example: gateloop-fleet worker --remote git@example.com:team/app.git --executor claude-code",
		Flags: []cli.Flag{
			front.ListFlag("remote", "serve the repository at this `URL`"),
			front.ListFlag("executor", "serve the agent CLI of this `NAME`"),
			front.ListFlag("executor-command", "serve tasks that give exactly this `COMMAND`"),
			front.ListFlag("check", "serve tasks that give exactly this `COMMAND` as a check"),
			front.ListFlag("allow-write", "let a config's allow_write name this `FOLDER`"),
			front.ListFlag("allow-read", "let a config's allow_read name this `PATH`"),
			front.ListFlag("pass-env", "let a config's pass_env have this `NAME`"),
			front.BoolFlag("unconfined", "serve tasks outside the sandbox, where this machine is itself one"),
			front.PositiveFlag("jobs", "run `N` tasks at once", batch.DefaultJobs, "j"),
			front.StringFlag("dir", "keep clones and withheld records in this `FOLDER` (default: ~/.local/state/gateloop-fleet)"),
			queueFlag(),
		},
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	if c.Args().Present() {
		return errors.New("worker takes no arguments; list each repository with --remote")
	}
	state := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "state"))
	w, err := fleet.NewWorker(cmp.Or(c.String("dir"), filepath.Join(state, "gateloop-fleet")), fleet.Served{
		Remotes: c.StringSlice("remote"), Executors: c.StringSlice("executor"), Commands: c.StringSlice("executor-command"),
		Checks: c.StringSlice("check"), AllowWrite: c.StringSlice("allow-write"), Unconfined: c.Bool("unconfined"),
		AllowRead: c.StringSlice("allow-read"), PassEnv: c.StringSlice("pass-env"),
	})
	if err != nil {
		return err
	}
	server, err := dial(c.Context, slog.LevelWarn)
	if err != nil {
		return err
	}
	defer server.Close()
	for _, entry := range os.Environ() { // agents inherit the environment, and have no business with Temporal
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") {
			_ = os.Unsetenv(name) // the name is valid
		}
	}

	fatal := make(chan error, 1)
	polling := worker.New(server, c.String("task-queue"), worker.Options{
		MaxConcurrentActivityExecutionSize: cmp.Or(c.Int("jobs"), batch.DefaultJobs),
		MaxHeartbeatThrottleInterval:       10 * time.Second, // also how soon a cancellation arrives
		DisableEagerActivities:             true,             // or tasks would jump the queue
		BackgroundActivityContext:          c.Context,
		WorkerStopTimeout:                  time.Minute,
		OnFatalError:                       func(err error) { fatal <- err },
	})
	out := front.NewConsole(os.Stderr)
	polling.RegisterWorkflowWithOptions(task, workflow.RegisterOptions{Name: workflowName})
	polling.RegisterActivityWithOptions(logged(out, w.Do).run, activity.RegisterOptions{Name: activityName})
	if err := polling.Start(); err != nil {
		return err
	}
	defer polling.Stop()
	out.Line("Serving the queue %s.", c.String("task-queue"))
	select {
	case <-c.Done():
		return nil
	case err := <-fatal:
		return front.Unfinished(err)
	}
}

// logged has do print each order's start, stages and ending.
func logged(out *front.Console, do doer) doer {
	return func(ctx context.Context, o fleet.Order, _ harness.Progress) (fleet.Receipt, error) {
		say := func(message string) { out.Line("%s %s: %s", time.Now().Format(time.DateTime), o.Name(), message) }
		say("started")
		receipt, err := do(ctx, o, func(n harness.Note) {
			if n.Kind == harness.Stage || n.Kind == harness.Decided || n.Kind == harness.Warning {
				say(strings.TrimSpace(n.Action + " " + n.Text))
			}
		})
		if err != nil {
			say(err.Error())
		} else {
			say("the result is " + receipt.Commit.Short())
		}
		return receipt, err
	}
}
