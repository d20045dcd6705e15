package checks

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// selection is the part of a check to run. The zero value is all of it.
type selection struct {
	files []string
	tests []Test // if set, only these of the files' tests are needed
	// noCargoLog starts Rust's test binaries with no argument of ours.
	noCargoLog bool
}

// arguments returns c's command with what makes its runner report on every test, and with the selection.
// Runners that have a hook are narrowed by it.
func arguments(tree fs.FS, c Check, s selection, h *hooks) []string {
	argv := slices.Clone(c.Argv)
	after := func(word string, args ...string) {
		if i := slices.IndexFunc(argv, func(arg string) bool { return path.Base(arg) == word }); i >= 0 {
			argv = slices.Insert(argv, i+1, args...)
		}
	}
	switch c.Runner {
	case RunnerGo:
		argv = slices.DeleteFunc(narrowGo(tree, c, s), func(arg string) bool { return hasFlag([]string{arg}, "-failfast", "--failfast") })
		if h.goBinary != "" {
			after("test", "-exec='"+h.goBinary+"'") // one of the user's comes later, and wins
		}
		after("test", "-json", "-failfast=false")
	case RunnerPytest:
		if after("pytest", "--continue-on-collection-errors"); len(h.pathFiles) > 0 {
			after("pytest", "-p", "gateloop_report")
		}
	case RunnerCargo:
		// These change only what is printed, into a form without names.
		argv = slices.DeleteFunc(argv, func(arg string) bool {
			return slices.Contains([]string{"-q", "--quiet", "-v", "-vv", "--verbose"}, arg)
		})
		if !slices.Contains(argv, "--no-fail-fast") {
			after("test", "--no-fail-fast")
		}
		argv = append(argv, narrowCargo(argv, s)...)
	case RunnerMaven:
		if !hasFlag(argv, "-DtrimStackTrace") {
			argv = append(argv, "-DtrimStackTrace=false") // Surefire 2 would keep only the test's own frames
		}
		argv = append(argv, "-Dsurefire.skipAfterFailureCount=0")
		argv = append(argv, narrowMaven(argv, s.files)...)
	case RunnerGradle:
		argv = slices.DeleteFunc(argv, func(arg string) bool { return arg == "--fail-fast" })
		if !slices.Contains(argv, "--continue") {
			argv = append(argv, "--continue")
		}
		argv = append(argv, "--no-daemon", "--no-build-cache")
	}
	return argv
}

// narrowGo replaces the packages of a `go test` with those of the selected files that they cover.
func narrowGo(tree fs.FS, c Check, s selection) []string {
	isPackage := func(arg string) bool {
		return arg == "." || strings.HasPrefix(arg, "./") && path.Ext(strings.TrimSuffix(arg, "...")) == ""
	}
	first := slices.IndexFunc(c.Argv[1:], isPackage) + 1
	end := first
	for first > 0 && end < len(c.Argv) && isPackage(c.Argv[end]) {
		end++
	}
	var packages, names []string
	for _, file := range s.files {
		dir, _ := within(path.Dir(file), c.dir())
		covered := slices.ContainsFunc(c.Argv[first:end], func(pattern string) bool {
			parent, all := strings.CutSuffix(pattern, "/...")
			_, inside := within(dir, parent)
			return all && inside || path.Clean(pattern) == dir
		})
		if covered && nearest(tree, path.Dir(file), "go.mod") == nearest(tree, c.dir(), "go.mod") && exists(tree, file) {
			packages = append(packages, strings.TrimSuffix("./"+dir, "/."))
			for name := range goTests(tree, file) {
				if len(s.tests) == 0 || slices.ContainsFunc(s.tests, func(t Test) bool { return strings.HasPrefix(t.Name+"/", name+"/") }) {
					names = append(names, regexp.QuoteMeta(name))
				}
			}
		}
	}
	// After a flag that takes a value, "./x" may be that value.
	if len(packages) == 0 || hasFlag(c.Argv[first-1:first], "-o", "-outputdir", "-coverpkg", "-bench", "-run", "-exec") && !strings.Contains(c.Argv[first-1], "=") {
		return slices.Clone(c.Argv)
	}
	slices.Sort(packages)
	slices.Sort(names)
	packages = slices.Compact(packages)
	if run := strings.Join(slices.Compact(names), "|"); run != "" && len(run) < 64<<10 && !hasFlag(c.Argv, "-run") {
		packages = slices.Insert(packages, 0, "-run=^("+run+")$")
	}
	return slices.Concat(c.Argv[:first], packages, c.Argv[end:])
}

// narrowMaven returns the arguments that select the files' classes, in whichever modules have them.
func narrowMaven(argv, files []string) []string {
	if len(files) == 0 || hasFlag(argv, "-Dtest") {
		return nil
	}
	var classes []string
	for _, file := range files {
		classes = append(classes, strings.TrimSuffix(path.Base(file), path.Ext(file))+"*")
	}
	return []string{"-Dtest=" + strings.Join(classes, ","), "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"}
}

// narrowCargo returns the arguments that select failed tests by name, or files that are targets of their own.
func narrowCargo(argv []string, s selection) (args []string) {
	if slices.Contains(argv, "--") {
		return nil
	}
	if len(s.tests) > 0 {
		args = []string{"--"}
		for _, t := range s.tests {
			args = append(args, strings.Fields(t.Name + " .")[0]) // a doc test is found by its file
		}
		return args
	}
	for _, file := range s.files {
		if path.Base(path.Dir(file)) != "tests" || strings.Contains("/"+file, "/src/") {
			return nil
		}
		args = append(args, "--test", strings.TrimSuffix(path.Base(file), ".rs"))
	}
	return args
}
