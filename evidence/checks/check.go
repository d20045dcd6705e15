// Package checks finds a project's checks, runs them in a clean tree, and reports test by test.
package checks

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
)

// Kind is what a check can show.
type Kind string

// The kinds of check.
const (
	KindTest  Kind = "test"
	KindBuild Kind = "build"
	KindLint  Kind = "lint"
)

// Origin says who chose a check.
type Origin string

// The origins of a check.
const (
	Detected Origin = "detected"
	Config   Origin = "config"
	Flag     Origin = "flag"
	Added    Origin = "added" // detected in the change, because the base has none
)

// Check is a command that judges a tree.
type Check struct {
	// Name is the command as shown, with its folder if that is not the root.
	Name string   `json:"name"`
	Argv []string `json:"argv"`
	// Dir is the folder that it runs in; "" is the root.
	Dir  string `json:"dir,omitempty"`
	Kind Kind   `json:"kind"`
	// Runner is "" for a command that we do not know. Runners that it starts may still report.
	Runner string `json:"runner,omitempty"`
	Origin Origin `json:"origin"`
	// Only has the test files that [Narrow] chose.
	Only []string `json:"only,omitempty"`

	// picked has the tests among those files that [Pick] chose.
	picked []Test
}

// isUsers reports whether the user chose c.
func (c Check) isUsers() bool { return c.Origin == Config || c.Origin == Flag }

func (c Check) dir() string { return cmp.Or(c.Dir, ".") }

func (c Check) command() runner.Command { return runner.Command{Dir: c.dir(), Argv: c.Argv} }

// runner returns the description of c's runner, which is empty if it has none.
func (c Check) runner() runner.Runner {
	r, _ := registry.Runner(c.Runner)
	return r
}

// tools returns the description of the language of c's runner, which is empty if it has none.
func (c Check) tools() *runner.Tools {
	_, tools := registry.Runner(c.Runner)
	return tools
}

// whole returns c as it was before it was narrowed.
func (c Check) whole() Check {
	c.Only, c.picked = nil, nil
	return c
}

// part returns what c is narrowed to.
func (c Check) part() selection { return selection{files: c.Only, tests: c.picked, isStrict: true} }

// Is reports whether two checks run the same thing.
func (c Check) Is(other Check) bool { return c.identity() == other.identity() }

// identity is equal for checks that run the same thing.
func (c Check) identity() string {
	lines := []string{c.dir(), proc.Join(c.Argv), string(c.Kind), c.Runner, proc.Join(c.Only)}
	for _, t := range c.picked {
		lines = append(lines, t.Name)
	}
	return strings.Join(lines, "\n")
}

type (
	// Test is the result of one test.
	Test = report.Test
	// TestStatus is how one test ended.
	TestStatus = report.Status
)

// The ways for a test to end.
const (
	Passed  = report.Passed
	Failed  = report.Failed
	Skipped = report.Skipped
	Broken  = report.Broken // it did not build or load
)

const commandPrefix = "check: "

// IsCommand reports whether t stands for a whole command: one that gave no report, or failed outside its tests.
func IsCommand(t Test) bool { return strings.HasPrefix(t.ID, commandPrefix) }

// Status is how a check ended.
type Status string

// The ways for a check to end. Only Pass is green.
const (
	Pass        Status = "pass"
	Fail        Status = "fail"
	TimedOut    Status = "timed-out"
	Unavailable Status = "unavailable" // it could not run, through no fault of the change
)

// ranToItsEnd reports whether the check gave an answer of its own.
func (s Status) ranToItsEnd() bool { return s == Pass || s == Fail }

// Run is the result of one check on one tree.
type Run struct {
	Check    Check         `json:"check"`
	Tree     checkpoint.ID `json:"tree"`
	Status   Status        `json:"status"`
	ExitCode int           `json:"exitCode"`
	// Tests are sorted by ID. A run that is Fail or TimedOut has at least one that is Failed or Broken.
	Tests []Test `json:"tests,omitempty"`
	// Reported is set if the runner gave a whole report, test by test.
	Reported bool `json:"reported"`
	// Output is the start and the end of what was printed.
	Output string `json:"output,omitempty"`
	// Detail has the cause and the remedy of anything but a plain pass or failure.
	Detail string `json:"detail,omitempty"`
	// Denial explains a write that confinement refused in a run that failed. It is part of Detail.
	Denial string `json:"denial,omitempty"`
	// Gaps say why the result may not be about this tree's code. With any, a pass is not to be trusted.
	Gaps []string `json:"gaps,omitempty"`
	// Notes say what the tree got unasked, and what it did not get for the sake of a credential.
	Notes []string `json:"notes,omitempty"`
	// Lacks say what a run of the base failed for want of. Such a failure is not the project's own.
	Lacks    []Lack        `json:"lacks,omitempty"`
	Duration time.Duration `json:"duration"`
	Cached   bool          `json:"cached,omitempty"`
	Confined bool          `json:"confined"`
	// Partial is set if the check was narrowed.
	Partial bool `json:"partial,omitempty"`
	// Crowded is set if another check of the project ran at the same time. Its failures were then confirmed with none running.
	Crowded bool `json:"crowded,omitempty"`
	// Rewrote lists the tracked files that the check left changed.
	Rewrote []Rewrite `json:"rewrote,omitempty"`

	// opened says of each changed file that was watched whether the check opened it, other than to find that its build leaves it out.
	opened map[string]bool
	// reachedOut is set if it ran in an [Aside], and was refused a port or a server.
	reachedOut bool
	ownHome    bool
}

// HasOwnHome reports whether the check could write in the home folder where it cannot on the base. That alone may mend a test.
func (r Run) HasOwnHome() bool { return r.ownHome }

// Test returns the test with this ID, or the zero value.
func (r Run) Test(id string) Test {
	if i, found := slices.BinarySearchFunc(r.Tests, Test{ID: id}, byID); found {
		return r.Tests[i]
	}
	return Test{}
}

// Red returns the tests that are Failed or Broken.
func (r Run) Red() []Test {
	return slices.DeleteFunc(slices.Clone(r.Tests), func(t Test) bool { return !t.Status.Red() })
}

// HasNewFailure reports whether a test fails that did not on the base.
func (r Run) HasNewFailure(base Run) bool {
	return slices.ContainsFunc(r.Red(), func(t Test) bool { return !base.Test(t.ID).Status.Red() })
}
