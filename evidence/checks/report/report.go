// Package report reads what test runners say, test by test.
// Every reader keeps a bounded amount, whatever it is given.
package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// MaxTests is the most tests of a report that is whole.
const MaxTests = 200_000

const (
	maxLine       = 64 << 10 // bytes of a line that are read
	maxName       = 1 << 10  // bytes of a test's name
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
	// Suite is what builds or loads as one: a package, a test file, a binary, a class.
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
type Format string

// The formats that belong to no language.
const (
	JUnitXML  Format = "junit" // Suite is a class
	ByFile    Format = "file"  // Suite and File are the test's file, as the runner spells it
	TAPStream Format = "tap"   // tests have names only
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

// Builder collects a report within the limits.
type Builder struct {
	tests    []Test
	repeats  map[string]int
	messages int
	// Found is set once a report has begun, and Cut if some of it is missing.
	Found, Cut bool
}

// Add appends t.
func (b *Builder) Add(t Test) {
	b.Found = true
	if len(b.tests) == MaxTests {
		b.Cut = true
		return
	}
	if b.repeats == nil {
		b.repeats = map[string]int{}
	}
	t.ID, t.Name = Shorten(t.ID), Shorten(t.Name)
	b.repeats[t.ID]++
	if t.Status == Passed && !t.Flaky || b.messages > messageBudget {
		t.Message = ""
	}
	t.Message = Trim(t.Message)
	b.messages += len(t.Message)
	b.tests = append(b.tests, t)
}

// Has reports whether a test with this ID was added.
func (b *Builder) Has(id string) bool { return b.repeats[id] > 0 }

// Finish returns the report. Tests that share an ID are numbered by their lines, and else as they came: tests that run side by side end in any order.
func (b *Builder) Finish(format Format) Report {
	var namesakes []*Test
	for i, t := range b.tests {
		if b.repeats[t.ID] > 1 {
			namesakes = append(namesakes, &b.tests[i])
		}
	}
	slices.SortStableFunc(namesakes, func(a, b *Test) int { return a.Line - b.Line })
	seen := map[string]int{}
	for _, t := range namesakes {
		if seen[t.ID]++; seen[t.ID] > 1 {
			t.ID = fmt.Sprintf("%s #%d", t.ID, seen[t.ID])
		}
	}
	return Report{Format: format, Tests: b.tests, Found: b.Found, Whole: b.Found && !b.Cut}
}

// Shorten bounds a name. The copy lets go of the line that it came from.
func Shorten(name string) string {
	return strings.Clone(strings.ToValidUTF8(name[:min(len(name), maxName)], "?"))
}

// Trim returns a failure's message without colours and the runner's own stack frames, at a bounded size.
func Trim(message string) string {
	if message == "" {
		return ""
	}
	tail := proc.NewTail(messageLimit)
	_, _ = tail.Write([]byte(denoise(text.Plain(message))))
	message = strings.TrimRightFunc(strings.TrimLeft(tail.String(), "\r\n"), unicode.IsSpace)
	if !strings.Contains(message, "\n") { // among other lines, the first one's indentation has meaning
		message = strings.TrimSpace(message)
	}
	return strings.ToValidUTF8(message, "?")
}

// Noise reports whether a line of a failure tells nothing of the project. It and the next come without the spaces around them.
type Noise func(line, next string) bool

// Noises are left out of every message. Package checks lists those of all languages before any report is read.
var Noises []Noise

// FramesIn returns the noise of the stack frames that have any of these texts.
func FramesIn(foreign ...string) Noise {
	return func(line, _ string) bool {
		return strings.HasPrefix(line, "at ") && text.ContainsOneOf(line, foreign...)
	}
}

func denoise(message string) string {
	var kept strings.Builder
	for message != "" {
		line, rest, _ := strings.Cut(message, "\n")
		next, _, _ := strings.Cut(rest, "\n")
		line, next = strings.TrimSpace(line), strings.TrimSpace(next)
		if !slices.ContainsFunc(Noises, func(isNoise Noise) bool { return isNoise(line, next) }) {
			kept.WriteString(message[:len(message)-len(rest)])
		}
		message = rest
	}
	return kept.String()
}

// Parser reads a report line by line.
type Parser interface {
	Line(line string)
	// Report is called once, after the last line.
	Report() Report
}

// Read returns what parser makes of all of r.
func Read(parser Parser, r io.Reader) Report {
	lines := &Lines{Parsers: []Parser{parser}}
	_, _ = io.Copy(lines, r)
	return lines.Reports()[0]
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

// Notes is bounded text that costs nothing until it is written to.
type Notes struct{ tail *proc.Tail }

// Add appends s.
func (n *Notes) Add(s string) {
	if n.tail == nil {
		n.tail = proc.NewTail(messageLimit)
	}
	_, _ = n.tail.Write([]byte(s))
}

func (n *Notes) String() string {
	if n == nil || n.tail == nil {
		return ""
	}
	return n.tail.String()
}

// FileTest returns a test that is known by its file. Without a name it stands for the file.
func FileTest(file, name string, line int, status Status, message string) Test {
	id := file
	if name != "" {
		id += "::" + name
	}
	return Test{ID: id, Name: cmp.Or(name, file), Suite: file, File: file, Line: line, Status: status, Message: message}
}
