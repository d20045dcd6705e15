package report

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// JUnit reads a JUnit XML file. Other XML is no report.
func JUnit(r io.Reader) Report {
	var b Builder
	decoder := xml.NewDecoder(r)
	// Files that are not UTF-8 come from a runner on a Western locale. Any other costs only accents.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return charmap.Windows1252.NewDecoder().Reader(r), nil }
	var test *Test
	var message *Notes // of the open failure
	for {
		token, err := decoder.Token()
		if err != nil {
			b.Cut = b.Cut || !errors.Is(err, io.EOF)
			return b.Finish(JUnitXML)
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			switch {
			case name == "testsuite" || name == "testsuites":
				b.Found = true
			case !b.Found:
				return Report{Format: JUnitXML}
			case name == "testcase":
				test = junitCase(token)
			case test == nil:
			case name == "failure" || name == "error":
				test.Status, test.Message, message = Failed, attribute(token, "message"), &Notes{}
				if name == "error" && (test.Message == "collection failure" || test.Name == test.Suite) || test.Name == "initializationError" {
					test.Status = Broken
				}
			case name == "flakyFailure" || name == "flakyError":
				test.Flaky, test.Message = true, attribute(token, "message")
			case name == "skipped" && test.Status == Passed:
				test.Status, test.Message = Skipped, attribute(token, "message")
			}
		case xml.CharData:
			if message != nil {
				message.Add(denoise(string(token))) // first, or the runner's frames would crowd out a "Caused by"
			}
		case xml.EndElement:
			if test != nil && message != nil {
				if body := message.String(); strings.Contains(body, test.Message) {
					test.Message = body
				} else {
					test.Message += "\n" + body
				}
				message = nil
			}
			if test != nil && token.Name.Local == "testcase" {
				b.Add(*test)
				test = nil
			}
		}
	}
}

func junitCase(e xml.StartElement) *Test {
	class := attribute(e, "classname")
	name := cmp.Or(strings.TrimSuffix(attribute(e, "name"), "()"), class)
	t := &Test{ID: name, Name: name, Suite: class, File: attribute(e, "file"), Status: Passed}
	if class != "" && class != name {
		t.ID = class + "." + name
	}
	t.Line, _ = strconv.Atoi(attribute(e, "line"))
	return t
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
