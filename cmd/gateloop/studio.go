package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/executor/proc"
	"gateloop/harness/studio"
)

func init() { register(studioCommand) }

func studioCommand() *cli.Command {
	return &cli.Command{
		Name: "studio", Category: groupRecords, Usage: "build workflows, watch runs and review verdicts in the browser", ArgsUsage: "[REPO]",
		Description: "Runs go on when the page or the studio is closed.\n\nExample: gateloop studio",
		Flags: []cli.Flag{
			front.BoolFlag("no-open", "only print the address"), front.CountFlag("port", "listen on this `PORT` of 127.0.0.1", "a free one"),
		},
		Action: front.Action(func(c *cli.Context, _, dir string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			server, err := studio.Listen(c.Context, dir, program, c.Int("port"))
			if err != nil {
				return err
			}
			fmt.Println(server.Address())
			front.NewConsole(os.Stderr).Line("The studio is at that address, which is as private as your shell. Ctrl-C closes it; runs go on.")
			if !c.Bool("no-open") {
				go openBrowser(server.Ticket())
			}
			return server.Serve(c.Context)
		}),
	}
}

// openBrowser starts $BROWSER or the desktop's own, which then outlives the studio.
func openBrowser(address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	argv, err := proc.Split(cmp.Or(os.Getenv("BROWSER"), opener))
	if err == nil {
		_, err = proc.Output(context.Background(), proc.Spec{Argv: append(argv, address), Stdout: io.Discard})
	}
	if err != nil {
		front.NewConsole(os.Stderr).Line("No browser could be opened, so open the address yourself: %s", err)
	}
}
