package main

import (
	"encoding/json"
	"os"
	"runtime/debug"
	"slices"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"gateloop/cmd/internal/front"
	"gateloop/harness/hook"
	"gateloop/harness/mcp"
)

func init() { register(mcpCommand, hookCommand) }

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name: "mcp", Category: groupSetUp, Usage: "serve context and the gate to an agent, over MCP on standard input and output", ArgsUsage: "[REPO]",
		Description: "An agent starts this; `gateloop init --for AGENT` tells it to.\n\nExample: gateloop mcp",
		Action: front.Action(func(c *cli.Context, _, repo string) error {
			if term.IsTerminal(int(os.Stdin.Fd())) {
				front.NewConsole(os.Stderr).Line("Waiting for an MCP client on standard input. `gateloop init --for AGENT` has an agent start this.")
			}
			return mcp.Serve(c.Context, repo, mcp.Stdio())
		}),
	}
}

// hookCommand never exits with 2, which an agent takes for a refusal to let it stop, or to take the user's prompt.
func hookCommand() *cli.Command {
	return &cli.Command{
		Name: "hook", Category: groupSetUp, Usage: "the agents' stop hook: send an agent back while the gate asks for repairs",
		Description:     "An agent runs this with an event on standard input; `gateloop init --for AGENT` tells it to.\n\nExample: gateloop hook < event.json",
		SkipFlagParsing: true,
		Action: func(c *cli.Context) error {
			args := slices.DeleteFunc(c.Args().Slice(), func(arg string) bool { return arg == "--" })
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") || term.IsTerminal(int(os.Stdin.Fd())) {
				return cli.ShowSubcommandHelp(c)
			}
			answer := hook.Answer{Message: "`gateloop hook` takes no arguments, so nothing was verified. Remove them from the agent's config."}
			if len(args) == 0 {
				debug.SetTraceback("crash") // or a crash would exit with 2
				answer = hook.Run(c.Context, os.Stdin)
			}
			if answer.Message != "" { // Cursor shows only its hooks' log
				front.NewConsole(os.Stderr).Line("%s", answer.Message)
			}
			_ = json.NewEncoder(os.Stdout).Encode(answer)
			return nil
		},
	}
}
