package main

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/studio"
	"gateloop/trace"
)

func benchStudio(b *bench) {
	const runs, logLines, diffLines = 1000, 100_000, 5000
	browser := b.Bool("browser", false, "measure Chromium too, from the source folder, with what .ci/install-browser prints on PATH")
	b.start()
	address := b.studio(runs, logLines, diffLines)
	fmt.Printf("%d runs, a log of %d lines, a diff of %d. Median of 15 requests; CPU time includes the client's\n", runs, logLines, diffLines)
	fmt.Printf("%-32s %8s %8s %14s\n", "view", "CPU ms", "wall ms", "first, CPU ms")
	for _, view := range []string{
		"", "?is=finalize&q=7", "runs/big", "runs/big/files", "runs/big/tests", "runs/big/impact", "runs/big/prompts", "runs/big/log",
		"start", "builder?workflow=test_generation",
	} {
		var samples []sample
		for range 15 {
			samples = append(samples, timed(func() { fetch(address + view) }))
		}
		fmt.Printf("/%-31s %8.1f %8.1f %14.1f\n", view, median(samples).cpu, median(samples).wall, samples[0].cpu)
	}
	if *browser {
		modules := filepath.Dir(filepath.Dir(must(exec.LookPath("playwright-core"))))
		fmt.Print(b.succeed("", "env", "NODE_PATH="+modules, "node", "harness/studio/browser/measure.cjs", must(exec.LookPath("chromium")), address).output)
	}
}

func fetch(address string) {
	answer := must(http.Get(address))
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s: %s", address, answer.Status))
	}
	must(io.Copy(io.Discard, answer.Body))
}

// studio serves a new project, and returns its address. Its run "big" is real; the others are copies of that one's summary.
func (b *bench) studio(runs, logLines, diffLines int) string {
	dir := b.generate(100)
	// Each line is replaced by one like it, so that all have words to mark.
	for name, word := range map[string]string{"table.txt": "order", "next.txt": "batch"} {
		var lines strings.Builder
		for i := range diffLines / 2 {
			fmt.Fprintf(&lines, "%d: the %s of each %s is %d, unless the %s says otherwise\n", i, words[i%len(words)], word, i*7, words[i*3%len(words)])
		}
		write(dir, name, lines.String())
	}
	options := config.Options{ExecutorCommand: "cp next.txt table.txt", MaxLoops: new(1), Checks: []config.Check{{Command: "true"}}}
	sum := must(loop.Orchestrate(b.ctx, harness.Request{Task: "reword the table", ID: "big", Repo: dir, Options: options}, nil))
	store := trace.NewStore(dir)
	journal := must(record.OpenJournal(store.Record("big")))
	journal.Add(1, string(harness.Output), strings.Repeat("ok  example.com/generated/area0/pkg0  0.012s\n", logLines), true)
	journal.Close()
	for i := range runs - 1 {
		sum.TaskID, sum.Task = fmt.Sprint("task-", i), fmt.Sprint("mend the ", words[i%len(words)], " ", i)
		check(trace.MakeDir(store.Record(sum.TaskID).Run()))
		check(sum.Write(store.Record(sum.TaskID)))
	}
	var server *studio.Server
	opening := timed(func() { server = must(studio.Listen(b.ctx, dir, "gateloop", 0)) })
	fmt.Printf("opening a studio with %d runs: %.0f ms of CPU\n", runs, opening.cpu)
	go func() { _ = server.Serve(b.ctx) }() // a failure shows in the requests
	return server.Address()
}
