package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/evidence/shellscript"
	"gateloop/executor/proc"
)

// stoppedEarly reports whether a command that failed left tests out, although each report that it gave is whole.
func (b *testBed) stoppedEarly(j *runner.Job, run Run, reports []report.Report) bool {
	stopped := run.Check.runner().Stopped
	return b.lacksSuiteOfBase(run) || stopped != nil && stopped(j, run.Output) || hasStepsLeft(b.files, run.Check, reports)
}

// lacksSuiteOfBase reports whether run left out a test file that ran on the base.
func (b *testBed) lacksSuiteOfBase(run Run) bool {
	base, _ := b.baseRun(run.Check)
	ran := map[string]bool{}
	for _, t := range run.Tests {
		ran[t.Suite] = true
	}
	return slices.ContainsFunc(base.Tests, func(t Test) bool {
		return !ran[t.Suite] && (t.File == "" || runner.Exists(b.files, t.File)) && !IsCommand(t)
	})
}

// hasStepsLeft reports whether a script goes on to more tests after the runners that have reported.
func hasStepsLeft(tree fs.FS, c Check, reports []report.Report) bool {
	started := 0
	for _, r := range reports {
		if r.Format == report.TAPStream { // one stream may come from any number of steps
			return false
		}
		started++
	}
	isTestScript := func(word string) bool {
		file := path.Join(c.Dir, word)
		return paths.IsCode(file) && (paths.IsTestPath(file) || paths.IsTestSupport(file)) && runner.Exists(tree, file)
	}
	for _, step := range steps(tree, c.dir(), c.Argv, map[string]bool{}) {
		_, known := classify(step)
		if started == 0 && (known != "" || isTestScript(scriptIn(step))) {
			return true
		}
		if known != "" {
			started--
		}
	}
	return false
}

// scriptIn returns the file that a command starts, itself or through an interpreter.
func scriptIn(argv []string) string {
	if len(argv) > 1 && registry.IsInterpreter(argv[0]) {
		return argv[1]
	}
	return argv[0]
}

// steps returns the commands that argv comes to, in order, through package scripts, Makefile rules and shell scripts.
// It has only those that run for certain as long as none fails, and each script once.
func steps(tree fs.FS, dir string, argv []string, seen map[string]bool) (found [][]string) {
	const mostScripts = 100
	if len(seen) == mostScripts || seen[proc.Join(argv)] {
		return nil
	}
	commands, isScript := scriptCommands(tree, dir, argv)
	if !isScript {
		return [][]string{argv}
	}
	seen[proc.Join(argv)] = true
	for _, command := range commands {
		found = append(found, steps(tree, dir, command, seen)...)
	}
	return found
}

// scriptCommands returns the commands that argv stands for, if it starts a script. Of a shell script, those are only its runners.
func scriptCommands(tree fs.FS, dir string, argv []string) (commands [][]string, isScript bool) {
	if lines, isTask := taskLines(tree, dir, argv); isTask {
		return certainCommands(lines...), true
	}
	commands = slices.DeleteFunc(certainCommands(shellText(tree, dir, argv)), func(words []string) bool {
		_, known := classify(words)
		return known == ""
	})
	return commands, len(commands) > 0
}

// taskLines returns the lines of the package script or the Makefile rule that argv starts. There are none where they cannot be found.
func taskLines(tree fs.FS, dir string, argv []string) (lines []string, isTask bool) {
	for _, tools := range registry.Runners {
		if tools.Script != nil {
			if lines, isScript := tools.Script(tree, runner.Command{Dir: dir, Argv: argv}); isScript {
				return lines, true
			}
		}
	}
	isMake := argv[0] == "make" || argv[0] == "$(MAKE)"
	if isMake && len(argv) == 2 {
		lines, _ = makeRule(runner.Read(tree, dir, "Makefile"), argv[1])
	}
	return lines, isMake
}

// shellText returns the shell script that argv starts, or "".
func shellText(tree fs.FS, dir string, argv []string) string {
	if len(argv) > 2 && argv[1] == "-c" && strings.HasSuffix(argv[0], "sh") {
		return argv[2]
	}
	if file := path.Join(dir, scriptIn(argv)); path.Ext(file) == ".sh" {
		return runner.Read(tree, file)
	}
	return ""
}

func certainCommands(scripts ...string) (commands [][]string) {
	for _, script := range scripts {
		for _, c := range shellscript.Commands(script) {
			if c.Certain {
				commands = append(commands, c.Words)
			}
		}
	}
	return commands
}
