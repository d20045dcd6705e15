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

const headFields = "kind generatedAt runId iteration "

// knownFields are those that the users of OpenCode++ read.
var knownFields = map[string]string{
	"iteration.json":       headFields + "directory artifacts summary",
	"executor.result.json": headFields + "summary.executor summary.exitCode summary.command summary.changedFiles summary.events executorResult",
	"trace.json":           headFields + "summary trace",
	"guard.findings.json":  headFields + "findings summary",
	"guard.gates.json":     headFields + "gates.0.id gates.0.guard gates.0.status gates.0.action gates.0.findingIds summary",
	"decision.json":        headFields + "priorityOrder inputs decision.action decision.priority decision.blocking decision.confidence decision.reasons",
	"policy.json":          "passed base failOn changedFiles summary findings",
	"loop.json":            "task status changedFiles risk checks decisions",
	"orchestrator.json":    "task taskId base executor maxLoops changedFiles iterations decision artifacts sandbox",
}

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
			for _, field := range strings.Fields("schemaVersion " + knownFields[filepath.Base(file)]) {
				jsonAt(ts, content, field)
			}
		}
	}
	validate(ts, "traces", ts.ReadFile(rec.Trace()))
	for _, field := range strings.Fields("schemaVersion id task agent createdAt updatedAt finalState steps") {
		jsonAt(ts, ts.ReadFile(rec.Trace()), field)
	}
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
