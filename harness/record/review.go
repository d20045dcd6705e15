package record

import (
	"fmt"
	"time"

	"gateloop/gates"
)

// Answer is what a person says to a run that awaits review.
type Answer string

// The answers.
const (
	Approved Answer = "approved"
	Rejected Answer = "rejected"
)

// Review is a person's answer. It stands beside the gate's decision, which it never changes.
type Review struct {
	Answer Answer `json:"answer"`
	Reason string `json:"reason"`
	// By is the name of the account that gave it.
	By string    `json:"by"`
	At time.Time `json:"at"`
	// After is the last iteration that had been judged.
	After int `json:"after,omitempty"`
}

func (r Review) String() string { return fmt.Sprintf("%s by %s: %s", r.Answer, r.By, r.Reason) }

// Reviewable reports whether the gate has left the run to a person, who may have answered already.
func (s *Summary) Reviewable() bool {
	return s.Status == Finished && s.Decision != nil && s.Decision.Action == gates.Review
}

// Review returns the answer that counts, which is the latest, or nil.
func (s *Summary) Review() *Review {
	if !s.Reviewable() || len(s.Reviews) == 0 {
		return nil
	}
	return &s.Reviews[len(s.Reviews)-1]
}

// Standing returns a person's answer if there is one, and else the outcome.
func (s *Summary) Standing() string {
	if r := s.Review(); r != nil {
		return string(r.Answer)
	}
	return s.Outcome()
}

// Accepted reports whether the patch may be applied: the gate finalized it, or a person approved it.
func (s *Summary) Accepted() bool { return s.Finalized() || s.Standing() == string(Approved) }
