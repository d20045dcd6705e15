package stream

import (
	"cmp"
	"encoding/json"
	"time"

	"gateloop/trace"
)

// gemini reads `gemini --output-format stream-json`.
type gemini struct {
	text      []byte // the fragments of the message under way
	at        time.Time
	lastError string
}

type geminiEvent struct {
	Type       string          `json:"type"`
	Timestamp  string          `json:"timestamp"`
	Session    string          `json:"session_id"`
	Role       string          `json:"role"`
	Content    string          `json:"content"`
	ToolName   string          `json:"tool_name"`
	ToolID     string          `json:"tool_id"`
	Parameters json.RawMessage `json:"parameters"`
	Status     string          `json:"status"`
	Output     string          `json:"output"`
	Message    string          `json:"message"`
	Error      struct {
		Message string `json:"message"`
	} `json:"error"`
	Stats struct {
		Input  int64 `json:"input_tokens"` // includes the cached ones
		Cached int64 `json:"cached"`
		Output int64 `json:"output_tokens"`
		Total  int64 `json:"total_tokens"` // also includes thinking
	} `json:"stats"`
}

func (*gemini) claims(h *header) bool { return h.Type == "init" && h.Session != "" }

func (g *gemini) decode(d *Decoder, line []byte) {
	var e geminiEvent
	unmarshal(line, &e)
	at := parseTime(e.Timestamp)
	if e.Type == "message" && e.Role == "assistant" {
		d.progress()
		if len(g.text) > maxText {
			g.flush(d)
		}
		g.text, g.at = append(g.text, e.Content...), at
		return
	}
	g.flush(d)
	switch e.Type {
	case "init":
		d.Session, d.End = e.Session, Running
	case "tool_use":
		d.progress()
		d.Steps++
		d.begin(toolCall{id: e.ToolID, name: e.ToolName, at: at, input: e.Parameters})
	case "tool_result":
		if call, ok := d.take(e.ToolID); ok {
			call.output, call.failed = cmp.Or(e.Error.Message, e.Output), e.Status == "error"
			d.tool(call)
		}
	case "error":
		g.lastError = e.Message
		d.warn(at, e.Message)
	case "result":
		s := e.Stats
		d.Usage = d.Usage.Add(trace.Usage{InputTokens: s.Input - s.Cached, CachedTokens: s.Cached, OutputTokens: max(s.Output, s.Total-s.Input)})
		if e.Status == "success" {
			d.finish()
		} else {
			d.fail(Failed, at, Classify(0, cmp.Or(e.Error.Message, g.lastError, "the result was an error")))
		}
	}
}

func (g *gemini) flush(d *Decoder) {
	d.say("", trace.Event{TS: g.at, Text: string(g.text)})
	g.text = g.text[:0]
}

// parseTime returns the zero time for anything but a date that a record can hold.
func parseTime(s string) time.Time {
	t, _ := time.Parse(time.RFC3339, s)
	return unixMilli(t.UnixMilli())
}
