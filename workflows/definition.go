package workflows

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"gateloop/executor"
	"gateloop/executor/proc"
)

// Definition is a workflow's file. Every key is optional.
type Definition struct {
	Name        string `json:"name,omitempty" jsonschema:"The workflow's name. The default is the file's."`
	Description string `json:"description,omitempty" jsonschema:"One line, for lists of workflows."`

	PreparationAgents  Slots `json:"preparation_agents,omitempty" jsonschema:"Steps that run once, first."`
	PreparationAgent   Slots `json:"preparation_agent,omitempty" jsonschema:"Another spelling of preparation_agents."`
	LoopAgents         Slots `json:"loop_agents,omitempty" jsonschema:"Steps that repeat until the end condition holds and the gate agrees."`
	FinalizationAgents Slots `json:"finalization_agents,omitempty" jsonschema:"Steps that run once, last."`
	FinalizationAgent  Slots `json:"finalization_agent,omitempty" jsonschema:"Another spelling of finalization_agents."`

	EndStateCondition string `json:"end_state_condition,omitempty" jsonschema:"A Python expression, tried after each loop step. The default is: is_complete == True"`
	MaxLoops          *Count `json:"max_loops,omitempty" jsonschema:"The most rounds of the loop. The default is the config's default_max_loops, or 10."`
	FinalizeOnAbort   bool   `json:"finalize_on_abort,omitempty" jsonschema:"Run finalization also when the rounds run out."`
	Gate              *bool  `json:"gate,omitempty" jsonschema:"False turns the gate off, so that the agents' word stands."`
	NeedsTask         bool   `json:"needs_task,omitempty" jsonschema:"Refuse to run without a task."`
	NeedsChange       *bool  `json:"needs_change,omitempty" jsonschema:"Whether the gate refuses a run that changes nothing. By default it does if there is a task, and an agent whose role is author."`
	Type              string `json:"type,omitempty" jsonschema:"What the gate takes the work for: auto, bugfix, feature or refactor."`

	Workdir          string                    `json:"workdir,omitempty" jsonschema:"The folder to work in."`
	InitScript       string                    `json:"init_script,omitempty" jsonschema:"Shell text, or a script's path, that sets the environment."`
	LogDir           string                    `json:"log_dir,omitempty" jsonschema:"The folder for the log."`
	Executor         string                    `json:"executor,omitempty" jsonschema:"The agent CLI for agents that name none."`
	Model            string                    `json:"model,omitempty" jsonschema:"The model for agents that name none."`
	Timeout          *Count                    `json:"timeout,omitempty" jsonschema:"Seconds that a step may take. 0 is no limit."`
	OpenCodeDefaults executor.OpenCodeDefaults `json:"opencode_defaults,omitzero" jsonschema:"Flags for each call of OpenCode."`
}

// Slots is a list of slots, or one alone.
type Slots []Slot

// Slot names a step: an agent, a script or a workflow. A plain string is an agent's name.
type Slot struct {
	Agent       string `json:"agent,omitempty" jsonschema:"An agent's name."`
	Script      Argv   `json:"script,omitempty" jsonschema:"A command, run without a shell, with the state on standard input."`
	Workflow    string `json:"workflow,omitempty" jsonschema:"A workflow's name, or its path from this file."`
	Name        string `json:"name,omitempty" jsonschema:"What the record calls this step."`
	CanComplete *bool  `json:"can_complete,omitempty" jsonschema:"Whether the step may set is_complete. The default is true for a script, false for a workflow, and an agent's own."`
	Executor    string `json:"executor,omitempty" jsonschema:"The agent CLI for this step."`
	Model       string `json:"model,omitempty" jsonschema:"The model for this step."`
	Timeout     *Count `json:"timeout,omitempty" jsonschema:"Seconds that this step may take. 0 is no limit."`

	// bare is true where the file has a string, or null.
	bare bool
}

// Argv is a program and its arguments: a list, or a string that is split as a shell would.
type Argv []string

// Count is a whole number, which like OpenLoop we also take in quotes.
type Count int

// UnmarshalJSON reads each key on its own, so that one wrong value does not hide the problems after it.
func (d *Definition) UnmarshalJSON(data []byte) error {
	members, ok := asObject(data)
	if !ok {
		return errors.New("a workflow is a JSON object")
	}
	type fields Definition
	var errs []error
	for _, m := range members {
		errs = append(errs, json.Unmarshal(object{m}.encode(), (*fields)(d)))
	}
	return errors.Join(errs...)
}

// UnmarshalJSON takes both forms. It keeps the slots that are right where others are not.
func (s *Slots) UnmarshalJSON(data []byte) error {
	items := []json.RawMessage{data}
	if bytes.HasPrefix(data, []byte("[")) {
		items = nil
		if err := json.Unmarshal(data, &items); err != nil {
			return err
		}
	}
	*s = make(Slots, len(items))
	var errs []error
	for i, item := range items {
		errs = append(errs, json.Unmarshal(item, &(*s)[i]))
	}
	return errors.Join(errs...)
}

// UnmarshalJSON takes both forms.
func (s *Slot) UnmarshalJSON(data []byte) error {
	if s.bare = !bytes.HasPrefix(data, []byte("{")); !s.bare {
		type long Slot
		return json.Unmarshal(data, (*long)(s))
	}
	if json.Unmarshal(data, &s.Agent) != nil {
		return errors.New(`a slot is an agent's name, or an object with "agent", "script" or "workflow"`)
	}
	return nil
}

// UnmarshalJSON takes both forms.
func (a *Argv) UnmarshalJSON(data []byte) (err error) {
	var command string
	if !bytes.HasPrefix(data, []byte(`"`)) || json.Unmarshal(data, &command) != nil {
		return json.Unmarshal(data, (*[]string)(a))
	}
	*a, err = proc.Split(command)
	return err
}

// UnmarshalJSON takes both forms.
func (c *Count) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	number, err := strconv.ParseFloat(strings.Trim(string(data), `" `), 64)
	if err != nil || number != math.Trunc(number) || number < 0 || number > math.MaxInt32 {
		return errors.New("must be a whole number, and not negative")
	}
	*c = Count(number)
	return nil
}

// Schema returns the JSON Schema of a workflow's file, for editors.
func Schema() (*jsonschema.Schema, error) {
	words := func() *jsonschema.Schema { return &jsonschema.Schema{Types: []string{"string", "null"}} }
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[string](): words(),
		reflect.TypeFor[Count]():  {Type: "integer", Minimum: new(0.0)},
		reflect.TypeFor[Argv]():   {Types: []string{"string", "array"}, Items: &jsonschema.Schema{Type: "string"}},
	}}
	slot, err := jsonschema.For[Slot](options)
	if err != nil {
		return nil, err
	}
	slot.Type, slot.Types = "", []string{"string", "object", "null"}
	one := func() *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/slot"} }
	options.TypeSchemas[reflect.TypeFor[Slots]()] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{one(), {Type: "array", Items: one()}}}
	schema, err := jsonschema.For[Definition](options)
	if err != nil {
		return nil, err
	}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "Gateloop workflow"
	schema.Defs = map[string]*jsonschema.Schema{"slot": slot}
	schema.Properties["$schema"] = words()
	return schema, nil
}
