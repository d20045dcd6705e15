package ci

import (
	"encoding/xml"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/text"
)

type (
	junitSuites struct {
		XMLName  xml.Name     `xml:"testsuites"`
		Tests    int          `xml:"tests,attr"`
		Failures int          `xml:"failures,attr"`
		Suites   []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Time     float64     `xml:"time,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Class   string        `xml:"classname,attr"`
		Name    string        `xml:"name,attr"`
		File    string        `xml:"file,attr,omitempty"`
		Failure *junitMessage `xml:"failure"`
		Skipped *junitMessage `xml:"skipped"`
	}
	junitMessage struct {
		Message string `xml:"message,attr"`
		Body    string `xml:",chardata"`
	}
)

func (s *junitSuite) add(c junitCase) {
	c.Class, c.Name, c.File = text.Printable(c.Class), text.Printable(c.Name), text.Printable(c.File)
	s.Cases, s.Tests = append(s.Cases, c), s.Tests+1
	if c.Failure != nil {
		s.Failures++
	} else if c.Skipped != nil {
		s.Skipped++
	}
}

func message(body string) *junitMessage {
	first, _, _ := strings.Cut(body, "\n")
	return &junitMessage{text.Line(first), text.Printable(body)}
}

// JUnit returns a suite for the gate, with a case for each finding, and a suite for each check.
func JUnit(v record.Verdict) ([]byte, error) {
	gate := junitSuite{Name: "gateloop"}
	decision := junitCase{Class: "gateloop", Name: "decision"}
	if v.Decision.Action != gates.Finalize {
		decision.Failure = message(string(v.Decision.Action) + ": " + strings.Join(v.Decision.Reasons, "\n"))
	}
	gate.add(decision)
	for _, f := range v.Findings {
		c := junitCase{Class: "gateloop." + f.Guard, Name: f.ID, File: f.File}
		if f.Blocking {
			c.Failure = message(details(f))
		} else {
			c.Skipped = message(details(f))
		}
		gate.add(c)
	}
	all := junitSuites{Suites: []junitSuite{gate}}
	for _, run := range v.Input.Evidence.Checks {
		suite := junitSuite{Name: text.Printable(run.Check.Name), Time: run.Duration.Round(1e6).Seconds()}
		for _, t := range run.Tests {
			c := junitCase{Class: t.Suite, Name: t.Name, File: t.File}
			switch t.Status {
			case checks.Failed, checks.Broken:
				c.Failure = message(t.Message)
			case checks.Skipped:
				c.Skipped = message(t.Message)
			}
			suite.add(c)
		}
		all.Suites = append(all.Suites, suite)
	}
	for _, suite := range all.Suites {
		all.Tests, all.Failures = all.Tests+suite.Tests, all.Failures+suite.Failures
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return append([]byte(xml.Header), append(data, '\n')...), err
}
