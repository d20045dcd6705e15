package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"gateloop/trace"
)

// OpenCode 1 asks again at once, for ever, when the model's stream closes with no finish marker.
const maxCutReplies = 10

// openCode reads OpenCode 1 and 2, MiMoCode and the mock.
type openCode struct {
	usedTool   bool // in this step
	cutReplies int  // in a row
}

// OpenCodeEvent is a line of `opencode run --format json`.
type OpenCodeEvent struct {
	Type      string        `json:"type,omitzero"`
	Timestamp int64         `json:"timestamp,omitzero"`
	SessionID string        `json:"sessionID,omitzero"`
	Part      OpenCodePart  `json:"part,omitzero"`
	Error     openCodeError `json:"error,omitzero"`
}

// OpenCodePart is the start or end of a step, a text, or a call of a tool.
type OpenCodePart struct {
	Type      string `json:"type,omitzero"`
	ID        string `json:"id,omitzero"` // in version 2, a tool's call id
	CallID    string `json:"callID,omitzero"`
	MessageID string `json:"messageID,omitzero"`
	Text      string `json:"text,omitzero"`
	Synthetic bool   `json:"synthetic,omitzero"`
	Tool      string `json:"tool,omitzero"`
	Name      string `json:"name,omitzero"` // the tool, in version 2's export
	State     struct {
		Status   string          `json:"status,omitzero"`
		Input    json.RawMessage `json:"input,omitzero"`
		Output   string          `json:"output,omitzero"`
		Error    string          `json:"error,omitzero"`
		Metadata struct {
			Exit     *int `json:"exit,omitzero"`
			Metadata struct {
				Exit *int `json:"exit,omitzero"`
			} `json:"metadata,omitzero"`
		} `json:"metadata,omitzero"`
	} `json:"state,omitzero"`
	Reason string  `json:"reason,omitzero"`
	Cost   float64 `json:"cost,omitzero"`
	Tokens struct {
		Input     int64 `json:"input,omitzero"`
		Output    int64 `json:"output,omitzero"`
		Reasoning int64 `json:"reasoning,omitzero"`
		Cache     struct {
			Read  int64 `json:"read,omitzero"`
			Write int64 `json:"write,omitzero"`
		} `json:"cache,omitzero"`
	} `json:"tokens,omitzero"`
}

type openCodeError struct {
	// Version 1
	Name string `json:"name,omitzero"`
	Data struct {
		Message    string            `json:"message,omitzero"`
		StatusCode int               `json:"statusCode,omitzero"`
		Headers    map[string]string `json:"responseHeaders,omitzero"`
		Body       string            `json:"responseBody,omitzero"`
	} `json:"data,omitzero"`
	// Version 2
	Type     string `json:"type,omitzero"`
	Message  string `json:"message,omitzero"`
	Status   int    `json:"status,omitzero"`
	Response struct {
		Headers map[string]string `json:"headers,omitzero"`
		Body    string            `json:"body,omitzero"`
	} `json:"response,omitzero"`
}

func (*openCode) claims(h *header) bool {
	return h.SessionID != "" || h.Part.Type != "" || h.Type == "error" && strings.HasSuffix(h.Error.Name, "Error")
}

func (o *openCode) decode(d *Decoder, line []byte) {
	var e OpenCodeEvent
	unmarshal(line, &e)
	d.Session = cmp.Or(e.SessionID, d.Session)
	at := unixMilli(e.Timestamp)
	switch e.Type {
	case "step_start":
		// A retry starts the same message again. It is no sign yet that a failure is over.
		d.End, d.replyID, o.usedTool = Running, "", false
	case "text":
		if e.Part.Synthetic { // OpenCode tells itself to go on, after compacting the session
			d.End = Running
		} else {
			d.say(e.Part.MessageID, e.Part.message(at))
		}
	case "tool_use":
		o.usedTool = true
		d.tool(e.Part.call(at))
	case "step_finish":
		o.finishStep(d, &e.Part, at)
	case "error":
		d.fail(Running, at, e.Error.failure()) // version 2 also reports errors between retries
		if d.Failure.Kind == Auth {
			d.End = Failed
		}
	}
}

func (o *openCode) finishStep(d *Decoder, p *OpenCodePart, at time.Time) {
	d.Steps++
	d.Usage = d.Usage.Add(trace.Usage{
		InputTokens:  p.Tokens.Input + p.Tokens.Cache.Write,
		CachedTokens: p.Tokens.Cache.Read,
		OutputTokens: p.Tokens.Output + p.Tokens.Reasoning,
		CostUSD:      p.Cost,
	})
	if o.cutReplies++; p.Reason != "unknown" || o.usedTool {
		o.cutReplies = 0
	}
	switch {
	case p.Reason == "stop":
		d.finish()
	case p.Reason == "tool-calls":
		d.progress()
	case p.Reason == "length":
		d.fail(Running, at, &Failure{Message: "the reply was cut off at the model's limit on output tokens"})
	case o.cutReplies >= maxCutReplies:
		d.fail(Failed, at, &Failure{Kind: Stuck, Message: fmt.Sprintf("the model's stream closed early %d times in a row", o.cutReplies)})
	}
	// Some providers say "stop" after a tool call, and OpenCode then goes on.
	d.MayGoOn = o.usedTool
}

// message and call give a part the id that it has in both the stream and the export of either version.
func (p *OpenCodePart) message(at time.Time) trace.Event {
	return trace.Event{TS: at, ID: fmt.Sprintf("%s/%08x", p.MessageID, crc32.ChecksumIEEE([]byte(strings.TrimSpace(p.Text)))), Text: p.Text}
}

func (p *OpenCodePart) call(at time.Time) toolCall {
	id := cmp.Or(p.CallID, p.ID)
	if id != "" {
		id = p.MessageID + "/" + id
	}
	return toolCall{
		id: id, name: cmp.Or(p.Tool, p.Name), at: at,
		input:    p.State.Input,
		output:   cmp.Or(p.State.Error, p.State.Output),
		exitCode: cmp.Or(p.State.Metadata.Exit, p.State.Metadata.Metadata.Exit),
		failed:   p.State.Status == "error",
	}
}

func (e *openCodeError) failure() *Failure {
	name, message := cmp.Or(e.Name, e.Type, "error"), cmp.Or(e.Data.Message, e.Message)
	if message != "" {
		name += ": " + message
	}
	f := Classify(cmp.Or(e.Data.StatusCode, e.Status), name)
	if f.Kind != RateLimit {
		return f
	}
	if patterns().billing.MatchString(e.Data.Body + e.Response.Body) {
		f.Kind = Auth // OpenAI answers 429 for an account with no credit
	}
	header := cmp.Or(e.Data.Headers["retry-after"], e.Response.Headers["retry-after"])
	if n, err := strconv.ParseFloat(header, 64); err == nil {
		f.RetryAfter = seconds(n)
	} else if date, err := time.Parse(time.RFC1123, header); err == nil {
		f.RetryAfter = seconds(time.Until(date).Seconds())
	}
	return f
}

// unixMilli returns the zero time for a number that is no date of this millennium.
func unixMilli(ms int64) time.Time {
	if ms < 946_684_800_000 || ms > 32_503_680_000_000 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
