package gates

import (
	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/paths"
)

// Input is all that a verdict depends on.
type Input struct {
	Evidence *evidence.Evidence `json:"evidence"`
	Policy   Policy             `json:"policy"`
	// History holds the run's earlier verdicts, oldest first.
	History []Pass `json:"history,omitempty"`
	// Replied counts those that came before a person's last reply.
	Replied int `json:"replied,omitempty"`
	// State is a digest of a workflow's state, which can move while the tree does not.
	State string `json:"state,omitempty"`
	// Spent says what has run out, such as "all 3 loops", or is empty while the loop may go on.
	Spent string `json:"spent,omitempty"`

	// Unfinished says why a workflow stops short of its end, if it does.
	Unfinished string `json:"unfinished,omitempty"`

	// found holds the findings of the guards that ran before this one.
	found []Finding
}

// Setting is where the judged work lives, which decides what can be done about it.
type Setting string

// The settings.
const (
	// Worktree is an agent's work in a worktree, which can be rolled back.
	Worktree Setting = "git-worktree"
	// InPlace is an agent's work in the user's checkout, where nothing is ever reverted.
	InPlace Setting = "none"
	// WorkingTree is the user's checkout, whose author may be a person.
	WorkingTree Setting = "working-tree"
)

// Policy is the user's side of a verdict. It comes from flags and the base, never from the change.
type Policy struct {
	Setting Setting `json:"setting"`
	FailOn  Level   `json:"failOn"`
	// NeedsChange is true where doing nothing cannot be the task.
	NeedsChange bool `json:"needsChange,omitempty"`
	// Workflow is true for a workflow's work, which needs no checks unless it changes code.
	Workflow bool `json:"workflow,omitempty"`

	// Protected adds to the built-in protected paths. Allow lifts protection, or else bounds the edits. Deny beats Allow.
	Protected []string `json:"protected,omitempty"`
	Allow     []string `json:"allow,omitempty"`
	Deny      []string `json:"deny,omitempty"`
	// AllowTestChanges names the files whose expectations may change unseen.
	AllowTestChanges []string `json:"allowTestChanges,omitempty"`
	// KnownFailures names tests that may go on failing as they did on the base.
	KnownFailures []string `json:"knownFailures,omitempty"`

	Waivers   []Waiver   `json:"waivers,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	Rules     []UserRule `json:"rules,omitempty"`
}

// Waiver lets one rule pass on some paths.
type Waiver struct {
	Rule   string `json:"rule"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (w Waiver) covers(f Finding) bool {
	return w.Rule == f.Rule && (w.Path == "**" || f.File != "" && paths.Match(f.File, w.Path))
}

// AllRules stands for every rule in an Approval.
const AllRules = "all"

// Approval is a person's yes to the review findings of one rule.
type Approval struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

// Pass is what the gate remembers of an earlier verdict.
type Pass struct {
	Tree   checkpoint.ID `json:"tree"`
	State  string        `json:"state,omitempty"`
	Action Action        `json:"action"`
	// Rules are those that blocked, and Problems a digest of what they found.
	Rules    []string `json:"rules,omitempty"`
	Problems string   `json:"problems,omitempty"`
	// Shown and Unseen have the IDs of the exam's failing tests: those that the agent was told of, and the rest.
	Shown  []string `json:"shown,omitempty"`
	Unseen []string `json:"unseen,omitempty"`
}
