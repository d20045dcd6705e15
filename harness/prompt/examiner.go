package prompt

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// behaviourStays is the line with which an examiner says that the task changes no behaviour.
const behaviourStays = "NO CHANGE OF BEHAVIOUR"

// Examiner returns an examiner's prompt: its own instructions, the task, and what becomes of its work.
func Examiner(instructions, sub, task string, list []checks.Check) string {
	var b strings.Builder
	b.WriteString("You are working on the repository in your current directory.\n" + Folder(sub) + "\n" + strings.TrimSpace(instructions) + "\n" + Task(task))
	b.WriteString("\n# What becomes of your work\n\n" +
		"- Only new test files and new test data are taken. Edits to files that exist, new helpers and a runner's settings are thrown away, " +
		"so each file must stand on its own and on what the project has today.\n" +
		"- Put each file where the project's runner finds it, named as its other tests are. Have `exam` in the name of each file, test and helper, " +
		"so that none collides with the author's.\n" +
		"- A test with `implied` in its name only advises. Every other must pass on the author's work, and at least one must fail on the code as it is now.\n" +
		"- Tests, and you, can write only inside this checkout and in the folder that `TMPDIR` names.\n")
	for _, c := range slices.DeleteFunc(slices.Clone(list), func(c checks.Check) bool { return c.Kind != checks.KindTest }) {
		fmt.Fprintf(&b, "- The project runs tests with `%s`", text.Line(proc.Join(c.Argv)))
		if c.Dir != "" {
			b.WriteString(", in " + quoted([]string{c.Dir}))
		}
		b.WriteString(".\n")
	}
	fmt.Fprintf(&b, "\nIf the task is to leave all behaviour as it is, as a refactoring or a change of comments does, write only tests that pass today, "+
		"and end your reply with the line `%s`. If it is too unclear to test, end with a line that starts with `%s` and goes on with your question.\n",
		behaviourStays, evidence.HelpMarker)
	return b.String()
}

// SaysBehaviourStays reports whether an examiner's last message has the line that says so.
func SaysBehaviourStays(reply string) bool {
	return slices.ContainsFunc(strings.Split(reply, "\n"), func(line string) bool { return strings.EqualFold(strings.Trim(line, " \t\r`*_."), behaviourStays) })
}
