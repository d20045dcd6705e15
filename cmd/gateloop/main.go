// Gateloop runs a coding agent in a bounded loop, runs the checks itself, and decides from the evidence.
package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
)

func main() { front.Main(newApp(), fromOpenLoop(os.Args)) }

// The groups of commands in the help, which sorts them by name.
const (
	groupAgents  = "1. Run an agent"
	groupContext = "2. Prepare context"
	groupJudge   = "3. Judge a working tree"
	groupRecords = "4. Work with runs"
	groupSetUp   = "5. Set up"
)

// commands holds what each file of this package registers.
var commands []func() *cli.Command

func register(constructors ...func() *cli.Command) { commands = append(commands, constructors...) }

func newApp() *cli.App {
	app := &cli.App{
		Name:        "gateloop",
		Usage:       "a gatekeeper for coding agents",
		Description: "Start with `gateloop demo`. Exit codes: 0 finalized or passed, 1 the gate said no, 2 could not start, 130 interrupted.",
	}
	for _, command := range commands {
		app.Commands = append(app.Commands, command())
	}
	return app
}
