package report

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
)

// Go reads the output of `go test -json`.
type Go struct {
	// Echo, if set, gets what `go test` would have printed without -json.
	Echo io.Writer

	builder
	packages map[string]*goPackage
	builds   map[string]*notes // compiler output, by the import path being built
	plain    notes             // lines that are no events: before Go 1.24, the compiler's
	open     int               // tests that have begun
}

type goPackage struct {
	tests   map[string]*goTest
	order   []string
	output  notes
	summary bool // the test binary printed its last word
}

type goTest struct {
	status Status // "" until it ends
	paused bool
	output notes
}

// Line implements [Parser].
func (g *Go) Line(line string) {
	var e struct{ Action, Package, Test, Output, ImportPath, FailedBuild string }
	if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
		g.echo(line + "\n")
		if rest, ok := strings.CutPrefix(line, "FAIL\t"); ok && strings.HasSuffix(line, " failed]") {
			name, _, _ := strings.Cut(rest, " ")
			g.add(Test{ID: name, Name: name, Suite: name, Status: Broken, Message: g.plain.String() + line})
		} else {
			g.plain.add(line + "\n")
		}
		return
	}
	if g.packages == nil {
		g.packages, g.builds = map[string]*goPackage{}, map[string]*notes{}
	}
	if g.open+len(g.packages)+len(g.builds) > 2*maxTests {
		g.cut = true
		return
	}
	if e.Action == "build-output" {
		if g.builds[e.ImportPath] == nil {
			g.builds[e.ImportPath] = &notes{}
		}
		g.builds[e.ImportPath].add(e.Output)
		g.echo(e.Output)
	}
	if e.Package == "" {
		return
	}
	g.found = true
	p := g.packages[e.Package]
	if p == nil {
		p = &goPackage{tests: map[string]*goTest{}}
		g.packages[e.Package] = p
	}
	switch {
	case e.Test != "" && !strings.HasPrefix(e.Test, "Benchmark"):
		g.testEvent(p, shorten(e.Test), e.Action, e.Output)
	case e.Action == "output":
		if e.Output == "PASS\n" || e.Output == "FAIL\n" {
			p.summary = true
		} else {
			p.output.add(e.Output)
			g.echo(e.Output)
		}
	case e.Action == "pass" || e.Action == "fail" || e.Action == "skip":
		g.endPackage(e.Package, e.Action, e.FailedBuild)
	}
}

func (g *Go) testEvent(p *goPackage, name, action, output string) {
	t := p.tests[name]
	if t == nil {
		t = &goTest{}
		p.tests[name], p.order = t, append(p.order, name)
		g.open++
	}
	switch action {
	case "output":
		if !isFrame(output) {
			t.output.add(strings.TrimPrefix(output, "    "))
		}
	case "pause", "cont":
		t.paused = action == "pause"
	case "fail":
		t.status = Failed
	case "pass", "skip":
		if t.status == Failed {
			return // with -count, one failure decides
		}
		if t.status = Skipped; action == "pass" {
			t.status, t.output = Passed, notes{}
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

func (g *Go) endPackage(name, action, failedBuild string) {
	p := g.packages[name]
	delete(g.packages, name)
	failures := false
	for _, test := range p.order {
		t := p.tests[test]
		if t.status == "" {
			g.cut = true
			if t.paused || action != "fail" {
				continue
			}
			t.status = Failed // it was running when the binary died
		}
		message := t.output.String()
		if t.status == Failed {
			failures = true
			g.echo("--- FAIL: " + test + "\n" + message)
		}
		g.add(Test{ID: name + "." + test, Name: test, Suite: name, Status: t.status, Message: message})
	}
	whole := Test{ID: name, Name: name, Suite: name, Status: Failed, Message: p.output.String()}
	switch {
	case action == "fail" && len(p.order) == 0:
		whole.Status, whole.Message = Broken, g.builds[failedBuild].String()+whole.Message
		if failedBuild == "" {
			whole.Message = g.plain.String() + whole.Message
		}
		g.add(whole)
		return
	case action == "fail" && !failures:
		g.add(whole)
	case action == "pass" && len(p.order) == 0 && !p.summary:
		// With -cover, a package that has no test files passes, and that line is all its output.
		if !strings.HasPrefix(whole.Message, "\t"+name+"\t") || strings.Count(whole.Message, "\n") > 1 {
			whole.Status = Skipped // its TestMain chose to run nothing
			g.add(whole)
		}
		return
	}
	if action != "skip" && !p.summary {
		g.cut = true
	}
}

func (g *Go) echo(s string) {
	if g.Echo != nil {
		_, _ = io.WriteString(g.Echo, s)
	}
}

// Report implements [Parser].
func (g *Go) Report() Report {
	for _, name := range slices.Sorted(maps.Keys(g.packages)) {
		g.cut = true
		if len(g.packages[name].order) > 0 {
			g.endPackage(name, "fail", "")
		}
	}
	return g.report(GoTest)
}
