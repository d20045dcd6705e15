package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/trace"
)

func init() {
	benchmarks["commands"] = benchmark{
		args:    "REPOSITORY|FILES...",
		summary: "every command, cold and warm, on repositories or on generated ones of so many files, beside `git status` and a peer",
		setup: func(flags *flag.FlagSet) action {
			b := commandBench{first: map[string]sample{}}
			flags.StringVar(&b.program, "gateloop", "", "the `PROGRAM` to measure (default: build it)")
			flags.IntVar(&b.rounds, "rounds", 3, "warm runs to take the median of")
			flags.IntVar(&b.lines, "lines", 1, "the size of the change in the working tree, in added lines")
			peer := flags.String("peer", "", "another tool's `COMMAND`, to run beside those that it shares")
			only := flags.String("only", "", "measure only the commands that match this `REGEXP`")
			cold := flags.String("cold", ".", "measure cold too the commands that match this `REGEXP`")
			return func(ctx context.Context, w workspace, args []string) (err error) {
				if *peer != "" {
					b.peer, err = proc.Split(*peer)
				}
				var onlyErr, coldErr error
				b.only, onlyErr = regexp.Compile(*only)
				b.cold, coldErr = regexp.Compile(*cold)
				if err = errors.Join(err, onlyErr, coldErr); err != nil {
					return err
				}
				if len(args) == 0 {
					args = []string{"10", "2000", "50000"}
				}
				return b.run(ctx, w, args)
			}
		},
	}
}

// command is one command line. TASK stands for a task that differs from run to run.
type command struct {
	args string
	// ours holds the flags that a peer does not take. shared says that it has the command at all.
	ours   string
	shared bool
	// onRecord commands need the run that orchestrate left, so they are never cold.
	onRecord bool
}

var everyCommand = []command{
	{args: "--version", shared: true, onRecord: true},
	{args: "retrieve TASK .", shared: true},
	{args: "plan TASK .", shared: true},
	{args: "pack TASK .", shared: true},
	{args: "run TASK .", shared: true},
	{args: "tests . --diff --base HEAD", shared: true},
	{args: "impact . --base HEAD", shared: true},
	{args: "verify --diff . --base HEAD", ours: "--check true", shared: true},
	{args: "policy . --base HEAD", ours: "--check true", shared: true},
	{args: "loop TASK . --base HEAD", ours: "--check true", shared: true},
	{args: "orchestrate TASK . --executor mock --max-loops 1 --checkpoint git-worktree --base HEAD", ours: "--check true --id bench", shared: true},
	{args: "runs", onRecord: true},
	{args: "show bench", onRecord: true},
	{args: "show bench --html", onRecord: true},
	{args: "audit bench", onRecord: true},
	{args: "apply bench --force", onRecord: true},
	{args: "workflow list", onRecord: true},
	{args: "init --force", onRecord: true},
	{args: "clean", onRecord: true},
}

// contextTasks take turns, so that a warm run does not find its own answer cached.
var contextTasks = []string{
	"fix login timeout bug", "wrong error message when the config file is missing", "session cache is not cleared after an update",
	"parser drops the last token of a header", "add an option to limit the size of a request", "sort order of the index is unstable",
}

type commandBench struct {
	program       string
	peer          []string
	rounds, lines int
	only, cold    *regexp.Regexp
	// first holds each row's cost on the first repository, to show growth against.
	first map[string]sample
}

func (b commandBench) run(ctx context.Context, w workspace, repos []string) (err error) {
	if b.program, err = w.gateloop(ctx, b.program); err != nil {
		return err
	}
	printMachine()
	for _, repo := range repos {
		if files, notNumber := strconv.Atoi(repo); notNumber == nil {
			if repo, err = w.generate(ctx, files); err != nil {
				return err
			}
		}
		if err := b.repository(ctx, w, repo); err != nil {
			return err
		}
	}
	return nil
}

