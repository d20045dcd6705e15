package stream

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/google/shlex"

	"gateloop/trace"
)

// codex reads `codex exec --json`.
type codex struct{}

type codexEvent struct {
	Type     string    `json:"type"`
	ThreadID string    `json:"thread_id"`
	Message  string    `json:"message"`
	Item     codexItem `json:"item"`
	Error    struct {
		Message string `json:"message"`
	} `json:"error"`
	Usage struct {
		Input  int64 `json:"input_tokens"` // includes the cached ones
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
	} `json:"usage"`
}

type codexItem struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Status   string `json:"status"`
	Text     string `json:"text"`
	Message  string `json:"message"`
	Command  string `json:"command"`
	Output   string `json:"aggregated_output"`
	ExitCode *int   `json:"exit_code"`
	Changes  []struct {
		Path string `json:"path"`
	} `json:"changes"`
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

func (*codex) claims(h *header) bool {
	switch h.Type {
	case "turn.started", "turn.completed", "turn.failed", "item.started", "item.completed":
		return true
	}
	return h.Type == "thread.started" && h.ThreadID != ""
}

func (*codex) decode(d *Decoder, line []byte) {
	var e codexEvent
	unmarshal(line, &e)
	switch e.Type {
	case "thread.started":
		d.Session, d.End = e.ThreadID, Running
	case "item.completed":
		e.Item.report(d)
	case "error":
		d.fail(Running, time.Time{}, Classify(0, e.Message))
	case "turn.failed":
		if d.Failure == nil || d.Failure.Message != e.Error.Message {
			d.fail(Failed, time.Time{}, Classify(0, cmp.Or(e.Error.Message, "the turn failed")))
		}
		d.End = Failed
	case "turn.completed":
		earlier := d.config.Earlier
		d.Usage = trace.Usage{
			InputTokens:  since(e.Usage.Input-e.Usage.Cached, earlier.InputTokens),
			CachedTokens: since(e.Usage.Cached, earlier.CachedTokens),
			OutputTokens: since(e.Usage.Output, earlier.OutputTokens),
		}
		d.finish()
	}
}

func (item *codexItem) report(d *Decoder) {
	if item.Type == "error" {
		d.warn(time.Time{}, item.Message)
		return
	}
	d.progress()
	e := trace.Event{ID: d.Session + "/" + item.ID}
	call := toolCall{id: e.ID, name: item.Type, failed: item.Status == "failed"}
	switch item.Type {
	case "reasoning":
		return
	case "agent_message":
		e.Text = item.Text
		d.say("", e)
		return
	case "command_execution":
		d.output(item.Output)
		d.command(e, unwrapShell(item.Command), item.ExitCode)
	case "file_change":
		var paths []string
		for _, change := range item.Changes {
			paths = append(paths, change.Path)
		}
		if call.failed {
			call.output = "could not change " + strings.Join(paths, ", ")
			d.tool(call)
		} else {
			d.edits(e, paths...)
		}
	case "mcp_tool_call":
		call.name, call.input = item.Server+"_"+item.Tool, item.Arguments
		d.tool(call)
	default:
		d.tool(call)
	}
	d.Steps++
}

// unwrapShell returns the script of "bash -lc SCRIPT", and any other command as it is.
func unwrapShell(command string) string {
	argv, err := shlex.Split(command)
	isShell := err == nil && len(argv) == 3 && strings.HasSuffix(path.Base(argv[0]), "sh")
	if isShell && (argv[1] == "-lc" || argv[1] == "-c") {
		return argv[2]
	}
	return command
}
