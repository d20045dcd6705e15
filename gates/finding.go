// Package gates turns evidence into findings and a decision.
// It has no model, clock or I/O, so anyone can recompute a verdict from a record.
package gates

import (
	"fmt"
	"slices"
)

// Level says when a finding blocks.
type Level string

// The levels, from the one that always blocks.
const (
	Forbidden Level = "forbidden"
	Required  Level = "required"
	Risk      Level = "risk"
)

// Levels lists the levels, most severe first.
var Levels = []Level{Forbidden, Required, Risk}

// Blocks reports whether a finding of level l blocks under --fail-on failOn.
func (l Level) Blocks(failOn Level) bool {
	return slices.Index(Levels, l) <= max(0, slices.Index(Levels, failOn))
}

// Action is what the gate decides, and what a finding asks for.
type Action string

// The actions.
const (
	Rollback Action = "rollback"
	Block    Action = "block"
	Repack   Action = "repack"
	Repair   Action = "repair"
	Review   Action = "require-human-review"
	Finalize Action = "finalize"
)

// Actions lists the actions, highest priority first.
var Actions = []Action{Rollback, Block, Repack, Repair, Review, Finalize}

var priorities = map[Action]int{Rollback: 100, Block: 90, Repack: 80, Repair: 70, Review: 60, Finalize: 10}

// Priority orders actions: the blocking finding with the highest decides.
func (a Action) Priority() int { return priorities[a] }

// Loops reports whether a sends the work back to the agent.
func (a Action) Loops() bool { return a == Rollback || a == Repack || a == Repair }

// Finding is one thing that a guard has to say. Every report is drawn from it.
type Finding struct {
	// ID is unique in one verdict.
	ID      string `json:"id"`
	Guard   string `json:"source"`
	Rule    string `json:"kind"`
	Level   Level  `json:"severity"`
	Action  Action `json:"action"`
	Message string `json:"message"`
	// File and Line are the place, where there is one.
	File     string   `json:"file"`
	Line     int      `json:"line,omitempty"`
	Evidence []string `json:"evidence"`
	// Fix says what to do about it.
	Fix string `json:"requiredAction"`
	// Old and New are shown side by side.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`

	// The gate, not the guard, sets what follows.

	Blocking bool `json:"blocking"`
	// Halts is the rule's: no further iteration can help.
	Halts bool `json:"halts,omitempty"`
	// Waived names who let the finding pass, and why.
	Waived string `json:"waived,omitempty"`
}

// Place returns "file:line", "file" or "".
func (f Finding) Place() string {
	if f.File != "" && f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return f.File
}

// Sides returns the headings of Old and New.
func (f Finding) Sides() (left, right string) {
	if f.Dispute() {
		return "The task", "The test"
	}
	return "Old", "New"
}

// Rule is one kind of finding.
type Rule struct {
	// ID is stable: users name it in waivers and approvals.
	ID     string
	Level  Level
	Action Action
	// Doc says what the rule finds, and Fix what to do about it.
	Doc, Fix string
	// Once asks the agent one time; if the finding is still there, a person decides.
	Once bool
	// Halts ends the loop: open repairs go to a person.
	Halts bool
}

// At returns a finding of the rule. File may be empty and line 0.
func (r Rule) At(file string, line int, message string, evidence ...string) Finding {
	return Finding{Rule: r.ID, Level: r.Level, Action: r.Action, File: file, Line: line, Message: message, Evidence: evidence, Fix: r.Fix}
}

// Guard is a set of rules and the pure function that applies them.
type Guard struct {
	// Name is the guard that reports show: boundary, evidence, regression, hallucination, impact, context or loop.
	// Several values may share one.
	Name  string
	Rules []Rule
	Run   func(*Input) []Finding
}
