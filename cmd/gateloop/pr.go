package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/pr"
)

func init() { register(prCommand) }

func prCommand() *cli.Command {
	return &cli.Command{
		Name: "pr", Category: groupRecords, Usage: "push a run's patch, and open a pull request with its evidence", ArgsUsage: "ID [REPO]",
		Description: "It makes or extends a branch, pushes it with your git, and opens the request with gh or glab.\n" +
			"After a reply, it pushes what is new and updates the open request.\n\n" +
			"Example: gateloop pr fix-login-timeout-bug --draft",
		Flags: []cli.Flag{
			front.StringFlag("branch", "push the branch of this `NAME`, new or not (default: the run's latest, or gateloop/ID)"),
			front.StringFlag("base", "merge into this `BRANCH` (default: the one that the run began on, or the remote's default)"),
			front.StringFlag("remote", "push to the remote of this `NAME` (default: as your git would)"),
			front.StringFlag("forge", "the `KIND` of a host that cannot be told: github or gitlab"),
			front.BoolFlag("draft", "open it as a draft"),
			front.BoolFlag("with-exam", "also bring the examiner's tests that the change passed"),
			front.BoolFlag("with-uncommitted", "also push those of your uncommitted changes that the patch cannot be separated from"),
			front.BoolFlag("dry-run", "print the title, the branch and the body, and change nothing"), front.JSONFlag(),
		},
		Action: front.Action(func(c *cli.Context, id, repo string) error {
			progress := newProgress(os.Stderr)
			o := pr.Options{
				Branch: c.String("branch"), Base: c.String("base"), Remote: c.String("remote"), Forge: c.String("forge"), Draft: c.Bool("draft"),
				WithExam: c.Bool("with-exam"), WithUncommitted: c.Bool("with-uncommitted"), DryRun: c.Bool("dry-run"), Progress: progress.note,
			}
			result, err := pr.Open(c.Context, repo, id, o)
			progress.stop()
			return front.Report(c, result, err, func(out *front.Console) {
				if o.DryRun {
					showPreview(out, result)
					return
				}
				verb := "Opened"
				if result.Updated {
					verb = "Updated"
				}
				out.Line("Pushed %s at %s to %s. Your checkout is as it was.", result.Branch, result.Commit.Short(), result.Remote)
				out.Notes(result.Notes...)
				out.Line("%s the request to merge it into %s: %s", verb, result.Base, result.URL)
			})
		}),
	}
}

func showPreview(out *front.Console, result pr.Result) {
	for _, field := range [][2]string{{"Title: ", result.Title}, {"Branch:", result.Branch}, {"Base:  ", result.Base}, {"Remote:", result.Remote}} {
		if field[1] != "" {
			out.Line("%s %s", field[0], field[1])
		}
	}
	out.Notes(result.Notes...)
	for line := range strings.Lines("\n" + result.Body) { // no foreign text starts a line of it
		out.Line("%s", strings.TrimSuffix(line, "\n"))
	}
}
