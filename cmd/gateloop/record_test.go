package main

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/testscript"

	"gateloop/harness/schema"
	"gateloop/trace"
)

func init() { scriptCommands["conforms"] = conforms }

// conforms ID checks that a run has every file of Mode 2, and that each JSON file fits its schema.
func conforms(ts *testscript.TestScript, _ bool, args []string) {
	rec := trace.NewStore(ts.MkAbs(".")).Record(args[0])
	files := []string{rec.Run("state.json"), rec.Worktree("diff.patch")}
	for _, name := range strings.Fields("orchestrator.md orchestrator.json policy.md impact.md verify.md loop.md") {
		files = append(files, rec.Orchestrator(name))
	}
	iterations, err := filepath.Glob(rec.Run("iterations", "*"))
	ts.Check(err)
	for _, dir := range iterations {
		for _, name := range strings.Fields(`prompt.md iteration.json executor.result.json diff.patch trace.json guard.findings.json
			guard.gates.json policy.json verify.json loop.json decision.json evidence.json`) {
			files = append(files, filepath.Join(dir, name))
		}
		for line := range strings.Lines(ts.ReadFile(filepath.Join(dir, "executor.events.jsonl"))) {
			validate(ts, "executor.events", line)
		}
	}
	for _, file := range files {
		if content := ts.ReadFile(file); strings.HasSuffix(file, ".json") {
			validate(ts, filepath.Base(file), content)
			jsonAt(ts, content, "schemaVersion")
		}
	}
	validate(ts, "traces", ts.ReadFile(rec.Trace()))
}

func validate(ts *testscript.TestScript, name, document string) {
	data, err := schema.Of(name)
	ts.Check(err)
	var s jsonschema.Schema
	ts.Check(json.Unmarshal(data, &s))
	resolved, err := s.Resolve(nil)
	ts.Check(err)
	var value any
	ts.Check(json.Unmarshal([]byte(document), &value))
	if err := resolved.Validate(value); err != nil {
		ts.Fatalf("%s: %v", name, err)
	}
}
