package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"gateloop/evidence"
	"gateloop/harness"
	"gateloop/harness/record"
	"gateloop/harness/setup"
)

func init() { register(orchestrateCommand, opencodeCommand, agentCommand, resumeCommand, demoCommand) }

func orchestrateFlags() []cli.Flag {
	return slices.Concat(executorFlags(), limitFlags(), gateFlags(), []cli.Flag{
		checkpointFlag(), typeFlag(), tokenBudgetFlag(),
		stringFlag("base", "judge all that has changed since the merge base of `REF`, not the agent's edits alone"),
		stringFlag("opencode-transcript", "merge the events of this session `FILE` into the record"),
		stringFlag("id", "the run's `ID` (default: the task's slug)"),
		countFlag("attempts", "run `N` attempts side by side, and keep the best; several --executor flags take turns", 1),
		boolFlag("apply", "apply the patch if it is finalized"),
		jsonFlag(),
	})
}

// request reads the flags of orchestrateFlags.
func request(c *cli.Context) harness.Request {
	return harness.Request{
		ID: c.String("id"), Type: evidence.TaskType(c.String("type")), Base: c.String("base"),
		Transcript: c.String("opencode-transcript"), Apply: c.Bool("apply"), Options: options(c),
	}
}

// job adds the attempts to request.
func job(c *cli.Context) harness.Job {
	j := harness.Job{Request: request(c), Attempts: c.Int("attempts")}.WithExecutors(c.StringSlice("executor"))
	if c.IsSet("attempts") && j.Attempts == 0 {
		j.Attempts = -1
	}
	return j
}

// loopCommand returns a command that runs the gated loop, on a request that adjust may change.
func loopCommand(name, usage, example string, adjust func(*harness.Request) error) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: "TASK [REPO]", Description: "Example: " + example, Flags: orchestrateFlags(),
		Action: func(c *cli.Context) (err error) {
			req := job(c)
			if req.Task, req.Repo, err = taskArgs(c); err != nil {
				return err
			}
			if err := adjust(&req.Request); err != nil {
				return err
			}
			return drive(c, req.Repo, func(p harness.Progress) (*record.Summary, error) {
				if req.Attempts != 0 && req.Attempts != 1 || req.Executors != nil {
					return harness.Compete(c.Context, req, p)
				}
				return harness.Orchestrate(c.Context, req.Request, p)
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
		Flags:       slices.Concat(executorFlags(), limitFlags(), []cli.Flag{jsonFlag()}),
		Action: func(c *cli.Context) error {
			id, repo, err := nameArgs(c)
			if err != nil {
				return err
			}
			return drive(c, repo, func(p harness.Progress) (*record.Summary, error) {
				return harness.Resume(c.Context, repo, id, options(c), p)
			})
		},
	}
}

func demoCommand() *cli.Command {
	return &cli.Command{
		Name: "demo", Category: groupSetUp, Usage: "create a small buggy repository, and orchestrate it with the mock", ArgsUsage: "[DIR]",
		Description: "Example: gateloop demo",
		Flags:       []cli.Flag{boolFlag("workflow", "create one with no tests instead, and run the workflow "+setup.DemoWorkflow), jsonFlag()},
		Action: func(c *cli.Context) error {
			if _, err := repoArg(c, 0); err != nil {
				return err
			}
			if c.Bool("workflow") {
				return demoWorkflow(c)
			}
			dir, err := setup.Demo(c.Context, setup.BuggyDemo, c.Args().First())
			if err != nil {
				return err
			}
			newConsole(os.Stderr).line("A scripted agent will try to %s in %s.", setup.DemoTask, dir)
			req := harness.Request{Task: setup.DemoTask, Repo: dir}
			return drive(c, dir, func(p harness.Progress) (*record.Summary, error) { return harness.Orchestrate(c.Context, req, p) })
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
	if printErr := report(c, sum, func(out *console) { out.summary(sum, sum.TaskID, repo) }); err == nil {
		err = printErr
	}
	switch {
	case err != nil:
		return unfinished{fmt.Errorf("%s: %w", sum.TaskID, err)}
	case !sum.Finalized():
		return errNo
	}
	return nil
}
