package trace

import (
	"fmt"
	"path/filepath"
)

// Record names the files of one run. An earlier run has the same layout under another Dir.
type Record struct {
	Dir string
	ID  string
	// Earlier is the run's number in the task's history, or 0 for its latest run.
	Earlier int
}

// Name returns what a user types to name this record.
func (r Record) Name() string {
	if r.Earlier > 0 {
		return fmt.Sprintf("%s@%d", r.ID, r.Earlier)
	}
	return r.ID
}

// Run returns a path under runs/ID.
func (r Record) Run(name ...string) string { return r.path("runs", name) }

// Task returns a path under tasks/ID.
func (r Record) Task(name ...string) string { return r.path("tasks", name) }

// Loop returns a path under loops/ID.
func (r Record) Loop(name ...string) string { return r.path("loops", name) }

// Orchestrator returns a path under orchestrator/ID.
func (r Record) Orchestrator(name ...string) string { return r.path("orchestrator", name) }

// Worktree returns a path under worktrees/ID.
func (r Record) Worktree(name ...string) string { return r.path("worktrees", name) }

// Iteration returns a path under runs/ID/iterations/NNN.
func (r Record) Iteration(n int, name ...string) string {
	return r.Run(append([]string{"iterations", Number(n)}, name...)...)
}

// Trace returns the path of traces/ID.json.
func (r Record) Trace() string { return filepath.Join(r.Dir, "traces", r.ID+".json") }

// Journal returns the path of the run's progress, which only an agent's run has.
func (r Record) Journal() string { return r.Run("progress.log") }

// Applied returns the path of the note that says where the patch was applied. It is about the checkout, so no seal covers it.
func (r Record) Applied() string { return filepath.Join(r.Dir, "applied", r.ID) }

func (r Record) path(kind string, name []string) string {
	return filepath.Join(append([]string{r.Dir, kind, r.ID}, name...)...)
}

// parts lists all that belongs to the run. Run comes last: while it is there, so is the record.
func (r Record) parts() []string {
	return []string{r.Worktree(), r.Task(), r.Loop(), r.Applied(), r.Trace(), r.Orchestrator(), r.Run()}
}

// Number spells n as folders are named: 001.
func Number(n int) string { return fmt.Sprintf("%03d", n) }
