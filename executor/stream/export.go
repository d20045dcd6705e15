package stream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"gateloop/trace"
)

// exportedMessage is a message in the export of either OpenCode version.
type exportedMessage struct {
	// Version 1
	Info  exportedInfo   `json:"info"`
	Parts []OpenCodePart `json:"parts"`
	// Version 2
	exportedInfo
	Type    string         `json:"type"`
	Text    string         `json:"text"`
	Content []OpenCodePart `json:"content"`
}

type exportedInfo struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	Time struct {
		Created int64 `json:"created"`
	} `json:"time"`
}

// Transcript returns the events of a saved session: any CLI's event lines, our own, or the export of OpenCode 1 or 2.
// It returns false if data is neither.
func Transcript(data []byte) (events []trace.Event, ok bool) {
	d := NewDecoder(Config{OnEvent: func(e trace.Event) { events = append(events, e) }})
	var export struct {
		Messages []json.RawMessage `json:"messages"`
	}
	// A status line comes first where standard error was saved too.
	if start := bytes.IndexByte(data, '{'); start >= 0 && unmarshal(data[start:], &export) && export.Messages != nil {
		for _, raw := range export.Messages {
			var m exportedMessage
			unmarshal(raw, &m)
			m.report(d)
		}
		return events, true
	}
	_, _ = d.Write(data)
	d.Close()
	if !d.Structured {
		events = ownEvents(data)
		return events, events != nil
	}
	return events, true
}

// ownEvents reads lines in the form of executor.events.jsonl.
func ownEvents(data []byte) (events []trace.Event) {
	types := []trace.EventType{trace.Message, trace.ToolCall, trace.FileRead, trace.FileEdit, trace.CommandRun, trace.TestRun, trace.Error}
	for line := range bytes.Lines(data) {
		var e struct {
			trace.Event
			TS      string `json:"ts"`
			Content string `json:"content"` // as chat APIs call a message's text
		}
		if unmarshal(line, &e) && slices.Contains(types, e.Type) {
			e.Event.TS, _ = time.Parse(time.RFC3339, e.TS)
			e.Text = cmp.Or(e.Text, e.Content)
			events = append(events, e.Event)
		}
	}
	return events
}

func (m *exportedMessage) report(d *Decoder) {
	at := unixMilli(cmp.Or(m.Info.Time.Created, m.Time.Created))
	for _, part := range append(append(m.Parts, m.Content...), OpenCodePart{Type: "text", Text: m.Text}) {
		part.MessageID = cmp.Or(m.Info.ID, m.ID)
		switch {
		case part.Type == "tool":
			d.tool(part.call(at))
		case part.Type == "text" && part.Text != "" && !part.Synthetic:
			e := part.message(at)
			e.Type, e.Role = trace.Message, cmp.Or(m.Info.Role, m.Type)
			d.config.OnEvent(e)
		}
	}
}
