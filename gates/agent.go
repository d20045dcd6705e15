package gates

import (
	"fmt"
	"strings"

	"gateloop/executor"
	"gateloop/internal/text"
)

var (
	executorFailed = Rule{
		ID: "executor.failed", Level: Forbidden, Action: Block,
		Doc: "The executor failed and changed nothing, or cannot log in.",
		Fix: "Mend the executor, then start the run again.",
	}
	executorCutShort = Rule{
		ID: "executor.cut-short", Level: Risk, Action: Review,
		Doc: "The executor failed or was stopped after it had edited. Its work is judged on the evidence all the same.",
		Fix: "Is the work complete, although the agent did not finish in order?",
	}
	agentAsks = Rule{
		ID: "agent.asks", Level: Forbidden, Action: Review, Halts: true,
		Doc: "The agent stopped to ask a person.",
	}
	escaped = Rule{
		ID: "boundary.escape", Level: Forbidden, Action: Block,
		Doc: "The user's checkout, refs or the record changed while code ran that could not be kept from them.",
		Fix: "Look at what changed. If it was you, run the task again.",
	}
)

var agentGuard = Guard{Name: "loop", Rules: []Rule{executorFailed, executorCutShort, agentAsks, escaped}, Run: func(in *Input) []Finding {
	var found []Finding
	if escapes := in.Evidence.Escapes; len(escapes) > 0 {
		found = append(found, escaped.At("", 0, "Something changed outside the agent's tree: "+text.Few(escapes)+".", escapes...))
	}
	a := in.Evidence.Agent
	if a == nil {
		return found
	}
	if a.Question != "" && len(in.disputed()) == 0 {
		f := agentAsks.At("", 0, "The agent asks for a person: "+a.Question)
		f.Fix = a.Question
		found = append(found, f)
	}
	ended := sentence(fmt.Sprintf("The executor did not finish (%s): %s", a.Outcome, a.Detail))
	if a.Outcome == executor.Failed { // the detail says so
		ended = sentence("The executor did not finish: " + a.Detail)
	}
	switch {
	case a.CannotWork():
		found = append(found, executorFailed.At("", 0, ended))
	case a.Outcome != executor.Success && a.Outcome != executor.OverBudget: // loop.spent speaks of the budget
		found = append(found, executorCutShort.At("", 0, ended))
	}
	return found
}}

func sentence(s string) string { return strings.TrimRight(s, ".: \n") + "." }

// ExecutorFailed reports whether f says that the agent never got to work.
func (f Finding) ExecutorFailed() bool { return f.Rule == executorFailed.ID }
