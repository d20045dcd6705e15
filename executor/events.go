package executor

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"gateloop/internal/fspath"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Bounds on the events of one call.
const (
	maxEvents     = 10_000
	maxEventBytes = 8 << 20 // all of them together
	maxMessage    = 16 << 10
	maxField      = 4 << 10
	// maskMargin is more than the length of a secret. Text is cut this much wider, masked, and cut again,
	// so that no cut leaves a piece of a secret that masking would miss.
	maskMargin = 8 << 10
)

// An eventSink makes a decoder's events fit for the record, and passes them on.
type eventSink struct {
	request      *Request
	transcript   *transcript // if there is one, it is told of each event as it was decoded
	count, bytes int
	full         bool
	lastError    string
}

func (s *eventSink) add(e trace.Event) {
	if s.full {
		return
	}
	if s.transcript != nil {
		s.transcript.saw(e)
	}
	if s.count >= maxEvents || s.bytes >= maxEventBytes {
		s.full = true
		e = trace.Event{Type: trace.Error, Message: fmt.Sprintf("there were too many events; those after the first %d are not recorded", s.count)}
	}
	if e.TS.IsZero() {
		e.TS = time.Now().UTC()
	}
	if rel, ok := fspath.Inside(e.Path, s.request.Dir); ok {
		e.Path = filepath.ToSlash(rel)
	}
	e.Text = s.fit(e.Text, maxMessage)
	for _, field := range []*string{&e.ID, &e.Role, &e.Tool, &e.Path, &e.Command, &e.Message} {
		*field = s.fit(*field, maxField)
	}
	if e.Args != nil {
		args := s.fit(string(e.Args), maxField)
		if e.Args = []byte(args); !json.Valid(e.Args) {
			e.Args, _ = json.Marshal(args)
		}
	}
	if e.Type == trace.Error {
		s.lastError = e.Message
	}
	s.count++
	s.bytes += len(e.Args)
	if s.request.OnEvent != nil {
		s.request.OnEvent(e)
	}
}

func (s *eventSink) fit(field string, limit int) string {
	if field == "" {
		return ""
	}
	field = text.Clip(s.request.Mask.String(text.Clip(field, limit+2*maskMargin)), limit)
	s.bytes += len(field)
	return field
}
