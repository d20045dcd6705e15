package report

import (
	"encoding/json"
	"slices"
)

// Events reads the file that our hook inside a runner writes: a JSON object on each line.
// The file's existence says that the runner started, and a last line {"end":true} that it ran every test.
type Events struct {
	Builder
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
		e.Cut = true
	case event.End:
		e.ended = true
	case slices.Contains([]Status{Passed, Failed, Skipped, Broken}, event.Status):
		e.Add(FileTest(event.File, event.Name, event.Line, event.Status, event.Message))
	default:
		e.Cut = true
	}
}

// Report implements [Parser].
func (e *Events) Report() Report {
	e.Found, e.Cut = true, e.Cut || !e.ended
	return e.Finish(ByFile)
}
