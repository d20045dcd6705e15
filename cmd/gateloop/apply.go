package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/apply"
	"gateloop/internal/text"
)

func init() { register(applyCommand) }

func applyCommand() *cli.Command {
	return &cli.Command{
		Name: "apply", Category: groupRecords, Usage: "apply a run's patch, whole or not at all", ArgsUsage: "ID [REPO]",
		Description: "Edits that you have made since are merged in. The checks then run on the merged tree before anything is written.\n" +
			"After a reply, only what is new is applied.\n\n" +
			"Example: gateloop apply fix-login-timeout-bug --branch fix/login",
		Flags: []cli.Flag{
			front.StringFlag("branch", "commit it on the branch of this `NAME`, new or not, and leave the checkout alone"),
			front.BoolFlag("with-exam", "also bring the examiner's tests that the change passed"),
			front.BoolFlag("whole", "apply all of the patch, also what was applied before a reply"),
			front.BoolFlag("force", "apply it although it was neither finalized nor approved, and without checking the merged tree"), front.JSONFlag(),
		},
		Action: front.Action(func(c *cli.Context, id, repo string) error {
			progress := newProgress(os.Stderr)
			o := apply.Options{
				Force: c.Bool("force"), Branch: c.String("branch"), WithExam: c.Bool("with-exam"), Whole: c.Bool("whole"), Progress: progress.note,
			}
			result, err := apply.Run(c.Context, repo, id, o)
			progress.stop()
			return front.Report(c, result, err, func(out *front.Console) {
				switch {
				case result.Extended && result.Commits == 0:
					out.Line("There is nothing to apply: branch %s has all of %s.", result.Branch, id)
				case result.Extended:
					out.Line("Added %s to branch %s, now at %s. Your checkout is as it was.",
						text.Count(result.Commits, "commit"), result.Branch, result.Commit.Short())
				case result.Branch != "":
					out.Line("Made branch %s at %s. Your checkout is as it was.", result.Branch, result.Commit.Short())
				case len(result.Files) == 0:
					out.Line("There is nothing to apply: your checkout has all of %s.", id)
				default:
					out.Line("Applied %s to %s. Nothing is staged or committed.", id, text.Count(len(result.Files), "file"))
				}
				for _, file := range result.Merged {
					out.Line("  merged with your own edits: %s", file)
				}
				out.Notes(result.Notes...)
			})
		}),
	}
}
