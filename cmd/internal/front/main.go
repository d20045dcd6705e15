// Package front is what the command lines of gateloop and gateloop-fleet share: flags, arguments, the console and exit codes.
package front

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
	"gateloop/harness/apply"
	"gateloop/harness/runs"
	"gateloop/internal/text"
)

// The exit codes.
const (
	exitNo          = 1
	exitCannotStart = 2
	exitInterrupted = 130
)

// ErrNo ends a command whose report has already said why the gate said no.
var ErrNo = errors.New("the gate said no")

// NoUnless returns nil if the command's report says yes, and else [ErrNo].
func NoUnless(yes bool) error {
	if yes {
		return nil
	}
	return ErrNo
}

// Unfinished marks the error of work that started and could not be brought to its end.
func Unfinished(err error) error { return cutShort{err} }

type cutShort struct{ error }

func (c cutShort) Unwrap() error { return c.error }

// Main runs app on the command line args, with the handling of signals, usage and exit codes that our programs share. It does not return.
func Main(app *cli.App, args []string) {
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

	cli.VersionFlag = &cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true}
	app.Version, app.DisableSliceFlagSeparator = harness.Version(), true
	app.ExitErrHandler, app.OnUsageError, app.Action = func(*cli.Context, error) {}, usageError, needsCommand
	equip(app.Commands)
	err := app.RunContext(ctx, flagsFirst(app, args))
	os.Exit(exitCode(ctx, app.Name, err))
}

// exitCode prints err where it still needs saying, and maps it to an exit code.
func exitCode(ctx context.Context, program string, err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, ErrNo):
		return exitNo
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, program+": interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, program+":", inert.Replace(text.Printable(err.Error())))
	if errors.Is(err, runs.ErrStopped) {
		return exitInterrupted
	}
	if errors.As(err, new(cutShort)) || errors.Is(err, apply.ErrRefused) {
		return exitNo
	}
	return exitCannotStart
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
