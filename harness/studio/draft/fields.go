package draft

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"gateloop/executor/proc"
)

// Type says how a field's value is spelt in the file.
type Type string

// The types. In a form, Words are a command line. A Command is one in the file too, or else a list.
const (
	Text    Type = "text"
	Number  Type = "number"
	Switch  Type = "switch"
	Words   Type = "words"
	Command Type = "command"
)

// Field is one key of a workflow or a slot. A dot in Key leads into an object.
type Field struct {
	Key  string
	Type Type
}

// Settings lists the keys of a workflow but its phases, and Options those of a slot but its target.
var (
	Settings = []Field{
		{"name", Text}, {"description", Text}, {"end_state_condition", Text}, {"max_loops", Number}, {"finalize_on_abort", Switch},
		{"gate", Switch}, {"type", Text}, {"needs_task", Switch}, {"needs_change", Switch},
		{"executor", Text}, {"model", Text}, {"timeout", Number}, {"workdir", Text}, {"init_script", Text}, {"log_dir", Text},
		{"opencode_defaults.model", Text}, {"opencode_defaults.agent", Text}, {"opencode_defaults.variant", Text},
		{"opencode_defaults.pure", Switch}, {"opencode_defaults.log_level", Text}, {"opencode_defaults.extra_args", Words},
	}
	Options = []Field{{"name", Text}, {"executor", Text}, {"model", Text}, {"timeout", Number}, {"can_complete", Switch}}
	targets = []Field{{"agent", Text}, {"script", Command}, {"workflow", Text}}
)

// show returns a value as a form shows it. One of the wrong type shows as its JSON.
func (Field) show(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	plain := v.Clone()
	plain.Minimize()
	var s string
	var list []string
	switch data := plain.Pack(); {
	case json.Unmarshal(data, &s) == nil:
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s) // as a browser does
	case json.Unmarshal(data, &list) == nil:
		return proc.Join(list)
	default:
		return string(data)
	}
}

// spell returns a form's value as JSON, in the manner of old, which may be nil: a list of words stays one, and a number keeps its quotes.
// A value that does not fit the type stays a string, for the workflow's check to name.
func (f Field) spell(s string, old *hujson.Value) hujson.ValueTrimmed {
	was := func(kind hujson.Kind) bool { return old != nil && old.Value.Kind() == kind }
	number, notNumber := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
	_, wasNoNumber := strconv.Atoi(f.show(old))
	words, notWords := proc.Split(s)
	switch {
	case f.Type == Number && notNumber == nil && (!was('"') || wasNoNumber != nil):
		return hujson.Int(number)
	case f.Type == Switch && (s == "true" || s == "false"):
		return hujson.Bool(s == "true")
	case (f.Type == Words || f.Type == Command) && notWords == nil && was('['):
		return listIn(old).withWords(words)
	case f.Type == Words && notWords == nil:
		return listIn(nil).withWords(words)
	}
	return hujson.String(s)
}

func read(object *hujson.Object, fields []Field) Values {
	values := Values{}
	for _, f := range fields {
		values[f.Key] = f.show(get(object, f.Key))
	}
	return values
}

// write changes the fields whose values differ, and no other.
func write(object *hujson.Object, fields []Field, before, after Values, indent string) {
	for _, f := range fields {
		switch value := after[f.Key]; value {
		case before[f.Key]:
		case "":
			set(object, f.Key, nil, indent)
		default:
			set(object, f.Key, f.spell(value, get(object, f.Key)), indent)
		}
	}
}
