package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness"
	"gateloop/harness/record"
	"gateloop/harness/reply"
)

func init() { register(replyCommand) }

func replyCommand() *cli.Command {
	limits := front.LimitFlags()
	limits[0] = front.CountFlag("max-loops", "give the agent `N` more iterations", "as many as at the start")
	return &cli.Command{
		Name: "reply", Category: groupRecords, Usage: "answer a run's question, ask for more, or say what is wrong", ArgsUsage: "ID TEXT [REPO]",
		Description: "The agent goes on from its patch, and the whole is judged against the task and every reply. A live run gets the reply at its next step.\n\n" +
			`Example: gateloop reply fix-login-timeout-bug "also log each timeout"`,
		Flags: slices.Concat(front.ExecutorFlags(), front.ExaminerFlags(), limits, []cli.Flag{
			front.BoolFlag("apply", "apply what is new, if it is finalized"),
			front.BoolFlag("keep-exam", "judge by the exam that the run has, and have none written anew"), checkAgainFlag(), front.JSONFlag(),
		}),
		Action: func(c *cli.Context) error {
			repo, err := front.RepoArg(c, 2)
			if err != nil {
				return fmt.Errorf("%w; put a reply of several words in quotes", err)
			}
			req := reply.Request{Repo: repo, ID: c.Args().First(), Options: front.Options(c), Apply: c.Bool("apply"), KeepExam: c.Bool("keep-exam")}
			if req.Text, err = front.ReadText(c.Args().Get(1), "reply"); err != nil {
				return err
			}
			err = drive(c, &repo, func(p harness.Progress) (*record.Summary, error) { return reply.Send(c.Context, req, p) })
			if !errors.Is(err, reply.ErrPosted) {
				return err
			}
			posted := struct {
				TaskID string        `json:"taskId"`
				Status record.Status `json:"status"`
			}{req.ID, record.Running}
			return front.Report(c, posted, nil, func(out *front.Console) { out.Line("%s is running, and gets your reply at its next step.", req.ID) })
		},
	}
}
