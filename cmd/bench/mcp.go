package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func init() {
	benchmarks["mcp"] = benchmark{
		summary: "what warm MCP calls that run no checks take, against `git status`",
		setup: func(flags *flag.FlagSet) action {
			program := programFlag(flags)
			files := filesFlag(flags, 10000)
			rounds := flags.Int("rounds", 21, "calls of each kind to take the median of")
			return func(ctx context.Context, w workspace, _ []string) error {
				return benchMCP(ctx, w, *program, max(*files, 1), max(*rounds, 1))
			}
		},
	}
}

func benchMCP(ctx context.Context, w workspace, named string, files, rounds int) error {
	program, dir, err := w.prepare(ctx, named, files)
	if err != nil {
		return err
	}
	server := exec.CommandContext(ctx, program, "mcp", dir)
	client, err := sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(ctx, &sdk.CommandTransport{Command: server}, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	call := func(tool string) (sample, error) {
		args := map[string]string{}
		if tool != "tests" && tool != "impact" {
			args["task"] = "the login timeout is scaled wrongly for a session"
		}
		cpu, start := cpuOf(server.Process.Pid), time.Now()
		result, err := client.CallTool(ctx, &sdk.CallToolParams{Name: "opencode_plusplus_" + tool, Arguments: args})
		wall := time.Since(start)
		if err == nil && result.IsError {
			err = fmt.Errorf("%s: %s", tool, result.Content[0].(*sdk.TextContent).Text)
		}
		return sample{wall: wall, cpu: cpuOf(server.Process.Pid) - cpu}, err
	}
	edited := filepath.Join(dir, generatedPath(0))
	source, err := os.ReadFile(edited)
	if err != nil {
		return err
	}

	// All take turns, so that other load on the machine falls on them alike. The first round warms up.
	tools := []string{"plan", "pack", "retrieve", "tests", "impact"}
	var status []sample
	afterEdit, again := map[string][]sample{}, map[string][]sample{}
	for round := range rounds + 1 {
		for _, tool := range tools {
			if err := os.WriteFile(edited, fmt.Appendf(source, "\nfunc %s%d() {}\n", tool, round), 0o644); err != nil {
				return err
			}
			for _, samples := range []map[string][]sample{afterEdit, again} {
				s, err := call(tool)
				if err != nil {
					return err
				}
				samples[tool] = append(samples[tool], s)
			}
		}
		s, err := gitStatus(ctx, dir)
		if err != nil {
			return err
		}
		status = append(status, s)
	}

	printMachine()
	floor := median(status[1:])
	fmt.Printf("%d files; medians of %d\n%-24s %9s %9s %14s\n", files, rounds, "", "wall ms", "CPU ms", "wall - status")
	row := func(name string, s sample) {
		fmt.Printf("%-24s %9.1f %9.1f %+14.1f\n", name, milliseconds(s.wall), milliseconds(s.cpu), milliseconds(s.wall-floor.wall))
	}
	row("git status", floor)
	for _, tool := range tools {
		row(tool, median(again[tool][1:]))
		row(tool+", after an edit", median(afterEdit[tool][1:]))
	}
	return nil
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
