package main

import (
	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/batch"
)

func init() { register(batchCommand) }

func batchCommand() *cli.Command {
	return &cli.Command{
		Name: "batch", Category: groupAgents, Usage: "run many tasks side by side", ArgsUsage: "FILE [REPO]",
		Description: "FILE holds JSON Lines, a Markdown checklist, or one task to a line. The other flags are each task's defaults, " +
			"but --id names the batch and the budgets cover it as a whole.\n\nExample: gateloop batch backlog.md --jobs 8 --branch nightly",
		Flags: front.BatchFlags(
			front.PositiveFlag("jobs", "run `N` tasks at once", batch.DefaultJobs, "j"),
			front.PositiveFlag("check-jobs", "let `N` of them run their checks at once", "one for each processor"),
		),
		Action: func(c *cli.Context) error { return front.RunBatch(c, batch.Run) },
	}
}
