package main

import (
	"fmt"

	"gateloop/executor/proc"
)

// benchStep takes the cost of a step from the difference between a long run and a run of one step, less what the agent costs alone.
// The gate runs once in each run, and so drops out of the difference.
func benchStep(b *bench) {
	gateloop, files, rounds, steps := b.program(), b.files(100), b.rounds(5), b.count("steps", 50, "steps to average over")
	b.start()
	program, repo := gateloop(), b.generate(*files)
	run := func(agent []string, steps int) sample {
		const workflow = `{"loop_agents": "amala", "max_loops": 100000, "end_state_condition": "payload.get('n') and iteration >= %d"}`
		file := write(b.dir, "steps.json", fmt.Sprintf(workflow, steps))
		return b.succeed(repo, program, "workflow", "run", file, "--executor-command", proc.Join(agent), "--check", "true")
	}
	fmt.Printf("%-16s %12s %12s %12s\n", "ms for each step", "alone, wall", "added, wall", "added, CPU")
	const answer = `echo '<state_update>{"n": 1}</state_update>'`
	for _, kind := range [][2]string{{"changes nothing", answer}, {"edits a file", "echo $$ >>notes.md; " + answer}} {
		agent := []string{"sh", "-c", kind[1]}
		var alone, short, long []sample
		for range *rounds {
			alone, short, long = append(alone, b.succeed(b.dir, agent...)), append(short, run(agent, 1)), append(long, run(agent, 1+*steps))
		}
		added := median(long).beyond(median(short), *steps).beyond(median(alone), 1)
		fmt.Printf("%-16s %12.1f %12.1f %12.1f\n", kind[0], median(alone).wall, added.wall, added.cpu)
	}
}
