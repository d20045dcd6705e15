package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

func init() {
	benchmarks["batch"] = benchmark{summary: "wall time and memory of many runs at once, with agents that only wait", setup: func(flags *flag.FlagSet) action {
		program := programFlag(flags)
		files := filesFlag(flags, 100)
		runs := flags.Int("runs", 64, "runs at once")
		wait := flags.Duration("wait", 30*time.Second, "how long each agent waits")
		return func(ctx context.Context, w workspace, _ []string) error {
			return benchBatch(ctx, w, *program, *files, max(*runs, 1), *wait)
		}
	}}
}

func benchBatch(ctx context.Context, w workspace, named string, files, runs int, wait time.Duration) error {
	program, repo, err := w.prepare(ctx, named, files)
	if err != nil {
		return err
	}
	var tasks strings.Builder
	for i := range runs {
		fmt.Fprintf(&tasks, "task %d\n", i)
	}
	file := filepath.Join(w.dir, "tasks.txt")
	if err := os.WriteFile(file, []byte(tasks.String()), 0o600); err != nil {
		return err
	}

	var peak float64
	var watcher sync.WaitGroup
	watching, stop := context.WithCancel(ctx)
	watcher.Go(func() {
		for ; watching.Err() == nil; time.Sleep(500 * time.Millisecond) {
			peak = max(peak, proportionalMB(program))
		}
	})
	agent := fmt.Sprintf(`sh -c "sleep %g; echo $$ > new.sh"`, wait.Seconds())
	s, err := succeed(ctx, repo, program, "batch", file, "--jobs", fmt.Sprint(runs), "--executor-command", agent, "--check", "true")
	stop()
	watcher.Wait()
	if err != nil {
		return err
	}
	printMachine()
	fmt.Printf("%d runs at once on %d files, each agent waiting %s\n", runs, files, wait)
	fmt.Printf("wall: %.1f s, %.2f times the ideal; CPU: %.0f ms a run\n", s.wall.Seconds(), s.wall.Seconds()/wait.Seconds(), milliseconds(s.cpu)/float64(runs))
	fmt.Printf("memory: %.1f MB a run at the peak (proportional set size of Gateloop and its supervisors; 0 without /proc)\n", peak/float64(runs))
	return nil
}

// proportionalMB sums the memory of the processes that run program, counting shared pages once.
func proportionalMB(program string) float64 {
	ours, _ := os.Stat(program)
	processes, _ := filepath.Glob("/proc/[0-9]*")
	var total float64
	for _, dir := range processes {
		if running, err := os.Stat(filepath.Join(dir, "exe")); err != nil || !os.SameFile(ours, running) {
			continue
		}
		rollup, _ := os.ReadFile(filepath.Join(dir, "smaps_rollup"))
		_, rest, _ := bytes.Cut(rollup, []byte("\nPss:"))
		var kB float64
		_, _ = fmt.Sscan(string(rest), &kB) // one that has just ended counts as none
		total += kB / 1024
	}
	return total
}
