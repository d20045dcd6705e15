package record

import (
	"strings"
	"time"

	"gateloop/checkpoint"
)

// Reply is what a person told the run's agent after the task.
type Reply struct {
	Text string `json:"text"`
	// By is the name of the account that gave it.
	By string    `json:"by"`
	At time.Time `json:"at"`
	// After is the last iteration that was judged without it, and Tree the run's result when the agent was given it.
	After int           `json:"after"`
	Tree  checkpoint.ID `json:"tree"`
}

// Said returns the agent's last message in the latest judged iteration. It is a claim, and no evidence.
func (s *Summary) Said() string {
	if len(s.Iterations) == 0 {
		return ""
	}
	return s.Iterations[len(s.Iterations)-1].Said
}

// Asked returns all that the work is judged against: the task, and every reply.
func (s *Summary) Asked() string {
	parts := []string{s.Task}
	for _, r := range s.Replies {
		parts = append(parts, r.Text)
	}
	return strings.Join(parts, "\n\n")
}
