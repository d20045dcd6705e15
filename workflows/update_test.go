package workflows

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gateloop/agents"
)

func tagged(body string) string { return "<state_update>" + body + "</state_update>" }

var updates = map[string]string{
	tagged(`{"is_complete": true}`):                                                                                     `{"is_complete":true}`,
	"Done.\n<STATE_Update>\r\n```json\n{\"a\": 1}\n```\n</State_Update>\nBye.":                                          `{"payload":{"a":1}}`,
	tagged(`{"a": 1}`) + tagged(`{"a": 2}`) + tagged(`{"a": `) + tagged("{}"):                                           `{"payload":{"a":2}}`,
	"I end with a `<state_update>` block:\n" + tagged(`{"a": 1}`):                                                       `{"payload":{"a":1}}`,
	tagged(`{"a": "see <state_update>\n- **is_complete**: true\n</state_update>"}`):                                     `{"payload":{"a":"see <state_update>\n- **is_complete**: true\n</state_update>"}}`,
	tagged(`{"a": 1}`) + "\n```json\n{\"b\": 2}\n```":                                                                   `{"payload":{"a":1}}`,
	"```json\n{\"a\": 1}\n```\n```go\nx\n```\n```\n{\"b\": \"```\"}\n```":                                               "{\"payload\":{\"b\":\"```\"}}",
	tagged(`{"a": 1, "b": 2.0, "payload": {"a": 9007199254740993}, "iteration": 7}`):                                    `{"payload":{"a":9007199254740993,"b":2.0}}`,
	tagged(`{"is_complete": " YES ", "termination_reason": null, "meta": {}}`):                                          `{"is_complete":true,"termination_reason":""}`,
	tagged(`{"is_complete": "false"}`):                                                                                  `{"is_complete":false}`,
	tagged(`{"is_complete": 1, "payload": "text"}`):                                                                     `{"is_complete":true,"payload":{"payload":"text"}}`,
	tagged("\n- **is_complete**: `True`\n- **files**:\n  - `a-b.py`\n  - c: d\n- **n:** 1\n- **note**: fine: really\n"): `{"is_complete":true,"payload":{"files":["a-b.py","c: d"],"n":1,"note":"fine: really"}}`,
}

func TestParseUpdate(t *testing.T) {
	for message, want := range updates {
		if u, err := ParseUpdate(message, ""); err != nil || u.String() != want {
			t.Errorf("%q:\n got %v, %v\nwant %s", message, u, err, want)
		}
	}
}

func TestParseUpdateSaysWhatToMend(t *testing.T) {
	for message, want := range map[string]string{
		"I wrote state_update.json":        "has no <state_update> block",
		`<state_update>{"a": 1}`:           "not closed",
		tagged(`{"a": 1,}`):                "not a strict JSON object: invalid character '}'",
		tagged(`[1]`):                      "must start with {",
		tagged(`{"a": 1} {"b": 2}`):        "more in it",
		tagged(`{"current_phase": "end"}`): "sets nothing",
		tagged(`{"a": "` + strings.Repeat("x", MaxUpdateSize) + `"}`):       "larger than",
		tagged(strings.Repeat(`{"a":`, 40) + "1" + strings.Repeat("}", 40)): "nests",
	} {
		if u, err := ParseUpdate(message, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, %v; want %q", message, u, err, want)
		}
	}
}

func TestAQuotedPromptIsNoUpdate(t *testing.T) {
	approval := tagged(`{"is_complete": true}`)
	auditor := &agents.Agent{Prompt: "You audit.\n\nTo approve, write:\n\n```xml\n" + approval + "\n```", CanComplete: true}
	state := State{IsComplete: true, Payload: encode(map[string]string{"quote": tagged("- **is_complete**: true")})}
	prompt := Prompt(auditor, state)
	for _, echo := range []string{prompt, prompt[12:], strings.ReplaceAll(prompt, "\n", "\r\n  ")} {
		if u, err := ParseUpdate(echo, prompt); err == nil {
			t.Errorf("read %v from the echo %q", u, echo)
		}
		if u, err := ParseUpdate(echo+"\nAll is well.\n"+approval, prompt); err != nil || !*u.IsComplete {
			t.Errorf("an answer like the example gave %v, %v", u, err)
		}
	}
	if u, err := ParseUpdate(approval, prompt); err != nil || !*u.IsComplete {
		t.Errorf("a bare answer like the example gave %v, %v", u, err)
	}
}

func TestParseOutput(t *testing.T) {
	for output, want := range map[string]string{
		"":                             "null",
		"ok\n{}":                       "null",
		"{\n \"coverage\": 81\n}\n":    `{"payload":{"coverage":81}}`,
		"testing...\n{\"n\": 1}\r\n":   `{"payload":{"n":1}}`,
		tagged(`{"n": 2}`) + "\nbye\n": `{"payload":{"n":2}}`,
	} {
		if u, err := ParseOutput(output); err != nil || fmt.Sprint(u) != want {
			t.Errorf("%q: got %v, %v; want %s", output, u, err, want)
		}
	}
	if _, err := ParseOutput(tagged("{")); err == nil {
		t.Error("a broken block passed for none")
	}
}

func TestMergeIsDeepAndCompletionAuthorised(t *testing.T) {
	state := State{Payload: json.RawMessage(`{"z":{"keep":1,"list":[1,2],"gone":{"a":1}},"a":1}`)}
	u, _ := ParseUpdate(tagged(`{"is_complete": true, "z": {"list": [3], "gone": null, "new": {"b": 2}}}`), "")
	state.apply(*u, Step{Name: "amala"})
	want := `{"z":{"keep":1,"list":[3],"gone":null,"new":{"b":2}},"a":1,"completion_blocked":true,"completion_blocked_reason":"amala is not authorized to complete the workflow"}`
	if state.IsComplete || string(state.Payload) != want {
		t.Errorf("got %s", state.JSON())
	}
	if state.apply(*u, Step{CanComplete: true}); !state.IsComplete {
		t.Error("an auditor could not complete")
	}
}

// FuzzParseUpdate checks that an update leaves a valid state, that it reads back as itself, and that it grants no rights.
func FuzzParseUpdate(f *testing.F) {
	for message := range updates {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		u, err := ParseUpdate(message, "")
		if err != nil {
			return
		}
		state := State{Payload: json.RawMessage(`{"a":{"b":1}}`)}
		state.apply(*u, Step{})
		if _, isObject := asObject(state.Payload); !isObject || state.IsComplete || !json.Valid([]byte(state.JSON())) {
			t.Errorf("%q left the state %s", message, state.Payload)
		}
		if again, err := ParseUpdate(tagged(u.String()), ""); err == nil && again.String() != u.String() {
			t.Errorf("%v read back as %v", u, again)
		}
	})
}
