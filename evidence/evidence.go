// Package evidence gathers the facts about a change that the gate judges.
package evidence

import (
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/cheats"
	"gateloop/evidence/checks"
	"gateloop/evidence/contracts"
	"gateloop/evidence/exam"
	"gateloop/evidence/hygiene"
	"gateloop/evidence/impact"
	"gateloop/evidence/lint"
	"gateloop/evidence/proof"
	"gateloop/evidence/refs"
	"gateloop/evidence/strength"
)

// ConfigFile is Gateloop's config, at the repository's root.
const ConfigFile = "gateloop.json"

// Evidence is what Gateloop found out about one tree. A record stores it whole.
type Evidence struct {
	Task    Task                `json:"task"`
	Base    checkpoint.ID       `json:"base"`
	Tree    checkpoint.ID       `json:"tree"`
	Changes []checkpoint.Change `json:"changes"`

	// Checks ran on Tree, and BaseChecks on Base.
	Checks     []checks.Run `json:"checks"`
	BaseChecks []checks.Run `json:"baseChecks"`
	// Unchecked has the changed files that Checks did not reach.
	Unchecked checks.Unchecked `json:"unchecked,omitzero"`

	Tests  proof.Facts  `json:"tests"`
	Impact impact.Facts `json:"impact"`
	Refs   refs.Facts   `json:"refs"`
	// Strength says whether the tests hold the changed code. It is gathered only where the change breaks no test.
	Strength strength.Facts `json:"strength,omitzero"`
	// OldFailures says which of the tests that fail as on the base bear on the change.
	OldFailures OldFailures `json:"oldFailures,omitzero"`
	// Lint is what the project's linters, formatters and type checkers say of the change.
	Lint lint.Facts `json:"lint,omitzero"`
	// Exams say how the change did in tests that its author never saw.
	Exams exam.All `json:"exams,omitempty"`
	// TestCommands run the tests closest to the change.
	TestCommands []string `json:"testCommands,omitempty"`

	Cheats   []cheats.Fact      `json:"cheats,omitempty"`
	Hygiene  []hygiene.Fact     `json:"hygiene,omitempty"`
	Breaches []contracts.Breach `json:"breaches,omitempty"`

	// Blind lists what could not be gathered.
	Blind []Blind `json:"blind,omitempty"`

	// The caller of Collect adds what follows, where it knows it.

	Agent   *Agent   `json:"agent,omitempty"`
	Context *Context `json:"context,omitempty"`
	// Rework is nil unless a person, or a batch, has sent the work back.
	Rework *Rework `json:"rework,omitempty"`
	// Undone names what is gone of accepted work: the result of [Mend.Undone], or the tests of a [Rework] that is lost.
	Undone []string `json:"undone,omitempty"`
	// Escapes lists what changed outside the judged tree while unconfined code ran.
	Escapes []string `json:"escapes,omitempty"`
	// LeftOut lists what was on disk, and could not be taken into Tree.
	LeftOut []checkpoint.LeftOut `json:"leftOut,omitempty"`
	// Inherited lists the changed paths that are as the agent found them: the user's own work since the base.
	Inherited []string `json:"inherited,omitempty"`
	// Initialized lists the changed files whose change is just what `init` makes.
	Initialized []string `json:"initialized,omitempty"`
}

// Blind is a fact that could not be gathered.
type Blind struct {
	Subject string `json:"subject"`
	Reason  string `json:"reason"`
}

// Context is what the agent was shown.
type Context struct {
	// Packed lists the files in the pack, and Considered those that it was rebuilt around.
	Packed     []string `json:"packed"`
	Considered []string `json:"considered,omitempty"`
	// Surface is where the plan expected edits.
	Surface []string `json:"surface"`
}

// Paths returns every path that the change touches, both sides of a rename included, sorted.
func (e *Evidence) Paths() []string { return PathsOf(e.Changes) }

// PathsOf is Evidence.Paths for any changes. It is never nil.
func PathsOf(changes []checkpoint.Change) []string {
	all := []string{}
	for _, c := range changes {
		all = append(all, c.Path)
		if c.OldPath != "" {
			all = append(all, c.OldPath)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Removes reports whether the change takes path away.
func (e *Evidence) Removes(path string) bool {
	return slices.ContainsFunc(e.Changes, func(c checkpoint.Change) bool {
		return c.Status == checkpoint.Deleted && c.Path == path || c.Status == checkpoint.Renamed && c.OldPath == path
	})
}

// Partial reports whether only the selected tests ran, because one of them failed.
func (e *Evidence) Partial() bool {
	return slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Partial })
}
