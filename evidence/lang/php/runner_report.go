package php

import (
	"encoding/xml"
	"io"
	"strings"

	"gateloop/evidence/checks/report"
)

// suite is an element of PHPUnit's JUnit XML: the whole, a folder, a class, or a method with data sets.
type suite struct {
	Name   string  `xml:"name,attr"`
	File   string  `xml:"file,attr"`
	Suites []suite `xml:"testsuite"`
	Cases  []struct {
		Name     string    `xml:"name,attr"`
		Line     int       `xml:"line,attr"`
		File     string    `xml:"file,attr"`
		Failures []problem `xml:"failure"`
		Errors   []problem `xml:"error"`
		Warnings []problem `xml:"warning"`
		Skipped  []problem `xml:"skipped"`
	} `xml:"testcase"`
}

type problem struct {
	Type string `xml:"type,attr"`
	Text string `xml:",chardata"`
}

// readReport reads the file that PHPUnit writes at its end. The hook has made it, so one that cannot be read is a report cut short.
func readReport(r io.Reader) report.Report {
	var all suite
	b := report.Builder{Found: true, Cut: xml.NewDecoder(r).Decode(&all) != nil}
	all.addTo(&b, "", "")
	return b.Finish(report.ByFile)
}

// addTo adds the tests of s, which belong to the class around it unless it is one.
func (s suite) addTo(b *report.Builder, class, file string) {
	if s.File != "" && !strings.Contains(s.Name, "::") {
		class, file = s.Name[strings.LastIndex(s.Name, `\`)+1:], s.File
	}
	for _, c := range s.Cases {
		name := class + "::" + c.Name
		if method, set, ok := strings.Cut(name, " with data set "); ok {
			name = method + "[" + strings.Trim(set, `"`) + "]"
		}
		t := report.FileTest(file, name, c.Line, report.Passed, "")
		if c.File != file { // it is inherited
			t.Line = 0
		}
		if len(c.Skipped) > 0 || len(c.Warnings) > 0 && c.File == "" {
			t.Status = report.Skipped
		}
		for _, p := range append(c.Failures, c.Errors...) {
			switch {
			case strings.Contains(p.Type, "Risky"), strings.HasSuffix(p.Type, "OutputError"): // PHPUnit 9 lists these as errors, and lets them pass
			case p.Type == "ParseError":
				t.Status, t.Message = report.Broken, p.Text
			default:
				t.Status, t.Message = report.Failed, t.Message+p.Text
			}
		}
		b.Add(t)
	}
	for _, inner := range s.Suites {
		inner.addTo(b, class, file)
	}
}
