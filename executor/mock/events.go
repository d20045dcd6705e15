package mock

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"gateloop/executor/stream"
)

type part = stream.OpenCodePart

func (a agent) print(eventType string, p part) {
	p.ID, p.MessageID = "prt_"+rand.Text(), a.message
	a.emit(stream.OpenCodeEvent{Type: eventType, Part: p})
}

// printTool prints a call of a tool that has one argument. p holds its name and its results.
func (a agent) printTool(p part, argument, value string, err error) {
	p.Type, p.CallID, p.State.Status = "tool", "call_"+rand.Text(), "completed"
	p.State.Input, _ = json.Marshal(map[string]string{argument: value}) // text always encodes
	if err != nil {
		p.State.Status, p.State.Error, p.State.Metadata.Exit = "error", err.Error(), nil
	}
	a.print("tool_use", p)
}

func (a agent) printError(e Error) {
	out := stream.OpenCodeEvent{Type: "error"}
	out.Error.Name, out.Error.Data.Message, out.Error.Data.StatusCode = "APIError", e.Message, e.Status
	if e.RetryAfter > 0 {
		out.Error.Data.Headers = map[string]string{"retry-after": fmt.Sprint(e.RetryAfter)}
	}
	a.emit(out)
}

func (a agent) emit(e stream.OpenCodeEvent) {
	e.Timestamp, e.SessionID = time.Now().UnixMilli(), a.session
	if err := json.NewEncoder(os.Stdout).Encode(e); err != nil {
		os.Exit(1) // nobody is listening any more
	}
}
