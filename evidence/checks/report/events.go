package report

import (
	"encoding/json"
	"slices"
)

// Events reads the file that our hook inside a runner writes: a JSON object on each line.
// The file's existence says that the runner started, and a last line {"end":true} that it ran every test.
type Events struct {
	builder
	ended bool
}

// Line implements [Parser].
func (e *Events) Line(line string) {
	var event struct {
		File, Name, Message string
		Line                int
		Status              Status
		End                 bool
	}
	err := json.Unmarshal([]byte(line), &event)
	switch {
	case err != nil || e.ended:
		e.cut = true
	case event.End:
		e.ended = true
	case slices.Contains([]Status{Passed, Failed, Skipped, Broken}, event.Status):
		e.add(fileTest(event.File, event.Name, event.Line, event.Status, event.Message))
	default:
		e.cut = true
	}
}

// Report implements [Parser].
func (e *Events) Report() Report {
	e.found, e.cut = true, e.cut || !e.ended
	return e.report(ByFile)
}
