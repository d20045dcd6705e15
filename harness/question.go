package harness

import (
	"gateloop/evidence"
	"gateloop/executor"
)

// keepQuestion saves what the agent asks a person as soon as it is printed, so that it outlasts the call however that ends.
// It stays in the state until the gate has seen it.
func (r *run) keepQuestion(question string) {
	r.state.Agent = &evidence.Agent{Outcome: executor.Cancelled, Question: question}
	_ = r.save() // the next save reports a failure
}
