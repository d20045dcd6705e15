package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/clean"
	"gateloop/harness/runs"
	"gateloop/harness/studio"
	"gateloop/internal/text"
)

func init() { register(runsCommand, showCommand, cleanCommand) }

func runsCommand() *cli.Command {
	return &cli.Command{
		Name: "runs", Category: groupRecords, Usage: "list the runs, newest first", ArgsUsage: "[REPO]",
		Description: "Example: gateloop runs --all",
		Flags:       []cli.Flag{front.BoolFlag("all", "list each task's earlier runs too, as ID@N"), front.JSONFlag()},
		Action: front.Action(func(c *cli.Context, _, repo string) error {
			list, err := runs.List(c.Context, repo, c.Bool("all"))
			return front.Report(c, list, err, func(out *front.Console) {
				if len(list) == 0 {
					out.Line("No runs yet. Start one with `gateloop orchestrate TASK`.")
				}
				idWidth, outcomeWidth := 0, 0
				for _, r := range list {
					idWidth, outcomeWidth = max(idWidth, len(r.ID)), max(outcomeWidth, len(r.Outcome))
				}
				for _, r := range list {
					out.Line("%s  %s  %s  %s, %s", front.Bold(r.ID).Pad(idWidth), front.Outcome(r.Outcome).Pad(outcomeWidth),
						r.UpdatedAt.Local().Format(time.DateTime), text.Count(r.Iterations, "iteration"), text.Count(r.Files, "file"))
				}
			})
		}),
	}
}

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Category: groupRecords, Usage: "show a run: its iterations, findings and decision", ArgsUsage: "ID [REPO]",
		Description: "Example: gateloop show fix-login-timeout-bug --patch",
		Flags: []cli.Flag{
			front.BoolFlag("patch", "print the patch alone"), front.BoolFlag("html", "print one self-contained page for a reviewer"), front.JSONFlag(),
		},
		Action: front.Action(func(c *cli.Context, id, repo string) error {
			if formats := slices.DeleteFunc([]string{"patch", "html", "json"}, func(flag string) bool { return !c.Bool(flag) }); len(formats) > 1 {
				return errors.New("--patch, --html and --json each choose what is printed: give one of them")
			}
			run, err := runs.Show(c.Context, repo, id)
			if err != nil {
				return err
			}
			switch {
			case c.Bool("patch"):
				patch, err := run.Patch()
				if front.NewConsole(os.Stdout).Terminal { // a pipe gets the exact bytes
					patch = []byte(text.Printable(string(patch)))
				}
				return front.Print(patch, err)
			case c.Bool("html"):
				return front.Print(studio.Page(run))
			}
			return front.Report(c, run.Summary, nil, func(out *front.Console) {
				out.Line("Task (%s, by %s):", run.Type, run.Executor)
				out.Quote("  ", run.Task, 5)
				out.Line("")
				printConversation(out, run.Summary)
				for _, file := range run.ChangedFiles {
					out.Line("  changed: %s", file)
				}
				printFindings(out, run.Findings)
				printSummary(out, run.Summary, id, repo)
			})
		}),
	}
}

func cleanCommand() *cli.Command {
	return &cli.Command{
		Name: "clean", Category: groupRecords, Usage: "remove leftover worktrees and cached trees", ArgsUsage: "[REPO]",
		Description: "The work in a crashed run's worktree is saved to its patch first. Live runs are left alone.\n\nExample: gateloop clean",
		Flags:       []cli.Flag{front.BoolFlag("all", "delete the records, their patches and the whole cache too"), front.JSONFlag()},
		Action: front.Action(func(c *cli.Context, _, repo string) error {
			done, err := clean.Run(c.Context, repo, c.Bool("all"))
			return front.Report(c, done, err, func(out *front.Console) {
				out.Line("Removed %s and %s.", text.Count(len(done.Removed), "folder"), text.Count(len(done.Records), "record"))
				for _, id := range done.Running {
					out.Line("Left %s alone: it is running.", id)
				}
				for _, k := range done.Kept {
					out.Line("Kept %s of %s in %s.", byteSize(k.Bytes), k.What, k.Path)
				}
				if len(done.Kept) > 0 && !c.Bool("all") {
					out.Line("`gateloop clean --all` deletes these too.")
				}
			})
		}),
	}
}

func byteSize(n int64) string {
	if n < 1e6 {
		return fmt.Sprintf("%d kB", (n+999)/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}
