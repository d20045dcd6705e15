package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness/schema"
	"gateloop/harness/setup"
	"gateloop/harness/setup/initfiles"
)

func init() { register(initCommand, doctorCommand, schemaCommand) }

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Category: groupSetUp, Usage: "write gateloop.json from what is detected, or connect an agent", ArgsUsage: "[REPO]",
		Description: "Example: gateloop init --for claude-code",
		Flags: []cli.Flag{
			front.ListFlag("for", "instead, add the MCP server and the stop hook to the project config of `AGENT`: "+strings.Join(initfiles.HostNames(), ", ")),
			front.BoolFlag("exam", "have a second agent write tests from each task, which the author never sees"),
			front.BoolFlag("force", "replace the gateloop.json that is there"), front.JSONFlag(),
		},
		Action: front.Action(func(c *cli.Context, _, repo string) error {
			if c.IsSet("for") {
				return connect(c, repo)
			}
			written, err := setup.Init(c.Context, repo, c.Bool("exam"), c.Bool("force"))
			return front.Report(c, written, err, func(out *front.Console) {
				out.Line("Wrote %s.", written.Path)
				for _, check := range written.Checks {
					out.Line("  check: %s", check)
				}
				if len(written.Checks) == 0 {
					out.Line(`No checks were found: name the commands that must pass under "checks".`)
				}
				if !c.Bool("exam") {
					out.Line(`To have each change judged by tests that its author never saw, turn on "exam" there.`)
				}
				out.Line("Next: gateloop doctor")
			})
		}),
	}
}

func connect(c *cli.Context, repo string) error {
	if c.Bool("force") {
		return errors.New("--for replaces nothing, so it takes no --force")
	} else if c.Bool("exam") {
		return errors.New("--for writes no gateloop.json, so it takes no --exam")
	}
	done, err := setup.Connect(c.Context, repo, strings.Split(strings.Join(c.StringSlice("for"), ","), ","))
	return front.Report(c, done, err, func(out *front.Console) {
		for _, agent := range done {
			for _, file := range agent.Changed {
				out.Line("Added Gateloop to %s.", file)
			}
			for _, file := range agent.Unchanged {
				out.Line("%s has Gateloop already.", file)
			}
			out.Line("Next: %s", agent.Next)
		}
		if _, err := exec.LookPath("gateloop"); err != nil {
			out.Line("The agent will run `gateloop`, which is not on your PATH: put it there.")
		}
	})
}

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Category: groupSetUp, Usage: "say what works here: agents, confinement, and the checks in a fresh tree", ArgsUsage: "[REPO]",
		Description: "Example: gateloop doctor", Flags: []cli.Flag{front.JSONFlag()},
		Action: front.Action(func(c *cli.Context, _, repo string) error {
			progress := newProgress(os.Stderr)
			d, err := setup.Doctor(c.Context, repo, progress.note)
			progress.stop()
			err = front.Report(c, d, err, func(out *front.Console) {
				for _, item := range d.Items {
					first, rest, more := strings.Cut(item.Detail, "\n")
					out.Line("%s %s %s", front.Outcome(item.Health).Pad(8), front.Bold(item.Subject).Pad(12), first)
					if more {
						out.Quote("         ", rest, 20)
					}
				}
			})
			return cmp.Or(err, front.NoUnless(d.Healthy))
		}),
	}
}

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name: "schema", Category: groupSetUp, Usage: "print the JSON Schema of a file", ArgsUsage: "NAME",
		Description: "NAME is one of: " + strings.Join(schema.Names(), ", ") + ".\n\nExample: gateloop schema config",
		Action:      func(c *cli.Context) error { return front.Print(schema.Of(strings.Join(c.Args().Slice(), " "))) },
	}
}
