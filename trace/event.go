// Package trace holds the event model and the durable run record.
package trace

import (
	"encoding/json"
	"fmt"
	"time"
)

// EventType names what an agent did.
type EventType string

// The event types, as written to executor.events.jsonl.
const (
	Message    EventType = "message"
	ToolCall   EventType = "tool_call"
	FileRead   EventType = "file_read"
	FileEdit   EventType = "file_edit"
	CommandRun EventType = "command_run"
	TestRun    EventType = "test_run"
	Error      EventType = "error"
)

// Event is one thing an agent said or did, whichever CLI reported it.
// It is the agent's own account, so it is never evidence.
type Event struct {
	Type EventType `json:"type"`
	TS   time.Time `json:"ts"`
	// ID is the CLI's id for the part or call.
	// It tells one event seen in two sources from two events.
	ID string `json:"id,omitempty"`

	Role     string          `json:"role,omitempty"`     // message
	Text     string          `json:"text,omitempty"`     // message
	Tool     string          `json:"tool,omitempty"`     // tool_call
	Args     json.RawMessage `json:"args,omitempty"`     // tool_call
	Path     string          `json:"path,omitempty"`     // file_read, file_edit
	Command  string          `json:"command,omitempty"`  // command_run, test_run
	ExitCode *int            `json:"exitCode,omitempty"` // nil where the CLI gives none
	Message  string          `json:"message,omitempty"`  // error
}

// Usage is what a model was paid for.
type Usage struct {
	// InputTokens leaves out CachedTokens.
	InputTokens  int64   `json:"inputTokens"`
	CachedTokens int64   `json:"cachedTokens"`
	OutputTokens int64   `json:"outputTokens"`
	CostUSD      float64 `json:"costUsd"`
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		InputTokens:  u.InputTokens + v.InputTokens,
		CachedTokens: u.CachedTokens + v.CachedTokens,
		OutputTokens: u.OutputTokens + v.OutputTokens,
		CostUSD:      u.CostUSD + v.CostUSD,
	}
}

// Sub returns what u has beyond v.
func (u Usage) Sub(v Usage) Usage {
	return u.Add(Usage{-v.InputTokens, -v.CachedTokens, -v.OutputTokens, -v.CostUSD})
}

// String returns the tokens and dollars, or "" for none.
func (u Usage) String() string {
	switch {
	case u.CostUSD > 0:
		return fmt.Sprintf("%d tokens, $%.2f", u.Tokens(), u.CostUSD)
	case u.Tokens() > 0:
		return fmt.Sprintf("%d tokens", u.Tokens())
	}
	return ""
}

// Tokens counts every token, cached ones too.
func (u Usage) Tokens() int64 { return u.InputTokens + u.CachedTokens + u.OutputTokens }
