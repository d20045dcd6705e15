package record

import (
	"os"

	"gateloop/trace"
)

// readApplied fills in what is kept beside the summary of where its patch has gone.
func (s *Summary) readApplied(r trace.Record) {
	applied, _ := os.ReadFile(r.Applied())
	s.Applied = string(applied)
}

// Reopened is called when a run that had ended goes on, before its patch changes.
func (s *Summary) Reopened(r trace.Record) error {
	s.Applied = ""
	return os.RemoveAll(r.Applied())
}
