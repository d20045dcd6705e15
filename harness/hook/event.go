package hook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"gateloop/internal/text"
)

// maxEvent bounds an event, which holds a prompt and a reply.
const maxEvent = 32 << 20

// event is what an agent writes to a hook. Claude Code, Codex and Gemini share the first fields; the rest are Cursor's.
type event struct {
	Name    string `json:"hook_event_name"`
	Session string `json:"session_id"`
	Dir     string `json:"cwd"`
	Prompt  string `json:"prompt"`
	// Continued is set where a hook has sent the agent back already.
	Continued bool `json:"stop_hook_active"`

	Conversation string   `json:"conversation_id"`
	Roots        []string `json:"workspace_roots"`
	// Status is "completed", unless the turn was aborted or failed.
	Status string `json:"status"`
}

// The events, in the words of Claude Code and Codex, of Gemini, and of Cursor.
var (
	promptEvents = []string{"UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"}
	stopEvents   = []string{"Stop", "AfterAgent", "stop"}
)

func (e *event) read(in io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(in, maxEvent+1))
	if err == nil && len(data) > maxEvent {
		err = fmt.Errorf("it is larger than the limit of %d MiB", maxEvent>>20)
	}
	if err == nil {
		data, err = text.Decode(data)
	}
	if err == nil {
		err = json.Unmarshal(data, e)
	}
	if err != nil {
		return fmt.Errorf("the hook expects an agent's event, as JSON on standard input: %w", err)
	}
	if !e.prompts() && !e.stops() {
		return fmt.Errorf("the hook was called for %q; set it for %s only", e.Name, strings.Join(slices.Concat(promptEvents, stopEvents), ", "))
	}
	return nil
}

func (e *event) prompts() bool { return slices.Contains(promptEvents, e.Name) }

func (e *event) stops() bool { return e.Name == "" || slices.Contains(stopEvents, e.Name) }

func (e *event) session() string { return cmp.Or(e.Conversation, e.Session) }

func (e *event) dir() string {
	return cmp.Or(slices.Concat([]string{e.Dir}, e.Roots, []string{"."})...)
}

// Answer is what the hook prints. Empty, it lets the agent go on.
type Answer struct {
	// Decision "block" sends the agent back with Reason.
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Message is shown to the user.
	Message string `json:"systemMessage,omitempty"`

	// Followup is Cursor's Reason, and Continue lets a prompt of Cursor's through.
	Followup string `json:"followup_message,omitempty"`
	Continue bool   `json:"continue,omitempty"`
}

func (e *event) answer(o outcome) Answer {
	a := Answer{Message: o.user, Continue: e.Name == "beforeSubmitPrompt"}
	switch {
	case o.agent == "":
	case e.Name == "stop":
		a.Followup = o.agent
	default:
		a.Decision, a.Reason = "block", o.agent
	}
	return a
}
