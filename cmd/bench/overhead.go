package main

import (
	"encoding/json"
	"strconv"
	"strings"

	"gateloop/executor/proc"
)

// instantAgent takes no time to speak of: it adds a line that no run has seen
// to the file $1, and keeps the check red until iteration $2.
const instantAgent = `echo "// edit $$ $3" >>"$1"
if [ "$GATELOOP_ITERATION" -lt "$2" ]; then : >red; elif [ -e red ]; then rm red; fi
`

// furtherIterations is how many more the long run has than the short one. With more, the loop would stop as stalled.
const furtherIterations = 2

func benchOverhead(b *bench) {
	gateloop, files, rounds := b.program(), b.files(10000), b.rounds(9)
	b.start()
	program, dir, agent, watch := gateloop(), b.generate(*files), write(b.dir, "agent.sh", instantAgent), newStopwatch()
	run := func(round, iterations int, check string) sample {
		loops := strconv.Itoa(iterations)
		argv := []string{program, "orchestrate", "document " + generatedPath(0), "--check", check, "--max-loops", loops, "--json",
			"--executor-command", proc.Join([]string{"sh", agent, generatedPath(0), loops, strconv.Itoa(round)})}
		s := b.succeed(dir, argv...)
		var summary struct{ Iterations []json.RawMessage }
		_, report, _ := strings.Cut("\n"+s.output, "\n{")
		s.require(json.NewDecoder(strings.NewReader("{"+report)).Decode(&summary) == nil && len(summary.Iterations) == iterations, argv)
		return s
	}
	// The three take turns, so that other load on the machine falls on them alike.
	for round := range *rounds + 1 {
		watch.add(baseline, b.gitStatus(dir))
		short, long := run(round, 1, "true"), run(round, 1+furtherIterations, "test ! -e red")
		watch.add("a run", short)
		watch.add("each further iteration", long.beyond(short, furtherIterations))
	}
	watch.printWarm()
}
