package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gateloop/agents"
	"gateloop/internal/text"
)

// The limits on one update.
const (
	MaxUpdateSize  = 1 << 20
	maxUpdateDepth = 32
)

// Update is a step's change to the state, normalised. What is nil stays as it is.
type Update struct {
	IsComplete        *bool           `json:"is_complete,omitempty"`
	TerminationReason *string         `json:"termination_reason,omitempty"`
	Payload           json.RawMessage `json:"payload,omitempty"`
	// Notes says what normalising changed.
	Notes []string `json:"-"`
}

// String returns the update as JSON.
func (u *Update) String() string { return string(encode(u)) }

// Block withdraws the update's completion, and leaves the reason in the payload.
func (u *Update) Block(why string) {
	u.IsComplete, u.Payload = new(false), merge(u.Payload, blocked(why))
}

// Set adds a key to the update's payload.
func (u *Update) Set(key string, value any) {
	u.Payload = merge(u.Payload, object{{key, encode(value)}}.encode())
}

// errNoUpdate is the error of a message that does not even try to give an update.
var errNoUpdate = errors.New("the reply has no <state_update> block; one written to a file or printed by a tool does not count")

// ParseUpdate returns the update in an agent's final message: the last valid <state_update>, or else the last JSON code block.
// The executor has dropped any whole echo of the prompt; a block quoted from it does not count either.
// The error tells the agent what to mend.
func ParseUpdate(message, prompt string) (*Update, error) {
	message = strings.ToValidUTF8(message, "\ufffd")
	failure := errNoUpdate
	for _, scan := range []func(string) []block{taggedBlocks, codeBlocks} {
		shown := echoes(scan(prompt))
		for _, b := range slices.Backward(scan(message)) {
			if shown.has(b) {
				continue
			}
			u, err := b.update()
			if err == nil {
				return u, nil
			}
			if errors.Is(failure, errNoUpdate) && b.tagged {
				failure = err
			}
		}
	}
	return nil, failure
}

// ParseOutput returns the update in what a script printed: a JSON object, or else a block as an agent would write it.
// A script need not give one, and the update is then nil.
func ParseOutput(output string) (*Update, error) {
	output = strings.TrimSpace(strings.ToValidUTF8(strings.TrimPrefix(output, "\ufeff"), "\ufffd"))
	for _, candidate := range []string{output, output[strings.LastIndexByte(output, '\n')+1:]} {
		if strings.HasPrefix(candidate, "{") && json.Valid([]byte(candidate)) {
			u, err := normalise(json.RawMessage(candidate))
			if errors.Is(err, errEmptyUpdate) {
				return nil, nil
			}
			return u, err
		}
	}
	u, err := ParseUpdate(output, "")
	if errors.Is(err, errNoUpdate) {
		return nil, nil
	}
	return u, err
}

var errEmptyUpdate = errors.New("the <state_update> block sets nothing; give is_complete or payload")

func normalise(data json.RawMessage) (*Update, error) {
	if len(data) > MaxUpdateSize {
		return nil, fmt.Errorf("the update is larger than %d KiB; keep long text in files, and name them", MaxUpdateSize>>10)
	}
	if depth(data) > maxUpdateDepth {
		return nil, fmt.Errorf("the update nests more than %d deep", maxUpdateDepth)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return nil, err
	}
	members, _ := asObject(compact.Bytes())
	u := &Update{}
	var payload, moved object
	var ignored, movedKeys []string
	for _, m := range members {
		switch inner, isObject := asObject(m.value); {
		case m.key == "current_phase" || m.key == "iteration" || m.key == "meta":
			ignored = append(ignored, m.key)
		case m.key == "is_complete":
			u.IsComplete = new(truthy(m.value))
		case m.key == "termination_reason":
			u.TerminationReason = new(plain(m.value))
		case m.key == "payload" && (isObject || string(m.value) == "null"):
			payload = append(object{}, inner...)
		default:
			moved, movedKeys = append(moved, m), append(movedKeys, m.key)
		}
	}
	if len(members) == len(ignored) {
		return nil, errEmptyUpdate
	}
	if payload != nil || moved != nil {
		u.Payload = payload.with(moved, func(own, _ json.RawMessage) json.RawMessage { return own }).encode()
	}
	if ignored != nil {
		u.Notes = append(u.Notes, "ignored the protected keys "+strings.Join(ignored, ", "))
	}
	if moved != nil {
		u.Notes = append(u.Notes, "moved into payload: "+text.Clip(strings.Join(movedKeys, ", "), 200))
	}
	return u, nil
}

// plain returns a JSON string's text, nothing for null, and any other value as it is written.
func plain(value json.RawMessage) (s string) {
	if json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}

func truthy(value json.RawMessage) bool {
	if number, err := strconv.ParseFloat(string(value), 64); err == nil {
		return number != 0
	}
	yes, _ := agents.Boolean(plain(value))
	return yes
}

// depth returns how deep valid JSON nests.
func depth(data json.RawMessage) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for level := 0; ; deepest = max(deepest, level) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{') || token == json.Delim('['):
			level++
		case token == json.Delim('}') || token == json.Delim(']'):
			level--
		}
	}
}

// WithoutUpdate returns an agent's message less its last update. A mere mention of the tag stays.
func WithoutUpdate(message string) string {
	const opening = "<state_update>"
	if at := strings.LastIndex(message, opening); at >= 0 {
		if update, after, closed := strings.Cut(message[at+len(opening):], "</state_update>"); closed && json.Valid([]byte(update)) {
			message = message[:at] + after
		}
	}
	return strings.TrimSpace(message)
}
