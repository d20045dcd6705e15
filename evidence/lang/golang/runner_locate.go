package golang

import (
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/mod/modfile"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

func testLocator(j *runner.Job) func(report.Test) runner.Place {
	packages := map[string]map[string]runner.Place{}
	return func(t report.Test) runner.Place {
		if packages[t.Suite] == nil {
			packages[t.Suite] = testPlaces(j, t.Suite)
		}
		top, _, _ := strings.Cut(t.Name, "/")
		return packages[t.Suite][top]
	}
}

// testPlaces returns where each test of a package is declared.
func testPlaces(j *runner.Job, importPath string) map[string]runner.Place {
	tests := map[string]runner.Place{}
	for _, module := range append(j.Manifests("go.mod"), j.Dir) {
		rest, ok := strings.CutPrefix(importPath+"/", modfile.ModulePath([]byte(j.Source(path.Join(module, "go.mod"))))+"/")
		if !ok {
			continue
		}
		entries, _ := fs.ReadDir(j.Tree, path.Join(module, rest))
		for _, entry := range entries {
			if file := path.Join(module, rest, entry.Name()); strings.HasSuffix(file, "_test.go") {
				for name, line := range testLines(runner.Read(j.Tree, file)) {
					tests[name] = runner.Place{File: file, Line: line}
				}
			}
		}
	}
	return tests
}

// testLines returns the lines of a file's tests, fuzz targets and examples.
func testLines(source string) map[string]int {
	tests, number := map[string]int{}, 0
	for line := range strings.Lines(source) {
		number++
		if rest, ok := strings.CutPrefix(line, "func "); ok && text.HasAnyPrefix(rest, "Test", "Fuzz", "Example") {
			name, _, _ := strings.Cut(rest, "(")
			tests[strings.TrimSpace(name)] = number
		}
	}
	return tests
}

// receipts confirms the tests of a folder if each binary that started there has closed its log.
func receipts(j *runner.Job) func(report.Test) bool {
	const buffer = 4096 // a log that was never closed is a whole number of these
	ended := map[string]bool{}
	for _, file := range j.Hooks.Written() {
		if stem, ok := strings.CutSuffix(file, ".package"); ok {
			info, err := os.Lstat(stem + ".testlog")
			dir := runner.ReadWritten(file)
			others, seen := ended[dir]
			ended[dir] = (others || !seen) && err == nil && info.Size()%buffer != 0
		}
	}
	return func(t report.Test) bool { return ended[path.Join(j.Root, path.Dir(t.File))] }
}
