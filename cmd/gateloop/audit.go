package main

import (
	"github.com/urfave/cli/v2"

	"gateloop/harness/audit"
	"gateloop/trace/text"
)

func init() { register(auditCommand) }

func auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Category: groupRecords, Usage: "check a record's hashes, and recompute its decisions", ArgsUsage: "ID|PATH [REPO]",
		Description: "PATH is a copy of .agent-context, or of a run's folder in it.\n\nExample: gateloop audit fix-login-timeout-bug --rerun",
		Flags:       []cli.Flag{boolFlag("rerun", "also rebuild the tree, and run the checks that the record names again"), jsonFlag()},
		Action: func(c *cli.Context) error {
			name, repo, err := nameArgs(c)
			if err != nil {
				return err
			}
			r, err := audit.Run(c.Context, audit.Request{Name: name, Repo: repo, Rerun: c.Bool("rerun")})
			if err != nil {
				return err
			}
			err = report(c, r, func(out *console) {
				if !r.Agrees {
					out.line("%s  %s: %s", outcome("failed"), bold(r.ID), r.Difference)
					return
				}
				out.line("%s  %s ended as %s: %s as sealed, %s recomputed.", outcome("passed"), bold(r.ID), r.Outcome,
					text.Count(r.Files, "file"), text.Count(r.Decisions, "decision"))
				if r.Rerun {
					out.line("  The tree was rebuilt and the checks run again, with the same result.")
				}
				for _, note := range r.Notes {
					out.line("  %s %s", dim("note:"), note)
				}
			})
			if err == nil && !r.Agrees {
				return errNo
			}
			return err
		},
	}
}
