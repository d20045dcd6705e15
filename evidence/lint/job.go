package lint

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// tools has those of every language.
var tools = func() (all []*linter.Tool) {
	for _, l := range registry.Known {
		for i := range l.Linters.Tools {
			all = append(all, &l.Linters.Tools[i])
		}
	}
	return all
}()

// rank orders the places in which a tool can be found. The first has the say on its flags.
type rank int

const (
	byCheck rank = iota // a check runs it already
	byUser
	byCI
	byScript
	byHook
	byFixer // it mends files there
	byConfig
)

// A Job is one run of a tool.
type Job struct {
	// Source is the file in which it was found.
	Source string
	// Obstacle says why it cannot be run, or is "".
	Obstacle string

	name, dir string
	argv, env []string
	// tool is nil for a program, or a part of a script, of the project's own. program is the file of the former.
	tool        *linter.Tool
	program     string
	isRemainder bool
	// globs are those of argv that a shell would expand.
	globs []string
	// takesFiles means that it is given the changed files. only, if set, limits which files it is for.
	takesFiles bool
	only       func(file string) bool
	rank       rank
	// isAdvisory means that its failure fails nothing, and isHook that it expects the change to be staged.
	isAdvisory, isHook bool
	// isLeftOut means that only a config speaks of it, while CI runs other linters.
	isLeftOut bool
}

// Name returns the tool's, with its folder if that is not the root.
func (j Job) Name() string {
	if j.dir != "." {
		return j.name + " (in " + j.dir + ")"
	}
	return j.name
}

// command returns what runs, or "" for a part of a script.
func (j Job) command() string {
	switch {
	case j.isRemainder || len(j.argv) == 0:
		return ""
	case j.takesFiles:
		return proc.Join(j.argv) + " FILES"
	}
	return proc.Join(j.argv)
}

// Description returns the command with its folder, or else the name.
func (j Job) Description() string {
	j.name = cmp.Or(j.command(), j.name)
	return j.Name()
}

// recognise returns the tool that words run, and its arguments.
func recognise(words []string) (*linter.Tool, []string) {
	for _, t := range tools {
		name := strings.Fields(t.Name)
		if len(words) >= len(name) && path.Base(words[0]) == name[0] && slices.Equal(words[1:len(name)], name[1:]) {
			return t, words[len(name):]
		}
	}
	return nil, nil
}

// checking returns the arguments with which t changes no file, and reports whether it would have with args.
func checking(t *linter.Tool, args []string) (kept []string, writes bool) {
	writes = runner.HasFlag(args, t.Writes...) || t.WritesUnasked && !runner.HasFlag(args, t.Needs[0]...) && !slices.Contains(args, "--diff")
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		switch takesValue := slices.Contains(t.Drops, name+"="); {
		case takesValue && !joined:
			i++
		case !takesValue && !slices.Contains(t.Drops, name) && !slices.Contains(t.Writes, name):
			kept = append(kept, args[i])
		}
	}
	var added []string
	for _, group := range t.Needs {
		if !runner.HasFlag(kept, flagNames(group)...) {
			added = append(added, group[0])
		}
	}
	return append(added, kept...), writes
}

func flagNames(flags []string) (names []string) {
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, "=")
		names = append(names, name)
	}
	return names
}

func hasExtension(file, extensions string) bool {
	return extensions == "" || slices.Contains(strings.Fields(extensions), path.Ext(file))
}

// reads reports whether what the job says may depend on a file of the project's.
func (j Job) reads(file string) bool {
	if !runner.IsWithin(file, j.dir) || j.only != nil && !j.only(file) {
		return false
	}
	return j.tool == nil || j.tool.Extensions == "" || hasExtension(file, j.tool.Extensions+" "+j.tool.WithPlugins)
}

// takes reports whether the job is to be given a changed file. Where the project does not say which, it gets only those that any list would have.
func (j Job) takes(file string) bool {
	isSurelyMeant := j.tool == nil || hasExtension(file, j.tool.Extensions) && !paths.IsVendored(file) && !paths.IsTestData(file)
	return j.reads(file) && (j.only != nil || isSurelyMeant)
}

// argvFor returns the command for a tree with these changed files. It is nil if there is nothing to look at.
func (j Job) argvFor(tree fs.FS, changed []string) (argv []string) {
	for _, arg := range j.argv {
		var matches []string
		if slices.Contains(j.globs, arg) {
			matches, _ = fs.Glob(tree, path.Join(j.dir, arg))
			matches = slices.DeleteFunc(matches, func(file string) bool { return path.Base(file)[0] == '.' && path.Base(arg)[0] != '.' })
		}
		if len(matches) == 0 {
			argv = append(argv, arg)
		}
		argv = append(argv, j.operands(matches)...)
	}
	if !j.takesFiles {
		return argv
	}
	files := slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return !j.takes(file) })
	if len(files) == 0 {
		return nil
	}
	return append(argv, j.operands(files)...)
}

// operands spells files from the job's folder, so that none looks like a flag.
func (j Job) operands(files []string) (spelled []string) {
	for _, file := range files {
		if file = relative(j.dir, file); text.HasAnyPrefix(file, "-", "@") {
			file = "./" + file
		}
		spelled = append(spelled, file)
	}
	return spelled
}

// formats returns the command with which a formatter mends the files, or "". program is how to spell the command's first word.
func (j Job) formats(tree fs.FS, program string, files []string) string {
	if j.tool == nil || j.tool.Formats == nil || len(files) == 0 {
		return ""
	}
	argv := []string{cmp.Or(program, j.argv[0])}
	for _, arg := range runner.Without(j.argv[1:], append(flagNames(slices.Concat(j.tool.Needs...)), "--")...) {
		last := argv[len(argv)-1]
		isValue := strings.HasPrefix(last, "--") && !strings.Contains(last, "=") && arg != "."
		isSubCommand := slices.Contains(strings.Fields(j.tool.Name), arg)
		isOperand := !strings.HasPrefix(arg, "-") && (strings.ContainsAny(arg, "*{") || runner.Exists(tree, j.dir, arg))
		if isValue || isSubCommand || !isOperand {
			argv = append(argv, arg)
		}
	}
	return proc.Join(slices.Concat(argv, j.tool.Formats, j.operands(files)))
}

// covers reports whether j does the work of the tool t.
func (j Job) covers(t *linter.Tool) bool {
	return j.tool != nil && t != nil && (j.tool == t || slices.Contains(j.tool.Covers, t.Name))
}
