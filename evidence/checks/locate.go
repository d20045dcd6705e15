package checks

import (
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
)

// locator finds where tests are declared.
type locator struct {
	*testBed
	start   *runner.Job
	classes map[string][]string // source files by their base name without extension
}

// locate gives a report's tests their files, relative to the root, and their lines.
func (l *locator) locate(r report.Report) {
	var inOwnFormat func(Test) runner.Place
	if p := printedAs(r.Format); p != nil {
		inOwnFormat = p.Locator(l.start)
	}
	for i := range r.Tests {
		t := &r.Tests[i]
		t.ID, t.Name, t.Suite = l.relative(t.ID), l.relative(t.Name), l.relative(t.Suite)
		var at runner.Place
		switch r.Format {
		case report.JUnitXML:
			at = l.junitTest(t)
		case report.ByFile:
			if at = (runner.Place{File: l.relative(t.File), Line: t.Line}); at.Line == 0 && t.Name != t.Suite {
				at.Line = l.start.LineOf(at.File, quoted(t.Name[strings.LastIndex(" > "+t.Name, " > "):])...)
			}
		case report.TAPStream:
			if l.start.Dir != "." {
				t.ID = l.start.Dir + "::" + t.ID
			}
		default:
			at = inOwnFormat(*t)
		}
		if t.Status == Broken {
			at = l.firstError(l.relative(t.Message), at)
		}
		if t.File, t.Line = at.File, at.Line; !fs.ValidPath(t.File) {
			t.File, t.Line = "", 0
		}
	}
}

func quoted(title string) []string {
	return []string{"'" + title + "'", `"` + title + `"`, "`" + title + "`"}
}

var position = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w./@+-]+\.\w+)(?::|", line )(\d+)`) })

// firstError returns the first place in the tree that a compiler's message names. A test file that is known stays.
func (l *locator) firstError(message string, known runner.Place) runner.Place {
	for _, m := range position().FindAllStringSubmatch(message, 20) {
		for _, file := range []string{path.Join(l.start.Dir, m[1]), path.Clean(m[1])} {
			if line, _ := strconv.Atoi(m[2]); file == known.File || known.File == "" && runner.Exists(l.files, file) {
				return runner.Place{File: file, Line: line}
			}
		}
	}
	return known
}

// junitTest takes the report's own file, or else the test file of the test's class.
func (l *locator) junitTest(t *Test) runner.Place {
	for _, file := range []string{l.relative(t.File), path.Join(l.start.Dir, t.File)} {
		if t.File != "" && runner.Exists(l.files, file) {
			return runner.Place{File: file, Line: t.Line}
		}
	}
	class, _, _ := strings.Cut(strings.ReplaceAll(t.Suite, ".", "/"), "$")
	method, _, _ := strings.Cut(strings.ReplaceAll(t.Name, "[", "("), "(")
	for _, file := range l.filesNamed(path.Base(class)) {
		if strings.HasSuffix("/"+strings.TrimSuffix(file, path.Ext(file)), "/"+class) && !paths.IsSource(file) {
			return runner.Place{File: file, Line: l.start.LineOf(file, " "+method+"(", "`"+method+"`")}
		}
	}
	return runner.Place{}
}

func (l *locator) filesNamed(stem string) []string {
	if l.classes == nil {
		l.classes = map[string][]string{}
		for _, file := range l.start.Paths() {
			name := strings.TrimSuffix(path.Base(file), path.Ext(file))
			l.classes[name] = append(l.classes[name], file)
		}
	}
	return l.classes[stem]
}
