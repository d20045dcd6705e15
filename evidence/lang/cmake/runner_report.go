package cmake

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
)

// listing is what `ctest --show-only=json-v1` prints.
type listing struct {
	BacktraceGraph struct {
		Files []string
		Nodes []struct {
			File, Line int
			Parent     *int
		}
	}
	Tests []struct {
		Name      string
		Backtrace *int
	}
}

// places returns the outermost call behind each test.
func (l listing) places() map[string]runner.Place {
	places, graph := map[string]runner.Place{}, l.BacktraceGraph
	for _, t := range l.Tests {
		// A node comes after its parent.
		for at, child := t.Backtrace, len(graph.Nodes); at != nil && *at >= 0 && *at < child; at, child = graph.Nodes[*at].Parent, *at {
			if node := graph.Nodes[*at]; node.Line > 0 && node.File >= 0 && node.File < len(graph.Files) {
				places[t.Name] = runner.Place{File: graph.Files[node.File], Line: node.Line}
			}
		}
	}
	return places
}

// readReport reads a listing and then CTest's JUnit XML. CTest runs each test as a process of its own, so its word is a receipt.
func readReport(r io.Reader) report.Report {
	var listed listing
	var results struct {
		Cases []struct {
			Name    string `xml:"name,attr"`
			Status  string `xml:"status,attr"`
			Output  string `xml:"system-out"`
			Skipped struct {
				Reason string `xml:"message,attr"`
			} `xml:"skipped"`
		} `xml:"testcase"`
	}
	decoder := json.NewDecoder(r)
	unlisted := decoder.Decode(&listed)
	unfinished := xml.NewDecoder(io.MultiReader(decoder.Buffered(), r)).Decode(&results)
	b := report.Builder{Found: true, Cut: unlisted != nil || unfinished != nil && len(listed.Tests) > 0}
	places := listed.places()
	for _, c := range results.Cases {
		status := report.Failed
		switch {
		case c.Status == "run":
			status = report.Passed
		case c.Status == "disabled", strings.HasPrefix(c.Skipped.Reason, "SKIP_"):
			status = report.Skipped
		case c.Skipped.Reason == "Unable to find executable":
			status = report.Broken
		}
		b.Add(report.FileTest(places[c.Name].File, c.Name, places[c.Name].Line, status, c.Output))
	}
	sealed := b.Finish(report.ByFile)
	sealed.Sealed = true
	return sealed
}
