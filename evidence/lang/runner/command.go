package runner

import (
	"path"
	"slices"
	"strings"
)

// A Command is a program with its arguments, and the folder of the tree in which it runs. The root is ".".
type Command struct {
	Dir  string
	Argv []string
}

// In returns argv in dir as a list of one.
func In(dir string, argv ...string) []Command { return []Command{{dir, argv}} }

// A Line is a command to recognise.
type Line struct {
	// Program is without its folder. Word is the first of Args that is no option, or "".
	Program, Word string
	Args          []string
}

// NewLine takes argv apart.
func NewLine(argv []string) Line {
	l := Line{Program: path.Base(argv[0]), Args: argv[1:]}
	if i := slices.IndexFunc(l.Args, func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+") }); i >= 0 {
		l.Word = l.Args[i]
	}
	return l
}

// A Meaning is what a command does.
type Meaning struct {
	// Runner names the runner that it is, unless Task shows that it runs no tests.
	Runner string
	// Task is the sub-command or script whose name says whether it tests, builds or lints.
	Task string
	// Launches is the command that it only starts. With Hidden, that one's arguments are not ours to change.
	Launches []string
	Hidden   bool
}

// HasFlag reports whether args has any of the flags, alone or with "=" and a value.
func HasFlag(args []string, flags ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// Without returns a copy of argv that lacks the flags.
func Without(argv []string, flags ...string) []string {
	return slices.DeleteFunc(slices.Clone(argv), func(arg string) bool { return HasFlag([]string{arg}, flags...) })
}

// After returns argv with args after the first word, or path, of this name.
func After(argv []string, word string, args ...string) []string {
	if i := slices.IndexFunc(argv, func(arg string) bool { return path.Base(arg) == word }); i >= 0 {
		return slices.Concat(argv[:i+1], args, argv[i+1:])
	}
	return argv
}
