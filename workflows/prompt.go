package workflows

import (
	"fmt"
	"strings"

	"gateloop/agents"
	"gateloop/internal/text"
)

// Corrections is how often an agent is asked again for its update.
const Corrections = 2

// Prompt returns all that an agent is told: its own text, the task, any further sections, the state, and how to answer.
func Prompt(agent *agents.Agent, state State, sections ...string) string {
	parts := []string{agent.Prompt}
	if state.Meta.Task != "" {
		parts = append(parts, "# Task\n\n"+state.Meta.Task)
	}
	parts = append(parts, sections...)
	switch {
	case agent.Edit == nil:
	case len(agent.Edit) == 0:
		parts = append(parts, "# What you may edit\n\nNothing. Any change that you make to the project's files is refused.")
	default:
		parts = append(parts, "# What you may edit\n\nOnly "+strings.Join(agent.Edit, ", ")+". A change to any other file is refused.")
	}
	return sectioned(append(parts, stateSection(state), "# State Update\n\n"+protocol(agent)))
}

// Correction asks for the update again, in the agent's own session. The last attempt shows the state once more.
func Correction(agent *agents.Agent, state State, attempt int, failure error) string {
	parts := []string{fmt.Sprintf("# State update needed (request %d of %d)\n\n%s", attempt, Corrections, complaint(failure))}
	if attempt == Corrections {
		parts = append(parts, stateSection(state))
	}
	return sectioned(append(parts, protocol(agent)))
}

// FreshCorrection asks for the update in a new session, which knows nothing of the prompt or the reply.
func FreshCorrection(agent *agents.Agent, prompt, reply string, failure error) string {
	return sectioned([]string{
		prompt,
		"# Your earlier reply\n\nYou have already done the work above, and replied:\n\n" + text.Fence("text", text.Clip(reply, 16<<10)),
		"# State update needed\n\n" + complaint(failure),
		protocol(agent),
	})
}

func complaint(failure error) string {
	return "Gateloop could not read your state update: " + text.Line(failure.Error()) +
		".\nDo no more work, and change no file. Reply with the update for the work that you have done."
}

func stateSection(state State) string {
	return "# Current State\n" + text.Fence("json", state.JSON())
}

func protocol(agent *agents.Agent) string {
	completion := "You may not complete the workflow: leave `is_complete` false."
	if agent.CanComplete {
		completion = "Set `is_complete` to true only if your own criteria for that are met."
	}
	return `End your final message with one block of this form, holding strict JSON:

<state_update>
{"is_complete": false, "payload": {"summary": "what you did"}}
</state_update>

- Your own keys go in ` + "`payload`" + `. Objects in it are merged into the state; any other value replaces the old one.
- ` + completion + `
- The next agent sees the state and the files, and nothing else of what you say.
- Gateloop reads the block from your final message only, never from a file or a tool's output.`
}

func sectioned(parts []string) string {
	var b strings.Builder
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			b.WriteString(part + "\n\n")
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}
