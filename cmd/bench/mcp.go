package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func benchMCP(b *bench) {
	program, files, rounds := b.program(), b.files(10000), b.rounds(21)
	b.start()
	dir, watch := b.generate(*files), newStopwatch()
	server := exec.CommandContext(b.ctx, program(), "mcp", dir)
	client := must(sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(b.ctx, &sdk.CommandTransport{Command: server}, nil))
	defer client.Close()
	call := func(tool string) sample {
		args := map[string]string{}
		if tool != "tests" && tool != "impact" {
			args["task"] = "the login timeout is scaled wrongly for a session"
		}
		cpu, start := cpuOf(server.Process.Pid), time.Now()
		if result := must(client.CallTool(b.ctx, &sdk.CallToolParams{Name: "opencode_plusplus_" + tool, Arguments: args})); result.IsError {
			check(fmt.Errorf("%s: %s", tool, result.Content[0].(*sdk.TextContent).Text))
		}
		return sample{wall: milliseconds(time.Since(start)), cpu: milliseconds(cpuOf(server.Process.Pid) - cpu)}
	}
	source := must(os.ReadFile(filepath.Join(dir, generatedPath(0))))
	// All take turns, so that other load on the machine falls on them alike.
	for round := range *rounds + 1 {
		watch.add(baseline, b.gitStatus(dir))
		for _, tool := range []string{"plan", "pack", "retrieve", "tests", "impact"} {
			write(dir, generatedPath(0), fmt.Sprintf("%s\nfunc %s%d() {}\n", source, tool, round))
			watch.add(tool+", after an edit", call(tool))
			watch.add(tool, call(tool))
		}
	}
	watch.printWarm()
}

// cpuOf returns the CPU time so far of a running process, without its children. It is 0 where there is no /proc.
func cpuOf(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, name := range threads {
		data, _ := os.ReadFile(name)
		first, _, _ := strings.Cut(string(data), " ")
		nanoseconds, _ := strconv.ParseInt(first, 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}
