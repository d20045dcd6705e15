package main

import (
	"errors"
	"fmt"
	"os"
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
		Action: func(c *cli.Context) error {
			repo, err := front.RepoArg(c, 0)
			if err != nil {
				return err
			}
			runs, err := runs.List(c.Context, repo, c.Bool("all"))
			if err != nil {
				return err
			}
			return front.Report(c, runs, func(out *front.Console) {
				if len(runs) == 0 {
					out.Line("No runs yet. Start one with `gateloop orchestrate TASK`.")
				}
				idWidth, outcomeWidth := 0, 0
				for _, r := range runs {
					idWidth, outcomeWidth = max(idWidth, len(r.ID)), max(outcomeWidth, len(r.Outcome))
				}
				for _, r := range runs {
					out.Line("%s  %s  %s  %s, %s", front.Bold(r.ID).Pad(idWidth), front.Outcome(r.Outcome).Pad(outcomeWidth),
						r.UpdatedAt.Local().Format(time.DateTime), text.Count(r.Iterations, "iteration"), text.Count(r.Files, "file"))
				}
			})
		},
	}
}

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Category: groupRecords, Usage: "show a run: its iterations, findings and decision", ArgsUsage: "ID [REPO]",
		Description: "Example: gateloop show fix-login-timeout-bug --patch",
		Flags:       []cli.Flag{front.BoolFlag("patch", "print the patch alone"), front.BoolFlag("html", "print one self-contained page for a reviewer"), front.JSONFlag()},
		Action: func(c *cli.Context) error {
			id, repo, err := front.NameArgs(c)
			if err != nil {
				return err
			}
			if patch, html := c.Bool("patch"), c.Bool("html"); patch && html || (patch || html) && c.Bool("json") {
				return errors.New("--patch, --html and --json each choose what is printed: give one of them")
			}
			run, err := runs.Show(c.Context, repo, id)
			if err != nil {
				return err
			}
			if c.Bool("patch") {
				return printPatch(run)
			}
			if c.Bool("html") {
				page, err := studio.Page(run)
				if err == nil {
					_, err = os.Stdout.Write(page)
				}
				return err
			}
			return front.Report(c, run.Summary, func(out *front.Console) {
				out.Line("Task (%s, by %s):", run.Type, run.Executor)
				out.Quote("  ", run.Task, 5)
				out.Line("")
				for _, it := range run.Iterations {
					out.Line("[%d] %s: %s %s", it.Iteration, front.Outcome(it.Decision.Action), it.Decision.Reasons[0], front.Dim("("+it.Tests.String()+")"))
				}
				for _, file := range run.ChangedFiles {
					out.Line("  changed: %s", file)
				}
				printFindings(out, run.Findings)
				printSummary(out, run.Summary, id, repo)
			})
		},
	}
}

// printPatch gives a pipe the exact bytes, and a terminal text.
func printPatch(run runs.Shown) error {
	patch, err := run.Patch()
	if err != nil {
		return err
	}
	if front.NewConsole(os.Stdout).Terminal {
		patch = []byte(text.Printable(string(patch)))
	}
	_, err = os.Stdout.Write(patch)
	return err
}

func cleanCommand() *cli.Command {
	return &cli.Command{
		Name: "clean", Category: groupRecords, Usage: "remove leftover worktrees and cached trees", ArgsUsage: "[REPO]",
		Description: "The work in a crashed run's worktree is saved to its patch first. Live runs are left alone.\n\nExample: gateloop clean",
		Flags:       []cli.Flag{front.BoolFlag("all", "delete the records, their patches and the whole cache too"), front.JSONFlag()},
		Action: func(c *cli.Context) error {
			repo, err := front.RepoArg(c, 0)
			if err != nil {
				return err
			}
			done, err := clean.Run(c.Context, repo, c.Bool("all"))
			if err != nil {
				return err
			}
			return front.Report(c, done, func(out *front.Console) {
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
		},
	}
}

func byteSize(n int64) string {
	if n < 1e6 {
		return fmt.Sprintf("%d kB", (n+999)/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}
