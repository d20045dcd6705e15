package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/javascript/npm"
	"gateloop/executor/proc"
)

// CommandLines returns lines that a person can paste into a shell, at the repository's root, to run the test files.
// They need none of Gateloop's hooks. A test check that cannot be limited to the files is given whole.
func CommandLines(tree fs.FS, list []Check, testFiles []string) []string {
	lines := []string{}
	for _, c := range list {
		narrowed, ok := Narrow(c, testFiles)
		commands := [][]string{c.Argv}
		if ok {
			commands = plainCommands(tree, narrowed)
		} else if c.Kind != KindTest || len(testFiles) == 0 || c.Runner != "" && c.Runner != RunnerGradle {
			continue
		}
		for _, argv := range commands {
			line := proc.Join(argv)
			if c.Dir != "" {
				line = "(" + proc.Join([]string{"cd", "./" + c.Dir}) + " && " + line + ")"
			}
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func plainCommands(tree fs.FS, c Check) (commands [][]string) {
	var files []string
	for _, file := range c.Only {
		if file, _ = within(file, c.dir()); strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		files = append(files, file)
	}
	argv, s := slices.Clone(c.Argv), selection{files: c.Only}
	switch c.Runner {
	case RunnerGo: // Whole packages: they build as one anyway, and the line stays short.
		argv = slices.DeleteFunc(narrowGo(tree, c, s), func(arg string) bool { return !slices.Contains(c.Argv, arg) && strings.HasPrefix(arg, "-run=") })
	case RunnerPytest:
		argv = append(withoutPaths(tree, c), files...)
	case RunnerUnittest:
		if !slices.Contains(argv, "discover") || hasFlag(argv, "-p", "--pattern") || len(files) > 5 {
			break
		}
		for _, file := range files {
			commands = append(commands, slices.Concat(argv, []string{"-p", path.Base(file)}))
		}
		return commands
	case RunnerNode:
		if takesFiles(argv) {
			argv = append(withoutPaths(tree, c), files...)
		} else if takesFiles(scriptOf(tree, c)) {
			if path.Base(argv[0]) == "npm" && !slices.Contains(argv, "--") {
				argv = append(argv, "--")
			}
			argv = append(argv, files...)
		}
	case RunnerCargo:
		argv = append(argv, narrowCargo(argv, s)...)
	case RunnerMaven:
		argv = append(argv, narrowMaven(argv, c.Only)...)
	}
	return [][]string{argv}
}

// withoutPaths returns c's command less the files and folders of tests at its end.
func withoutPaths(tree fs.FS, c Check) []string {
	argv := c.Argv
	for last := len(argv) - 1; last > 0 && argv[last] != "pytest" && exists(tree, path.Join(c.dir(), argv[last])); last-- {
		if before := argv[last-1]; strings.HasPrefix(before, "-") && !slices.Contains([]string{"-q", "-v", "-x", "--test"}, before) {
			break // It may be that flag's value.
		}
		argv = argv[:last]
	}
	return slices.Clone(argv)
}

// takesFiles reports whether argv starts a JavaScript runner that accepts test files at its end.
func takesFiles(argv []string) bool {
	return slices.ContainsFunc(argv, func(arg string) bool {
		return slices.Contains([]string{"--test", "jest", "vitest", "mocha", "ava"}, path.Base(arg))
	})
}

// scriptOf returns the words of the package script that c runs, if that is one simple command.
func scriptOf(tree fs.FS, c Check) []string {
	manifest := npm.Read(tree, c.dir())
	if manifest == nil || !slices.Contains([]string{"npm", "pnpm", "yarn"}, path.Base(c.Argv[0])) {
		return nil
	}
	for _, name := range c.Argv[1:] {
		if script, ok := manifest.Scripts[name]; ok && !strings.ContainsAny(script, "&|;>") {
			return strings.Fields(script)
		}
	}
	return nil
}
