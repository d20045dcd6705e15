// Package record holds the files that a run leaves: their types, their schemas and their Markdown.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/exam"
	"gateloop/gates"
	"gateloop/trace"
)

// Status says how far a run got.
type Status string

// The statuses. Only a finished run has a last decision.
const (
	Running     Status = "running"
	Finished    Status = "finished"
	Interrupted Status = "interrupted"
	// Aborted means that a workflow ended before the gate had its say.
	Aborted Status = "aborted"
	// Failed means that Gateloop itself could not go on, as on a full disk.
	Failed Status = "failed"
)

// Summary is orchestrator.json.
type Summary struct {
	SchemaVersion int    `json:"schemaVersion"`
	Version       string `json:"gateloopVersion"`
	// Rules identifies the guards' rules when the run started.
	Rules  string `json:"rules"`
	Task   string `json:"task"`
	TaskID string `json:"taskId"`
	// Type is the task's type, given or inferred.
	Type   evidence.TaskType `json:"type"`
	Status Status            `json:"status"`
	Error  string            `json:"error,omitempty"`

	// Base is the --base, or else the commit that the run started on.
	Base       string        `json:"base"`
	BaseCommit checkpoint.ID `json:"baseCommit"`
	// BaseBranch is the branch that was checked out at the start, if any.
	BaseBranch string `json:"baseBranch,omitempty"`
	// BaseTree is what the user saw at the start. The patch leads from it to Tree.
	BaseTree checkpoint.ID `json:"baseTree"`
	Tree     checkpoint.ID `json:"tree"`
	// PatchSHA256 lets `apply` refuse a patch other than the one that was judged.
	PatchSHA256 string `json:"patchSha256"`
	// Applied names the targets that have the patch as it is now, and Deliveries lists each time that one got it. Both are kept beside the file, not in it.
	Applied    string     `json:"applied,omitempty"`
	Deliveries []Delivery `json:"deliveries,omitempty"`

	Workflow *Workflow `json:"workflow,omitempty"`
	// Attempts compares the runs that this one was picked from, best first. It is a copy of the first.
	Attempts []Attempt `json:"attempts,omitempty"`

	Executor string `json:"executor"`
	// Unscripted is true for the mock with no script. Only the advice in the terminal depends on it.
	Unscripted   bool        `json:"unscripted,omitempty"`
	MaxLoops     int         `json:"maxLoops"`
	ChangedFiles []string    `json:"changedFiles"`
	Iterations   []Iteration `json:"iterations"`
	// UsersEdits lists the files that changed in the checkout while a run in place was at rest. They are in its patch.
	UsersEdits []string `json:"usersEdits,omitempty"`
	// Decision is the latest, and nil before the first.
	Decision *gates.Decision `json:"decision"`
	Findings []gates.Finding `json:"findings"`
	// Proof names the tests that fail without the change and pass with it.
	Proof []string `json:"proof,omitempty"`
	// Exams say how the change did in tests that its author never saw.
	Exams exam.All `json:"exams,omitempty"`
	// Reviews are what people have answered to the last decision, in order.
	Reviews []Review `json:"reviews,omitempty"`
	// EarlierReviews were answers to a decision that the run has since gone on from. They count for nothing.
	EarlierReviews []Review `json:"earlierReviews,omitempty"`
	// Replies are what people have told the agent since the task, in order.
	Replies []Reply `json:"replies,omitempty"`
	// Withheld is set in a copy that a fleet's worker kept files out of.
	Withheld *Withheld `json:"withheld,omitempty"`

	Usage     trace.Usage `json:"usage"`
	StartedAt time.Time   `json:"startedAt"`
	UpdatedAt time.Time   `json:"updatedAt"`
	// Notes hold what a reader should know beside the verdict.
	Notes     []string  `json:"notes,omitempty"`
	Artifacts Artifacts `json:"artifacts"`
	Sandbox   Sandbox   `json:"sandbox"`
}

// Iteration is one judged pass of the loop.
type Iteration struct {
	Iteration    int            `json:"iteration"`
	Directory    string         `json:"directory"`
	Tree         checkpoint.ID  `json:"tree"`
	ChangedFiles []string       `json:"changedFiles"`
	Tests        evidence.Tally `json:"tests"`
	Decision     gates.Decision `json:"decision"`
	// Said is the agent's last message. It is a claim, and no evidence.
	Said string `json:"said,omitempty"`
}

// Artifacts are paths from the repository's root, while the run is its task's latest.
type Artifacts struct {
	Patch  string `json:"patch"`
	Report string `json:"report"`
	Run    string `json:"run"`
	Trace  string `json:"trace"`
}

// Sandbox says how the agent was kept from the user's files.
type Sandbox struct {
	Mode gates.Setting `json:"mode"`
	// Confinement is the mechanism, or "none". Unconfined says what it does not cover in this run.
	Confinement string `json:"confinement"`
	Unconfined  string `json:"unconfined,omitempty"`
	// Leftovers name what the patch cannot hold, and where it is kept.
	Leftovers []Leftovers `json:"leftovers,omitempty"`
}

