package report

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// Jest reads the JSON file that Jest and Vitest write at the end of a run.
// The caller knows that one of them started, so a file that cannot be read is a report cut short.
func Jest(r io.Reader) Report {
	var file struct {
		Success        *bool
		WasInterrupted bool
		TestResults    []struct {
			Name, Status, Message string
			AssertionResults      []struct {
				Title, Status                   string
				AncestorTitles, FailureMessages []string
				Location                        struct{ Line int }
			}
		}
	}
	err := json.NewDecoder(r).Decode(&file)
	b := builder{found: true, cut: err != nil || file.Success == nil || file.WasInterrupted}
	for _, suite := range file.TestResults {
		failures := false
		for _, t := range suite.AssertionResults {
			status := Skipped
			switch t.Status {
			case "passed":
				status = Passed
			case "failed":
				status, failures = Failed, true
			}
			titles := slices.DeleteFunc(append(t.AncestorTitles, t.Title), func(title string) bool { return title == "" })
			b.add(fileTest(suite.Name, strings.Join(titles, " > "), t.Location.Line, status, strings.Join(t.FailureMessages, "\n")))
		}
		switch {
		case suite.Status != "failed" || failures:
		case len(suite.AssertionResults) == 0:
			b.add(fileTest(suite.Name, "", 0, Broken, suite.Message))
		default:
			b.add(fileTest(suite.Name, "", 0, Failed, suite.Message)) // a hook failed
		}
	}
	return b.report(ByFile)
}
