package checks

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
)

// FromCommand returns the check for a command of the user's, to be run with no shell in dir.
func FromCommand(command, dir string, origin Origin) (Check, error) {
	argv, err := proc.Split(command)
	switch {
	case err != nil:
		return Check{}, fmt.Errorf("check %q: %w", command, err)
	case len(argv) == 0:
		return Check{}, errors.New(`a check is empty; give a command, such as "make test"`)
	case dir != "" && !filepath.IsLocal(dir):
		return Check{}, fmt.Errorf("check %q: its folder %q is not in the repository; give it relative to the root", command, dir)
	}
	c := newCheck(dir, argv...)
	c.Origin = origin
	return c, nil
}

func newCheck(dir string, argv ...string) Check {
	c := Check{Name: proc.Join(argv), Argv: argv, Origin: Detected}
	if dir = path.Clean(dir); dir != "." {
		c.Name, c.Dir = c.Name+" (in "+dir+")", dir
	}
	c.Kind, c.Runner = classify(argv)
	return c
}

// classify returns what a command can show, and the name of its runner if it is one.
func classify(argv []string) (Kind, string) {
	line := runner.NewLine(argv)
	if line.Program == "make" {
		return kindOf(line.Word), ""
	}
	for _, tools := range registry.Runners {
		switch m := tools.Recognise(line); {
		case m.Launches != nil:
			kind, name := classify(m.Launches)
			if m.Hidden {
				name = ""
			}
			return kind, name
		case kindOf(m.Task) != KindTest:
			return kindOf(m.Task), ""
		case m.Runner != "":
			return KindTest, m.Runner
		}
	}
	return kindOf(line.Program), ""
}

var (
	builders       = registry.OfRunners(func(t *runner.Tools) []string { return t.Builders }, "build", "compile", "typecheck", "type-check", "check-types")
	linterPrograms = registry.OfRunners(func(t *runner.Tools) []string { return t.Linters }, "shellcheck")
	linters        = append([]string{"lint", "fmt"}, linterPrograms...)
)

// kindOf judges a program, a sub-command or a script by its name.
func kindOf(name string) Kind {
	switch name, _, _ = strings.Cut(name, ":"); {
	case slices.Contains(builders, name):
		return KindBuild
	case slices.Contains(linters, name):
		return KindLint
	}
	return KindTest
}

// IsScript reports whether c may start any runner, and other programs.
func (c Check) IsScript() bool { return c.Runner == "" || c.runner().StartsScripts }

// Narrow returns c for those of the test files that it may run. Its run has their tests, and may have others.
// The result is false if c runs none of them, or cannot be narrowed.
func Narrow(c Check, testFiles []string) (Check, bool) {
	if c.runner().Narrowed == nil {
		return c, false
	}
	only := slices.DeleteFunc(slices.Clone(testFiles), func(file string) bool {
		return !runner.IsWithin(file, c.dir()) || !slices.Contains(c.tools().Extensions, path.Ext(file))
	})
	if len(only) == 0 {
		return c, false
	}
	slices.Sort(only)
	c.Only, c.picked = slices.Compact(only), nil
	return c, true
}

// Pick is [Narrow] for the files of some tests. Where the runner allows it, the other tests in those files are left out.
func Pick(c Check, tests []Test) (Check, bool) {
	part := selectionOf(tests, c.whole())
	c, ok := Narrow(c, part.files)
	if ok && (c.runner().PicksTests || c.runner().PicksByTitle) {
		c.picked = slices.DeleteFunc(slices.Clone(part.tests), func(t Test) bool { return !slices.Contains(c.Only, t.File) })
	}
	return c, ok
}
