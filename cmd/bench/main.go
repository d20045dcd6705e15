// Command bench measures Gateloop. Each benchmark is a subcommand in a file of
// its own, and compares with a baseline taken in the same run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
)

var benchmarks = map[string]struct {
	// run declares its flags, calls bench.start, and then measures.
	run func(*bench)
	// args names its positional arguments, for the usage line.
	args, summary string
}{
	"batch":    {benchBatch, "", "wall time and memory of many runs at once, with agents that only wait"},
	"checks":   {benchChecks, "", "finding checks, a stored base and the check `true`, against `git status`"},
	"commands": {benchCommands, "[REPOSITORY|FILES...]", "every command, cold and warm, on repositories or on generated ones of so many files"},
	"commits":  {benchCommits, "REPO...", "count the real commits that the gate stops"},
	"corpus":   {benchCorpus, "SET...", "score the gate on labelled cheats and honest changes"},
	"exam":     {benchExam, "PATCHES.jsonl TASKS.jsonl EXAMS CLONE", "the verdicts on real agents' patches, without and with recorded exams"},
	"impact":   {benchImpact, "", "what impact and the Hallucination guard add to an iteration, against `git status`"},
	"mcp":      {benchMCP, "", "what warm MCP calls that run no checks take, against `git status`"},
	"overhead": {benchOverhead, "", "what a run and each further iteration cost, against `git status`"},
	"refs":     {benchRefs, "REPO...", "the Hallucination guard on real commits, with and without invented references"},
	"retrieve": {benchRetrieve, "CLONES [TASKS.jsonl]", "how often a file that a fix changed is among the first hits, in clones named OWNER+NAME"},
	"source":   {benchSource, "REPO...", "the source guards on real commits, with no test run"},
	"strength": {benchStrength, "REPO...", "count the real commits with tests that are asked for more of them"},
	"step":     {benchStep, "", "what Gateloop adds to each step of a workflow"},
	"studio":   {benchStudio, "", "how long each view of the studio takes to serve"},
	"wait":     {benchWait, "REPO...", "how long a verdict on a real commit takes, against a plain run of the checks"},
}

// bench is one run of a benchmark.
type bench struct {
	*flag.FlagSet
	ctx context.Context
	// needsArgs says that the benchmark cannot run without a positional argument.
	needsArgs bool
	// dir is a temporary folder. It holds Gateloop's cache, for this process and its children.
	dir string
}

func main() {
	name := append(os.Args, "")[1]
	chosen, ok := benchmarks[name]
	if !ok {
		fmt.Fprintln(os.Stderr, "usage: bench NAME [flags] [arguments]")
		for _, name := range slices.Sorted(maps.Keys(benchmarks)) {
			fmt.Fprintf(os.Stderr, "  %-12s %s\n", name, benchmarks[name].summary)
		}
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	b := &bench{FlagSet: flag.NewFlagSet(name, flag.ExitOnError), ctx: ctx, needsArgs: chosen.args != "" && chosen.args[0] != '['}
	b.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: bench %s [flags] %s\n%s\n", name, chosen.args, chosen.summary)
		b.PrintDefaults()
	}
	defer func() {
		stop()
		_ = os.RemoveAll(b.dir)
		switch cause := recover().(type) {
		case nil:
		case failure:
			fmt.Fprintf(os.Stderr, "bench %s: %v\n", name, cause)
			os.Exit(1)
		default:
			panic(cause)
		}
	}()
	chosen.run(b)
}

// failure ends a benchmark, as t.Fatal ends a test: no figure is worth having after a step that failed.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// count declares a flag that takes a number from 1 up.
func (b *bench) count(name string, value int, usage string) *int {
	b.Func(name, fmt.Sprintf("%s (default %d)", usage, value), func(s string) (err error) {
		if value, err = strconv.Atoi(s); err != nil || value < 1 {
			return errors.New("it must be a whole number, at least 1")
		}
		return nil
	})
	return &value
}

func (b *bench) files(n int) *int  { return b.count("files", n, "files in the generated repository") }
func (b *bench) rounds(n int) *int { return b.count("rounds", n, "warm runs to take the median of") }

// program declares the flag that names the program to measure. Its result returns that one's absolute path.
func (b *bench) program() func() string {
	named := b.String("gateloop", "", "the program to measure (default: build it, in Gateloop's source folder)")
	return func() string {
		if *named == "" {
			*named = filepath.Join(b.dir, "gateloop")
			b.succeed("", "go", "build", "-o", *named, "gateloop/cmd/gateloop")
		}
		return must(filepath.Abs(*named))
	}
}

// start reads the command line, and makes the temporary folder.
func (b *bench) start() {
	_ = b.Parse(os.Args[2:]) // exits on an error
	if b.needsArgs && b.NArg() == 0 {
		b.Usage()
		os.Exit(2)
	}
	b.dir = must(os.MkdirTemp("", "gateloop-bench-"))
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("GOCACHE") == "" {
		check(os.Setenv("GOCACHE", filepath.Join(cache, "go-build"))) // Go's own stays warm
	}
	check(os.Setenv("XDG_CACHE_HOME", filepath.Join(b.dir, "cache")))
	check(os.Setenv("XDG_STATE_HOME", filepath.Join(b.dir, "state")))
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
}
