package checks

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
)

// junitFiles returns the stamps of the files in which c may leave JUnit XML:
// those that it names, and those in the places that runners use.
func (b *testBed) junitFiles(c Check) map[string]uint64 {
	if c.tools().Printed != nil {
		return nil
	}
	stamps := map[string]uint64{}
	note := func(file string) {
		if info, err := os.Lstat(file); err == nil {
			stamps[file] = toolchain.Stamp(info)
		}
	}
	find := func(dir string, globs ...string) {
		for _, glob := range globs {
			files, _ := doublestar.Glob(os.DirFS(filepath.Join(b.dir, dir)), glob, doublestar.WithNoFollow())
			for _, file := range files {
				note(filepath.Join(b.dir, dir, file))
			}
		}
	}
	for _, arg := range c.Argv[1:] {
		if file := arg[strings.LastIndex(arg, "=")+1:]; path.Ext(file) == ".xml" && filepath.IsLocal(file) {
			note(filepath.Join(b.dir, c.Dir, file))
		}
	}
	find(c.dir(), "junit.xml", "test-results/*.xml", "test-reports/*.xml")
	for _, tools := range registry.Runners {
		for _, r := range tools.Runners {
			for _, module := range b.env.Projects(r.Manifests...) {
				find(module, r.JUnit...)
			}
		}
	}
	return stamps
}

// junitReports reads the files that were written since before was taken. One that came with the tree is no report.
func (b *testBed) junitReports(c Check, before map[string]uint64) (reports []report.Report) {
	after := b.junitFiles(c)
	for _, file := range slices.Sorted(maps.Keys(after)) {
		if after[file] == before[file] {
			continue
		}
		if r := readReport(file, report.JUnit); r.Found {
			reports = append(reports, r)
		}
	}
	return reports
}
