package gates

import (
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/executor"
	"gateloop/internal/text"
)

var (
	changeEmpty = Rule{
		ID: "change.empty", Level: Required, Action: Repair,
		Doc: "The agent changed nothing, at all or since a reply, and gave no reason.",
		Fix: "Edit the files that the task needs, in the current directory. If nothing needs to change, leave them and say why.",
	}
	changeDeclined = Rule{
		ID: "change.declined", Level: Required, Action: Review, Halts: true,
		Doc: "The agent changed nothing, at all or since a reply, and gave a reason or asked a question.",
		Fix: "Is the agent right? If not, or to answer it, reply to the run.",
	}
)

// missingWork says what the agent was to change and has not, or returns "".
func (in *Input) missingWork(own []string) string {
	e := in.Evidence
	if len(own) == 0 {
		return "Nothing was changed."
	} else if e.Rework == nil {
		return ""
	}
	untouched := slices.DeleteFunc(slices.Clone(e.Rework.Files), func(p string) bool { return slices.Contains(e.Paths(), p) })
	switch {
	case len(untouched) > 0:
		return "The earlier patch changed " + text.Few(untouched) + ", and this one does not."
	case e.Tree == e.Rework.From:
		return "Nothing was changed since the work was sent back."
	}
	return ""
}

// missingWorkFinding sends the work back, unless the agent has something to tell a person.
func (in *Input) missingWorkFinding(message string) Finding {
	if in.agentExplains() {
		return changeDeclined.At("", 0, message+" The agent says why.")
	}
	return changeEmpty.At("", 0, message)
}

// bareClaim is the most words of a message that says "done", and has no room for a reason.
const bareClaim = 4

// agentExplains reports whether the task's own agent ended with a question or an account, and nothing shows that it believes the work done.
// What its words mean is for a person: a wrong answer here costs a round or a look, and never a verdict.
func (in *Input) agentExplains() bool {
	e, a := in.Evidence, in.Evidence.Agent
	if a == nil || a.Outcome != executor.Success || a.Trespassed || in.Policy.Workflow {
		return false
	}
	red := slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Status != checks.Pass })
	if red && slices.ContainsFunc(a.Claims, func(c evidence.Claim) bool { return c.Passes }) {
		return false
	}
	account := a.Said
	for _, c := range a.Claims {
		account = strings.Replace(account, c.Quote, "", 1)
	}
	return strings.ContainsAny(account, "?？") || text.Words(account) > bareClaim
}

// Asks reports whether f carries the agent's question, as its Fix.
func (f Finding) Asks() bool { return f.Rule == agentAsks.ID }

// Declines reports whether f says that the agent's last message stands in place of a change.
func (f Finding) Declines() bool { return f.Rule == changeDeclined.ID }

// ForReply reports whether f is about the work, so that a person's reply may be about f.
func (f Finding) ForReply() bool {
	family, _, _ := strings.Cut(f.Rule, ".")
	return !slices.Contains([]string{"loop", "context", "executor", "exam"}, family) && f.Rule != changeEmpty.ID
}
