package proc

import (
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"
)

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// BenchmarkOverhead runs `true` in each way. The CPU time includes all the processes involved.
func BenchmarkOverhead(b *testing.B) {
	spec := Spec{Argv: []string{"true"}}
	guarded := Spec{Argv: spec.Argv, Spool: true, Confine: NewPolicy("", nil, b.TempDir())}
	for _, way := range []struct {
		name string
		run  func() error
	}{
		{"os-exec", func() error { _, err := exec.Command("true").Output(); return err }},
		{"helper", func() error { _, err := Output(b.Context(), spec); return err }},
		{"supervised", func() error { _, err := Run(b.Context(), spec); return err }},
		{"confined", func() error { _, err := Run(b.Context(), guarded); return err }},
	} {
		b.Run(way.name, func(b *testing.B) {
			before := cpuTime()
			for b.Loop() {
				if err := way.run(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

// BenchmarkGigabyte passes 1 GB through a spool, and reports this process's peak resident memory.
func BenchmarkGigabyte(b *testing.B) {
	b.SetBytes(1e9)
	for b.Loop() {
		tail := NewTail(1 << 20)
		if _, err := Run(b.Context(), Spec{Argv: sh("yes | head -c 1000000000"), Stdout: tail, Spool: true}); err != nil || tail.total != 1e9 {
			b.Fatal(tail.total, err)
		}
	}
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	unit := 1024.0
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	b.ReportMetric(float64(usage.Maxrss)*unit/1e6, "peak-MB")
}

// BenchmarkHiding runs `true` with a hidden file among 2,000 others.
func BenchmarkHiding(b *testing.B) {
	home := tempDir(b)
	for i := range 2001 {
		writeFile(b, home+"/"+strconv.Itoa(i), "", 0o600)
	}
	for name, policy := range map[string]*Policy{"nothing": {}, "one": {Hide: []string{home + "/0"}}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Run(b.Context(), Spec{Argv: []string{"true"}, Confine: policy}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
