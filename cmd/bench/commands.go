package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/trace"
)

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
	*bench
	rounds, lines *int
	only, kept    *string
}

func benchCommands(parent *bench) {
	b := commandBench{
		bench: parent, rounds: parent.rounds(3), lines: parent.count("lines", 1, "the size of the change, in added lines"),
		only: parent.String("only", "", "measure only these `COMMANDS`, as in plan,pack"),
		kept: parent.String("keep", "", "keep the clones, with the peer's cache, in this `FOLDER` for the next time, and show no cold runs"),
	}
	gateloop, peer := b.program(), b.String("peer", "", "another tool's `COMMAND`, to run beside those that it shares")
	b.start()
	for _, name := range b.chosen() {
		if !slices.ContainsFunc(everyCommand, func(c command) bool { return strings.Fields(c.args)[0] == name }) {
			check(fmt.Errorf("-only: %q is not a command that is measured", name))
		}
	}
	program, repos := gateloop(), b.Args()
	if len(repos) == 0 {
		repos = []string{"10", "2000", "50000"}
	}
	for _, repo := range repos {
		if files, err := strconv.Atoi(repo); err == nil {
			repo = b.generate(files)
		}
		b.repository(repo, program, *peer)
	}
}

// chosen returns the commands that -only names.
func (b commandBench) chosen() []string {
	return strings.FieldsFunc(*b.only, func(r rune) bool { return r == ',' })
}

// clone gives a tool a working tree of its own, with the change in it.
func (b commandBench) clone(repo, name string) string {
	dir := filepath.Join(b.dir, name)
	if *b.kept != "" {
		dir = filepath.Join(*b.kept, filepath.Base(repo), name)
		if _, err := os.Stat(dir); err == nil {
			return dir
		}
	}
	check(os.RemoveAll(dir))
	b.succeed("", "git", "clone", "-q", repo, dir)
	b.editLatest(dir)
	const perFile = 500
	for file := range *b.lines / perFile {
		source := ""
		for n := range perFile / 2 {
			source += fmt.Sprintf("def scale_%d_%d(count):\n    return count * %[2]d\n", file, n)
		}
		write(dir, fmt.Sprintf("added_%d.py", file), source)
	}
	b.succeed(dir, "sh", "-c", "sleep 1; git status") // git reads again every file that is as new as its index
	return dir
}

// editLatest adds a line to the source file that the latest commits changed last, for impact to have a change.
func (b commandBench) editLatest(dir string) {
	log := must(proc.Output(b.ctx, proc.Spec{Dir: dir, Argv: []string{"git", "log", "-200", "--name-only", "--format="}}))
	for name := range strings.SplitSeq(string(log), "\n") {
		if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil && registry.HasParser(name) && paths.IsSource(name) {
			write(dir, name, string(content)+"\n")
			return
		}
	}
	check(fmt.Errorf("the latest commits of %s change no source file", dir))
}

func (b commandBench) repository(repo, program, peer string) {
	ours, theirs := b.clone(repo, "ours"), ""
	if peer != "" {
		theirs = b.clone(repo, "theirs")
	}
	_, status := b.costs(ours, []string{"git", "status", "--porcelain"}, false)
	fmt.Printf("\n%s, %d changed lines; git status takes %.1f ms\n", filepath.Base(repo), *b.lines, status.wall)
	fmt.Printf("%-22s %8s %8s %6s %9s %9s %9s %8s %7s\n", "", "wall ms", "CPU ms", "MB", "/ status", "peer ms", "peer CPU", "peer MB", "faster")
	for _, c := range everyCommand {
		args := strings.Fields(c.args)
		name, bothCold := args[0], !c.onRecord && *b.kept == ""
		if *b.only != "" && !slices.Contains(b.chosen(), name) {
			continue
		}
		if slices.Contains(args, "--html") {
			name += " --html"
		}
		var peerCold, peerWarm sample
		cold, warm := b.costs(ours, slices.Concat([]string{program}, args, strings.Fields(c.ours)), !c.onRecord)
		if c.shared && peer != "" {
			peerCold, peerWarm = b.costs(theirs, append(must(proc.Split(peer)), args...), bothCold)
		}
		if bothCold {
			printRow(name+", cold", cold, peerCold, status)
		}
		printRow(name, warm, peerWarm, status)
	}
}

// costs returns the first run of argv, with no cache if it is to be cold, and the median of those after it. A gate's "no" is a result too.
func (b commandBench) costs(dir string, argv []string, cold bool) (first, warm sample) {
	if cold {
		check(os.RemoveAll(filepath.Join(dir, trace.ContextDir)))
	}
	if cold && filepath.Base(dir) == "ours" {
		check(os.RemoveAll(os.Getenv("XDG_CACHE_HOME")))
	}
	var samples []sample
	for i := range 1 + *b.rounds {
		line := slices.Clone(argv)
		if at := slices.Index(line, "TASK"); at >= 0 {
			line[at] = contextTasks[i%len(contextTasks)]
		}
		s := b.measure(dir, line...)
		s.require(s.exitCode <= 1 && !strings.Contains(s.output, "error: unknown"), line)
		samples = append(samples, s)
	}
	return samples[0], median(samples[1:])
}

// printRow prints one row. Its ratios are of wall times.
func printRow(label string, ours, peer, status sample) {
	fmt.Printf("%-22s %8.1f %8.1f %6.0f %9.1f", label, ours.wall, ours.cpu, ours.peak, ours.wall/status.wall)
	if peer.wall > 0 {
		fmt.Printf(" %9.0f %9.0f %8.0f %7.1f", peer.wall, peer.cpu, peer.peak, peer.wall/ours.wall)
	}
	fmt.Println()
}
