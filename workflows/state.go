package workflows

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// State is what the steps of a workflow share. Its JSON is OpenLoop's.
type State struct {
	Phase             Phase  `json:"current_phase"`
	Iteration         int    `json:"iteration"`
	IsComplete        bool   `json:"is_complete"`
	TerminationReason string `json:"termination_reason"`
	// Payload is an object of the agents' own. It stays JSON, which keeps its keys' order and its numbers' digits.
	Payload json.RawMessage `json:"payload"`
	Meta    Meta            `json:"meta"`
}

// Meta describes the run. No step can change it.
type Meta struct {
	RunID     string `json:"run_id"`
	StartedAt string `json:"started_at"`
	Task      string `json:"task,omitempty"`
}

// gateKey is where the gate's findings enter the payload.
const gateKey = "gate"

// JSON returns the state as steps get it.
func (s State) JSON() string {
	var b bytes.Buffer
	_ = json.Indent(&b, encode(s), "", "  ") // encode gives valid JSON
	return b.String()
}

// Digest is the same for two states in which the steps have said the same.
func (s State) Digest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(without(s.Payload, gateKey)))
}

// apply authorises a step's update and merges it.
func (s *State) apply(u Update, by Step) (notes []string) {
	notes = slices.Clone(u.Notes)
	if u.Payload != nil {
		s.Payload = merge(s.Payload, u.Payload)
	}
	if u.TerminationReason != nil {
		s.TerminationReason = *u.TerminationReason
	}
	if u.IsComplete == nil {
		return notes
	}
	s.IsComplete = *u.IsComplete && by.CanComplete
	if *u.IsComplete && !by.CanComplete {
		why := by.Name + " is not authorized to complete the workflow"
		s.Payload = merge(s.Payload, blocked(why))
		notes = append(notes, why+"; is_complete stays false")
	}
	return notes
}

func blocked(why string) json.RawMessage {
	return object{{"completion_blocked", encode(true)}, {"completion_blocked_reason", encode(why)}}.encode()
}

// object is a JSON object, in order.
type (
	object []member
	member struct {
		key   string
		value json.RawMessage
	}
)

// asObject splits valid JSON into its members, if it is an object. As in Python, the last of a repeated key counts.
func asObject(data json.RawMessage) (object, bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, false
	}
	var o object
	for decoder.More() {
		var m member
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&m.value) != nil {
			return nil, false
		}
		m.key = key.(string)
		o = append(o, m)
	}
	return object{}.with(o, func(_, later json.RawMessage) json.RawMessage { return later }), true
}

// with adds the members of more to o. For a key that both have, it keeps what combine returns.
func (o object) with(more object, combine func(old, later json.RawMessage) json.RawMessage) object {
	place := make(map[string]int, len(o))
	for i, m := range o {
		place[m.key] = i
	}
	for _, m := range more {
		if i, ok := place[m.key]; ok {
			o[i].value = combine(o[i].value, m.value)
		} else {
			place[m.key], o = len(o), append(o, m)
		}
	}
	return o
}

func (o object) encode() json.RawMessage {
	data := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			data = append(data, ',')
		}
		data = fmt.Appendf(data, "%s:%s", encode(m.key), m.value)
	}
	return append(data, '}')
}

// merge lays over on base. Objects merge key by key at every depth; any other value replaces the old one.
func merge(base, over json.RawMessage) json.RawMessage {
	old, wasObject := asObject(base)
	later, isObject := asObject(over)
	if !wasObject || !isObject {
		return over
	}
	return old.with(later, merge).encode()
}

func without(data json.RawMessage, key string) json.RawMessage {
	o, _ := asObject(data)
	return slices.DeleteFunc(o, func(m member) bool { return m.key == key }).encode()
}

// encode writes a value of ours, which cannot fail, leaving < and > readable.
func encode(v any) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(b.Bytes())
}
