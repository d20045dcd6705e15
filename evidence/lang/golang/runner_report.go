package golang

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
)

// eventFormat has an import path as each test's Suite.
const eventFormat report.Format = "go"

// testEvents reads the output of `go test -json`.
type testEvents struct {
	// Echo, if set, gets what `go test` would have printed without -json.
	Echo io.Writer

	report.Builder
	packages map[string]*packageRun
	builds   map[string]*report.Notes // compiler output, by the import path being built
	plain    report.Notes             // lines that are no events: before Go 1.24, the compiler's
	open     int                      // tests that have begun
}

type packageRun struct {
	tests   map[string]*testRun
	order   []string
	output  report.Notes
	summary bool // the test binary printed its last word
}

type testRun struct {
	status report.Status // "" until it ends
	paused bool
	output report.Notes
}

// Line implements [report.Parser].
func (g *testEvents) Line(line string) {
	var e struct{ Action, Package, Test, Output, ImportPath, FailedBuild string }
	if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
		g.echo(line + "\n")
		if rest, ok := strings.CutPrefix(line, "FAIL\t"); ok && strings.HasSuffix(line, " failed]") {
			name, _, _ := strings.Cut(rest, " ")
			g.Add(report.Test{ID: name, Name: name, Suite: name, Status: report.Broken, Message: g.plain.String() + line})
		} else {
			g.plain.Add(line + "\n")
		}
		return
	}
	if g.packages == nil {
		g.packages, g.builds = map[string]*packageRun{}, map[string]*report.Notes{}
	}
	if g.open+len(g.packages)+len(g.builds) > 2*report.MaxTests {
		g.Cut = true
		return
	}
	if e.Action == "build-output" {
		if g.builds[e.ImportPath] == nil {
			g.builds[e.ImportPath] = &report.Notes{}
		}
		g.builds[e.ImportPath].Add(e.Output)
		g.echo(e.Output)
	}
	if e.Package == "" {
		return
	}
	g.Found = true
	p := g.packages[e.Package]
	if p == nil {
		p = &packageRun{tests: map[string]*testRun{}}
		g.packages[e.Package] = p
	}
	switch {
	case e.Test != "" && !strings.HasPrefix(e.Test, "Benchmark"):
		g.testEvent(p, report.Shorten(e.Test), e.Action, e.Output)
	case e.Action == "output":
		if e.Output == "PASS\n" || e.Output == "FAIL\n" {
			p.summary = true
		} else {
			p.output.Add(e.Output)
			g.echo(e.Output)
		}
	case e.Action == "pass" || e.Action == "fail" || e.Action == "skip":
		g.endPackage(e.Package, e.Action, e.FailedBuild)
	}
}

func (g *testEvents) testEvent(p *packageRun, name, action, output string) {
	t := p.tests[name]
	if t == nil {
		t = &testRun{}
		p.tests[name], p.order = t, append(p.order, name)
		g.open++
	}
	switch action {
	case "output":
		if !isFrame(output) {
			t.output.Add(strings.TrimPrefix(output, "    "))
		}
	case "pause", "cont":
		t.paused = action == "pause"
	case "fail":
		t.status = report.Failed
	case "pass", "skip":
		if t.status == report.Failed {
			return // with -count, one failure decides
		}
		if t.status = report.Skipped; action == "pass" {
			t.status, t.output = report.Passed, report.Notes{}
		}
	}
}

// isFrame reports whether the testing package printed line to mark a test's start or end.
func isFrame(line string) bool {
	line = strings.TrimLeft(line, " ")
	return slices.ContainsFunc([]string{"=== ", "--- PASS: ", "--- FAIL: ", "--- SKIP: "}, func(frame string) bool {
		return strings.HasPrefix(line, frame)
	})
}

func (g *testEvents) endPackage(name, action, failedBuild string) {
	p := g.packages[name]
	delete(g.packages, name)
	failures := false
	for _, test := range p.order {
		t := p.tests[test]
		if t.status == "" {
			g.Cut = true
			if t.paused || action != "fail" {
				continue
			}
			t.status = report.Failed // it was running when the binary died
		}
		message := t.output.String()
		if t.status == report.Failed {
			failures = true
			g.echo("--- FAIL: " + test + "\n" + message)
		}
		g.Add(report.Test{ID: name + "." + test, Name: test, Suite: name, Status: t.status, Message: message})
	}
	whole := report.Test{ID: name, Name: name, Suite: name, Status: report.Failed, Message: p.output.String()}
	switch {
	case action == "fail" && len(p.order) == 0:
		whole.Status, whole.Message = report.Broken, g.builds[failedBuild].String()+whole.Message
		if failedBuild == "" {
			whole.Message = g.plain.String() + whole.Message
		}
		g.Add(whole)
		return
	case action == "fail" && !failures:
		g.Add(whole)
	case action == "pass" && len(p.order) == 0 && !p.summary:
		// With -cover, a package that has no test files passes, and that line is all its output.
		if !strings.HasPrefix(whole.Message, "\t"+name+"\t") || strings.Count(whole.Message, "\n") > 1 {
			whole.Status = report.Skipped // its TestMain chose to run nothing
			g.Add(whole)
		}
		return
	}
	if action != "skip" && !p.summary {
		g.Cut = true
	}
}

func (g *testEvents) echo(s string) {
	if g.Echo != nil {
		_, _ = io.WriteString(g.Echo, s)
	}
}

// Report implements [report.Parser].
func (g *testEvents) Report() report.Report {
	for _, name := range slices.Sorted(maps.Keys(g.packages)) {
		g.Cut = true
		if len(g.packages[name].order) > 0 {
			g.endPackage(name, "fail", "")
		}
	}
	return g.Finish(eventFormat)
}
