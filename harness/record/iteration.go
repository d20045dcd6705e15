package record

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/executor"
	"gateloop/gates"
	"gateloop/trace"
)

// Header starts the JSON files of an iteration.
type Header struct {
	SchemaVersion int       `json:"schemaVersion"`
	Kind          string    `json:"kind"`
	GeneratedAt   time.Time `json:"generatedAt"`
	RunID         string    `json:"runId"`
	Iteration     int       `json:"iteration"`
}

// NewHeader returns the header of a file of the given kind.
func NewHeader(kind, runID string, iteration int) Header {
	return Header{trace.SchemaVersion, kind, time.Now().UTC(), runID, iteration}
}

// IterationFile is iteration.json.
type IterationFile struct {
	Header
	Directory string `json:"directory"`
	// Artifacts names the files in Directory.
	Artifacts []string  `json:"artifacts"`
	Summary   Iteration `json:"summary"`
}

// ExecutorFile is executor.result.json.
type ExecutorFile struct {
	Header
	Summary        ExecutorSummary `json:"summary"`
	ExecutorResult ExecutorResult  `json:"executorResult"`
}

// ExecutorSummary is the short account of one call of an executor.
type ExecutorSummary struct {
	Executor     string   `json:"executor"`
	ExitCode     int      `json:"exitCode"`
	Command      string   `json:"command"`
	ChangedFiles []string `json:"changedFiles"`
	Events       int      `json:"events"`
}

// ExecutorResult is the whole account, with the trees around the call.
type ExecutorResult struct {
	executor.Result
	TreeBefore checkpoint.ID `json:"treeBefore"`
	TreeAfter  checkpoint.ID `json:"treeAfter"`
}

// TraceFile is trace.json: the trace's steps in this iteration.
type TraceFile struct {
	Header
	Summary TraceSummary `json:"summary"`
	Trace   trace.Trace  `json:"trace"`
}

// TraceSummary counts a trace's steps.
type TraceSummary struct {
	Steps int `json:"steps"`
	// Trusted counts what Gateloop did itself.
	Trusted int `json:"trusted"`
}

// FindingsFile is guard.findings.json.
type FindingsFile struct {
	Header
	Findings []gates.Finding `json:"findings"`
	Summary  Counts          `json:"summary"`
}

// GatesFile is guard.gates.json.
type GatesFile struct {
	Header
	Gates   []Gate `json:"gates"`
	Summary Counts `json:"summary"`
}

// Gate is one guard's part in a verdict.
type Gate struct {
	ID    string `json:"id"`
	Guard string `json:"guard"`
	// Status is passed, warning or blocked.
	Status     string       `json:"status"`
	Action     gates.Action `json:"action"`
	FindingIDs []string     `json:"findingIds"`
}

// DecisionFile is decision.json.
type DecisionFile struct {
	Header
	PriorityOrder []gates.Action `json:"priorityOrder"`
	Inputs        DecisionInputs `json:"inputs"`
	Decision      gates.Decision `json:"decision"`
}

// DecisionInputs are the signals behind a decision. evidence.json has them all.
type DecisionInputs struct {
	Base         checkpoint.ID `json:"base"`
	Tree         checkpoint.ID `json:"tree"`
	FailOn       gates.Level   `json:"failOn"`
	ChangedFiles []string      `json:"changedFiles"`
	Checks       []Check       `json:"checks"`
	Blocking     []string      `json:"blockingFindings"`
	Proof        []string      `json:"proof"`
	Spent        string        `json:"spent,omitempty"`
}

// EvidenceFile is evidence.json: the gate's whole input, from which its verdict can be recomputed.
type EvidenceFile struct {
	Header
	// Rules identifies the rules that judged it.
	Rules string      `json:"rules"`
	Input gates.Input `json:"input"`
}

