package main

import (
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/record"
	"gateloop/harness/review"
	"gateloop/harness/runs"
)

func init() { register(approveCommand, rejectCommand, stopCommand) }

func approveCommand() *cli.Command {
	return reviewCommand("approve", record.Approved, "accept a run that awaits review, so that it can be applied", "the old expectation was wrong")
}

func rejectCommand() *cli.Command {
	return reviewCommand("reject", record.Rejected, "turn down a run that awaits review", "it changes the public API")
}

func reviewCommand(name string, answer record.Answer, usage, example string) *cli.Command {
	return &cli.Command{
		Name: name, Category: groupRecords, Usage: usage, ArgsUsage: "ID [REPO]",
		Description: "The gate's decision stays on record beside yours.\n\nExample: gateloop " + name + ` fix-login-timeout-bug --reason "` + example + `"`,
		Flags:       []cli.Flag{front.StringFlag("reason", "the `TEXT` that joins the record (required)"), front.JSONFlag()},
		Action: front.Action(func(c *cli.Context, id, repo string) error {
			if !c.IsSet("reason") {
				return errors.New("say why with --reason; it joins the record")
			}
			sum, err := review.Add(c.Context, repo, id, answer, c.String("reason"))
			return reportRun(c, sum, err, id, repo)
		}),
	}
}

func stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Category: groupRecords, Usage: "stop a live run after its current step, and wait for that", ArgsUsage: "ID [REPO]",
		Description: "The work is kept, and `resume` goes on from it.\n\nExample: gateloop stop fix-login-timeout-bug --now",
		Flags:       []cli.Flag{front.BoolFlag("now", "cut the current step short"), front.JSONFlag()},
		Action: front.Action(func(c *cli.Context, id, repo string) error {
			when := runs.AfterStep
			if c.Bool("now") {
				when = runs.Now
			}
			store, err := runs.Store(c.Context, repo)
			if err != nil {
				return err
			}
			starting := runs.StartingNow(store, id)
			if err := runs.Stop(c.Context, repo, id, when); err != nil {
				return err
			}
			if when == runs.AfterStep && starting == nil {
				front.NewConsole(os.Stderr).Line("Waiting for the current step of %s. With --now it is cut short.", id)
			}
			for store.Live(id) {
				select {
				case <-c.Done():
					return c.Err()
				case <-time.After(50 * time.Millisecond):
				}
			}
			sum, err := record.Load(store, store.Record(id))
			if starting != nil && (err != nil || sum.UpdatedAt.Before(starting.Since)) { // any record is from before
				return front.Report(c, starting, nil, func(out *front.Console) { out.Line("Stopped %s in its init_script, before any step.", id) })
			}
			if !errors.Is(err, record.ErrNoAgent) {
				return reportRun(c, sum, err, id, repo)
			}
			attempts, err := runs.List(c.Context, repo, false) // none of them has been picked
			attempts = slices.DeleteFunc(attempts, func(e record.Entry) bool { return !strings.HasPrefix(e.ID, id+".") })
			return errors.Join(err, front.Report(c, attempts, nil, func(out *front.Console) {
				out.Line("Its attempts have stopped, and their work is kept. Next: gateloop resume %s", id)
			}))
		}),
	}
}
