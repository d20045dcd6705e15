package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/trace"
)

func init() {
	benchmarks["peer"] = benchmark{
		args:    "PEER-COMMAND REPOSITORY...",
		summary: "plan, pack and impact beside another tool with the same commands, cold and warm, each in its own clone",
		setup: func(flags *flag.FlagSet) func(context.Context, []string) error {
			program := flags.String("gateloop", "", "the `PROGRAM` to measure (default: build it)")
			rounds := flags.Int("rounds", 5, "warm runs to take the median of")
			cold := flags.String("cold", "plan,pack,impact", "the `COMMANDS` to measure cold too")
			return func(ctx context.Context, args []string) error {
				if len(args) < 2 {
					return errors.New("give the peer's command, in quotes, and at least one repository")
				}
				return benchPeer(ctx, *program, args[0], args[1:], strings.Split(*cold, ","), max(*rounds, 1))
			}
		},
	}
	benchmarks["growth"] = benchmark{
		summary: "plan, pack and impact on generated repositories of 5,000 and 50,000 files",
		setup: func(flags *flag.FlagSet) func(context.Context, []string) error {
			program := flags.String("gateloop", "", "the `PROGRAM` to measure (default: build it)")
			rounds := flags.Int("rounds", 5, "warm runs to take the median of")
			files := flags.Int("files", 5000, "files in the smaller repository; the larger has ten times as many")
			return func(ctx context.Context, _ []string) error {
				return benchGrowth(ctx, *program, max(*files, 1), max(*rounds, 1))
			}
		},
	}
}

var contextCommands = []string{"plan", "pack", "impact"}

// contextTasks take turns, so that a warm run does not find its own answer cached.
var contextTasks = []string{
	"fix login timeout bug", "wrong error message when the config file is missing", "session cache is not cleared after an update",
	"parser drops the last token of a header", "add an option to limit the size of a request", "sort order of the index is unstable",
}

// subject is a tool in a working tree that has one edit.
type subject struct {
	argv       []string
	dir, cache string
}

// costs returns what a command takes with no cache, if cold is set, and the median of its warm runs.
func (s subject) costs(ctx context.Context, command string, cold bool, rounds int) (first, warm sample, err error) {
	if cold {
		if err := errors.Join(os.RemoveAll(s.cache), os.RemoveAll(filepath.Join(s.dir, trace.ContextDir))); err != nil {
			return first, warm, err
		}
	}
	samples := make([]sample, rounds+1)
	for i := range samples {
		args := []string{command, contextTasks[i%len(contextTasks)], "."}
		if command == "impact" {
			args = []string{command, ".", "--base", "HEAD"}
		}
		if samples[i], err = succeed(ctx, s.dir, slices.Concat(s.argv, args)...); err != nil {
			return first, warm, err
		}
	}
	return samples[0], median(samples[1:]), nil
}

// editLatest adds a line to the source file that the latest commits changed last, for impact to have a change.
func editLatest(ctx context.Context, dir string) error {
	log, err := proc.Output(ctx, proc.Spec{Dir: dir, Argv: []string{"git", "log", "-200", "--name-only", "--format="}})
	if err != nil {
		return err
	}
	for _, name := range strings.Split(string(log), "\n") {
		comment := map[string]string{".py": "#", ".go": "//", ".ts": "//", ".js": "//", ".rs": "//", ".java": "//"}[filepath.Ext(name)]
		if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil && comment != "" && paths.IsSource(name) {
			return os.WriteFile(filepath.Join(dir, name), append(content, comment+" edited\n"...), 0o644)
		}
	}
	return fmt.Errorf("the latest commits of %s change no source file", dir)
}

func benchPeer(ctx context.Context, program, peerCommand string, repos, cold []string, rounds int) error {
	peer, err := proc.Split(peerCommand)
	if err != nil {
		return err
	}
	w, err := newWorkspace()
	if err != nil {
		return err
	}
	defer w.remove()
	if program, err = w.gateloop(ctx, program); err != nil {
		return err
	}
	printMachine()
	printPairHeading("gateloop", "peer", "peer / gateloop")
	for n, repo := range repos {
		var tools [2]subject
		for i, argv := range [][]string{{program}, peer} {
			tools[i] = subject{argv, filepath.Join(w.dir, fmt.Sprint("clone-", n, "-", i)), os.Getenv("XDG_CACHE_HOME")}
			if _, err := succeed(ctx, "", "git", "clone", "-q", repo, tools[i].dir); err != nil {
				return err
			}
			if err := editLatest(ctx, tools[i].dir); err != nil {
				return err
			}
		}
		tools[1].cache = "" // the peer's lies in the clone
		for _, command := range contextCommands {
			var first, warm [2]sample
			for i, tool := range tools {
				if first[i], warm[i], err = tool.costs(ctx, command, slices.Contains(cold, command), rounds); err != nil {
					return err
				}
			}
			if slices.Contains(cold, command) {
				printPair(filepath.Base(repo)+" "+command+" cold", first)
			}
			printPair(filepath.Base(repo)+" "+command+" warm", warm)
		}
	}
	return nil
}

func printPairHeading(first, second, ratio string) {
	const units = " wall ms  CPU ms      MB"
	fmt.Printf("%28s%24s%24s%21s\n%28s%s%s%7s%7s%7s\n", "", first, second, ratio, "", units, units, "wall", "CPU", "MB")
}

// printPair prints two samples, and the second over the first.
func printPair(label string, pair [2]sample) {
	fmt.Printf("%-28s", label)
	for _, s := range pair {
		fmt.Printf("%8.0f%8.0f%8.0f", milliseconds(s.wall), milliseconds(s.cpu), s.peakMB)
	}
	a, b := pair[0], pair[1]
	fmt.Printf("%7.1f%7.1f%7.1f\n", float64(b.wall)/float64(a.wall), float64(b.cpu)/float64(a.cpu), b.peakMB/a.peakMB)
}

func benchGrowth(ctx context.Context, program string, files, rounds int) error {
	w, err := newWorkspace()
	if err != nil {
		return err
	}
	defer w.remove()
	if program, err = w.gateloop(ctx, program); err != nil {
		return err
	}
	var sizes [2]subject
	for i, n := range []int{files, 10 * files} {
		dir, err := w.generate(ctx, n)
		if err == nil {
			err = editLatest(ctx, dir)
		}
		if err != nil {
			return err
		}
		sizes[i] = subject{[]string{program}, dir, os.Getenv("XDG_CACHE_HOME")}
	}
	printMachine()
	printPairHeading(fmt.Sprint(files, " files"), fmt.Sprint(10*files, " files"), "growth")
	for _, command := range contextCommands {
		var first, warm [2]sample
		for i, size := range sizes {
			if first[i], warm[i], err = size.costs(ctx, command, true, rounds); err != nil {
				return err
			}
		}
		printPair(command+" cold", first)
		printPair(command+" warm", warm)
	}
	return nil
}
