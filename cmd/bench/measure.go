package main

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"gateloop/executor/proc"
)

// sample is the cost of one command or step, in milliseconds and megabytes.
type sample struct {
	// cpu includes the children that it waited for, and peak is the largest of them all.
	wall, cpu, peak float64
	exitCode        int
	// output is the head and tail of what it printed.
	output string
}

// beyond returns the cost of each of the n steps that s has more than short.
func (s sample) beyond(short sample, n int) sample {
	return sample{wall: (s.wall - short.wall) / float64(n), cpu: (s.cpu - short.cpu) / float64(n), peak: s.peak}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// measure runs a command in dir. Any exit code is a result. It starts the command itself, as executor/proc would add its own cost to the sample.
func (b *bench) measure(dir string, argv ...string) sample {
	cmd, output := exec.CommandContext(b.ctx, argv[0], argv[1:]...), proc.NewTail(64<<10)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	start := time.Now()
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(err)
	}
	check(b.ctx.Err())
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes, not kilobytes
		peak /= 1024
	}
	return sample{milliseconds(time.Since(start)), milliseconds(state.UserTime() + state.SystemTime()), peak, state.ExitCode(), output.String()}
}

// succeed is measure for a command that must exit with 0.
func (b *bench) succeed(dir string, argv ...string) sample {
	s := b.measure(dir, argv...)
	s.require(s.exitCode == 0, argv)
	return s
}

func (s sample) require(asExpected bool, argv []string) {
	if !asExpected {
		check(fmt.Errorf("%s did not do as expected, and exited with code %d:\n%s", proc.Join(argv), s.exitCode, s.output))
	}
}

// baseline is the step that most benchmarks compare with.
const baseline = "git status"

func (b *bench) gitStatus(dir string) sample { return b.succeed(dir, "git", "status", "--porcelain") }

// cpuTime returns the milliseconds that this process, or its finished children, have used.
func cpuTime(who int) float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(who, &usage))
	return milliseconds(time.Duration(usage.Utime.Nano() + usage.Stime.Nano()))
}

// timed measures a step that runs in this process and its children.
func timed(run func()) sample {
	used := func() float64 { return cpuTime(syscall.RUSAGE_SELF) + cpuTime(syscall.RUSAGE_CHILDREN) }
	start, before := time.Now(), used()
	run()
	return sample{wall: milliseconds(time.Since(start)), cpu: used() - before}
}

// percentile returns the wall time, CPU time and peak that this share of the samples stay under.
func percentile(samples []sample, share int) sample {
	var wall, cpu, peak []float64
	for _, s := range samples {
		wall, cpu, peak = append(wall, s.wall), append(cpu, s.cpu), append(peak, s.peak)
	}
	at := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)*share/100] }
	return sample{wall: at(wall), cpu: at(cpu), peak: at(peak)}
}

func median(samples []sample) sample { return percentile(samples, 50) }

// stopwatch gathers the samples of named steps.
type stopwatch struct {
	order   []string
	samples map[string][]sample
}

func newStopwatch() *stopwatch { return &stopwatch{samples: map[string][]sample{}} }

func (w *stopwatch) add(step string, s sample) {
	if w.samples[step] == nil {
		w.order = append(w.order, step)
	}
	w.samples[step] = append(w.samples[step], s)
}

func (w *stopwatch) time(step string, run func()) { w.add(step, timed(run)) }

// printWarm shows each step's first sample, and the median of the rest against the baseline's.
func (w *stopwatch) printWarm() {
	fmt.Printf("%-24s %13s %9s %9s %8s %14s %13s\n", "", "first wall ms", "wall ms", "CPU ms", "peak MB", "wall / status", "CPU / status")
	status := median(w.samples[baseline][1:])
	for _, step := range w.order {
		first, s := w.samples[step][0], median(w.samples[step][1:])
		fmt.Printf("%-24s %13.1f %9.1f %9.1f %8.0f %14.2f %13.2f\n", step, first.wall, s.wall, s.cpu, s.peak, s.wall/status.wall, s.cpu/status.cpu)
	}
}

// printSpread shows how each step's CPU time varies from commit to commit.
func (w *stopwatch) printSpread() {
	fmt.Printf("\n%-24s %8s %8s %8s\n", "CPU ms a commit", "commits", "median", "90th")
	for _, step := range w.order {
		all := w.samples[step]
		fmt.Printf("%-24s %8d %8.1f %8.1f\n", step, len(all), median(all).cpu, percentile(all, 90).cpu)
	}
}
