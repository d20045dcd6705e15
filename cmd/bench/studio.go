package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/studio"
	"gateloop/trace"
)

func init() {
	benchmarks["studio"] = benchmark{summary: "how long each view of the studio takes to serve, small and large", setup: func(flags *flag.FlagSet) action {
		runs := flags.Int("runs", 1000, "runs in the large project")
		logLines := flags.Int("log", 100_000, "lines in the large log")
		diffLines := flags.Int("diff", 5000, "changed lines in the large diff")
		browser := flags.Bool("browser", false, "measure Chromium too, from the source folder, with what .ci/install-browser prints on PATH")
		return func(ctx context.Context, w workspace, _ []string) error {
			return benchStudio(ctx, w, *runs, *logLines, *diffLines, *browser)
		}
	}}
}

func benchStudio(ctx context.Context, w workspace, runs, logLines, diffLines int, browser bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	small, err := w.studio(ctx, 10, 1, 10, 10)
	if err != nil {
		return err
	}
	large, err := w.studio(ctx, 100, runs, logLines, diffLines)
	if err != nil {
		return err
	}
	printMachine()
	fmt.Printf("large: %d runs, a log of %d lines, a diff of %d. Median of 15 requests; CPU time includes the client's\n", runs, logLines, diffLines)
	fmt.Printf("%-32s %14s %14s %14s %14s %8s\n", "view", "small, CPU ms", "large, CPU ms", "wall ms", "first, CPU ms", "kB")
	for _, view := range []string{
		"", "?is=finalize&q=7", "runs/big", "runs/big/files", "runs/big/tests", "runs/big/impact", "runs/big/prompts", "runs/big/log",
		"start", "builder?workflow=test_generation",
	} {
		var samples [2][]sample
		var size int64
		for range 15 {
			for i, address := range []string{small, large} {
				var s sample
				if s, size, err = fetch(address + view); err != nil {
					return err
				}
				samples[i] = append(samples[i], s)
			}
		}
		l := median(samples[1])
		fmt.Printf("/%-31s %14.1f %14.1f %14.1f %14.1f %8d\n", view, milliseconds(median(samples[0]).cpu), milliseconds(l.cpu), milliseconds(l.wall), milliseconds(samples[1][0].cpu), size>>10)
	}
	if browser {
		return measureBrowser(ctx, large)
	}
	return nil
}

func measureBrowser(ctx context.Context, address string) error {
	chromium, err := exec.LookPath("chromium")
	driver, driverErr := exec.LookPath("playwright-core")
	if err = errors.Join(err, driverErr); err == nil {
		_, err = proc.Output(ctx, proc.Spec{
			Argv: []string{"node", "harness/studio/browser/measure.cjs", chromium, address},
			Env:  []string{"NODE_PATH=" + filepath.Dir(filepath.Dir(driver))}, Stdout: os.Stdout,
		})
	}
	return err
}

func fetch(address string) (sample, int64, error) {
	start, before := time.Now(), ownCPU()
	answer, err := http.Get(address)
	if err != nil {
		return sample{}, 0, err
	}
	defer answer.Body.Close()
	size, err := io.Copy(io.Discard, answer.Body)
	if answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", address, answer.Status)
	}
	return sample{wall: time.Since(start), cpu: ownCPU() - before}, size, err
}

// studio serves a new project, and returns its address. Its run "big" is real; the others are copies of that one's summary.
func (w workspace) studio(ctx context.Context, files, runs, logLines, diffLines int) (string, error) {
	dir, err := w.generate(ctx, files)
	if err != nil {
		return "", err
	}
	// Each line is replaced by one like it, so that all have words to mark.
	table := func(word string) (lines []byte) {
		for i := range diffLines / 2 {
			lines = fmt.Appendf(lines, "%d: the %s of each %s is %d, unless the %s says otherwise\n", i, words[i%len(words)], word, i*7, words[i*3%len(words)])
		}
		return lines
	}
	if err := errors.Join(os.WriteFile(dir+"/table.txt", table("order"), 0o644), os.WriteFile(dir+"/next.txt", table("batch"), 0o644)); err != nil {
		return "", err
	}
	options := config.Options{ExecutorCommand: "cp next.txt table.txt", MaxLoops: new(1), Checks: []config.Check{{Command: "true"}}}
	sum, err := loop.Orchestrate(ctx, harness.Request{Task: "reword the table", ID: "big", Repo: dir, Options: options}, nil)
	if err != nil {
		return "", err
	}
	store := trace.NewStore(dir)
	journal, err := record.OpenJournal(store.Record("big"))
	if err != nil {
		return "", err
	}
	journal.Add(1, string(harness.Output), strings.Repeat("ok  example.com/generated/area0/pkg0  0.012s\n", logLines), true)
	journal.Close()
	for i := range runs - 1 {
		sum.TaskID, sum.Task = fmt.Sprint("task-", i), fmt.Sprint("mend the ", words[i%len(words)], " ", i)
		if rec := store.Record(sum.TaskID); err == nil {
			err = errors.Join(trace.MakeDir(rec.Run()), sum.Write(rec))
		}
	}
	if err != nil {
		return "", err
	}
	before := ownCPU()
	server, err := studio.Listen(ctx, dir, "gateloop", 0)
	if err != nil {
		return "", err
	}
	fmt.Printf("opening a studio with %d runs: %.0f ms of CPU\n", runs, milliseconds(ownCPU()-before))
	go func() { _ = server.Serve(ctx) }() // a failure shows in the requests
	return server.Address(), nil
}
