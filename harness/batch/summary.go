package batch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/internal/text"
	"gateloop/trace"
)

// NotRun is the outcome of a task that never started.
const NotRun = "not-run"

// Summary is batches/NAME/summary.json.
type Summary struct {
	SchemaVersion int    `json:"schemaVersion"`
	Name          string `json:"name"`
	File          string `json:"file"`
	// Passed is true where every task was accepted, and none was left off the branch or could not be applied.
	Passed bool     `json:"passed"`
	Tasks  []Result `json:"tasks"`
	// Counts counts the tasks by outcome.
	Counts    map[string]int `json:"counts"`
	Branch    *Stack         `json:"branch,omitempty"`
	Usage     trace.Usage    `json:"usage"`
	StartedAt time.Time      `json:"startedAt"`
	Seconds   float64        `json:"seconds"`
	// Report is the Markdown summary's path from the repository's root.
	Report string `json:"report"`
}

// Result is how one task ended.
type Result struct {
	ID   string `json:"id"`
	Line int    `json:"line"`
	Task string `json:"task"`
	// Outcome is the run's decision, else its status, else "not-run".
	Outcome string `json:"outcome"`
	Reason  string `json:"reason"`
	// Accepted is true for a run that the gate finalized or a person approved.
	Accepted bool `json:"accepted"`
	// Applied is true where its patch was to be applied to the checkout, and is. NotApplied says why it is not.
	Applied    bool   `json:"applied,omitempty"`
	NotApplied string `json:"notApplied,omitempty"`
	// Mended is the id of the run in which its agent worked again, on top of the tasks before it. Usage has the cost of both.
	Mended string `json:"mended,omitempty"`
	// Skipped is true where an earlier batch had finished it.
	Skipped    bool        `json:"skipped,omitempty"`
	Iterations int         `json:"iterations"`
	Files      int         `json:"changedFiles"`
	Usage      trace.Usage `json:"usage"`
	Patch      string      `json:"patch,omitempty"`
	// Withheld says what a fleet's worker kept out of the record, and where that is.
	Withheld string `json:"withheld,omitempty"`
}

// Notes returns what a reader should know beside the outcome.
func (r Result) Notes() (notes []string) {
	if r.Withheld != "" {
		notes = append(notes, r.Withheld)
	}
	if r.Mended != "" {
		notes = append(notes, "Its patch did not fit what comes before it, and went back to its agent in the run "+r.Mended+".")
	}
	return notes
}

func (b *Batch) newSummary() *Summary {
	return &Summary{
		SchemaVersion: trace.SchemaVersion, Name: b.Name, File: b.File, Tasks: make([]Result, len(b.Tasks)), Counts: map[string]int{},
		StartedAt: time.Now().UTC(), Report: filepath.Join(trace.ContextDir, "batches", b.Name, "summary.md"),
	}
}

func resultOf(t Task, sum *record.Summary, err error, skipped bool) Result {
	const maxText = 500
	mask := secret.NewMasker(os.Environ())
	r := Result{ID: t.ID, Line: t.Line, Task: text.Clip(mask.String(t.Task), maxText), Outcome: NotRun, Skipped: skipped}
	if sum != nil {
		r.Outcome, r.Accepted, r.Iterations, r.Files = sum.Outcome(), sum.Accepted() && err == nil, sum.Rounds(), len(sum.ChangedFiles)
		r.Usage, r.Patch = sum.Usage, sum.Artifacts.Patch
		if r.Withheld = sum.Withheld.String(); sum.MissingPatch() != nil {
			r.Accepted, r.Patch = false, ""
		}
		switch {
		case sum.Review() != nil:
			r.Reason = text.Clip(sum.Review().String(), maxText)
		case sum.Status == record.Aborted:
			r.Reason = text.Clip(strings.TrimSpace(sum.Workflow.Line()+" "+sum.Workflow.Detail), maxText)
		case sum.Decision != nil:
			r.Reason = sum.Decision.Reasons[0]
		}
	}
	if err != nil {
		r.Reason = text.Clip(mask.String(err.Error()), maxText)
	}
	return r
}

func (s *Summary) write(dir string, ended bool) error {
	s.Seconds, s.Passed = time.Since(s.StartedAt).Seconds(), ended && (s.Branch == nil || len(s.Branch.LeftOut) == 0)
	for _, r := range s.Tasks {
		s.Counts[r.Outcome]++
		s.Passed, s.Usage = s.Passed && r.Accepted && r.NotApplied == "", s.Usage.Add(r.Usage)
	}
	return errors.Join(trace.WriteJSON(filepath.Join(dir, "summary.json"), s), trace.WriteFile(filepath.Join(dir, "summary.md"), []byte(s.markdown())))
}

// Tally says how many tasks had each outcome.
func (s *Summary) Tally() string {
	parts := []string{fmt.Sprintf("%d of %s finalized", s.Counts[string(gates.Finalize)], text.Count(len(s.Tasks), "task"))}
	for _, outcome := range slices.Sorted(maps.Keys(s.Counts)) {
		if outcome != string(gates.Finalize) {
			parts = append(parts, fmt.Sprintf("%d %s", s.Counts[outcome], outcome))
		}
	}
	add := func(word string, lacks func(Result) bool) {
		if n := len(slices.DeleteFunc(slices.Clone(s.Tasks), lacks)); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, word))
		}
	}
	add("approved", func(r Result) bool { return !r.Accepted || r.Outcome != string(gates.Review) })
	add("applied", func(r Result) bool { return !r.Applied })
	if cost := s.Usage.String(); cost != "" {
		parts = append(parts, cost)
	}
	return strings.Join(parts, ", ")
}

func (s *Summary) markdown() string {
	var p record.Page
	p.Printf("# Batch %v\n\n%v.\n\n| Run | Outcome | Why | Iterations | Files | Cost |\n|---|---|---|---|---|---|\n", s.Name, s.Tally())
	for _, r := range s.Tasks {
		p.Printf("| %v | %v | %v | %v | %v | %v |\n", r.ID, r.Outcome, r.Reason, r.Iterations, r.Files, r.Usage)
	}
	for _, r := range s.Tasks {
		for _, note := range r.Notes() {
			p.Printf("\n%v: %v\n", r.ID, note)
		}
	}
	if s.Branch != nil {
		p.Printf("\n## Branch\n\n%v\n\n", s.Branch.Line())
		for _, left := range s.Branch.LeftOut {
			p.Printf("- Left out %v: %v\n", left.ID, left.Reason)
		}
	}
	return p.String()
}
