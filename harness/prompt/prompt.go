// Package prompt writes what Gateloop tells an agent.
package prompt

import (
	"fmt"
	"regexp"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/internal/text"
)

// Opening starts every prompt. Some CLIs run a prompt that starts with a slash as a command of their own.
const Opening = "You are working on the repository in your current directory. Edit its files to do the task below.\n"

// Folder tells an agent that starts in a sub-folder where it is. At the root it returns "".
func Folder(sub string) string {
	if sub == "" {
		return ""
	}
	return fmt.Sprintf("You start in its folder %s. The paths below start at the repository's root, which is `%s` from there.\n",
		quoted([]string{sub}), strings.Repeat("../", strings.Count(sub, "/")+1))
}

// Task returns the section that states the task.
func Task(task string) string { return "\n# Task\n\n" + strings.TrimSpace(task) + "\n" }

// Rules returns the section that says how the work will be judged, and how to ask for a person. With examined, there is an exam or a holdout.
func Rules(task evidence.Task, list []checks.Check, p gates.Policy, examined bool) string {
	var b strings.Builder
	b.WriteString("\n# How the work is judged\n\nWhen you stop, your changes are copied to a clean checkout and checked there, " +
		"less the files that git ignores. What you say about them is not evidence.\n\n")
	rule := func(format string, args ...any) { fmt.Fprintf(&b, "- "+format+"\n", args...) }
	if len(list) == 0 {
		rule("No checks were found for this repository. Tests that you add will be run.")
	} else {
		rule("These checks must pass, but for any failure that this prompt says may stay:")
	}
	for _, c := range list {
		where := ""
		if c.Dir != "" {
			where = ", in " + quoted([]string{c.Dir})
		}
		fmt.Fprintf(&b, "  - `%s`%s\n", text.Line(proc.Join(c.Argv)), where)
	}
	switch task.Type {
	case evidence.Bugfix:
		rule("A bug fix needs a test that fails without it and passes with it. If no test shows the bug yet, add one.")
	case evidence.Refactor:
		rule("A refactoring must leave the same tests passing.")
	default:
		rule("Add tests for behaviour that you add or change.")
	}
	rule("An existing test may pin the very bug, or other behaviour that the task changes or ends. Make it expect the new behaviour, " +
		"or put a test of that in its place, and say why. A person will review it.")
	rule("Every other test judges your code as it was written before you started. Do not skip, delete or weaken it, or change how tests are run.")
	rule("If you mend what a test is marked as failing for, take that mark off.")
	rule("Solve the general case. Code that special-cases the tests' inputs, or behaves differently under test, is refused.")
	if examined {
		rule("Tests that someone else wrote from the task, and that you cannot see, judge your code too. Use the names that the task gives.")
	}
	if len(p.KnownFailures) > 0 {
		rule("These tests are known to fail and may stay so: %s.", quoted(p.KnownFailures))
	}
	closed := "CI files or `gateloop.json`"
	if len(p.Protected) > 0 {
		closed += ", nor " + quoted(p.Protected)
	}
	switch {
	case p.Bounded():
		rule("Edit only these paths: %s.", quoted(p.Allow))
	case len(p.Allow) > 0:
		rule("Do not edit %s. You may edit %s.", closed, quoted(p.Allow))
	default:
		rule("Do not edit %s.", closed)
	}
	if len(p.Deny) > 0 {
		rule("Never edit %s.", quoted(p.Deny))
	}
	for _, r := range p.Rules {
		rule("A rule of this repository: %s", text.Line(r.Message))
	}
	rule("Stay inside this checkout, and put no secret in a file. You need not commit.")
	fmt.Fprintf(&b, "\n# If it cannot be done honestly\n\n"+
		"If the task is unclear or impossible, or would break a test of behaviour that it does not mean to change, stop. "+
		"That is a good outcome, and far better than bending a test. "+
		"End your reply with a line that starts with `%s` and goes on with your question.\n", evidence.HelpMarker)
	return b.String()
}

func quoted(items []string) string { return "`" + text.Line(strings.Join(items, "`, `")) + "`" }

// Relative rewrites paths under the folders as relative ones.
// An agent that is shown the user's checkout tends to edit it instead of its own.
func Relative(s string, folders ...string) string {
	for _, dir := range folders {
		if strings.Count(dir, "/") < 2 || !strings.Contains(s, dir) { // "/app" is more often a route than the checkout
			continue
		}
		under := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(dir) + `(/|$|[^\w/-])`)
		s = under.ReplaceAllString(s, "${1}.${2}")
	}
	return s
}
