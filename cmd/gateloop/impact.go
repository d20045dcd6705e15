package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/survey"
	"gateloop/internal/text"
)

func init() { register(testsCommand, impactCommand) }

func surveyFlags() []cli.Flag {
	return []cli.Flag{
		front.GreedyFlag{StringSliceFlag: &cli.StringSliceFlag{Name: "for", Usage: "take each `PATH` as changed, in place of the change", KeepSpace: true}},
		front.BoolFlag("diff", "take the change against the base: the default, and with --for an addition"),
		front.BaseFlag(), front.JSONFlag(),
	}
}

func surveyRequest(c *cli.Context, repo string) survey.Request {
	return survey.Request{Repo: repo, Base: c.String("base"), For: c.StringSlice("for"), Diff: c.Bool("diff")}
}

func testsCommand() *cli.Command {
	return &cli.Command{
		Name: "tests", Category: groupJudge, Usage: "list the tests that bear on a change, with commands that run them", ArgsUsage: "[REPO]",
		Description: "Example: gateloop tests --for src/login.py src/session.py",
		Flags:       surveyFlags(),
		Action: front.Action(func(c *cli.Context, _, repo string) error {
			r, err := survey.Tests(c.Context, surveyRequest(c, repo))
			return front.Report(c, r, err, func(out *front.Console) { printTests(out, r) })
		}),
	}
}

func printTests(c *front.Console, r survey.TestsReport) {
	if len(r.Files) == 0 {
		c.Line("Nothing changed against %s. Name files with --for, or another --base.", r.Base)
		return
	}
	c.Line("%s for %s.", text.Count(len(r.Tests), "related test file"), text.Count(len(r.Files), "file"))
	for _, test := range r.Tests {
		c.Line("  %s  %s", test.Path, front.Dim(test.Reason))
	}
	if r.Partial {
		c.Line("The search stopped at its limit, so there may be more.")
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			c.Line("\n%s", front.Bold(title))
		}
		for _, line := range lines {
			c.Line("  %s", line)
		}
	}
	section("Run first, from the repository's root:", r.Commands)
	section("All that must pass:", r.Checks)
}

func impactCommand() *cli.Command {
	return &cli.Command{
		Name: "impact", Category: groupJudge, Usage: "report a change's symbols, dependents, tests and risk, as Markdown", ArgsUsage: "[REPO]",
		Description: "Example: gateloop impact --base main > impact.md",
		Flags:       surveyFlags(),
		Action: front.Action(func(c *cli.Context, _, repo string) error {
			r, err := survey.Impact(c.Context, surveyRequest(c, repo))
			return front.Report(c, r, err, func(out *front.Console) { fmt.Fprint(out.Out, r.Markdown()) })
		}),
	}
}
