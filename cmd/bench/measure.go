package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"gateloop/executor/proc"
)

// sample is the cost of one command.
type sample struct {
	wall time.Duration
	// cpu includes the children that it waited for, and peakMB is the largest of them all.
	cpu      time.Duration
	peakMB   float64
	exitCode int
	// output is the head and tail of what it printed.
	output string
}

// measure runs a command in dir. Any exit code is a result, not an error. It
// starts the command itself, as executor/proc would add its own cost to the sample.
func measure(ctx context.Context, dir string, argv ...string) (sample, error) {
	cmd, output := exec.CommandContext(ctx, argv[0], argv[1:]...), proc.NewTail(64<<10)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		return sample{}, err
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes, not kilobytes
		peak /= 1024
	}
	return sample{wall, state.UserTime() + state.SystemTime(), peak, state.ExitCode(), output.String()}, ctx.Err()
}

// succeed is measure for a command that must exit with 0.
func succeed(ctx context.Context, dir string, argv ...string) (sample, error) {
	s, err := measure(ctx, dir, argv...)
	if err == nil && s.exitCode != 0 {
		err = fmt.Errorf("%s exited with code %d:\n%s", proc.Join(argv), s.exitCode, s.output)
	}
	return s, err
}

// gitStatus measures the baseline of most benchmarks.
func gitStatus(ctx context.Context, dir string) (sample, error) {
	return succeed(ctx, dir, "git", "status", "--porcelain")
}

// median returns the middle wall time, CPU time and peak of samples.
func median(samples []sample) sample {
	middle := func(of func(sample) float64) float64 {
		var values []float64
		for _, s := range samples {
			values = append(values, of(s))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		wall:   time.Duration(middle(func(s sample) float64 { return float64(s.wall) })),
		cpu:    time.Duration(middle(func(s sample) float64 { return float64(s.cpu) })),
		peakMB: middle(func(s sample) float64 { return s.peakMB }),
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func printMachine() {
	fmt.Fprintf(os.Stdout, "%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
}
