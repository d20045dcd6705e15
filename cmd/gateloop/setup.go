package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/harness/schema"
	"gateloop/harness/setup"
)

func init() { register(initCommand, doctorCommand, schemaCommand) }

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Category: groupSetUp, Usage: "write gateloop.json from what is detected, or connect an agent", ArgsUsage: "[REPO]",
		Description: "Example: gateloop init --for claude-code",
		Flags: []cli.Flag{
			listFlag("for", "instead, add the MCP server and the stop hook to the project config of `AGENT`: "+strings.Join(setup.Hosts(), ", ")),
			boolFlag("force", "replace the gateloop.json that is there"), jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			repo, err := repoArg(c, 0)
			if err != nil {
				return err
			}
			if c.IsSet("for") {
				return connect(c, repo)
			}
			written, err := setup.Init(c.Context, repo, c.Bool("force"))
			if err != nil {
				return err
			}
			return report(c, written, func(out *console) {
				out.line("Wrote %s.", written.Path)
				for _, check := range written.Checks {
					out.line("  check: %s", check)
				}
				if len(written.Checks) == 0 {
					out.line(`No checks were found: name the commands that must pass under "checks".`)
				}
				out.line("Next: gateloop doctor")
			})
		},
	}
}

func connect(c *cli.Context, repo string) error {
	if c.Bool("force") {
		return errors.New("--for replaces nothing, so it takes no --force")
	}
	done, err := setup.Connect(c.Context, repo, strings.Split(strings.Join(c.StringSlice("for"), ","), ","))
	if err != nil {
		return err
	}
	return report(c, done, func(out *console) {
		for _, agent := range done {
			for _, file := range agent.Changed {
				out.line("Added Gateloop to %s.", file)
			}
			for _, file := range agent.Unchanged {
				out.line("%s has Gateloop already.", file)
			}
			out.line("Next: %s", agent.Next)
		}
		if _, err := exec.LookPath("gateloop"); err != nil {
			out.line("The agent will run `gateloop`, which is not on your PATH: put it there.")
		}
	})
}

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Category: groupSetUp, Usage: "say what works here: agents, confinement, and the checks in a fresh tree", ArgsUsage: "[REPO]",
		Description: "Example: gateloop doctor", Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			repo, err := repoArg(c, 0)
			if err != nil {
				return err
			}
			d, err := setup.Doctor(c.Context, repo)
			if err != nil {
				return err
			}
			err = report(c, d, func(out *console) {
				for _, item := range d.Items {
					first, rest, more := strings.Cut(item.Detail, "\n")
					out.line("%s %s %s", outcome(item.Health).pad(8), bold(item.Subject).pad(12), first)
					if more {
						out.quote("         ", rest, 20)
					}
				}
			})
			if err == nil && !d.Healthy {
				return errNo
			}
			return err
		},
	}
}

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name: "schema", Category: groupSetUp, Usage: "print the JSON Schema of a file", ArgsUsage: "NAME",
		Description: "NAME is one of: " + strings.Join(schema.Names(), ", ") + ".\n\nExample: gateloop schema config",
		Action: func(c *cli.Context) error {
			data, err := schema.Of(strings.Join(c.Args().Slice(), " "))
			if err == nil {
				_, err = os.Stdout.Write(data)
			}
			return err
		},
	}
}
