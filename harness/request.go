// Package harness holds what every use case under it shares: the request, the notes on progress, and the version.
package harness

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence"
	"gateloop/harness/config"
	"gateloop/internal/secret"
	"gateloop/trace"
)

// MaxTask bounds a task's text.
const MaxTask = 8 << 20

// Request is one task, with the options that beat the config.
type Request struct {
	Task string `json:"task"`
	// Repo is a folder in the repository. Agents start in it.
	Repo string `json:"-"`
	// ID names the run. If it is empty, the run gets [TaskID] of the task.
	ID   string            `json:"id,omitempty"`
	Type evidence.TaskType `json:"type,omitempty"`
	// Base makes the gate judge all that lies between its merge base and the agent's result, not the agent's edits alone.
	Base string `json:"base,omitempty"`
	// Transcript is the path of a saved session, whose events join the record.
	Transcript string `json:"opencode_transcript,omitempty"`
	// Apply applies the patch if it is finalized.
	Apply bool `json:"apply,omitempty"`
	config.Options
}

// Validate normalises r and reports what is wrong with it.
func (r *Request) Validate() error {
	err := errors.Join(r.Options.Validate(), CheckTask(r.Task), config.CheckType(&r.Type))
	if r.ID != "" {
		return errors.Join(err, trace.CheckID(r.ID))
	}
	return err
}

// CheckTask refuses a text that cannot be a task.
func CheckTask(task string) error {
	switch {
	case strings.TrimSpace(task) == "":
		return errors.New("the task is empty; say what the agent should do")
	case len(task) > MaxTask:
		return fmt.Errorf("the task is longer than the limit of %d MiB", MaxTask>>20)
	}
	return nil
}

// Masked returns a text of the user's without the secrets that this process's environment holds.
func Masked(text string) string { return secret.NewMasker(os.Environ()).String(text) }

// Account names the user, for what joins a record in their name.
func Account() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
}

// TaskID returns the id that a task's run gets. No secret is spelled in it.
func TaskID(task string) string { return trace.TaskID(Masked(task)) }

// CheckChosenID refuses an id that the user chose, if it cannot be one or holds a secret: it names files, and is shown everywhere.
func CheckChosenID(id, task string) error {
	if !strings.HasPrefix(id, TaskID(task)) && Masked(id) != id {
		return errors.New("the run's id holds a secret, and would be in the names of its files; give it another")
	}
	return trace.CheckID(id)
}

// Job is one of many tasks: for orchestrate or, if it names one, for a workflow. Its ID must be set.
type Job struct {
	Request
	Workflow string `json:"workflow,omitempty"`
	// Attempts is how many runs compete, and Executors, if there are several, take turns among them.
	Attempts  int      `json:"attempts,omitempty"`
	Executors []string `json:"executors,omitempty"`
}

// WithExecutors returns the job for one executor, or for several that compete.
func (job Job) WithExecutors(names []string) Job {
	if job.Executors = names; len(names) < 2 {
		job.Executor, job.Executors = strings.Join(names, ""), nil
	}
	return job
}

// CheckScript refuses a mock script that none of the job's executors would play.
func (job Job) CheckScript() error {
	plays := func(name string) bool { return name == "" || strings.EqualFold(strings.TrimSpace(name), "mock") }
	names := job.Executors
	if len(names) == 0 {
		names = []string{job.Executor}
	}
	if job.MockScript != "" && (job.ExecutorCommand != "" || !slices.ContainsFunc(names, plays)) {
		return errors.New("--mock-script is for the mock, but another executor or a command is chosen: drop the script, or choose --executor mock alone")
	}
	return nil
}
