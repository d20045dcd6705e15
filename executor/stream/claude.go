package stream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"gateloop/trace"
)

// claude reads the stream-json of Claude Code, and of Cursor, which adds a kind of event to it.
type claude struct {
	messageID string
	settled   trace.Usage // as of the last result
	resetsAt  int64       // when a subscription's limit lifts
	errorName string      // of the last API error
}

type claudeEvent struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	Session   string `json:"session_id"`
	UUID      string `json:"uuid"`
	Timestamp string `json:"timestamp"`
	Parent    string `json:"parent_tool_use_id"` // set in a sub-agent
	Message   struct {
		ID      string        `json:"id"`
		Model   string        `json:"model"`
		Content []claudeBlock `json:"content"`
		Usage   claudeUsage   `json:"usage"`
	} `json:"message"`

	Error       string  `json:"error"`
	ErrorStatus int     `json:"error_status"`
	RetryDelay  float64 `json:"retry_delay_ms"`
	RateLimit   struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	IsError        bool        `json:"is_error"`
	Result         string      `json:"result"`
	Errors         []string    `json:"errors"`
	APIErrorStatus int         `json:"api_error_status"`
	Usage          claudeUsage `json:"usage"`
	TotalCost      float64     `json:"total_cost_usd"`
}

type claudeBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   string          `json:"content"`
	IsError   bool            `json:"is_error"`
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) usage() trace.Usage {
	return trace.Usage{InputTokens: u.Input + u.CacheWrite, CachedTokens: u.CacheRead, OutputTokens: u.Output}
}

func (*claude) claims(h *header) bool {
	switch h.Type {
	case "system", "assistant":
		return h.Session != ""
	case "result":
		return h.IsError != nil
	}
	return false
}

func (c *claude) decode(d *Decoder, line []byte) {
	var e claudeEvent
	unmarshal(line, &e)
	d.Session = cmp.Or(e.Session, d.Session)
	at := parseTime(e.Timestamp)
	switch e.Type {
	case "system":
		switch e.Subtype {
		case "init":
			d.End = Running
		case "api_retry":
			f := Classify(e.ErrorStatus, "API error: "+e.Error)
			f.RetryAfter = seconds(e.RetryDelay / 1000)
			d.fail(Running, at, f)
		}
	case "rate_limit_event":
		if c.resetsAt = 0; e.RateLimit.Status == "rejected" {
			c.resetsAt = e.RateLimit.ResetsAt
		}
	case "assistant":
		c.assistant(d, &e, at)
	case "user":
		for _, block := range e.Message.Content {
			if call, ok := d.take(block.ToolUseID); ok {
				d.tool(block.complete(call))
			}
		}
	case "tool_call":
		cursorToolCall(d, line)
	case "result":
		c.result(d, &e, at)
	}
}

func (c *claude) assistant(d *Decoder, e *claudeEvent, at time.Time) {
	if e.Message.Model == "<synthetic>" { // an API error, which the result repeats
		c.errorName = e.Error
		return
	}
	d.progress()
	c.errorName = ""
	// Each block of a message repeats its usage, in which the output is not yet counted.
	if e.Message.ID != c.messageID {
		c.messageID = e.Message.ID
		d.Steps++
		d.Usage = d.Usage.Add(e.Message.Usage.usage())
	}
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "text" && e.Parent == "":
			d.say(e.Message.ID, trace.Event{TS: at, ID: e.UUID, Text: block.Text})
		case block.Type == "tool_use":
			d.begin(toolCall{id: block.ID, name: block.Name, at: at, input: block.Input})
		}
	}
}

// complete adds a tool_result block to its call. A command's exit code is given only in prose.
func (b *claudeBlock) complete(call toolCall) toolCall {
	call.output, call.failed = b.Content, b.IsError
	if call.name == "Bash" {
		code := 0
		if b.IsError {
			_, err := fmt.Sscanf(b.Content, "Exit code %d", &code)
			call.failed = err != nil
		}
		call.exitCode = &code
	}
	return call
}

func (c *claude) result(d *Decoder, e *claudeEvent, at time.Time) {
	c.settled = c.settled.Add(e.Usage.usage())
	c.settled.CostUSD = since(e.TotalCost, d.config.Earlier.CostUSD)
	// A result at a limit leaves out the last message.
	c.settled.InputTokens = max(c.settled.InputTokens, d.Usage.InputTokens)
	c.settled.CachedTokens = max(c.settled.CachedTokens, d.Usage.CachedTokens)
	d.Usage = c.settled
	if !e.IsError && !strings.HasPrefix(e.Subtype, "error") {
		if len(d.reply) == 0 { // --output-format json prints the result alone
			d.say("", trace.Event{TS: at, ID: e.UUID, Text: e.Result})
		} else if !d.question.asked {
			d.findQuestion(e.Result)
		}
		d.finish()
		return
	}
	message := cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)
	if c.errorName != "" {
		message += " (" + c.errorName + ")"
	}
	f := Classify(e.APIErrorStatus, message)
	switch {
	case e.Subtype == "error_max_budget_usd":
		f.Kind = OverBudget
	case f.Kind == RateLimit && c.resetsAt > 0:
		f.RetryAfter = seconds(float64(c.resetsAt - time.Now().Unix()))
	}
	d.fail(Failed, at, f)
}
