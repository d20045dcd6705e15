package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gateloop/executor/proc"
)

func init() {
	benchmarks["overhead"] = benchmark{
		summary: "what a run and each further iteration cost, against `git status`",
		setup: func(flags *flag.FlagSet) action {
			program := programFlag(flags)
			files := filesFlag(flags, 10000)
			rounds := flags.Int("rounds", 9, "warm runs to take the median of")
			return func(ctx context.Context, w workspace, _ []string) error {
				return benchOverhead(ctx, w, *program, max(*files, 1), max(*rounds, 1))
			}
		},
	}
}

// instantAgent takes no time to speak of: it adds a line that no run has seen
// to the file $1, and keeps the check red until iteration $2.
const instantAgent = `echo "// edit $$ $3" >>"$1"
if [ "$GATELOOP_ITERATION" -lt "$2" ]; then : >red; elif [ -e red ]; then rm red; fi
`

// furtherIterations is how many more the long run has than the short one. With more, the loop would stop as stalled.
const furtherIterations = 2

func benchOverhead(ctx context.Context, w workspace, named string, files, rounds int) error {
	program, dir, err := w.prepare(ctx, named, files)
	if err != nil {
		return err
	}
	agent := filepath.Join(w.dir, "agent.sh")
	if err := os.WriteFile(agent, []byte(instantAgent), 0o644); err != nil {
		return err
	}
	run := func(round, iterations int, check string) (sample, error) {
		loops := strconv.Itoa(iterations)
		s, err := succeed(ctx, dir, program, "orchestrate", "document "+generatedPath(0), "--check", check, "--max-loops", loops, "--json",
			"--executor-command", proc.Join([]string{"sh", agent, generatedPath(0), loops, strconv.Itoa(round)}))
		if err != nil {
			return s, err
		}
		var summary struct{ Iterations []json.RawMessage }
		if _, report, _ := strings.Cut("\n"+s.output, "\n{"); json.NewDecoder(strings.NewReader("{"+report)).Decode(&summary) != nil || len(summary.Iterations) != iterations {
			return s, fmt.Errorf("the run did not take %d iterations:\n%s", iterations, s.output)
		}
		return s, nil
	}

	// The three take turns, so that other load on the machine falls on them alike.
	var status, short, further []sample
	for round := range rounds + 1 {
		floor, err := gitStatus(ctx, dir)
		if err != nil {
			return err
		}
		one, err := run(round, 1, "true")
		if err != nil {
			return err
		}
		long, err := run(round, 1+furtherIterations, "test ! -e red")
		if err != nil {
			return err
		}
		long.wall, long.cpu = (long.wall-one.wall)/furtherIterations, (long.cpu-one.cpu)/furtherIterations
		status, short, further = append(status, floor), append(short, one), append(further, long)
	}

	printMachine()
	fmt.Printf("%d files; medians of %d\n%-24s %9s %9s %9s %14s %14s\n", files, rounds, "", "wall ms", "CPU ms", "peak MB", "wall / status", "CPU / status")
	floor := median(status[1:])
	for _, row := range []struct {
		name string
		sample
	}{{"git status", floor}, {"first run", short[0]}, {"later run", median(short[1:])}, {"each further iteration", median(further[1:])}} {
		fmt.Printf("%-24s %9.1f %9.1f %9.0f %14.1f %14.1f\n", row.name, milliseconds(row.wall), milliseconds(row.cpu), row.peakMB,
			float64(row.wall)/float64(floor.wall), float64(row.cpu)/float64(floor.cpu))
	}
	return nil
}
