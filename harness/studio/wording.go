package studio

import (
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

// Advice returns what an action has said, in an error or a note, as it holds for the run's page.
func (v *runView) Advice(message string) string {
	forced := "`gateloop apply " + v.Name + " --force`"
	return text.Printable(strings.NewReplacer(
		"add --force", "use "+forced+" in a terminal",
		"which --force skips", "which "+forced+" skips",
		"`apply --whole`", "`gateloop apply "+v.Name+" --whole` in a terminal",
		"use --branch", "name a branch",
		"without --branch", "with no branch",
		"without --with-exam", "without the exam's tests",
		"add --with-uncommitted", "tick “With your uncommitted changes”",
		"with --branch", "under “Branch”", "with --base", "under “Into”", "with --remote", "under “Remote”",
		"with --forge github or --forge gitlab", "under “Forge”", "give --forge", "choose a “Forge”",
		"without --dry-run this would stop", "it cannot be opened", ", or use --dry-run", "",
		"run the command again", "open it again",
		"--drop-test: ", "", "--remote: ", "",
	).Replace(message))
}
