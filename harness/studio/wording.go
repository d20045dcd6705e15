package studio

import (
	"errors"
	"strings"

	"gateloop/internal/text"
)

// Gateloop's messages are written for a terminal. In place of a flag, a page names its control, the config's key, or else the whole command.

// recordedAdvice has phrases that are long enough to be Gateloop's own, as a record also holds what people and agents have said.
var recordedAdvice = strings.NewReplacer(
	"drop the test with `gateloop resume ID --drop-test NAME`", "drop the test under Exam",
	"Name a check with --check, or under", "Name a check under",
	"the check may need a higher --check-timeout", `the check may need a higher "check_timeout" in gateloop.json`,
	"may not be edited (--deny)", "may not be edited, as the run denies that path",
	"needs that edit, run it again with --allow", "needs that edit, run it again in a terminal, with --allow",
)

// worded returns a text of the record's as it holds for a page.
func worded(message string) string { return text.Printable(recordedAdvice.Replace(message)) }

// refusal returns the error of an action as it holds for the run's page.
func (v *runView) refusal(err error) error {
	forced := "`gateloop apply " + v.Name + " --force`"
	return errors.New(strings.NewReplacer(
		"add --force", "use "+forced+" in a terminal",
		"which --force skips", "which "+forced+" skips",
		"use --branch", "name a branch",
		"without --branch", "with no branch",
		"without --with-exam", "without the exam's tests",
		"--drop-test: ", "",
	).Replace(err.Error()))
}
