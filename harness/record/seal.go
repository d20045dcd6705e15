package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// The types of the statement, and its file's name under runs/ID.
const (
	StatementType   = "https://in-toto.io/Statement/v1"
	PredicateType   = "urn:gateloop:run:v1"
	AttestationName = "attestation.json"
)

// Statement is attestation.json: an in-toto statement that binds a run's files to its patch.
type Statement struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

// Subject is what a statement is about: the patch, and the tree that it leads to.
type Subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// Predicate is what a statement says.
type Predicate struct {
	SchemaVersion int `json:"schemaVersion"`
	Binding
	// Files is the chain. Its seed is the SHA-256 of the binding's values, so no value can change alone.
	Files []chain.Link `json:"files"`
}

// Binding is what the chain is bound to.
type Binding struct {
	RunID   string `json:"runId"`
	Version string `json:"gateloopVersion"`
	// Rules identifies the guards' rules.
	Rules        string        `json:"rules"`
	BaseCommit   checkpoint.ID `json:"baseCommit"`
	BaseTree     checkpoint.ID `json:"baseTree"`
	Tree         checkpoint.ID `json:"tree"`
	PatchSHA256  string        `json:"patchSha256"`
	ConfigSHA256 string        `json:"configSha256"`
	Outcome      string        `json:"outcome"`
}

// Seed returns the hash that the chain starts from.
func (b Binding) Seed() string {
	values := []string{b.RunID, b.Version, b.Rules, string(b.BaseCommit), string(b.BaseTree), string(b.Tree), b.PatchSHA256, b.ConfigSHA256, b.Outcome}
	return chain.Digest([]byte(strings.Join(values, "\x00")))
}

// Bind returns the binding of the run that s sums up, whose state.json is state.
func (s *Summary) Bind(state []byte) (Binding, error) {
	var stored struct {
		Config json.RawMessage `json:"config"`
	}
	if err := json.Unmarshal(state, &stored); err != nil {
		return Binding{}, fmt.Errorf("state.json is damaged: %w", err)
	}
	return Binding{s.TaskID, s.Version, s.Rules, s.BaseCommit, s.BaseTree, s.Tree, s.PatchSHA256, chain.Digest(stored.Config), s.Outcome()}, nil
}

// Attest returns the statement that binds files to b.
func (b Binding) Attest(files chain.Files) Statement {
	return Statement{
		Type: StatementType, PredicateType: PredicateType,
		Subject:   []Subject{{"diff.patch", map[string]string{"sha256": b.PatchSHA256}}, {"tree", map[string]string{"gitTree": string(b.Tree)}}},
		Predicate: Predicate{trace.SchemaVersion, b, files.Chain(b.Seed())},
	}
}

// Digests hashes a run's files, by their paths under .agent-context. run is its runs/ID folder, which may have been copied away from r.
// The statement, and signatures named after it, are left out.
func Digests(r trace.Record, run string) (chain.Files, error) {
	files, own := chain.Files{}, path.Join("runs", r.ID)
	errs := []error{files.Add(own, run)}
	for _, part := range []string{r.Orchestrator(), r.Trace(), r.Worktree()} {
		errs = append(errs, files.Add(chained(r, part), part))
	}
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, path.Join(own, AttestationName)) && path.Dir(name) == own
	})
	return files, errors.Join(errs...)
}

func chained(r trace.Record, file string) string {
	return strings.TrimPrefix(Relative(r, file), trace.ContextDir+"/")
}

// Seal is Write for a run that has ended, with its statement. The summary comes last: a record that says it has ended is sealed.
func (s *Summary) Seal(r trace.Record) error {
	state, err := os.ReadFile(StateFile(r))
	if err != nil {
		return err
	}
	binding, err := s.Bind(state)
	if err != nil {
		return err
	}
	files, err := Digests(r, r.Run())
	if err != nil {
		return fmt.Errorf("hash the record: %w", err)
	}
	return s.write(r, func(markdown, summary []byte) error {
		files[chained(r, r.Orchestrator("orchestrator.md"))], files[chained(r, SummaryFile(r))] = chain.Digest(markdown), chain.Digest(summary)
		return trace.WriteJSON(r.Run(AttestationName), binding.Attest(files))
	})
}

// Write writes orchestrator.md and orchestrator.json.
func (s *Summary) Write(r trace.Record) error {
	return s.write(r, func(_, _ []byte) error { return nil })
}

// write shows both files to first, and writes them if that succeeds.
func (s *Summary) write(r trace.Record, first func(markdown, summary []byte) error) error {
	s.UpdatedAt = time.Now().UTC()
	stored, markdown := *s, []byte(s.Markdown())
	stored.Applied, stored.Deliveries = "", nil
	summary, err := trace.Marshal(stored)
	if err == nil {
		err = first(markdown, summary)
	}
	if err == nil {
		err = trace.WriteFile(r.Orchestrator("orchestrator.md"), markdown)
	}
	if err == nil {
		err = trace.WriteFile(SummaryFile(r), summary)
	}
	return err
}

// Intact returns the first of a sealed run's files that is not as it was sealed. For a run with no statement it returns fs.ErrNotExist.
func Intact(r trace.Record) error {
	var s Statement
	if err := trace.ReadJSON(r.Run(AttestationName), &s); err != nil {
		return err
	}
	files, err := Digests(r, r.Run())
	if err != nil {
		return err
	}
	return files.Compare(s.Predicate.Files)
}

// Amend lets change add to a record. A sealed one must be intact, and is sealed anew with the summary as change leaves it.
// For any other, change gets nil. The caller holds the task's lock.
func Amend(r trace.Record, change func(*Summary) error) error {
	switch err := Intact(r); {
	case errors.Is(err, fs.ErrNotExist):
		return change(nil)
	case err != nil:
		return fmt.Errorf("the record of %s is not as it was sealed: %w", r.Name(), err)
	}
	var s Summary
	if err := trace.ReadJSON(SummaryFile(r), &s); err != nil {
		return err
	}
	if err := change(&s); err != nil {
		return err
	}
	return s.Seal(r)
}

// NewSummary returns the summary of a run that has not begun.
func NewSummary(id, task, version string) Summary {
	return Summary{
		SchemaVersion: trace.SchemaVersion, Version: version, Rules: gates.Identity(), Status: Running, Task: task, TaskID: id,
		ChangedFiles: []string{}, Iterations: []Iteration{}, Findings: []gates.Finding{},
	}
}
