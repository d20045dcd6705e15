package checks

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/trace/text"
)

// stoppedEarly reports whether a command that failed left tests out, although each report that it gave is whole.
func (b *bench) stoppedEarly(run Run, reports []report.Report) bool {
	return b.lacksSuiteOfBase(run) || b.buildToolStopped(run) || hasStepsLeft(b.tree, run.Check, reports)
}

// lacksSuiteOfBase reports whether run left out a test file that ran on the base.
func (b *bench) lacksSuiteOfBase(run Run) bool {
	base, _ := b.baseRun(run.Check)
	ran := map[string]bool{}
	for _, t := range run.Tests {
		ran[t.Suite] = true
	}
	return slices.ContainsFunc(base.Tests, func(t Test) bool { return !ran[t.Suite] && (t.File == "" || exists(b.tree, t.File)) && !IsCommand(t) })
}

// buildToolStopped reports whether Maven or Gradle left out a module, or is set to stop at a failure in a way that no argument overrides.
func (b *bench) buildToolStopped(run Run) bool {
	if run.Check.Runner == RunnerMaven && strings.Contains(run.Output, ". SKIPPED") {
		return true
	}
	names := map[string][]string{RunnerMaven: {"pom.xml"}, RunnerGradle: {"build.gradle", "build.gradle.kts"}}[run.Check.Runner]
	for _, name := range names {
		for _, module := range b.env.Manifests(name) {
			if text.ContainsOneOf(read(b.tree, module, name), "<skipAfterFailureCount>", "failFast") {
				return true
			}
		}
	}
	return false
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
		return paths.IsCode(file) && (paths.IsTestPath(file) || paths.IsTestSupport(file)) && exists(tree, file)
	}
	for _, step := range steps(tree, c.dir(), c.Argv, map[string]bool{}) {
		_, runner := classify(step)
		if started == 0 && (runner != "" || isTestScript(scriptIn(step))) {
			return true
		}
		if runner != "" {
			started--
		}
	}
	return false
}

// scriptIn returns the file that a command starts, itself or through an interpreter.
func scriptIn(argv []string) string {
	if len(argv) > 1 && slices.Contains([]string{"sh", "bash", "node", "python", "python3", "ruby", "perl"}, argv[0]) {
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
	lines, isScript := scriptLines(tree, dir, argv)
	if !isScript {
		return [][]string{argv}
	}
	seen[proc.Join(argv)] = true
	for _, line := range lines {
		if strings.Contains(line, "||") {
			continue
		}
		for command := range strings.SplitSeq(line, "&&") {
			words := strings.Fields(strings.TrimLeft(command, "\t@"))
			for len(words) > 0 && strings.Contains(words[0], "=") {
				words = words[1:]
			}
			if len(words) > 0 {
				found = append(found, steps(tree, dir, words, seen)...)
			}
		}
	}
	return found
}

// scriptLines returns the lines that argv stands for, if it starts a script.
func scriptLines(tree fs.FS, dir string, argv []string) (lines []string, isScript bool) {
	name := argv[len(argv)-1]
	switch file := path.Join(dir, scriptIn(argv)); {
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, argv[0]):
		if p := npm.Read(tree, dir); p != nil {
			lines = []string{p.Script("pre" + name), p.Script(name), p.Script("post" + name)}
		}
		return lines, true
	case argv[0] == "make" || argv[0] == "$(MAKE)":
		if len(argv) != 2 {
			return nil, true
		}
		return recipeLines(read(tree, dir, "Makefile"), name), true
	case path.Ext(file) == ".sh":
		for line := range strings.Lines(read(tree, file)) {
			if words := strings.Fields(line); len(words) > 0 && strings.HasPrefix(line, words[0]) { // an indented line may be one of several branches
				if _, runner := classify(words); runner != "" {
					lines = append(lines, line)
				}
			}
		}
	}
	return lines, len(lines) > 0
}

// recipeLines returns a command for each prerequisite of a Makefile's target, and then the target's own.
func recipeLines(makefile, target string) (lines []string) {
	inRule := false
	for line := range strings.Lines(makefile) {
		targets, needs, isRule := strings.Cut(line, ":")
		switch {
		case line[0] == '\t':
			if inRule {
				lines = append(lines, line)
			}
		case isRule:
			if inRule = slices.Contains(strings.Fields(targets), target); inRule {
				needs, _, _ = strings.Cut(needs, "#")
				for _, need := range strings.Fields(needs) {
					lines = append(lines, "make "+need)
				}
			}
		case strings.HasPrefix(line, "else"): // only one branch of a conditional runs
			inRule = false
		}
	}
	return lines
}
