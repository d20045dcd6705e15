package main

import (
	"fmt"
	"syscall"
	"time"
)

// stopwatch times steps in this process. After a step fails it skips the rest.
type stopwatch struct {
	order   []string
	samples map[string][]sample
	err     error
}

func (s *stopwatch) time(step string, run func() error) {
	if s.err != nil {
		return
	}
	if s.samples[step] == nil {
		s.order = append(s.order, step)
	}
	start, cpu := time.Now(), usedCPU()
	s.err = run()
	s.samples[step] = append(s.samples[step], sample{wall: time.Since(start), cpu: usedCPU() - cpu})
}

// print shows each step's first sample and the median of the rest, against the step "git status".
func (s *stopwatch) print() {
	printMachine()
	fmt.Printf("%-20s %12s %9s %9s %14s\n", "", "cold wall ms", "wall ms", "CPU ms", "CPU / status")
	status := median(s.samples["git status"][1:])
	for _, step := range s.order {
		cold, warm := s.samples[step][0], median(s.samples[step][1:])
		fmt.Printf("%-20s %12.1f %9.1f %9.1f %14.2f\n", step, milliseconds(cold.wall), milliseconds(warm.wall), milliseconds(warm.cpu), float64(warm.cpu)/float64(status.cpu))
	}
}

// ownCPU returns the CPU time of this process, without that of its children.
func ownCPU() time.Duration { return cpuTime(syscall.RUSAGE_SELF) }

// usedCPU returns the CPU time of this process and its finished children.
func usedCPU() time.Duration { return ownCPU() + cpuTime(syscall.RUSAGE_CHILDREN) }

func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
