package prompt

import (
	"strings"

	"gateloop/internal/text"
)

// Mend returns the section that sends an accepted patch back to its agent on a new base.
// why says how it failed there, said is the agent's last message, and lost has the edits of the files in conflict, if there are any.
func Mend(why, said, lost string) string {
	var b strings.Builder
	b.WriteString("\n# The code has moved on\n\nYou have done this task once, and that was accepted. Other work has landed since, and your patch does not fit it: " +
		text.Clip(text.Line(why), maxQuoted) + ".\n\nThe files now have that work, and those of your edits that could be merged. " +
		"Make the task's change work here. Keep all that the other work does; if the two contradict each other, ask for a person.\n")
	if lost != "" {
		b.WriteString("\nThese edits of yours are not in the files. Make them again, to fit:\n\n" + text.Fence("diff", text.Clip(lost, MaxReuse)))
	}
	if said != "" {
		b.WriteString("\nYou had said:\n\n" + text.Fence("text", text.Clip(said, maxQuoted)))
	}
	return b.String()
}
