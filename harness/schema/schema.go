// Package schema generates the JSON Schema of each of Gateloop's files from its Go type.
package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"gateloop/gates"
	"gateloop/harness/batch"
	"gateloop/harness/config"
	"gateloop/harness/examiner"
	"gateloop/harness/prepare"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/harness/survey"
	"gateloop/trace"
	"gateloop/workflows"
)

// types holds each file's type, by the file's name less ".json".
var types = map[string]reflect.Type{
	"config":          reflect.TypeFor[config.Config](),
	"workflow":        reflect.TypeFor[workflows.Definition](),
	"orchestrator":    reflect.TypeFor[record.Summary](),
	"attestation":     reflect.TypeFor[record.Statement](),
	"batch":           reflect.TypeFor[batch.Summary](),
	"state":           reflect.TypeFor[runstate.State](),
	"run":             reflect.TypeFor[prepare.Context](),
	"traces":          reflect.TypeFor[trace.Trace](),
	"iteration":       reflect.TypeFor[record.IterationFile](),
	"executor.result": reflect.TypeFor[record.ExecutorFile](),
	"executor.events": reflect.TypeFor[trace.Event](),
	"trace":           reflect.TypeFor[record.TraceFile](),
	"evidence":        reflect.TypeFor[record.EvidenceFile](),
	"exam":            reflect.TypeFor[examiner.Outcome](),
	"guard.findings":  reflect.TypeFor[record.FindingsFile](),
	"guard.gates":     reflect.TypeFor[record.GatesFile](),
	"policy":          reflect.TypeFor[record.Policy](),
	"verify":          reflect.TypeFor[record.Verify](),
	"loop":            reflect.TypeFor[record.Loop](),
	"impact":          reflect.TypeFor[survey.ImpactReport](),
	"tests":           reflect.TypeFor[survey.TestsReport](),
	"decision":        reflect.TypeFor[record.DecisionFile](),
}

// Names lists the files that have a schema.
func Names() []string { return slices.Sorted(maps.Keys(types)) }

// Of returns the schema of the named file.
func Of(name string) ([]byte, error) {
	name = strings.TrimSuffix(name, ".json")
	t, ok := types[name]
	if !ok {
		return nil, fmt.Errorf("there is no schema %q; name one of %s", name, strings.Join(Names(), ", "))
	}
	if name == "workflow" { // its slots have short forms
		s, err := workflows.Schema()
		if err != nil {
			return nil, err
		}
		return trace.Marshal(s)
	}
	long, err := jsonschema.For[config.Check](nil)
	if err != nil {
		return nil, err
	}
	s, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():    {},
		reflect.TypeFor[config.Check]():       {AnyOf: []*jsonschema.Schema{{Type: "string"}, long}},
		reflect.TypeFor[workflows.Workflow](): {Type: "object"}, // it holds itself
		reflect.TypeFor[gates.Action]():       Enum(gates.Actions),
		reflect.TypeFor[gates.Level]():        Enum(gates.Levels),
	}})
	if err != nil {
		return nil, fmt.Errorf("generate the schema of %s: %w", name, err)
	}
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "Gateloop: "+name
	if name == "config" {
		s.Properties["$schema"] = &jsonschema.Schema{Type: "string"}
	}
	return trace.Marshal(s)
}

// Enum returns the schema of a string that is one of values.
func Enum[S ~string](values []S) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, string(v))
	}
	return s
}
