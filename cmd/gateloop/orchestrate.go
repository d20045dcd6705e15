package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness"
	"gateloop/harness/jobs"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/setup"
)

func init() { register(orchestrateCommand, opencodeCommand, agentCommand, resumeCommand, demoCommand) }

// loopCommand returns a command that runs the gated loop, on a request that adjust may change.
func loopCommand(name, usage, example string, adjust func(*harness.Request) error) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: "TASK [REPO]", Description: "Example: " + example, Flags: front.OrchestrateFlags(),
		Action: func(c *cli.Context) (err error) {
			req := front.Job(c)
			if req.Task, req.Repo, err = front.TaskArgs(c); err != nil {
				return err
			}
			if err := adjust(&req.Request); err != nil {
				return err
			}
			if err := req.CheckScript(); err != nil { // adjust may have chosen the executor
				return err
			}
			return drive(c, req.Repo, func(p harness.Progress) (*record.Summary, error) {
				if req.Attempts != 0 && req.Attempts != 1 || req.Executors != nil {
					return jobs.Compete(c.Context, req, p)
				}
				return loop.Orchestrate(c.Context, req.Request, p)
			})
		},
	}
}

func orchestrateCommand() *cli.Command {
	command := loopCommand("orchestrate", "take an agent through the gated loop",
		`gateloop orchestrate "fix login timeout bug" . --executor claude-code`, func(*harness.Request) error { return nil })
	command.Category = groupAgents
	return command
}

func opencodeCommand() *cli.Command {
	run := loopCommand("run", "orchestrate, with OpenCode", `gateloop opencode run "fix login timeout bug"`, func(r *harness.Request) error {
		r.Executor = cmp.Or(r.Executor, "opencode")
		return nil
	})
	return &cli.Command{Name: "opencode", Category: groupAgents, Usage: "`opencode run`: " + run.Usage, Subcommands: []*cli.Command{run}}
}

func agentCommand() *cli.Command {
	run := loopCommand("run", "orchestrate, for one iteration", `gateloop agent run "fix login timeout bug" --executor-command "my-agent {prompt}"`, func(r *harness.Request) error {
		if r.MaxLoops != nil && *r.MaxLoops != 1 {
			return errors.New("`agent run` is one iteration; use `orchestrate` for --max-loops")
		}
		r.MaxLoops = new(1)
		return nil
	})
	return &cli.Command{Name: "agent", Category: groupAgents, Usage: "`agent run`: " + run.Usage, Subcommands: []*cli.Command{run}}
}

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name: "resume", Category: groupRecords, Usage: "go on with a run after a stop or a crash", ArgsUsage: "ID [REPO]",
		Description: "Higher limits also reopen a run that has spent its own.\n\nExample: gateloop resume fix-login-timeout-bug --max-loops 5",
		Flags:       slices.Concat(front.ExecutorFlags(), front.LimitFlags(), []cli.Flag{checkAgainFlag(), front.JSONFlag()}),
		Action: func(c *cli.Context) error {
			id, repo, err := front.NameArgs(c)
			if err != nil {
				return err
			}
			return drive(c, repo, func(p harness.Progress) (*record.Summary, error) {
				return jobs.Resume(c.Context, repo, id, front.Options(c), p)
			})
		},
	}
}

func demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Category: groupSetUp, Usage: "create a small buggy repository, and orchestrate it with the mock", ArgsUsage: "[DIR]",
		Description: "Example: gateloop demo",
		Flags:       []cli.Flag{front.BoolFlag("workflow", "create one with no tests instead, and run the workflow "+setup.DemoWorkflow), front.JSONFlag()},
		Action: func(c *cli.Context) error {
			if _, err := front.RepoArg(c, 0); err != nil {
				return err
			}
			if c.Bool("workflow") {
				return demoWorkflow(c)
			}
			dir, err := setup.Demo(c.Context, setup.BuggyDemo, c.Args().First())
			if err != nil {
				return err
			}
			front.NewConsole(os.Stderr).Line("A scripted agent will try to %s in %s.", setup.DemoTask, dir)
			req := harness.Request{Task: setup.DemoTask, Repo: dir}
			return drive(c, dir, func(p harness.Progress) (*record.Summary, error) { return loop.Orchestrate(c.Context, req, p) })
		},
	}
}

// drive runs a loop with live progress, and reports its ending.
func drive(c *cli.Context, repo string, loop func(harness.Progress) (*record.Summary, error)) error {
	return driveIn(c, func(p harness.Progress) (*record.Summary, string, error) {
		sum, err := loop(p)
		return sum, repo, err
	})
}

// driveIn is drive for a loop that finds its own repository.
func driveIn(c *cli.Context, loop func(harness.Progress) (sum *record.Summary, repo string, err error)) error {
	progress := newProgress(os.Stderr)
	progress.verbose = c.Bool("verbose")
	sum, repo, err := loop(progress.note)
	progress.stop()
	if sum == nil {
		return err
	}
	if printErr := front.Report(c, sum, func(out *front.Console) { printSummary(out, sum, sum.TaskID, repo) }); err == nil {
		err = printErr
	}
	switch {
	case err != nil:
		return front.Unfinished(fmt.Errorf("%s: %w", sum.TaskID, err))
	case !sum.Finalized():
		return front.ErrNo
	}
	return nil
}
