package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"gateloop/evidence"
	"gateloop/harness"
	"gateloop/harness/prepare"
	"gateloop/trace/text"
)

func init() { register(retrieveCommand, planCommand, packCommand, prepareRunCommand) }

func retrieveCommand() *cli.Command {
	return &cli.Command{
		Name: "retrieve", Category: groupContext, Usage: "list the files that a task is about, and say why", ArgsUsage: "TASK [REPO]",
		Description: `Example: gateloop retrieve "session expires too early" --top-k 5`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "top-k", Aliases: []string{"k"}, Usage: "list at most `N` files", Value: prepare.DefaultTopK, Base: 10},
			listFlag("changed", "favour `FILE`, which has been edited for the task, and its neighbours"),
			boolFlag("include-tests", "list tests too"),
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			task, repo, err := taskArgs(c)
			if err != nil {
				return err
			}
			found, err := prepare.Retrieve(c.Context, prepare.Search{
				Task: task, Repo: repo, TopK: c.Int("top-k"), Changed: c.StringSlice("changed"), IncludeTests: c.Bool("include-tests"),
			})
			if err != nil {
				return err
			}
			return report(c, found, func(out *console) {
				if len(found.Hits) == 0 {
					out.line("No file matches the task. Name a file, a symbol or an error message in it.")
				}
				for _, h := range found.Hits {
					out.line("%4.0f%%  %s", 100*h.Score, bold(h.Path))
					out.line("       %s", dim(h.Reason))
				}
			})
		},
	}
}

func planCommand() *cli.Command {
	return contextCommand("plan", "say where to look, what to run and what may go wrong", prepare.Plan, func(out *console, p *prepare.Context) {
		fmt.Fprint(out.w, p.PlanPage())
	})
}

func packCommand() *cli.Command {
	return contextCommand("pack", "write a prompt with the code that a task needs", prepare.Pack, showWritten)
}

func prepareRunCommand() *cli.Command {
	run := func(ctx context.Context, req prepare.Request) (*prepare.Context, error) {
		return prepare.Run(ctx, req, harness.Retire)
	}
	return contextCommand("run", "write a task's plan and pack, and open its trace; no agent starts", run, func(out *console, p *prepare.Context) {
		showWritten(out, p)
		out.line("Trace: %s", bold(p.TraceID))
		out.line("After the edits: gateloop policy --trace %s", p.TraceID)
	})
}

func showWritten(out *console, p *prepare.Context) {
	out.line("Packed %s in %d of %s:", text.Count(len(p.Files), "file"), p.Tokens, text.Count(p.Budget, "token"))
	for _, path := range p.Artifacts {
		out.line("  %s", path)
	}
}

func contextCommand(name, usage string, do func(context.Context, prepare.Request) (*prepare.Context, error), show func(*console, *prepare.Context)) *cli.Command {
	shaping := slices.DeleteFunc(gateFlags(), func(f cli.Flag) bool { return !slices.Contains([]string{"check", "allow", "deny"}, f.Names()[0]) })
	return &cli.Command{
		Name: name, Category: groupContext, Usage: usage, ArgsUsage: "TASK [REPO]",
		Description: "Example: gateloop " + name + ` "fix login timeout bug" --type bugfix`,
		Flags:       append(shaping, typeFlag(), tokenBudgetFlag(), stringFlag("id", "the task's `ID` (default: its slug)"), jsonFlag()),
		Action: func(c *cli.Context) error {
			task, repo, err := taskArgs(c)
			if err != nil {
				return err
			}
			p, err := do(c.Context, prepare.Request{Task: task, Repo: repo, ID: c.String("id"), Type: evidence.TaskType(c.String("type")), Options: options(c)})
			if err != nil {
				return err
			}
			return report(c, p, func(out *console) { show(out, p) })
		},
	}
}
