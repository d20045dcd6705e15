package mock

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// event and its parts have the shape that `opencode run --format json` prints.
type event struct {
	Type      string    `json:"type"`
	Timestamp int64     `json:"timestamp"`
	SessionID string    `json:"sessionID"`
	Part      *part     `json:"part,omitempty"`
	Error     *apiError `json:"error,omitempty"`
}

type part struct {
	Type      string     `json:"type"`
	ID        string     `json:"id"`
	MessageID string     `json:"messageID"`
	Text      string     `json:"text,omitempty"`
	Tool      string     `json:"tool,omitempty"`
	CallID    string     `json:"callID,omitempty"`
	State     *toolState `json:"state,omitempty"`
	Reason    string     `json:"reason,omitempty"`
	Tokens    *tokens    `json:"tokens,omitempty"`
	Cost      float64    `json:"cost,omitempty"`
}

type toolState struct {
	Status   string        `json:"status"`
	Input    toolInput     `json:"input"`
	Output   string        `json:"output,omitempty"`
	Error    string        `json:"error,omitempty"`
	Metadata *toolMetadata `json:"metadata,omitempty"`
}

type toolInput struct {
	FilePath string `json:"filePath,omitempty"`
	Command  string `json:"command,omitempty"`
}

type toolMetadata struct {
	Exit int `json:"exit"`
}

type tokens struct {
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
}

type apiError struct {
	Name string `json:"name"`
	Data struct {
		Message    string            `json:"message"`
		StatusCode int               `json:"statusCode,omitempty"`
		Headers    map[string]string `json:"responseHeaders,omitempty"`
	} `json:"data"`
}

func (a agent) print(eventType string, p part) {
	p.ID, p.MessageID = "prt_"+rand.Text(), a.message
	a.emit(event{Type: eventType, Part: &p})
}

func (a agent) printTool(tool string, state toolState, err error) {
	state.Status = "completed"
	if err != nil {
		state.Status, state.Error, state.Metadata = "error", err.Error(), nil
	}
	a.print("tool_use", part{Type: "tool", Tool: tool, CallID: "call_" + rand.Text(), State: &state})
}

func (a agent) printError(e Error) {
	out := &apiError{Name: "APIError"}
	out.Data.Message, out.Data.StatusCode = e.Message, e.Status
	if e.RetryAfter > 0 {
		out.Data.Headers = map[string]string{"retry-after": fmt.Sprint(e.RetryAfter)}
	}
	a.emit(event{Type: "error", Error: out})
}

func (a agent) emit(e event) {
	e.Timestamp, e.SessionID = time.Now().UnixMilli(), a.session
	if err := json.NewEncoder(os.Stdout).Encode(e); err != nil {
		os.Exit(1) // nobody is listening any more
	}
}
