// Package session remembers where an agent that leads the work began, so that nothing it does later moves the base or the rules.
//
// The memory is in the repository's cache folder: out of the agent's working tree, and out of reach of confined checks.
package session

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/verify"
	"gateloop/trace"
)

// Life is how long a task or a turn is remembered after its last use.
const Life = 24 * time.Hour

// Start is a base, and the rules that go with it.
type Start struct {
	Base   checkpoint.Base `json:"base"`
	Config config.Config   `json:"config"`
	At     time.Time       `json:"at"`
}

// Here returns a start at tree, the working tree as it is now, under cfg. Name says what begins.
func Here(repo *checkpoint.Repo, tree checkpoint.ID, cfg config.Config, name string) Start {
	return Start{checkpoint.Base{Ref: "the start of the " + name, Commit: repo.Head, Tree: tree}, cfg, time.Now()}
}

// AtRef returns the start that `verify --base ref` takes.
func AtRef(ctx context.Context, repo *checkpoint.Repo, ref string) (Start, error) {
	c, err := verify.At(ctx, repo, ref)
	return Start{c.Base, c.Config, time.Now()}, err
}

// Task is a task that an agent works on through the MCP server.
type Task struct {
	ID    string        `json:"id"`
	Task  evidence.Task `json:"task"`
	Start Start         `json:"start"`
	// Earlier is the base of edits before the start whose author is not known, if there are any.
	Earlier *checkpoint.Base `json:"earlier,omitempty"`
	// Caveat is what every answer must say about the start.
	Caveat string `json:"caveat,omitempty"`
	// Accepted is the tree that was finalized, and empty while the task is open.
	Accepted checkpoint.ID `json:"accepted,omitempty"`
	Used     time.Time     `json:"used"`
}

// Turn is what the hook knows of an agent's work since the user's last prompt.
type Turn struct {
	// Dir is the folder that the agent started in.
	Dir    string `json:"dir"`
	Prompt string `json:"prompt"`
	Start  Start  `json:"start"`
	// Problem says why Start has no config, if it has none.
	Problem string `json:"problem,omitempty"`
	// Found is the tree at the prompt. It differs from the start's where an earlier turn was cut short, or refused.
	Found checkpoint.ID `json:"found"`
	// Open names the refusals whose work lies after Start, and Earlier is what that work was for.
	Open    []checkpoint.ID `json:"open,omitempty"`
	Earlier evidence.Task   `json:"earlier,omitzero"`
	// Over is set once the agent has been let stop.
	Over bool `json:"over,omitempty"`
	// History has a verdict for each time that the agent was sent back.
	History []gates.Pass `json:"history,omitempty"`
}

// Memory holds one repository's tasks, turns and refusals. What is damaged is forgotten, and so is a task or a turn older than [Life].
type Memory struct{ dir, refusals string }

// Of returns the memory of repo.
func Of(repo *checkpoint.Repo) Memory {
	return Memory{filepath.Join(repo.CacheDir, "sessions-1"), filepath.Join(repo.CacheDir, "refused-1")}
}

// Task returns the task with this id, or nil.
func (m Memory) Task(id string) *Task { return load[Task](m.path("task", id)) }

// LatestTask returns the task that was saved last, or nil.
func (m Memory) LatestTask() *Task { return m.Task("") }

// SaveTask remembers t as used just now.
func (m Memory) SaveTask(t *Task) error {
	t.Used = time.Now()
	return m.save(t, m.path("task", t.ID), m.path("task", ""))
}

// Turn returns the latest turn of an agent's session, or nil.
func (m Memory) Turn(session string) *Turn { return load[Turn](m.path("turn", session)) }

// SaveTurn remembers t.
func (m Memory) SaveTurn(session string, t *Turn) error { return m.save(t, m.path("turn", session)) }

// Prompted returns the start of the turn that the user's latest prompt began, or nil.
func (m Memory) Prompted() *Start { return load[Start](m.path("prompt", "")) }

// SavePrompted remembers that the user has just spoken, and where the agent's work begins.
func (m Memory) SavePrompted(s Start) error {
	s.At = time.Now()
	return m.save(s, m.path("prompt", ""))
}

// Sweep removes what has been forgotten.
func (m Memory) Sweep() {
	m.sweepRefusals()
	entries, _ := os.ReadDir(m.dir)
	for _, e := range entries {
		if path := filepath.Join(m.dir, e.Name()); !recent(path) {
			_ = os.Remove(path)
		}
	}
}

func (m Memory) path(kind, name string) string {
	return filepath.Join(m.dir, fmt.Sprintf("%s-%.12x.json", kind, sha256.Sum256([]byte(name))))
}

func (m Memory) save(v any, paths ...string) error {
	for _, path := range paths {
		if err := trace.WriteJSON(path, v); err != nil {
			return fmt.Errorf("remember where the work started: %w", err)
		}
	}
	return nil
}

func load[T any](path string) *T {
	v := new(T)
	if !recent(path) || trace.ReadJSON(path, v) != nil {
		return nil
	}
	return v
}

func recent(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()) < Life
}
