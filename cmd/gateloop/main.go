// Gateloop runs a coding agent in a bounded loop, runs the checks itself, and decides from the evidence.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/urfave/cli/v2"

	"gateloop/harness"
	"gateloop/trace/text"
)

// The exit codes.
const (
	exitNo          = 1
	exitCannotStart = 2
	exitInterrupted = 130
)

// errNo ends a command whose report has already said why the gate said no.
var errNo = errors.New("the gate said no")

// unfinished is the error of work that started and could not be brought to its end.
type unfinished struct{ error }

func main() {
	// Never touched, so never resident: it only spares a short command the collections of a tiny heap.
	ballast := make([]byte, 12<<20)
	defer runtime.KeepAlive(ballast)

	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second signal kills at once
	// A reader that goes away, such as `head`, must not end a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	app := newApp()
	err := app.RunContext(ctx, flagsFirst(app, fromOpenLoop(os.Args)))
	os.Exit(exitCode(ctx, err))
}

// exitCode prints err where it still needs saying, and maps it to an exit code.
func exitCode(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNo):
		return exitNo
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "gateloop: interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, "gateloop:", text.Printable(err.Error()))
	if errors.As(err, new(unfinished)) || errors.Is(err, harness.ErrRefused) {
		return exitNo
	}
	return exitCannotStart
}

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
	cli.VersionFlag = &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}
	app := &cli.App{
		Name:                      "gateloop",
		Usage:                     "a gatekeeper for coding agents",
		Description:               "Start with `gateloop demo`. Exit codes: 0 finalized or passed, 1 the gate said no, 2 could not start, 130 interrupted.",
		Version:                   harness.Version(),
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
		Action:                    needsCommand,
	}
	for _, command := range commands {
		app.Commands = append(app.Commands, command())
	}
	equip(app.Commands)
	return app
}

// equip gives every command the same handling of bad usage.
func equip(list []*cli.Command) {
	for _, c := range list {
		c.HideHelpCommand = true // or a task named "help" would be taken for it
		c.OnUsageError = usageError
		if c.Action == nil {
			c.Action = needsCommand
		}
		equip(c.Subcommands)
	}
}
