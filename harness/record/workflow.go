package record

import (
	"fmt"

	"gateloop/internal/text"
	"gateloop/workflows"
)

// Workflow is the part of a summary that only a workflow's run has.
type Workflow struct {
	Name string `json:"name"`
	// Gated is false where the workflow turns the gate off.
	Gated bool `json:"gated"`
	// TerminationReason is empty while the run goes on. Detail explains a step that ended it.
	TerminationReason string `json:"terminationReason"`
	Detail            string `json:"detail,omitempty"`
	// State is the workflow's after its latest step.
	State workflows.State `json:"state"`
}

// Line says how the workflow ended.
func (w *Workflow) Line() string {
	if w.TerminationReason == "" {
		return fmt.Sprintf("Workflow %s has not ended.", w.Name)
	}
	return fmt.Sprintf("Workflow %s ended after %s: %s.", w.Name, text.Count(w.State.Iteration, "loop"), w.TerminationReason)
}

// OutOfRounds reports whether the run is of a workflow that ended because its loop had no round left.
func (s *Summary) OutOfRounds() bool {
	return s.Workflow != nil && s.Workflow.TerminationReason == workflows.MaxLoopsReached
}
