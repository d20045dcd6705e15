// Package workflows holds workflow definitions, the state that their agents share, and the cursor that walks them.
// It starts nothing itself: the engine asks the cursor what comes next, and does it.
package workflows

import (
	"cmp"
	"iter"

	"gateloop/agents"
	"gateloop/executor"
)

// Workflow is a definition with everything that it names read and checked.
// A run stores it, so that neither an agent's edits nor a resume can change the run's course.
type Workflow struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	File        string `json:"file,omitempty"`

	Preparation  []Step `json:"preparation,omitempty"`
	Loop         []Step `json:"loop,omitempty"`
	Finalization []Step `json:"finalization,omitempty"`

	// Condition ends the loop. An empty one always holds.
	Condition       string `json:"condition,omitempty"`
	MaxLoops        int    `json:"maxLoops"`
	FinalizeOnAbort bool   `json:"finalizeOnAbort,omitempty"`
	Ungated         bool   `json:"ungated,omitempty"`
	NeedsTask       bool   `json:"needsTask,omitempty"`
	NeedsChange     *bool  `json:"needsChange,omitempty"`
	Type            string `json:"type,omitempty"`
	Workdir         string `json:"workdir,omitempty"`
	LogDir          string `json:"logDir,omitempty"`

	Settings Settings `json:"settings,omitzero"`
}

// Step is one slot of a phase. At most one of Agent, Script and Workflow is set; with none, it is the task's own agent.
type Step struct {
	Name     string        `json:"name,omitempty"`
	Agent    *agents.Agent `json:"agent,omitempty"`
	Script   []string      `json:"script,omitempty"`
	Workflow *Workflow     `json:"workflow,omitempty"`
	// Dir is the folder of the file that names the script.
	Dir string `json:"dir,omitempty"`
	// CanComplete says whether the step may set is_complete.
	CanComplete bool `json:"canComplete,omitempty"`
	// Settings are the agent's and the slot's own.
	Settings Settings `json:"settings,omitzero"`
}

// Settings say how steps run. What is unset comes from the layer below.
type Settings struct {
	Executor string `json:"executor,omitempty"`
	Model    string `json:"model,omitempty"`
	// Timeout is in seconds, and 0 is none.
	Timeout    *int                      `json:"timeout,omitempty"`
	InitScript string                    `json:"initScript,omitempty"`
	OpenCode   executor.OpenCodeDefaults `json:"opencode,omitzero"`
}

// With returns s with over laid on top. A model belongs to its executor, so it does not carry over to another.
func (s Settings) With(over Settings) Settings {
	if over.Executor != "" && s.Executor != "" && over.Executor != s.Executor {
		s.Model = ""
	}
	if over.OpenCode.Model != "" && cmp.Or(over.Executor, s.Executor) == "opencode" {
		s.Model = ""
	}
	return Settings{
		Executor:   cmp.Or(over.Executor, s.Executor),
		Model:      cmp.Or(over.Model, s.Model),
		Timeout:    cmp.Or(over.Timeout, s.Timeout),
		InitScript: cmp.Or(over.InitScript, s.InitScript),
		OpenCode:   s.OpenCode.Merge(over.OpenCode),
	}
}

// Single returns the workflow of orchestrate: one agent, and the gate after each of its turns.
func Single(maxLoops int) *Workflow { return &Workflow{Loop: []Step{{}}, MaxLoops: maxLoops} }

// Phase is a part of a workflow.
type Phase string

// The phases, in order.
const (
	Preparation  Phase = "preparation"
	Loop         Phase = "loop"
	Finalization Phase = "finalization"
)

// Steps returns the slots of a phase.
func (w *Workflow) Steps(phase Phase) []Step {
	switch phase {
	case Preparation:
		return w.Preparation
	case Loop:
		return w.Loop
	}
	return w.Finalization
}

// Leaves yields each agent and script, those of sub-workflows too, with the settings of every layer from w down.
func (w *Workflow) Leaves() iter.Seq2[*Step, []Settings] {
	return func(yield func(*Step, []Settings) bool) {
		for _, phase := range []Phase{Preparation, Loop, Finalization} {
			for i := range w.Steps(phase) {
				step := &w.Steps(phase)[i]
				if step.Workflow == nil {
					if !yield(step, []Settings{w.Settings, step.Settings}) {
						return
					}
					continue
				}
				for leaf, layers := range step.Workflow.Leaves() {
					if !yield(leaf, append([]Settings{w.Settings}, layers...)) {
						return
					}
				}
			}
		}
	}
}
