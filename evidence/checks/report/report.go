// Package report reads what test runners say, test by test.
// Every reader keeps a bounded amount, whatever it is given.
package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"gateloop/executor/proc"
)

const (
	maxLine       = 64 << 10 // bytes of a line that are read
	maxName       = 1 << 10  // bytes of a test's name
	maxTests      = 200_000  // a report with more is not whole
	messageLimit  = 2 << 10  // bytes of one test's message
	messageBudget = 4 << 20  // bytes of all messages
)

// Status is how one test ended.
type Status string

// The ways for a test to end.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	Broken  Status = "broken" // it did not build or load; the entry stands for its whole suite
)

// Red reports whether s is Failed or Broken.
func (s Status) Red() bool { return s == Failed || s == Broken }

// Test is the result of one test.
type Test struct {
	// ID is the same for the same test in every tree.
	ID string `json:"id"`
	// Name is the runner's name for it, without its suite: "TestAdd/zero", "TestCalc::test_add[1]", "calc > adds".
	Name string `json:"name"`
	// Suite is what builds or loads as one: a Go package, a test file, a Rust binary, a Java class.
	Suite string `json:"suite,omitempty"`
	// File and Line say where the test is declared or, if it is Broken, where the error is.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Status  Status `json:"status"`
	Message string `json:"message,omitempty"`
	// Flaky marks a test that failed, and passed when it was run again. It keeps the failure's message.
	Flaky bool `json:"flaky,omitempty"`
	// Unconfirmed marks a pass for which the runner left no receipt, so that the code under test may have made it up.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Format names a kind of report. It says how to read a test's Suite and File.
type Format int

// The formats.
const (
	GoTest    Format = iota // Suite is an import path
	CargoTest               // File is the root of a target, relative to its crate
	JUnitXML                // Suite is a class
	ByFile                  // Suite and File are the test's file, as the runner spells it
	TAPStream               // tests have names only
)

// Report is what one runner said.
type Report struct {
	Format Format
	Tests  []Test
	// Found is set if the runner began a report, and Whole if it also ended it, with no test missing.
	Found, Whole bool
	// Sealed is set if our hook in the runner vouches for every byte.
	Sealed bool
}

// builder collects a report within the limits.
type builder struct {
	tests    []Test
	repeats  map[string]int
	messages int
	found    bool
	cut      bool
}

// add appends t. Tests that share an ID are numbered in order.
func (b *builder) add(t Test) {
	b.found = true
	if len(b.tests) == maxTests {
		b.cut = true
		return
	}
	if b.repeats == nil {
		b.repeats = map[string]int{}
	}
	t.ID, t.Name = shorten(t.ID), shorten(t.Name)
	if b.repeats[t.ID]++; b.repeats[t.ID] > 1 {
		t.ID = fmt.Sprintf("%s #%d", t.ID, b.repeats[t.ID])
	}
	if t.Status == Passed && !t.Flaky || b.messages > messageBudget {
		t.Message = ""
	}
	t.Message = Trim(t.Message)
	b.messages += len(t.Message)
	b.tests = append(b.tests, t)
}

func (b *builder) report(format Format) Report {
	return Report{Format: format, Tests: b.tests, Found: b.found, Whole: b.found && !b.cut}
}

// shorten bounds a name. The copy lets go of the line that it came from.
func shorten(name string) string {
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxName)], "?"))
}

// Trim returns a failure's message without colours and the runner's own stack frames, at a bounded size.
func Trim(message string) string {
	if message == "" {
		return ""
	}
	tail := proc.NewTail(messageLimit)
	_, _ = tail.Write([]byte(denoise(Plain(message))))
	message = strings.TrimRightFunc(strings.TrimLeft(tail.String(), "\r\n"), unicode.IsSpace)
	if !strings.Contains(message, "\n") { // among other lines, the first one's indentation has meaning
		message = strings.TrimSpace(message)
	}
	return strings.ToValidUTF8(message, "?")
}

func denoise(message string) string {
	var kept strings.Builder
	for message != "" {
		line, rest, _ := strings.Cut(message, "\n")
		// A frame of Rust's takes two lines: the function, then its file.
		if !isNoise(strings.TrimSpace(line)) && !strings.HasPrefix(strings.TrimLeft(rest, " "), "at /rustc/") {
			kept.WriteString(message[:len(message)-len(rest)])
		}
		message = rest
	}
	return kept.String()
}

// isNoise reports whether a line is a frame that is not the project's, a hint about backtraces, or pytest's rule between frames.
func isNoise(line string) bool {
	frame, ok := strings.CutPrefix(line, "at ")
	if !ok {
		return strings.HasPrefix(line, "note: ") && strings.Contains(line, "run with `RUST_BACKTRACE") || strings.HasPrefix(line, "_ _ _ _ ")
	}
	for _, foreign := range []string{"node:", "/node_modules/", "(<anonymous>)", "org.junit.", "java.base/", "org.apache.maven.", "org.gradle.", "/rustc/"} {
		if strings.Contains(frame, foreign) {
			return true
		}
	}
	return false
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b(\[[0-9;]*[A-Za-z]|\(B)`) })

// Plain returns s without a terminal's colour codes.
func Plain(s string) string {
	if !strings.Contains(s, "\x1b") {
		return s
	}
	return colours().ReplaceAllString(s, "")
}

// Parser reads a report line by line.
type Parser interface {
	Line(line string)
	// Report is called once, after the last line.
	Report() Report
}

// Lines is a writer that hands each line to its parsers. It drops the end of an overlong line.
type Lines struct {
	Parsers []Parser
	partial []byte
}

// Write never fails.
func (l *Lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		line, after, ended := bytes.Cut(rest, []byte("\n"))
		l.partial = append(l.partial, line[:min(len(line), maxLine-len(l.partial))]...)
		if rest = after; ended {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *Lines) flush() {
	line := strings.TrimSuffix(string(l.partial), "\r")
	l.partial = l.partial[:0]
	for _, parser := range l.Parsers {
		parser.Line(line)
	}
}

// Reports ends the input, and returns each parser's report.
func (l *Lines) Reports() []Report {
	if len(l.partial) > 0 {
		l.flush()
	}
	var reports []Report
	for _, parser := range l.Parsers {
		reports = append(reports, parser.Report())
	}
	return reports
}

// notes is bounded text that costs nothing until it is written to.
type notes struct{ tail *proc.Tail }

func (n *notes) add(s string) {
	if n.tail == nil {
		n.tail = proc.NewTail(messageLimit)
	}
	_, _ = n.tail.Write([]byte(s))
}

func (n *notes) String() string {
	if n == nil || n.tail == nil {
		return ""
	}
	return n.tail.String()
}

// fileTest returns a test that is known by its file. Without a name it stands for the file.
func fileTest(file, name string, line int, status Status, message string) Test {
	id := file
	if name != "" {
		id += "::" + name
	}
	return Test{ID: id, Name: cmp.Or(name, file), Suite: file, File: file, Line: line, Status: status, Message: message}
}
