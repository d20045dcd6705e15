package registry

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
)

// Runners has the test runners of each language that gives any.
var Runners = func() (all []*runner.Tools) {
	for _, l := range All {
		if len(l.Runners.Runners) > 0 {
			all = append(all, &l.Runners)
		}
	}
	return all
}()

var noRunners = &runner.Tools{}

// Runner returns the runner of this name, and those of its language. Both are empty for any other name.
func Runner(name string) (runner.Runner, *runner.Tools) {
	for _, tools := range Runners {
		for _, r := range tools.Runners {
			if r.Name == name {
				return r, tools
			}
		}
	}
	return runner.Runner{}, noRunners
}

// RunnersOf returns the runners that test a file. Those of any other file are empty.
func RunnersOf(file string) *runner.Tools {
	for _, tools := range Runners {
		if slices.Contains(tools.Extensions, path.Ext(file)) {
			return tools
		}
	}
	return noRunners
}

// RunnerSettings returns the parts of the manifest of this name that are a runner's.
func RunnerSettings(manifest string) runner.Settings {
	for _, tools := range Runners {
		if settings, known := tools.Settings[manifest]; known {
			return settings
		}
	}
	return runner.Settings{}
}

// OfRunners is Gather for a list of the languages' runners.
func OfRunners(list func(*runner.Tools) []string, rest ...string) []string {
	return Gather(func(l *lang.Language) []string { return list(&l.Runners) }, rest...)
}

var interpreters = OfRunners(func(t *runner.Tools) []string { return t.Interpreters })

// IsInterpreter reports whether a program, of any version, runs the file that its first operand names.
func IsInterpreter(program string) bool {
	return slices.Contains(interpreters, strings.TrimRight(path.Base(program), "0123456789."))
}
