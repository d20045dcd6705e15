package javascript

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
)

// readJest reads the JSON file that Jest and Vitest write at the end of a run.
// The caller knows that one of them started, so a file that cannot be read is a report cut short.
func readJest(r io.Reader) report.Report {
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
	b := report.Builder{Found: true, Cut: err != nil || file.Success == nil || file.WasInterrupted}
	for _, suite := range file.TestResults {
		failures := false
		for _, t := range suite.AssertionResults {
			status := report.Skipped
			switch t.Status {
			case "passed":
				status = report.Passed
			case "failed":
				status, failures = report.Failed, true
			}
			titles := slices.DeleteFunc(append(t.AncestorTitles, t.Title), func(title string) bool { return title == "" })
			b.Add(report.FileTest(suite.Name, strings.Join(titles, " > "), t.Location.Line, status, strings.Join(t.FailureMessages, "\n")))
		}
		switch {
		case suite.Status != "failed" || failures:
		case len(suite.AssertionResults) == 0:
			b.Add(report.FileTest(suite.Name, "", 0, report.Broken, suite.Message))
		default:
			b.Add(report.FileTest(suite.Name, "", 0, report.Failed, suite.Message)) // a hook failed
		}
	}
	return b.Finish(report.ByFile)
}
