package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"
)

func benchBatch(b *bench) {
	gateloop, files, runs := b.program(), b.files(100), b.count("runs", 64, "runs at once")
	wait := b.Duration("wait", 30*time.Second, "how long each agent waits")
	b.start()
	program, repo, tasks := gateloop(), b.generate(*files), ""
	for i := range *runs {
		tasks += fmt.Sprintf("task %d\n", i)
	}

	var peak float64
	var watcher sync.WaitGroup
	watching, stop := context.WithCancel(b.ctx)
	watcher.Go(func() {
		for ; watching.Err() == nil; time.Sleep(500 * time.Millisecond) {
			peak = max(peak, proportionalMB(program))
		}
	})
	agent := fmt.Sprintf(`sh -c "sleep %g; echo $$ > new.sh"`, wait.Seconds())
	s := b.succeed(repo, program, "batch", write(b.dir, "tasks.txt", tasks), "--jobs", fmt.Sprint(*runs), "--executor-command", agent, "--check", "true")
	stop()
	watcher.Wait()
	fmt.Printf("%d runs at once on %d files, each agent waiting %s\n", *runs, *files, *wait)
	fmt.Printf("wall: %.1f s, %.2f times the ideal; CPU: %.0f ms a run\n", s.wall/1000, s.wall/milliseconds(*wait), s.cpu/float64(*runs))
	fmt.Printf("memory: %.1f MB a run at the peak (proportional set size of Gateloop and its supervisors; 0 without /proc)\n", peak/float64(*runs))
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
