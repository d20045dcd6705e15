package session

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/trace"
)

// Refusal is work that the hook did not accept. It belongs to the checkout, not to a session, and does not age.
type Refusal struct {
	// The work leads from Start to Tree, which identifies it.
	Start Start         `json:"start"`
	Tree  checkpoint.ID `json:"tree"`
	Task  evidence.Task `json:"task"`
	// Verdict is what the user is told of it.
	Verdict string    `json:"verdict"`
	At      time.Time `json:"at"`
	// Gone is set while the checkout has none of the work. It may come back, with a branch or from a stash.
	Gone bool `json:"gone,omitempty"`
}

// maxGone bounds the refusals that are remembered though their work is gone.
const maxGone = 10

// Refusals returns the refused work, newest first.
func (m Memory) Refusals() (all []*Refusal) {
	entries, _ := os.ReadDir(m.refusals)
	for _, e := range entries {
		if r := new(Refusal); trace.ReadJSON(filepath.Join(m.refusals, e.Name()), r) == nil {
			all = append(all, r)
		}
	}
	slices.SortFunc(all, func(a, b *Refusal) int { return b.At.Compare(a.At) })
	return all
}

// SaveRefusal remembers r.
func (m Memory) SaveRefusal(r *Refusal) error { return m.save(r, m.refusalPath(r)) }

// Forget drops r.
func (m Memory) Forget(r *Refusal) error { return os.RemoveAll(m.refusalPath(r)) }

func (m Memory) refusalPath(r *Refusal) string {
	return filepath.Join(m.refusals, string(r.Tree)+".json")
}

func (m Memory) sweepRefusals() {
	gone := slices.DeleteFunc(m.Refusals(), func(r *Refusal) bool { return !r.Gone })
	for _, r := range gone[min(len(gone), maxGone):] {
		_ = m.Forget(r) // the next sweep tries again
	}
}
