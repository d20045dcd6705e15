package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness/runs"
	"gateloop/trace"
)

//go:embed completion
var completions embed.FS

func init() { register(completionCommand) }

func completionCommand() *cli.Command {
	command := &cli.Command{
		Name: "completion", Category: groupSetUp, Usage: "print the completion script for bash, zsh or fish",
		Description: "Example: source <(gateloop completion bash)",
		Subcommands: []*cli.Command{{Name: "words", Hidden: true, Action: func(c *cli.Context) error {
			_, err := fmt.Println(strings.Join(completionsAfter(c, c.Args().Slice()), "\n"))
			return err
		}}},
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		command.Subcommands = append(command.Subcommands, &cli.Command{
			Name: shell, Usage: "print the script for " + shell, Description: "Example: gateloop completion " + shell,
			Action: func(*cli.Context) error { return front.Print(completions.ReadFile("completion/" + shell)) },
		})
	}
	return command
}

// completionsAfter returns what may follow the words of a command line. It never runs that command.
func completionsAfter(c *cli.Context, words []string) (choices []string) {
	command := &cli.Command{Subcommands: c.App.Commands}
	for len(words) > 0 && command.Command(words[0]) != nil {
		command, words = command.Command(words[0]), words[1:]
	}
	if len(words) > 0 {
		switch words[len(words)-1] {
		case "--executor":
			return executor.Names()
		case "--approve":
			return gates.RuleIDs()
		case "--fail-on":
			return []string{string(gates.Forbidden), string(gates.Required), string(gates.Risk)}
		case "--checkpoint":
			return []string{string(gates.Worktree), string(gates.InPlace)}
		}
	}
	for _, sub := range command.VisibleCommands() {
		choices = append(choices, sub.Name)
	}
	if strings.HasPrefix(command.ArgsUsage, "ID") && len(words) == 0 {
		list, _ := runs.List(c.Context, ".", false) // outside a repository there are none
		for _, run := range list {
			if trace.CheckID(run.ID) == nil { // a shell expands what it is given
				choices = append(choices, run.ID)
			}
		}
	}
	for _, flag := range command.Flags {
		choices = append(choices, "--"+flag.Names()[0])
	}
	return slices.Compact(choices)
}
