package checks

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/paths"
)

// locator finds where tests are declared. It reads the tree from git, since a check may have changed the checkout.
type locator struct {
	*bench
	folder  string              // the check's
	sources map[string]string   // by path
	goDirs  map[string]places   // by import path
	classes map[string][]string // source files by their base name without extension
}

type place struct {
	file string
	line int
}

// places has where each test of a package is declared.
type places map[string]place

// locate gives a report's tests their files, relative to the root, and their lines.
func (l *locator) locate(ctx context.Context, r *report.Report) {
	for i := range r.Tests {
		t := &r.Tests[i]
		t.ID, t.Name, t.Suite = l.relative(t.ID), l.relative(t.Name), l.relative(t.Suite)
		var at place
		switch r.Format {
		case report.GoTest:
			top, _, _ := strings.Cut(t.Name, "/")
			at = l.goPackage(t.Suite)[top]
		case report.CargoTest:
			at = l.rustTest(t)
		case report.JUnitXML:
			at = l.junitTest(ctx, t)
		case report.ByFile:
			if at = (place{l.relative(t.File), t.Line}); at.line == 0 && t.Name != t.Suite {
				at.line = l.lineOf(at.file, quoted(t.Name[strings.LastIndex(" > "+t.Name, " > "):])...)
			}
		case report.TAPStream:
			if l.folder != "." {
				t.ID = l.folder + "::" + t.ID
			}
		}
		if t.Status == Broken {
			at = l.firstError(l.relative(t.Message), at)
		}
		if t.File, t.Line = at.file, at.line; !fs.ValidPath(t.File) {
			t.File, t.Line = "", 0
		}
	}
}

func quoted(title string) []string {
	return []string{"'" + title + "'", `"` + title + `"`, "`" + title + "`"}
}

func (l *locator) source(file string) string {
	source, known := l.sources[file]
	if !known {
		source = read(l.tree, file)
		l.sources[file] = source
	}
	return source
}

// lineOf returns the line on which file has the first of the texts that it has at all, or 0.
func (l *locator) lineOf(file string, texts ...string) int {
	for _, text := range texts {
		if before, _, found := strings.Cut(l.source(file), text); found {
			return 1 + strings.Count(before, "\n")
		}
	}
	return 0
}

var position = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w./@+-]+\.\w+)(?::|", line )(\d+)`) })

// firstError returns the first place in the tree that a compiler's message names. A test file that is known stays.
func (l *locator) firstError(message string, known place) place {
	for _, m := range position().FindAllStringSubmatch(message, 20) {
		for _, file := range []string{path.Join(l.folder, m[1]), path.Clean(m[1])} {
			if line, _ := strconv.Atoi(m[2]); file == known.file || known.file == "" && exists(l.tree, file) {
				return place{file, line}
			}
		}
	}
	return known
}

func (l *locator) goPackage(importPath string) places {
	tests, known := l.goDirs[importPath]
	if known {
		return tests
	}
	tests = places{}
	l.goDirs[importPath] = tests
	for _, module := range append(l.env.Manifests("go.mod"), l.folder) {
		rest, ok := strings.CutPrefix(importPath+"/", modfile.ModulePath([]byte(l.source(path.Join(module, "go.mod"))))+"/")
		if !ok {
			continue
		}
		entries, _ := fs.ReadDir(l.tree, path.Join(module, rest))
		for _, entry := range entries {
			if file := path.Join(module, rest, entry.Name()); strings.HasSuffix(file, "_test.go") {
				for name, line := range goTests(l.tree, file) {
					tests[name] = place{file, line}
				}
			}
		}
	}
	return tests
}

// goTests returns the lines of a Go file's tests, fuzz targets and examples.
func goTests(tree fs.FS, file string) map[string]int {
	tests, number := map[string]int{}, 0
	for line := range strings.Lines(read(tree, file)) {
		number++
		if rest, ok := strings.CutPrefix(line, "func "); ok && (strings.HasPrefix(rest, "Test") || strings.HasPrefix(rest, "Fuzz") || strings.HasPrefix(rest, "Example")) {
			name, _, _ := strings.Cut(rest, "(")
			tests[strings.TrimSpace(name)] = number
		}
	}
	return tests
}

// rustTest follows a test's module path from the root of its target, in the crate that has it.
func (l *locator) rustTest(t *Test) place {
	crates := l.env.Manifests("Cargo.toml")
	named := func(crate string) bool {
		return strings.Contains(strings.ReplaceAll(l.source(path.Join(crate, "Cargo.toml")), "-", "_"), `name = "`+strings.TrimSuffix(t.Suite, " (doc)")+`"`)
	}
	if i := slices.IndexFunc(crates, named); i >= 0 {
		crates = slices.Insert(crates, 0, crates[i])
	}
	modules := strings.Split(t.Name, "::")
	var fallback place
	for _, crate := range append(crates, l.folder) {
		root := path.Join(crate, t.File)
		if t.File == "" || l.source(root) == "" {
			continue
		}
		if t.Line > 0 {
			return place{root, t.Line} // a doc test
		}
		for depth := len(modules) - 1; depth >= 0; depth-- {
			stem := path.Join(path.Dir(root), path.Join(modules[:depth]...))
			files := []string{stem + ".rs", stem + "/mod.rs"}
			if depth == 0 {
				files = []string{root}
			}
			for _, file := range files {
				if line := l.lineOf(file, "fn "+modules[len(modules)-1]+"("); line > 0 {
					return place{file, line}
				}
				if fallback.file == "" && l.source(file) != "" {
					fallback.file = file // a macro may have made the test
				}
			}
		}
	}
	return fallback
}

// junitTest takes the report's own file, or else the test file of the test's class.
func (l *locator) junitTest(ctx context.Context, t *Test) place {
	for _, file := range []string{l.relative(t.File), path.Join(l.folder, t.File)} {
		if t.File != "" && exists(l.tree, file) {
			return place{file, t.Line}
		}
	}
	class, _, _ := strings.Cut(strings.ReplaceAll(t.Suite, ".", "/"), "$")
	method, _, _ := strings.Cut(strings.ReplaceAll(t.Name, "[", "("), "(")
	for _, file := range l.filesNamed(ctx, path.Base(class)) {
		if strings.HasSuffix("/"+strings.TrimSuffix(file, path.Ext(file)), "/"+class) && !paths.IsSource(file) {
			return place{file, l.lineOf(file, " "+method+"(", "`"+method+"`")}
		}
	}
	return place{}
}

func (l *locator) filesNamed(ctx context.Context, stem string) []string {
	if l.classes == nil {
		l.classes = map[string][]string{}
		files, _ := l.repo.Files(ctx, l.id)
		for _, f := range files {
			name := strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path))
			l.classes[name] = append(l.classes[name], f.Path)
		}
	}
	return l.classes[stem]
}
