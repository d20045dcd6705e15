package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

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
		var result *sdk.CallToolResult
		params := &sdk.CallToolParams{Name: "opencode_plusplus_" + tool, Arguments: args}
		s := timed(func() { result = must(client.CallTool(b.ctx, params)) })
		if result.IsError {
			check(fmt.Errorf("%s: %s", tool, result.Content[0].(*sdk.TextContent).Text))
		}
		return sample{wall: s.wall} // the CPU time is the client's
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
