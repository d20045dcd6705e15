package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"gateloop/executor/proc"
)

func init() {
	benchmarks["step"] = benchmark{summary: "what Gateloop adds to each step of a workflow", setup: func(flags *flag.FlagSet) action {
		program := programFlag(flags)
		files := filesFlag(flags, 100)
		steps := flags.Int("steps", 50, "steps to average over")
		runs := flags.Int("runs", 5, "runs to take the median of")
		return func(ctx context.Context, w workspace, _ []string) error {
			return benchStep(ctx, w, *program, *files, max(*steps, 1), max(*runs, 1))
		}
	}}
}

// benchStep takes the cost of a step from the difference between a long run and a run of one step, less what the agent costs alone.
func benchStep(ctx context.Context, w workspace, named string, files, steps, runs int) error {
	program, repo, err := w.prepare(ctx, named, files)
	if err != nil {
		return err
	}
	// The gate runs once in each run, and so drops out of the difference.
	run := func(agent []string, steps int) (sample, error) {
		file := filepath.Join(w.dir, "steps.json")
		definition := `{"loop_agents": "amala", "max_loops": 100000, "end_state_condition": "payload.get('n') and iteration >= ` + strconv.Itoa(steps) + `"}`
		if err := os.WriteFile(file, []byte(definition), 0o600); err != nil {
			return sample{}, err
		}
		return succeed(ctx, repo, program, "workflow", "run", file, "--executor-command", proc.Join(agent), "--check", "true")
	}
	printMachine()
	fmt.Printf("%d files, %d steps, median of %d runs; ms for each step\n%-16s %12s %12s %12s\n", files, steps, runs, "the agent", "alone, wall", "added, wall", "added, CPU")
	const answer = `echo '<state_update>{"n": 1}</state_update>'`
	for _, kind := range [][2]string{{"changes nothing", answer}, {"edits a file", "echo $$ >>notes.md; " + answer}} {
		agent := []string{"sh", "-c", kind[1]}
		var alone, short, long []sample
		for range runs {
			a, err := succeed(ctx, w.dir, agent...)
			if err != nil {
				return err
			}
			s, err := run(agent, 1)
			if err != nil {
				return err
			}
			l, err := run(agent, 1+steps)
			if err != nil {
				return err
			}
			alone, short, long = append(alone, a), append(short, s), append(long, l)
		}
		a, s, l := median(alone), median(short), median(long)
		fmt.Printf("%-16s %12.1f %12.1f %12.1f\n", kind[0], milliseconds(a.wall),
			milliseconds(l.wall-s.wall)/float64(steps)-milliseconds(a.wall), milliseconds(l.cpu-s.cpu)/float64(steps)-milliseconds(a.cpu))
	}
	return nil
}
