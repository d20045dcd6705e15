package prepare

import (
	"fmt"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/pack"
	"gateloop/evidence/rank"
	"gateloop/internal/text"
)

// Prompt returns a whole prompt for an agent: the task, how the work is judged, and the pack.
func (c *Context) Prompt() string { return c.frame + c.Markdown }

// PlanPage returns the plan, in Markdown.
func (c *Context) PlanPage() string {
	return strings.Join([]string{
		"# Plan: " + text.Markdown(c.ID) + "\n",
		c.taskPage("##"), c.filesPage("##"), c.neighboursPage("##"), c.testsPage("##"), c.riskPage("##"),
		"## Steps\n\n" + c.stepsPage(),
	}, "\n")
}

// Each page starts with a heading of the given level, so that it can stand alone or be part of the plan.

func (c *Context) taskPage(level string) string {
	return fmt.Sprintf("%s Task\n\nType: %s\n\n%s", level, c.Type, text.Fence("text", c.Task))
}

func (c *Context) filesPage(level string) string {
	return level + " Relevant files\n\n" + list(c.Hits, describeHit, "No file matches the task.")
}

func (c *Context) neighboursPage(level string) string {
	return level + " Dependency neighbors\n\n" + list(c.Neighbours, pack.Neighbour.String, "None was found.")
}

func (c *Context) testsPage(level string) string {
	page := level + " Tests\n\n" + list(c.Tests, describeHit, "No test is near the task.")
	if len(c.TestCommands) > 0 {
		page += "\nFor quick feedback:\n\n" + list(c.TestCommands, pack.Code, "")
	}
	return page + "\nThe checks that must pass:\n\n" + list(c.Checks, pack.Code, "None was found.")
}

func (c *Context) riskPage(level string) string {
	return level + " Risks\n\n" + list(c.Risks, strings.TrimSpace, "None can be seen before the change. `gateloop impact` judges the change itself.")
}

func (c *Context) boundaryPage() string {
	page := "# Edit boundary\n\nEdits are expected in these files. One of another source file is reported as a risk.\n\n" +
		list(c.Surface, pack.Code, "No file matches the task, so any may be edited.")
	switch {
	case c.bounded:
		page += "\nOnly these paths may be edited:\n\n" + list(c.Allow, pack.Code, "")
	case len(c.Allow) > 0:
		page += "\nThese may be edited although they are protected:\n\n" + list(c.Allow, pack.Code, "")
	}
	if len(c.Deny) > 0 {
		page += "\nThese may never be edited:\n\n" + list(c.Deny, pack.Code, "")
	}
	return page + "\nThese are protected:\n\n" + list(c.Protected, pack.Code, "")
}

// Steps says how to go about a task of this type.
func (c *Context) Steps() []string {
	steps := []string{"Read the relevant files, the best first."}
	switch c.Type {
	case evidence.Bugfix:
		steps = append(steps, "Add a test that fails because of the bug.", "Fix the cause, and see that test pass.")
	case evidence.Refactor:
		steps = append(steps, "Run the tests, to know what passes now.", "Make the change, and leave the tests' expectations as they are.")
	default:
		steps = append(steps, "Make the change.", "Add tests for the behaviour that it adds or changes.")
	}
	return steps
}

func (c *Context) stepsPage() string {
	var b strings.Builder
	for i, step := range append(c.Steps(), "Run `gateloop verify`.") {
		fmt.Fprintf(&b, "%d. %s\n", i+1, step)
	}
	return b.String()
}

func describeHit(h rank.Hit) string { return pack.Code(h.Path) + ": " + text.Markdown(h.Reason) }

// list returns a Markdown list, or the sentence for an empty one.
func list[T any](items []T, markdown func(T) string, empty string) string {
	if len(items) == 0 {
		return empty + "\n"
	}
	var b strings.Builder
	for _, item := range items {
		b.WriteString("- " + markdown(item) + "\n")
	}
	return b.String()
}
