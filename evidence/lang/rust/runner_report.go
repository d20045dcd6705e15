package rust

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/internal/text"
)

// outputFormat has the root of a target, from its crate, as each test's File.
const outputFormat report.Format = "cargo"

// testOutput reads what `cargo test` prints, both streams in order.
// The harness has no channel of its own, so each binary's lines must agree with both of its counts.
type testOutput struct {
	report.Builder
	binary *cargoBinary
	docs   string       // the latest binary, if it is a crate's doc tests: from edition 2024 they come in two runs
	errors report.Notes // the compiler's, since the last crate that failed
	inside bool         // the line belongs to a compiler error
}

type cargoBinary struct {
	name, root string
	unit       bool // it uses the standard harness for certain
	announced  int  // -1 until "running N tests"
	tests      []*testRun
	files      []*testRun // results that are named for a source file
	byName     map[string]*testRun
	details    bool         // the results are over
	current    *testRun     // whose captured output this is
	output     report.Notes // what belongs to no test
}

type testRun struct {
	name   string
	status report.Status // "" if other output came between its name and its result
	output report.Notes
}

// Line implements [report.Parser].
func (c *testOutput) Line(line string) {
	line = text.Plain(line)
	// A binary that exits in the middle of a line leaves Cargo's next heading at the end of it.
	if c.binary != nil && !c.binary.details {
		for _, heading := range []string{"     Running ", "   Doc-tests "} {
			if at := strings.LastIndex(line, heading); at > 0 && strings.TrimSpace(line[:at]) != "" {
				c.binary.line(line[:at])
				line = line[at:]
			}
		}
	}
	trimmed := strings.TrimSpace(line)
	indented := strings.HasPrefix(line, "   ") && (c.binary == nil || !c.binary.details)
	switch {
	case indented && strings.HasPrefix(trimmed, "Running ") && strings.HasSuffix(trimmed, ")"):
		target, program, _ := strings.Cut(strings.TrimSuffix(trimmed[len("Running "):], ")"), " (")
		name, _, _ := strings.Cut(path.Base(program), "-")
		root, unit := strings.CutPrefix(target, "unittests ")
		c.docs = ""
		c.begin(name, root, unit)
	case indented && strings.HasPrefix(trimmed, "Doc-tests "):
		c.docs = trimmed[len("Doc-tests "):] + " (doc)"
		c.begin(c.docs, "", true)
	case c.binary == nil && c.docs != "" && announced(line) >= 0:
		c.begin(c.docs, "", true)
		c.binary.line(line)
	case c.binary == nil:
		c.compilerLine(line)
	case strings.HasPrefix(line, "error: test failed"), strings.HasPrefix(line, "error: doctest failed"):
		c.abandon(report.Failed)
	case strings.HasPrefix(line, "test result: ") && c.binary.announced >= 0:
		c.summary(line)
	default:
		c.binary.line(line)
	}
}

func (c *testOutput) compilerLine(line string) {
	if rest, ok := strings.CutPrefix(line, "error: could not compile `"); ok {
		crate, _, _ := strings.Cut(rest, "`")
		crate = strings.ReplaceAll(crate, "-", "_")
		if !c.Has(crate) {
			c.Add(report.Test{ID: crate, Name: crate, Suite: crate, Status: report.Broken, Message: c.errors.String()})
		}
		c.errors, c.inside, c.Cut = report.Notes{}, false, true
		return
	}
	if strings.HasPrefix(line, "error") || strings.HasPrefix(line, "warning") {
		c.inside = line[0] == 'e'
	}
	if c.inside {
		c.errors.Add(line + "\n")
	}
}

func (c *testOutput) begin(name, root string, unit bool) {
	c.abandon(report.Passed)
	c.Found = true
	c.binary = &cargoBinary{name: name, root: root, unit: unit, announced: -1, byName: map[string]*testRun{}}
}

// announced returns the N of "running N tests", and -1 for any other line.
func announced(line string) int {
	rest, running := strings.CutPrefix(line, "running ")
	count, _, tests := strings.Cut(rest, " test")
	if n, err := strconv.Atoi(count); running && tests && err == nil && n >= 0 {
		return n
	}
	return -1
}

func (b *cargoBinary) line(line string) {
	if b.announced < 0 {
		if b.announced = announced(line); b.announced < 0 {
			b.output.Add(line + "\n")
		}
		return
	}
	switch {
	case line == "failures:" || line == "successes:":
		b.details, b.current = true, nil
	case b.details && strings.HasPrefix(line, "---- ") && strings.HasSuffix(line, " stdout ----"):
		b.current = b.byName[strings.TrimSuffix(line[len("---- "):], " stdout ----")]
	case b.current != nil:
		b.current.output.Add(line + "\n")
	case b.details:
	default:
		b.result(line)
	}
}

