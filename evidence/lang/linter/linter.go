// Package linter says what Gateloop must know of a language's linters, formatters and type checkers, and of the scripts that start them.
// Package lint finds and runs them.
package linter

import (
	"io/fs"
	"slices"
	"strings"
)

// Tools describes the linters of one language. Any field may be left out.
type Tools struct {
	Tools []Tool
	// Read returns what a command starts, and reports whether its program is one of the language's launchers or script runners.
	Read func(argv []string) (Call, bool)
	// Scripts returns the named scripts of the project in dir, as shell text.
	Scripts func(tree fs.FS, dir string) Scripts
	// Hooks returns what the project in dir has the language's hook managers run before a commit.
	Hooks func(tree fs.FS, dir string) []Hook
	// TaskRunners are the programs whose tasks cannot be read.
	TaskRunners []string
	// Folders are where, inside a project, its own tools are installed.
	Folders []string
	// Variables keep the language's launchers from downloading a program.
	Variables []string
}

// A Tool is one linter, formatter or type checker.
type Tool struct {
	// Name is its program, and any sub-command.
	Name string
	// Extensions are those of the files that it reads, between spaces. With none, it reads all.
	// It may read those of WithPlugins too.
	Extensions, WithPlugins string
	// Covers names the other tools whose work it does.
	Covers []string
	// Configs are globs for the names of the files that show a project to use it. Settings are those of other files that steer it.
	// "file#part" stands for the top-level key of a JSON file, or else the sections, or the lines, that have part in them.
	Configs, Settings []string
	// Whole has the operands with which it reads a whole project.
	Whole []string
	// Project names the manifest of what one run covers, if the tool is given no list of files.
	Project string

	// Writes are the flags with which it mends files. One that WritesUnasked does so without the flags of Needs[0].
	Writes        []string
	WritesUnasked bool
	// Drops are other flags to leave out: those that watch, install, or change the form of the output. One that ends in "=" takes a value.
	Drops []string
	// Needs are groups of flags. Where a command has none of a group, the first is added.
	Needs [][]string
	// Formats has the arguments with which a formatter mends the files that follow. It is empty, and not nil, if it needs none.
	Formats []string
	// FailsByOutput means that it exits with 0 whatever it finds.
	FailsByOutput bool
	// Unresolved are the marks of a complaint that a package is not installed.
	Unresolved []string
	// Untyped are texts of the problems that follow from such a one, in the same file.
	Untyped []string
	// Variables name those of a CI job's variables that it gets.
	Variables []string

	// Actions name the GitHub Actions that run it.
	Actions []string
	// HookIDs gives, by the id of a hook of the pre-commit framework, the arguments that the hook has by default.
	HookIDs map[string]string
}

// Scripts holds shell text by a script's name.
type Scripts map[string]string

// A Call is what a launcher or a script runner starts.
type Call struct {
	// Scripts are globs for names among [Tools.Scripts]. Args are handed to them.
	Scripts, Args []string
	// Command runs if there is no such script. Launcher has the words that must stay before it.
	Command, Launcher []string
	// Dir is the folder in which all this happens, from the command's own.
	Dir string
}

// A Hook is shell text that is given the changed files which match a glob. With no glob, it is given none.
type Hook struct{ Glob, Script string }

// SkipFlags returns args from the first that is no flag. Those among valued take a value.
func SkipFlags(args []string, valued ...string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if slices.Contains(valued, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

// Value returns the value that args give to one of the flags, or "".
func Value(args []string, flags ...string) string {
	for i, arg := range args {
		switch name, value, joined := strings.Cut(arg, "="); {
		case !slices.Contains(flags, name):
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// Lines is a YAML value that is a string, or a list of strings to any depth.
type Lines []string

// UnmarshalYAML leaves out what has another form. In this form of the method, the decoder still guards against an alias that holds itself.
func (l *Lines) UnmarshalYAML(decode func(any) error) error {
	var line string
	var lists []Lines
	if decode(&line) == nil {
		*l = Lines{line}
	} else if decode(&lists) == nil {
		*l = slices.Concat(lists...)
	}
	return nil
}

// DefaultScript is the name among [Scripts] of what a runner does when it is given none.
const DefaultScript = ""