// Leftovers is what one worktree left beside its patch.
type Leftovers struct {
	// Directory holds the files, under runs/ID.
	Directory string `json:"directory"`
	checkpoint.Leftovers
}

// Finalized reports whether the gate said yes.
func (s *Summary) Finalized() bool {
	return s.Status == Finished && s.Decision != nil && s.Decision.Action == gates.Finalize
}

// Rounds counts the iterations. Of a workflow's, the gate sees only some.
func (s *Summary) Rounds() int {
	if s.Workflow != nil {
		return s.Workflow.State.Iteration
	}
	if n := len(s.Iterations); n > 0 && s.Iterations[0].Iteration == 0 { // a verdict on the base, before any agent
		return n - 1
	}
	return len(s.Iterations)
}

// Outcome returns the last decision of a finished run, or else its status.
func (s *Summary) Outcome() string {
	if s.Status == Finished && s.Decision != nil {
		return string(s.Decision.Action)
	}
	return string(s.Status)
}

// PatchFile returns the path of a run's patch as it stands, which every ending leaves.
func PatchFile(r trace.Record) string { return r.Run("diff.patch") }

// BasePatchName is the file under runs/ID that leads from the base commit towards the tree that the run started from.
const BasePatchName = "base.patch"

// BasePatchFile returns the path of the user's uncommitted changes at the start.
func BasePatchFile(r trace.Record) string { return r.Run(BasePatchName) }

// SummaryFile returns the path of a run's [Summary].
func SummaryFile(r trace.Record) string { return r.Orchestrator("orchestrator.json") }

// StateFile returns the path of what a run is resumed from.
func StateFile(r trace.Record) string { return r.Run("state.json") }

// ArtifactsOf returns where a run's main files are while it runs.
func ArtifactsOf(r trace.Record) Artifacts {
	return Artifacts{Relative(r, PatchFile(r)), Relative(r, r.Orchestrator("orchestrator.md")), Relative(r, r.Run()), Relative(r, r.Trace())}
}

// Load reads a run's summary. A run that says it is running, and whose process is gone, reads as interrupted.
func Load(store trace.Store, r trace.Record) (*Summary, error) {
	live := r.Earlier == 0 && store.Live(r.ID) // asked first: a run that ends meanwhile reads as it ended
	if err := store.Restore(r.ID); err != nil {
		return nil, err
	}
	var s Summary
	err := trace.ReadJSON(SummaryFile(r), &s)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w; its files are in %s", r.Name(), ErrNoAgent, r.Run())
	}
	if err != nil {
		return nil, err
	}
	if s.Status == Running && !live {
		s.Status = Interrupted
	}
	s.ReadApplied(r)
	return &s, nil
}

// ErrNoAgent means that a record holds context only.
var ErrNoAgent = errors.New("has no agent's run")

// Entry is one line of `runs`.
type Entry struct {
	ID string `json:"id"`
	// Outcome is a decision, a person's answer, a status, "prepared" for context only, or "damaged".
	Outcome    string    `json:"outcome"`
	Task       string    `json:"task"`
	Iterations int       `json:"iterations"`
	Files      int       `json:"changedFiles"`
	UpdatedAt  time.Time `json:"updatedAt"`
}

// List returns the store's runs, newest first.
func List(store trace.Store, history bool) ([]Entry, error) {
	records, err := store.Records(history)
	entries := []Entry{}
	for _, r := range records {
		entry := Entry{ID: r.Name(), Outcome: "damaged"}
		switch s, err := Load(store, r); {
		case err == nil:
			entry = Entry{r.Name(), s.Standing(), s.Task, s.Rounds(), len(s.ChangedFiles), s.UpdatedAt}
		case errors.Is(err, ErrNoAgent):
			var t trace.Trace
			_ = trace.ReadJSON(r.Trace(), &t) // without a trace it is listed by its id alone
			entry.Outcome, entry.Task, entry.UpdatedAt = "prepared", t.Task, t.UpdatedAt
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(a.ID, b.ID)) })
	return entries, err
}

// Remarks returns the notes, with what confinement did not cover and what the patch cannot hold.
func (s *Summary) Remarks() []string {
	notes := slices.Clone(s.Notes)
	for _, review := range s.EarlierReviews {
		notes = append(notes, "Before it went on, the run was "+review.String())
	}
	if s.Withheld != nil {
		notes = append(notes, s.Withheld.String())
	}
	if s.Sandbox.Unconfined != "" {
		notes = append(notes, s.Sandbox.Unconfined)
	}
	for _, l := range s.Sandbox.Leftovers {
		notes = append(notes, l.Notes(s.Artifacts.Run+"/"+l.Directory)...)
	}
	return notes
}