// result reads "test NAME ... ok". A test's child process may print before, or in the middle of, that line.
func (b *cargoBinary) result(line string) {
	head, verdict, found := strings.Cut(line, " ... ")
	at := strings.LastIndex(head, "test ")
	if !found || at < 0 || len(b.tests)+len(b.files) >= report.MaxTests {
		b.output.Add(line + "\n")
		if len(b.tests) > 0 {
			b.tests[len(b.tests)-1].settle(line)
		}
		return
	}
	if strings.HasPrefix(head, "test ") {
		at = 0
	}
	name := strings.TrimSpace(head[at+len("test "):])
	for _, mode := range []string{" - should panic", " - compile fail", " - compile", " [should pass]", " [should fail to compile]"} {
		name = strings.TrimSuffix(name, mode)
	}
	t := &testRun{name: report.Shorten(name)}
	t.settle(verdict)
	if b.byName[t.name] = t; strings.HasSuffix(name, ".rs") {
		b.files = append(b.files, t)
		b.output.Add(line + "\n")
	} else {
		b.tests = append(b.tests, t)
	}
}

// settle gives a test that has no result yet the one that verdict names, if any.
func (t *testRun) settle(verdict string) {
	switch {
	case t.status != "":
	case strings.HasSuffix(verdict, "FAILED"):
		t.status = report.Failed
	case verdict == "ignored" || strings.HasPrefix(verdict, "ignored, "):
		t.status = report.Skipped
	case strings.HasSuffix(verdict, "ok"):
		t.status = report.Passed
	}
}

func (c *testOutput) summary(line string) {
	b := c.binary
	var word string
	var passed, failed, ignored int
	_, err := fmt.Sscanf(line, "test result: %s %d passed; %d failed; %d ignored", &word, &passed, &failed, &ignored)
	// A harness may name its tests for files. But trybuild, inside one test, prints such a line for each file that it tries.
	if len(b.tests) < b.announced {
		b.tests = append(b.tests, b.files...)
	} else if len(b.files) > 0 {
		for _, t := range b.tests {
			if t.status == report.Failed {
				t.output.Add(b.output.String())
			}
		}
	}
	counts := map[report.Status]int{}
	for _, t := range b.tests {
		counts[t.status]++
	}
	countsAgree := counts[report.Passed] == passed && counts[report.Failed] == failed && counts[report.Skipped] == ignored
	if err != nil || len(b.tests) != b.announced || counts[""] > 0 || !countsAgree {
		c.Cut = true
	}
	c.end()
}

// abandon ends a binary that gave no summary.
// One with a harness of its own gives none, and counts as one test.
func (c *testOutput) abandon(status report.Status) {
	b := c.binary
	if b == nil {
		return
	}
	custom := b.announced < 0 && !b.unit
	c.Cut = c.Cut || !custom
	if custom || status == report.Failed {
		c.Add(report.Test{ID: b.name, Name: b.name, Suite: b.name, File: b.root, Status: status, Message: b.output.String()})
	}
	c.end()
}

func (c *testOutput) end() {
	b := c.binary
	c.binary = nil
	for _, t := range b.tests {
		if t.status == "" {
			continue
		}
		test := report.Test{Name: t.name, Suite: b.name, File: b.root, Status: t.status, Message: t.output.String()}
		// A doc test is "FILE - ITEM (line N)", and its line is not part of who it is.
		if rest, line, ok := strings.Cut(t.name, "(line "); ok && b.root == "" {
			test.Name = strings.TrimSuffix(strings.TrimSpace(rest), " -")
			test.File, _, _ = strings.Cut(test.Name, " - ")
			test.Line, _ = strconv.Atoi(strings.TrimSuffix(line, ")"))
			if strings.Contains(test.Message, "Couldn't compile the test.") {
				test.Status = report.Broken
			}
		}
		test.ID = b.name + "::" + test.Name
		if strings.HasSuffix(b.root, "main.rs") && b.unit {
			test.ID = b.name + " (bin)::" + test.Name // a crate's library has the same name
		}
		c.Add(test)
	}
}

// Report implements [report.Parser].
func (c *testOutput) Report() report.Report {
	c.abandon(report.Passed)
	return c.Finish(outputFormat)
}