// clone gives a tool a working tree of its own, with the change in it.
func (b commandBench) clone(ctx context.Context, repo, dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if _, err := succeed(ctx, "", "git", "clone", "-q", repo, dir); err != nil {
		return err
	}
	if err := editLatest(ctx, dir); err != nil {
		return err
	}
	const perFile = 500
	for file := range b.lines / perFile {
		var source []byte
		for n := range perFile / 2 {
			source = fmt.Appendf(source, "def scale_%d_%d(count):\n    return count * %[2]d\n", file, n)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("added_%d.py", file)), source, 0o644); err != nil {
			return err
		}
	}
	// Git reads again every file that is as new as its index.
	_, err := succeed(ctx, dir, "sh", "-c", "sleep 1; git status")
	return err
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

func (b commandBench) repository(ctx context.Context, w workspace, repo string) error {
	ours, theirs := filepath.Join(w.dir, "ours"), filepath.Join(w.dir, "theirs")
	if err := b.clone(ctx, repo, ours); err != nil {
		return err
	}
	if b.peer != nil {
		if err := b.clone(ctx, repo, theirs); err != nil {
			return err
		}
	}
	_, status, err := b.costs(ctx, ours, []string{"git", "status", "--porcelain"}, nil)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s, %d changed lines; git status takes %.1f ms\n%-22s %8s %8s %6s %9s %7s %9s %9s %8s %7s\n", filepath.Base(repo), b.lines, milliseconds(status.wall),
		"", "wall ms", "CPU ms", "MB", "/ status", "growth", "peer ms", "peer CPU", "peer MB", "faster")
	for _, c := range everyCommand {
		args := strings.Fields(c.args)
		name := args[0]
		if slices.Contains(args, "--html") {
			name += " --html"
		}
		if !b.only.MatchString(name) {
			continue
		}
		cold := !c.onRecord && b.cold.MatchString(name)
		caches := func(dirs ...string) []string { return map[bool][]string{true: dirs}[cold] }
		var first, warm [2]sample
		first[0], warm[0], err = b.costs(ctx, ours, slices.Concat([]string{b.program}, args, strings.Fields(c.ours)), caches(filepath.Join(ours, trace.ContextDir), os.Getenv("XDG_CACHE_HOME")))
		if err == nil && c.shared && b.peer != nil {
			first[1], warm[1], err = b.costs(ctx, theirs, slices.Concat(b.peer, args), caches(filepath.Join(theirs, trace.ContextDir)))
		}
		if err != nil {
			return err
		}
		if cold {
			b.print(name+", cold", first, status)
		}
		b.print(name, warm, status)
	}
	return nil
}

// costs removes the caches, and returns the first run of argv and the median of those after it. A gate's "no" is a result too.
func (b commandBench) costs(ctx context.Context, dir string, argv, caches []string) (first, warm sample, err error) {
	for _, cache := range caches {
		if err := os.RemoveAll(cache); err != nil {
			return first, warm, err
		}
	}
	samples := make([]sample, 1+max(b.rounds, 1))
	for i := range samples {
		line := slices.Clone(argv)
		if at := slices.Index(line, "TASK"); at >= 0 {
			line[at] = contextTasks[i%len(contextTasks)]
		}
		if samples[i], err = measure(ctx, dir, line...); err != nil {
			return first, warm, err
		}
		if s := samples[i]; s.exitCode > 1 || strings.Contains(s.output, "error: unknown") {
			return first, warm, fmt.Errorf("%s exited with code %d:\n%s", proc.Join(line), s.exitCode, s.output)
		}
	}
	return samples[0], median(samples[1:]), nil
}

// print prints one row. Growth is a ratio of CPU times, and the other ratios are of wall times.
func (b commandBench) print(label string, pair [2]sample, status sample) {
	ours, peer := pair[0], pair[1]
	if _, ok := b.first[label]; !ok {
		b.first[label] = ours
	}
	fmt.Printf("%-22s %8.1f %8.1f %6.0f %9.1f %7.1f", label, milliseconds(ours.wall), milliseconds(ours.cpu), ours.peakMB,
		float64(ours.wall)/float64(status.wall), float64(ours.cpu)/float64(b.first[label].cpu))
	if peer.wall > 0 {
		fmt.Printf(" %9.0f %9.0f %8.0f %7.1f", milliseconds(peer.wall), milliseconds(peer.cpu), peer.peakMB, float64(peer.wall)/float64(ours.wall))
	}
	fmt.Println()
}
