package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"gateloop/harness/survey"
	"gateloop/trace/text"
)

func init() { register(testsCommand, impactCommand) }

func surveyFlags() []cli.Flag {
	return []cli.Flag{
		greedyFlag{&cli.StringSliceFlag{Name: "for", Usage: "take each `PATH` as changed, in place of the change", KeepSpace: true}},
		boolFlag("diff", "take the change against the base: the default, and with --for an addition"),
		baseFlag(), jsonFlag(),
	}
}

func surveyRequest(c *cli.Context) (survey.Request, error) {
	repo, err := repoArg(c, 0)
	return survey.Request{Repo: repo, Base: c.String("base"), For: c.StringSlice("for"), Diff: c.Bool("diff")}, err
}

func testsCommand() *cli.Command {
	return &cli.Command{
		Name: "tests", Category: groupJudge, Usage: "list the tests that bear on a change, with commands that run them", ArgsUsage: "[REPO]",
		Description: "Example: gateloop tests --for src/login.py src/session.py",
		Flags:       surveyFlags(),
		Action: func(c *cli.Context) error {
			req, err := surveyRequest(c)
			if err != nil {
				return err
			}
			r, err := survey.Tests(c.Context, req)
			if err != nil {
				return err
			}
			return report(c, r, func(out *console) { out.tests(r) })
		},
	}
}

func (c *console) tests(r survey.TestsReport) {
	if len(r.Files) == 0 {
		c.line("Nothing changed against %s. Name files with --for, or another --base.", r.Base)
		return
	}
	c.line("%s for %s.", text.Count(len(r.Tests), "related test file"), text.Count(len(r.Files), "file"))
	for _, test := range r.Tests {
		c.line("  %s  %s", test.Path, dim(test.Reason))
	}
	if r.Partial {
		c.line("The search stopped at its limit, so there may be more.")
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			c.line("\n%s", bold(title))
		}
		for _, line := range lines {
			c.line("  %s", line)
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
		Action: func(c *cli.Context) error {
			req, err := surveyRequest(c)
			if err != nil {
				return err
			}
			r, err := survey.Impact(c.Context, req)
			if err != nil {
				return err
			}
			return report(c, r, func(out *console) { fmt.Fprint(out.w, r.Markdown()) })
		},
	}
}