// WriteIteration writes the gate's files for one iteration, the patch that it judged, and the reports that show the latest.
func WriteIteration(r trace.Record, it Iteration, v Verdict, t trace.Trace, patch []byte) error {
	n, e := it.Iteration, v.Input.Evidence
	header := func(kind string) Header { return NewHeader(kind, r.ID, n) }
	t.Steps = slices.DeleteFunc(slices.Clone(t.Steps), func(s trace.Step) bool { return s.Iteration != n })
	steps := TraceSummary{Steps: len(t.Steps)}
	for _, s := range t.Steps {
		if s.Trusted {
			steps.Trusted++
		}
	}
	inputs := DecisionInputs{e.Base, e.Tree, v.Input.Policy.FailOn, e.Paths(), v.Checks(), []string{}, list(e.Proving()), v.Input.Spent}
	for _, f := range v.Blocking() {
		inputs.Blocking = append(inputs.Blocking, f.ID)
	}
	policy, verify, loop := v.Policy(), v.Verify(), v.Loop()
	if err := errors.Join(
		trace.WriteFile(r.Iteration(n, "diff.patch"), patch),
		trace.WriteJSON(r.Iteration(n, "evidence.json"), EvidenceFile{header("evidence"), gates.Identity(), v.Input}),
		trace.WriteJSON(r.Iteration(n, "trace.json"), TraceFile{header("trace"), steps, t}),
		trace.WriteJSON(r.Iteration(n, "guard.findings.json"), FindingsFile{header("guard-findings"), v.Findings, policy.Summary}),
		trace.WriteJSON(r.Iteration(n, "guard.gates.json"), GatesFile{header("guard-gates"), GatesOf(v.Findings), policy.Summary}),
		trace.WriteJSON(r.Iteration(n, "policy.json"), policy),
		trace.WriteJSON(r.Iteration(n, "verify.json"), verify),
		trace.WriteJSON(r.Iteration(n, "loop.json"), loop),
		trace.WriteJSON(r.Iteration(n, "decision.json"), DecisionFile{header("decision"), gates.Actions, inputs, v.Decision}),
		trace.WriteFile(r.Orchestrator("policy.md"), []byte(policy.Markdown())),
		trace.WriteFile(r.Orchestrator("verify.md"), []byte(verify.Markdown())),
		trace.WriteFile(r.Orchestrator("impact.md"), []byte(e.ImpactMarkdown())),
		trace.WriteFile(r.Orchestrator("loop.md"), []byte(loop.Markdown())),
	); err != nil {
		return err
	}
	entries, err := os.ReadDir(r.Iteration(n))
	if err != nil {
		return err
	}
	file := IterationFile{Header: header("iteration"), Directory: it.Directory, Summary: it}
	for _, entry := range entries {
		file.Artifacts = append(file.Artifacts, entry.Name())
	}
	return trace.WriteJSON(r.Iteration(n, "iteration.json"), file)
}

// Relative returns the path of one of r's files from the repository's root.
func Relative(r trace.Record, path string) string {
	rel, _ := filepath.Rel(r.Dir, path)
	return filepath.Join(trace.ContextDir, rel)
}

// GatesOf returns each guard's part in the findings.
func GatesOf(findings []gates.Finding) []Gate {
	var all []Gate
	for _, g := range gates.Guards() {
		if slices.ContainsFunc(all, func(have Gate) bool { return have.Guard == g.Name }) {
			continue
		}
		gate := Gate{ID: g.Name + "-guard", Guard: g.Name, Status: "passed", Action: gates.Finalize, FindingIDs: []string{}}
		for _, f := range findings {
			if f.Guard != g.Name {
				continue
			}
			gate.FindingIDs = append(gate.FindingIDs, f.ID)
			if f.Blocking && f.Action.Priority() > gate.Action.Priority() {
				gate.Status, gate.Action = "blocked", f.Action
			} else if gate.Status == "passed" {
				gate.Status = "warning"
			}
		}
		all = append(all, gate)
	}
	return all
}

// list makes a nil slice empty, so that JSON shows [].
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
