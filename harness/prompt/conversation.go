package prompt

import (
	"strings"

	"gateloop/internal/text"
)

// Reply is what the user said after the task, with what it answers.
type Reply struct {
	Text string
	// Question is the agent's, and Findings are what else blocked. Both may be empty.
	Question string
	Findings []string
	// Before is the agent's last message until then.
	Before string
}

// maxQuoted bounds the agent's own words in a prompt.
const maxQuoted = 4000

// Replies returns the section that carries on the task with the user's replies, or "" for none.
func Replies(replies []Reply) string {
	if len(replies) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n# The user's replies\n\nThey are a part of the task, oldest first. Where they disagree with it or with each other, the later counts.\n")
	for _, r := range replies {
		switch {
		case r.Question != "":
			b.WriteString("\nThe run had stopped at these words of its agent:\n\n" + text.Fence("text", text.Clip(r.Question, maxQuoted)))
		case r.Before != "":
			b.WriteString("\nYou had said:\n\n" + text.Fence("text", text.Clip(r.Before, maxQuoted)))
		}
		if len(r.Findings) > 0 {
			b.WriteString("\nThese findings of the gate were open:\n\n")
		}
		for _, finding := range r.Findings {
			b.WriteString("- " + text.Line(finding) + "\n")
		}
		b.WriteString("\nThe user replied:\n\n" + strings.TrimSpace(r.Text) + "\n")
	}
	return b.String()
}

// GoOn follows [Replies] where the agent has worked before them.
const GoOn = "\nYour earlier edits are in the files. Go on from them, and do what the latest reply asks. The whole change is then judged anew.\n"

// Closing asks for the message that stands with the verdict.
const Closing = "\n# Your last message\n\nThe user reads it beside the verdict, and it may become the text of a pull request. " +
	"In a few lines, sum up the whole change, earlier rounds included, and say what you have not done. If nothing needs to change, say why.\n"
