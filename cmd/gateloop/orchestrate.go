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
		Action: front.Action(func(c *cli.Context, task, repo string) error {
			req := front.Job(c)
			req.Task, req.Repo = task, repo
			if err := adjust(&req.Request); err != nil {
				return err
			}
			if err := req.CheckScript(); err != nil { // adjust may have chosen the executor
				return err
			}
			return drive(c, &repo, func(p harness.Progress) (*record.Summary, error) {
				if req.Attempts != 0 && req.Attempts != 1 || req.Executors != nil {
					return jobs.Compete(c.Context, req, p)
				}
				return loop.Orchestrate(c.Context, req.Request, p)
			})
		}),
	}
}

func orchestrateCommand() *cli.Command {
	command := loopCommand("orchestrate", "take an agent through the gated loop",
		`gateloop orchestrate "fix login timeout bug" . --executor claude-code --exam`, func(*harness.Request) error { return nil })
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
	const example = `gateloop agent run "fix login timeout bug" --executor-command "my-agent {prompt}"`
	run := loopCommand("run", "orchestrate, for one iteration", example, func(r *harness.Request) error {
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
		Flags: slices.Concat(front.ExecutorFlags(), front.ExaminerFlags(), front.LimitFlags(), []cli.Flag{
			front.ListFlag("drop-test", "judge the work again without the exam's failing test of this `NAME`"), checkAgainFlag(), front.JSONFlag(),
		}),
		Action: front.Action(func(c *cli.Context, id, repo string) error {
			return drive(c, &repo, func(p harness.Progress) (*record.Summary, error) {
				return jobs.Resume(c.Context, repo, id, front.Options(c), p, c.StringSlice("drop-test")...)
			})
		}),
	}
}

func demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Category: groupSetUp, Usage: "create a small buggy repository, and orchestrate it with the mock", ArgsUsage: "[DIR]",
		Description: "Example: gateloop demo",
		Flags:       []cli.Flag{front.BoolFlag("workflow", "create one with no tests instead, and run the workflow "+setup.DemoWorkflow), front.JSONFlag()},
		Action: front.Action(func(c *cli.Context, _, _ string) error {
			demo, intro := setup.BuggyDemo, "A scripted agent will try to "+setup.DemoTask
			if c.Bool("workflow") {
				demo, intro = setup.UntestedDemo, "Scripted agents will run the workflow "+setup.DemoWorkflow
			}
			dir, err := setup.Demo(c.Context, demo, c.Args().First())
			if err != nil {
				return err
			}
			front.NewConsole(os.Stderr).Line("%s in %s.", intro, dir)
			return drive(c, &dir, func(p harness.Progress) (sum *record.Summary, err error) {
				if !c.Bool("workflow") {
					return loop.Orchestrate(c.Context, setup.DemoRequest(dir), p)
				}
				sum, dir, err = loop.RunWorkflow(c.Context, loop.Request{Request: harness.Request{Repo: dir}, Workflow: setup.DemoWorkflow}, p)
				return sum, err
			})
		}),
	}
}

// drive calls run with live progress, and reports its ending. repo is the folder that the report's commands name, which run may set.
func drive(c *cli.Context, repo *string, run func(harness.Progress) (*record.Summary, error)) error {
	progress := newProgress(os.Stderr)
	progress.verbose = c.Bool("verbose")
	sum, err := run(progress.note)
	progress.stop()
	if sum == nil {
		return err
	}
	if err = cmp.Or(err, reportRun(c, sum, nil, sum.TaskID, *repo)); err != nil {
		return front.Unfinished(fmt.Errorf("%s: %w", sum.TaskID, err))
	}
	return front.NoUnless(sum.Finalized())
}

// reportRun is [front.Report] for a run's summary.
func reportRun(c *cli.Context, sum *record.Summary, err error, name, repo string) error {
	return front.Report(c, sum, err, func(out *front.Console) { printSummary(out, sum, name, repo) })
}
