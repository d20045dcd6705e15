package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/prepare"
	"gateloop/harness/runs"
	"gateloop/internal/text"
)

func init() { register(retrieveCommand, planCommand, packCommand, prepareRunCommand) }

func retrieveCommand() *cli.Command {
	return &cli.Command{
		Name: "retrieve", Category: groupContext, Usage: "list the files that a task is about, and say why", ArgsUsage: "TASK [REPO]",
		Description: `Example: gateloop retrieve "session expires too early" --top-k 5`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "top-k", Aliases: []string{"k"}, Usage: "list at most `N` files", Value: prepare.DefaultTopK, Base: 10},
			front.ListFlag("changed", "favour `FILE`, which has been edited for the task, and its neighbours"),
			front.BoolFlag("include-tests", "list tests too"),
			front.JSONFlag(),
		},
		Action: front.Action(func(c *cli.Context, task, repo string) error {
			found, err := prepare.Retrieve(c.Context, prepare.Search{
				Task: task, Repo: repo, TopK: c.Int("top-k"), Changed: c.StringSlice("changed"), IncludeTests: c.Bool("include-tests"),
			})
			return front.Report(c, found, err, func(out *front.Console) {
				if len(found.Hits) == 0 {
					out.Line("No file matches the task. Name a file, a symbol or an error message in it.")
				}
				for _, h := range found.Hits {
					out.Line("%4.0f%%  %s", 100*h.Score, front.Bold(h.Path))
					out.Line("       %s", front.Dim(h.Reason))
				}
			})
		}),
	}
}

func planCommand() *cli.Command {
	return contextCommand("plan", "say where to look, what to run and what may go wrong", prepare.Plan, func(out *front.Console, p *prepare.Context) {
		fmt.Fprint(out.Out, p.PlanPage())
	})
}

func packCommand() *cli.Command {
	return contextCommand("pack", "write a prompt with the code that a task needs", prepare.Pack, showWritten)
}

func prepareRunCommand() *cli.Command {
	run := func(ctx context.Context, req prepare.Request) (*prepare.Context, error) {
		return prepare.Run(ctx, req, runs.Retire)
	}
	return contextCommand("run", "write a task's plan and pack, and open its trace; no agent starts", run, func(out *front.Console, p *prepare.Context) {
		showWritten(out, p)
		out.Line("Trace: %s", front.Bold(p.TraceID))
		out.Line("After the edits: gateloop policy --trace %s", p.TraceID)
	})
}

func showWritten(out *front.Console, p *prepare.Context) {
	out.Line("Packed %s in %d of %s:", text.Count(len(p.Files), "file"), p.Tokens, text.Count(p.Budget, "token"))
	for _, path := range p.Artifacts {
		out.Line("  %s", path)
	}
}

// preparer is one of the use cases that build a task's context.
type preparer func(context.Context, prepare.Request) (*prepare.Context, error)

func contextCommand(name, usage string, do preparer, show func(*front.Console, *prepare.Context)) *cli.Command {
	id := front.StringFlag("id", "the task's `ID` (default: its slug)")
	shaping := slices.DeleteFunc(front.GateFlags(), func(f cli.Flag) bool { return !slices.Contains([]string{"check", "allow", "deny"}, f.Names()[0]) })
	return &cli.Command{
		Name: name, Category: groupContext, Usage: usage, ArgsUsage: "TASK [REPO]",
		Description: "Example: gateloop " + name + ` "fix login timeout bug" --type bugfix`,
		Flags:       append(shaping, front.TypeFlag(), front.TokenBudgetFlag(), id, front.JSONFlag()),
		Action: front.Action(func(c *cli.Context, task, repo string) error {
			req := front.Request(c)
			p, err := do(c.Context, prepare.Request{Task: task, Repo: repo, ID: req.ID, Type: req.Type, Options: req.Options})
			return front.Report(c, p, err, func(out *front.Console) { show(out, p) })
		}),
	}
}
