package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"gateloop/executor/proc"
)

// checkCommandLine reports a command or a flag in line that does not exist.
func checkCommandLine(t *testing.T, where, line string) {
	t.Helper()
	line, _, _ = strings.Cut(line, "  #")
	argv, err := proc.Split(line)
	if err != nil || len(argv) < 2 || strings.HasPrefix(argv[1], "-") {
		return // a shell's line, or one of the program's own flags
	}
	command := &cli.Command{Subcommands: newApp().Commands}
	for argv = argv[1:]; len(argv) > 0 && len(command.Subcommands) > 0; argv = argv[1:] {
		if command = command.Command(argv[0]); command == nil {
			t.Errorf("%s: %q names no command", where, line)
			return
		}
	}
	for _, arg := range argv {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if strings.HasPrefix(arg, "--") && name != "help" && name != "" &&
			!slices.ContainsFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), name) }) {
			t.Errorf("%s: %q has no flag %s", where, line, arg)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for commands := newApp().Commands; len(commands) > 0; commands = append(commands[1:], commands[0].Subcommands...) {
		c := commands[0]
		if c.Hidden || len(c.Subcommands) > 0 {
			continue
		}
		_, example, ok := strings.Cut(c.Description, "Example: ")
		if !ok {
			t.Errorf("%s has no example", c.Name)
		}
		example, _, _ = strings.Cut(example, "\n")
		checkCommandLine(t, c.Name, example)
	}
}
