// Command bench measures Gateloop. Each benchmark is a subcommand in a file of
// its own, and compares with a baseline taken in the same run.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
)

// benchmark is one subcommand.
type benchmark struct {
	// args names its positional arguments, for the usage line.
	args    string
	summary string
	// setup declares its flags, and returns what runs once they are parsed.
	setup func(flags *flag.FlagSet) action
}

// action runs a benchmark on its positional arguments, in a workspace that is removed afterwards.
type action func(ctx context.Context, w workspace, args []string) error

func (a action) run(ctx context.Context, args []string) error {
	w, err := newWorkspace()
	if err != nil {
		return err
	}
	defer w.remove()
	return a(ctx, w, args)
}

func programFlag(flags *flag.FlagSet) *string {
	return flags.String("gateloop", "", "the program to measure (default: build it)")
}

func filesFlag(flags *flag.FlagSet, byDefault int) *int {
	return flags.Int("files", byDefault, "files in the generated repository")
}

// benchmarks is filled in by each benchmark's init function.
var benchmarks = map[string]benchmark{}

func main() {
	var name string
	if len(os.Args) > 1 {
		name = os.Args[1]
	}
	b, ok := benchmarks[name]
	if !ok {
		fmt.Fprintln(os.Stderr, "usage: bench NAME [flags] [arguments]")
		for _, name := range slices.Sorted(maps.Keys(benchmarks)) {
			fmt.Fprintf(os.Stderr, "  %-12s %s\n", name, benchmarks[name].summary)
		}
		os.Exit(2)
	}
	flags := flag.NewFlagSet(name, flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: bench %s [flags] %s\n%s\n", name, b.args, b.summary)
		flags.PrintDefaults()
	}
	chosen := b.setup(flags)
	_ = flags.Parse(os.Args[2:]) // exits on an error

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := chosen.run(ctx, flags.Args())
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench %s: %v\n", name, err)
		os.Exit(1)
	}
}
