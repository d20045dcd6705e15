// Package cmake is what Gateloop knows of CMake: how to configure and build a project, and run CTest.
package cmake

import (
	"embed"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
)

const (
	lists = "CMakeLists.txt"
	ctest = "ctest"
)

//go:embed hooks
var hooks embed.FS

// Language is CMake.
var Language = &lang.Language{
	Name:         "cmake",
	Files:        lang.Files{RunnerSettings: []string{"cmakelists.txt", "ctestcustom.cmake"}, NotProse: []string{"cmakelists.txt"}},
	Environment:  "CMAKE_PREFIX_PATH CMAKE_GENERATOR CMAKE_TOOLCHAIN_FILE VCPKG_ROOT",
	Dependencies: packageTools,
	Runners: runner.Tools{
		Runners:    []runner.Runner{{Name: ctest}},
		Extensions: []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"},
		Detect:     detectChecks, Recognise: recognise, Toolchain: []string{"cmake"},
		MayStart: func(j *runner.Job) bool { return runner.Nearest(j.Tree, j.Dir, lists) != "" },
		Hook:     installHook,
		Reports:  map[string]func(io.Reader) report.Report{".ctest": readReport},
		Messages: runner.Messages{
			BuildError:  `CMake Error`,
			MissingName: `['‘](\w+)['’] (?:was not declared|is not a member)|(?:undeclared identifier|no member named) ['‘](\w+)`,
		},
	},
}

// detectChecks configures, builds and tests from the outermost project, unless a Makefile of the user's own does that.
func detectChecks(s *runner.Search, dir string) []runner.Command {
	if !s.Has(dir, lists) {
		return nil
	}
	top := dir
	for above := range lang.Up(dir) {
		if s.Has(above, lists) {
			top = above
		}
	}
	hasTests := regexp.MustCompile(`(?im)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest\s*\))`).MatchString(runner.Read(s.Tree, top, lists))
	if !hasTests || s.HasMakeTarget(top) {
		return nil
	}
	return runner.In(top, ctest, "--build-and-test", ".", "_build", "--build-generator", "Unix Makefiles", "--test-command", ctest, "--output-on-failure")
}

func recognise(l runner.Line) runner.Meaning {
	switch {
	case l.Program == ctest:
		return runner.Meaning{Runner: ctest}
	case l.Program == "cmake" && !slices.Contains(l.Args, "test") && !runner.HasFlag(l.Args, "-P", "-E", "--workflow"):
		return runner.Meaning{Task: "build"}
	}
	return runner.Meaning{}
}

func installHook(j *runner.Job) {
	j.Shadow(hooks, ctest)
	if j.Runner == ctest && slices.Contains(j.Argv, "--build-and-test") {
		j.MustReport = slices.Contains(j.Argv[1:], ctest)
		if j.Getenv("MAKEFLAGS") == "" {
			j.Setenv("MAKEFLAGS", "-j"+strconv.Itoa(runtime.NumCPU()))
		}
	}
}
