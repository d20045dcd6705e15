package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/evidence/shellscript"
)

// deepestScript is how far scripts that start scripts are followed.
const deepestScript = 8

// EndsWithItsTests reports whether c is known to have nothing left to do once its tests have failed:
// it is a runner, or a script whose last step is one. Whether that step was reached, [Run.Reported] tells.
func EndsWithItsTests(tree fs.FS, c Check) bool {
	return endsWithRunner(tree, c.dir(), c.Argv, deepestScript)
}

func endsWithRunner(tree fs.FS, dir string, argv []string, depth int) bool {
	lines, isTask := taskLines(tree, dir, argv)
	if !isTask {
		if isRunner(argv) {
			return true
		} else if inner := wrapped(argv); inner != nil && depth > 0 {
			return endsWithRunner(tree, dir, inner, depth-1)
		}
		lines = []string{shellText(tree, dir, argv)}
	}
	commands := shellscript.Commands(strings.Join(lines, "\n"))
	if len(commands) == 0 || depth == 0 {
		return false
	}
	// A program of the project's own may be what started the tests that failed.
	isOwnProgram := func(c shellscript.Command) bool {
		file := path.Join(dir, scriptIn(c.Words))
		return paths.IsCode(file) && runner.Exists(tree, file) && kindOf(lang.Stem(file)) == KindTest
	}
	earlier, last := commands[:len(commands)-1], commands[len(commands)-1]
	return last.Certain && !slices.ContainsFunc(earlier, isOwnProgram) && endsWithRunner(tree, dir, last.Words, depth-1)
}

func isRunner(argv []string) bool {
	_, name := classify(argv)
	return name != ""
}

// wrapped returns the runner's command that argv only starts with some variables or flags, as `env` and coverage tools do, or nil.
// Where bare words follow the runner's name, they may all be names of scripts.
func wrapped(argv []string) []string {
	isBare := func(word string) bool { return !strings.ContainsAny(word, "-=./*") }
	at := 1 + slices.IndexFunc(argv[1:], func(word string) bool { return !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") })
	if at == 0 || !isRunner(argv[at:]) || !strings.Contains(argv[at-1], "=") && slices.ContainsFunc(argv[at+1:], isBare) {
		return nil
	}
	return argv[at:]
}
