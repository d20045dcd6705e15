package main

import (
	"errors"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"gateloop/harness"
	"gateloop/harness/record"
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
		Flags:       []cli.Flag{stringFlag("reason", "the `TEXT` that joins the record (required)"), jsonFlag()},
		Action: func(c *cli.Context) error {
			id, repo, err := nameArgs(c)
			if err != nil {
				return err
			}
			if !c.IsSet("reason") {
				return errors.New("say why with --reason; it joins the record")
			}
			sum, err := harness.Review(c.Context, repo, id, answer, c.String("reason"))
			if err != nil {
				return err
			}
			return report(c, sum, func(out *console) { out.summary(sum, id, repo) })
		},
	}
}

func stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Category: groupRecords, Usage: "stop a live run after its current step, and wait for that", ArgsUsage: "ID [REPO]",
		Description: "The work is kept, and `resume` goes on from it.\n\nExample: gateloop stop fix-login-timeout-bug --now",
		Flags:       []cli.Flag{boolFlag("now", "cut the current step short"), jsonFlag()},
		Action: func(c *cli.Context) error {
			id, repo, err := nameArgs(c)
			if err != nil {
				return err
			}
			when := harness.AfterStep
			if c.Bool("now") {
				when = harness.Now
			}
			if err := harness.Stop(c.Context, repo, id, when); err != nil {
				return err
			}
			store, rec, err := harness.Find(c.Context, repo, id)
			if err != nil {
				return err
			}
			if when == harness.AfterStep {
				newConsole(os.Stderr).line("Waiting for the current step of %s. With --now it is cut short.", id)
			}
			for store.Live(rec.ID) {
				select {
				case <-c.Context.Done():
					return c.Context.Err()
				case <-time.After(50 * time.Millisecond):
				}
			}
			sum, err := record.Load(store, rec)
			if err != nil {
				return err
			}
			return report(c, sum, func(out *console) { out.summary(sum, id, repo) })
		},
	}
}
