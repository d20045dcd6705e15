package impact

import (
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

const maxTests = 200

// A Test is a file of tests that bears on the change.
type Test struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// relatedTests returns the tests that bear on the change, the closest first.
func (w *walker) relatedTests() []Test {
	tests, listed := []Test{}, map[string]bool{}
	add := func(file, reason string) {
		if !listed[file] && w.New.Has(file) {
			listed[file] = true
			tests = append(tests, Test{file, reason})
		}
	}
	for _, file := range w.Files {
		if paths.IsTestPath(file.Path) && !paths.IsVendored(file.Path) {
			add(file.Path, "is among the files")
		}
	}
	for _, file := range w.Files {
		for _, test := range w.ownTests(file.Path) {
			add(test, ownReason(test, file.Path))
		}
	}
	for _, test := range w.tests {
		if len(test.Uses) > 0 {
			add(test.Path, "uses "+strings.Join(test.Uses[:min(len(test.Uses), 3)], ", "))
		} else if test.Depth == 1 {
			add(test.Path, "depends on "+test.Via)
		}
	}
	for _, file := range w.Files {
		for _, test := range w.testsAround(file.Change) {
			add(test, "shares a folder with "+file.Path)
		}
	}
	for _, dependent := range slices.Concat(w.direct, w.indirect) {
		for _, test := range w.ownTests(dependent.Path) {
			add(test, "tests "+dependent.Path+", a dependent")
		}
	}
	for _, test := range w.tests {
		add(test.Path, "depends on "+test.Via+", a dependent")
	}
	w.partial = w.partial || len(tests) > maxTests
	return tests[:min(len(tests), maxTests)]
}

func ownReason(test, file string) string {
	if test == file {
		return "holds its own tests"
	}
	return "is named for " + file
}

// ownTests returns the tests in a source file, and the test files named for it that lie nearest.
func (w *walker) ownTests(file string) (tests []string) {
	if !paths.IsSource(file) {
		return nil
	}
	ext, dir, language := path.Ext(file), path.Dir(file), registry.Of(file)
	if language.Modules.PackageIsFolder {
		for _, suffix := range paths.TestNamesOf(file).Suffixes {
			tests = append(tests, strings.TrimSuffix(file, ext)+suffix+ext)
		}
		return w.New.Existing(tests...)
	}
	name, exts := strings.TrimLeft(language.ModuleName(file), "_"), []string{ext}
	if language.Name != "" {
		exts = registry.Extensions(language.Family())
	}
	for _, form := range []string{"test_*", "*_test", "*_spec", "*.test", "*.spec", "*Test", "*Tests", "*IT", "Test*", "*"} {
		stem := strings.Replace(form, "*", name, 1)
		for _, ext := range exts {
			tests = append(tests, w.New.Named(stem+ext)...)
		}
	}
	tests = slices.DeleteFunc(tests, func(test string) bool { return !paths.IsTestPath(test) || paths.IsVendored(test) })
	// Of many with one name, the one that shares the most folder names is meant.
	likeness := func(test string) (shared int) {
		for folder := range strings.SplitSeq(dir, "/") {
			if strings.Contains("/"+test, "/"+folder+"/") {
				shared++
			}
		}
		return shared
	}
	best := 0
	for _, test := range tests {
		best = max(best, likeness(test))
	}
	tests = slices.DeleteFunc(tests, func(test string) bool { return likeness(test) < best })
	if paths.TestNamesOf(file).Inline && slices.ContainsFunc(w.New.Parse(file)[0].Defs, func(d lang.Def) bool { return d.Test }) {
		tests = append([]string{file}, tests...)
	}
	return tests
}

// testsAround returns the tests that see a file without importing it: its package's, those beside test data, and those below shared fixtures.
func (w *walker) testsAround(change checkpoint.Change) (tests []string) {
	dir := path.Dir(change.Path)
	var files []string
	switch {
	case slices.Contains(paths.TestNamesOf(change.Path).Fixtures, path.Base(change.Path)):
		files = w.New.Paths(dir)
	case paths.IsTestData(change.Path):
		for paths.IsTestData(dir + "/_") {
			dir = path.Dir(dir)
		}
		files = w.New.In(dir)
	case registry.Of(change.Path).Modules.PackageIsFolder:
		files = w.New.Siblings(change.Path)
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !paths.IsTestPath(file) })
}

// tested reports whether any test was found that reaches file, directly or through its users.
func (w *walker) tested(file string, visited map[string]bool) bool {
	if visited[file] {
		return false
	}
	visited[file] = true
	return paths.IsTestPath(file) || len(w.ownTests(file)) > 0 || len(w.testsAround(checkpoint.Change{Path: file})) > 0 ||
		slices.ContainsFunc(w.users[file], func(user string) bool { return w.tested(user, visited) })
}
