package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/audit"
	"gateloop/internal/text"
)

func init() { register(auditCommand) }

func checkAgainFlag() cli.Flag {
	return front.ListFlag("check", "give a check's `COMMAND` again, for the secret in it that the record does not keep")
}

func auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Category: groupRecords, Usage: "check a record's hashes, and recompute its decisions", ArgsUsage: "ID|PATH [REPO]",
		Description: "PATH is a copy of .agent-context, or of a run's folder in it.\n\nExample: gateloop audit fix-login-timeout-bug --rerun",
		Flags: []cli.Flag{
			front.BoolFlag("rerun", "also rebuild the tree, and run the checks that the record names again"), checkAgainFlag(),
			front.StringFlag("holdout", "the `DIR` that was the run's holdout, for --rerun"), front.JSONFlag(),
		},
		Action: front.Action(func(c *cli.Context, name, repo string) error {
			r, err := audit.Run(c.Context, audit.Request{Name: name, Repo: repo, Rerun: c.Bool("rerun"), Checks: c.StringSlice("check"), Holdout: c.String("holdout")})
			err = front.Report(c, r, err, func(out *front.Console) {
				if !r.Agrees {
					out.Line("%s  %s: %s", front.Outcome("failed"), front.Bold(r.ID), r.Difference)
					return
				}
				out.Line("%s  %s ended as %s: %s as sealed, %s recomputed.", front.Outcome("passed"), front.Bold(r.ID), r.Outcome,
					text.Count(r.Files, "file"), text.Count(r.Decisions, "decision"))
				if r.Rerun {
					out.Line("  The tree was rebuilt and the checks run again, with the same result.")
				}
				out.Notes(r.Notes...)
			})
			return cmp.Or(err, front.NoUnless(r.Agrees))
		}),
	}
}
