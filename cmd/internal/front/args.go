package front

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/harness"
	"gateloop/internal/text"
)

// GreedyFlag takes every word up to the next flag: --for a.go b.go.
type GreedyFlag struct{ *cli.StringSliceFlag }

// flagsFirst moves a command's flags before its positionals, where urfave/cli looks for them.
func flagsFirst(app *cli.App, args []string) []string {
	var command *cli.Command
	n := 1
	for choices := app.Commands; n < len(args); n++ {
		i := slices.IndexFunc(choices, func(c *cli.Command) bool { return c.HasName(args[n]) })
		if i < 0 {
			break
		}
		command, choices = choices[i], choices[i].Subcommands
	}
	if command == nil || len(command.Subcommands) > 0 {
		return args
	}
	flags, positionals := slices.Clone(args[:n]), []string{"--"}
	for rest := args[n:]; len(rest) > 0; {
		arg := rest[0]
		rest = rest[1:]
		if arg == "--" {
			positionals = append(positionals, rest...)
			break
		}
		if !IsFlag(arg) {
			positionals = append(positionals, arg)
			continue
		}
		flags = append(flags, arg)
		i := slices.IndexFunc(command.Flags, func(f cli.Flag) bool { return slices.Contains(f.Names(), strings.TrimLeft(arg, "-")) })
		if i < 0 || !command.Flags[i].(cli.DocGenerationFlag).TakesValue() {
			continue
		}
		if len(rest) == 0 {
			return flags // which says that the value is missing
		}
		flags, rest = append(flags, rest[0]), rest[1:]
		for _, greedy := command.Flags[i].(GreedyFlag); greedy && len(rest) > 0 && !IsFlag(rest[0]); rest = rest[1:] {
			flags = append(flags, arg, rest[0])
		}
	}
	return append(flags, positionals...)
}

// IsFlag tells a flag from "-", and from a task that starts with a dash, such as a list item.
func IsFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return len(name) > 1 && name[0] == '-' && !strings.ContainsAny(name, " \t\n")
}

func usageError(c *cli.Context, err error, _ bool) error {
	message := err.Error()
	if name, ok := strings.CutPrefix(message, "flag provided but not defined: -"); ok {
		var names []string
		for _, f := range c.Command.Flags {
			names = append(names, f.Names()...)
		}
		message = "unknown flag --" + name
		if near := text.Nearest(name, names); near != "" {
			message += " (did you mean --" + near + "?)"
		}
	}
	plain := strings.NewReplacer("argument: -", "argument: --", "for flag -", "for --", ": parse error", ", which takes a plain number")
	if strings.HasPrefix(message, "invalid value") || strings.HasPrefix(message, "flag needs") {
		message = plain.Replace(message)
	}
	return fmt.Errorf("%s; see `%s --help`", message, c.Command.HelpName)
}

// needsCommand is the action of a command that only groups others.
func needsCommand(c *cli.Context) error {
	var names []string
	for _, sub := range c.Command.VisibleCommands() {
		names = append(names, sub.Name)
	}
	if !c.Args().Present() {
		if c.Command.Name == c.App.Name {
			return cli.ShowAppHelp(c)
		}
		return fmt.Errorf("%s needs one of: %s", c.Command.HelpName, strings.Join(names, ", "))
	}
	hint := ""
	if near := text.Nearest(c.Args().First(), names); near != "" {
		hint = fmt.Sprintf(" (did you mean %q?)", near)
	}
	return fmt.Errorf("unknown command %q%s; see `%s --help`", c.Args().First(), hint, c.Command.HelpName)
}

// RepoArg returns the optional REPO at position n, which must be the last.
func RepoArg(c *cli.Context, n int) (string, error) {
	if c.NArg() < n || c.NArg() > n+1 {
		hint := ""
		if c.NArg() > n && strings.HasPrefix(c.Command.ArgsUsage, "TASK") {
			hint = "; put a task of several words in quotes"
		}
		return "", fmt.Errorf("usage: %s %s%s", c.Command.HelpName, c.Command.ArgsUsage, hint)
	}
	if c.NArg() == n {
		return ".", nil
	}
	return c.Args().Get(n), nil
}

// NameArgs reads `NAME [REPO]`, where NAME is an id or a file.
func NameArgs(c *cli.Context) (name, repo string, err error) {
	repo, err = RepoArg(c, 1)
	return c.Args().First(), repo, err
}

// Action returns an action that first reads the positionals that the command's ArgsUsage names: `[REPO]`, `NAME [REPO]` or `TASK [REPO]`.
// name is "" for the first, and a task that has been through [ReadTask] for the last.
func Action(act func(c *cli.Context, name, repo string) error) cli.ActionFunc {
	return func(c *cli.Context) (err error) {
		var name, repo string
		if strings.HasPrefix(c.Command.ArgsUsage, "[") {
			repo, err = RepoArg(c, 0)
		} else if name, repo, err = NameArgs(c); err == nil && strings.HasPrefix(c.Command.ArgsUsage, "TASK") {
			name, err = ReadTask(name)
		}
		if err != nil {
			return err
		}
		return act(c, name, repo)
	}
}

// ReadTask checks a task, which is read as by [ReadText].
func ReadTask(arg string) (string, error) {
	task, err := ReadText(arg, "task")
	if err != nil {
		return "", err
	}
	return task, harness.CheckTask(task)
}

// ReadText returns arg or, if that is "-", standard input. Of more than a task may have, it returns just too much. what is for errors.
func ReadText(arg, what string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	data, err := io.ReadAll(io.LimitReader(os.Stdin, harness.MaxTask+1))
	if err == nil && len(data) <= harness.MaxTask {
		data, err = text.Decode(data)
		data = bytes.TrimSpace(data)
	}
	if err != nil {
		return "", fmt.Errorf("read the %s: %w", what, err)
	}
	return string(data), nil
}
