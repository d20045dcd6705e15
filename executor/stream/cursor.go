package stream

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

type cursorOutcome struct {
	ExitCode *int   `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

// cursorToolCall reads Cursor's tool_call event, in which the tool's name is a key, such as "shellToolCall".
func cursorToolCall(d *Decoder, line []byte) {
	var e struct {
		Subtype string `json:"subtype"`
		CallID  string `json:"call_id"`
		Calls   map[string]struct {
			Args   json.RawMessage `json:"args"`
			Result struct {
				Success *cursorOutcome `json:"success"`
				Failure *cursorOutcome `json:"failure"`
			} `json:"result"`
		} `json:"tool_call"`
	}
	unmarshal(line, &e)
	d.progress()
	for _, key := range slices.Sorted(maps.Keys(e.Calls)) {
		name, ok := strings.CutSuffix(key, "ToolCall")
		if !ok {
			continue
		}
		tool := e.Calls[key]
		if e.Subtype == "started" {
			d.begin(toolCall{id: e.CallID, name: name, input: tool.Args})
			continue
		}
		call, started := d.take(e.CallID)
		if !started {
			call = toolCall{id: e.CallID, name: name, input: tool.Args}
		}
		if outcome := cmp.Or(tool.Result.Success, tool.Result.Failure); outcome != nil {
			call.exitCode, call.output = outcome.ExitCode, outcome.Stdout+outcome.Stderr
		}
		call.failed = tool.Result.Success == nil && call.exitCode == nil
		d.Steps++
		d.tool(call)
	}
}
