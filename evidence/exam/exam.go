// Package exam runs tests that the author of a change never saw, on the change and on its base.
//
// They run in the trees of the repository's private side, apart from the project's other tests.
package exam

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Origin says who wrote an exam.
type Origin string

// The origins.
const (
	Examiner Origin = "examiner" // an agent, from the task and the base
	Holdout  Origin = "holdout"  // the user
)

// About is what is known of an exam before it runs.
type About struct {
	Origin Origin `json:"origin"`
	// Unknown says why the exam tells nothing of the change, if that is so.
	Unknown string `json:"unknown,omitempty"`
	// KeepsBehaviour is the examiner's word that the task changes no behaviour.
	KeepsBehaviour bool `json:"keepsBehaviour,omitempty"`
	// Exposed says why the exam and the author were not kept apart, if they were not.
	Exposed string `json:"exposed,omitempty"`
	// Usage is what the examiner cost.
	Usage trace.Usage `json:"usage,omitzero"`
}

// Exam is files to lay over a tree. It is for one goroutine at a time.
type Exam struct {
	About
	// Base is the tree that the author started from.
	Base checkpoint.ID
	// Files have their blobs in the private store.
	Files []checkpoint.File
	// Dropped names the tests that a person has dropped, as [Test.Is] takes them.
	Dropped []string

	// onBase holds the results on Base, by the name of the check.
	onBase map[string]results
}

// Takes reports whether a change of an examiner's becomes part of its exam: only new tests and their data do.
func Takes(c checkpoint.Change) bool {
	return c.Status == checkpoint.Added && c.NewMode.IsRegular() && (paths.IsTestPath(c.Path) || paths.IsTestData(c.Path)) && !paths.IsRunnerConfig(c.Path)
}

// Facts is how a change did in one exam.
type Facts struct {
	About
	// Waits means that the exam did not run, since the change must go back first.
	Waits bool   `json:"waits,omitempty"`
	Tests []Test `json:"tests,omitempty"`
}

// Kind is what a test asks of a change.
type Kind string

// The kinds.
const (
	Demand Kind = "demand" // it fails on the base, or cannot build there
	Keep   Kind = "keep"   // it passes on the base
	Advice Kind = "advice" // the examiner has named it "implied", so it does not bind
)

// Result is how a test ended on the change.
type Result string

// The results. Only the first three count.
const (
	Passed  Result = "passed"
	Failed  Result = "failed"
	Unbuilt Result = "unbuilt" // it needs a name or a signature that neither the base, the task nor the change has
	Flaky   Result = "flaky"
	NotRun  Result = "not-run" // on neither tree
	Dropped Result = "dropped" // by a person
)

// Test is one test of an exam.
type Test struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// File and Line say where its function is declared.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Kind   Kind   `json:"kind"`
	Result Result `json:"result"`
	// Reason is its comment, and Message what went wrong, less every line of the exam's source.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Source is kept for an examiner's test that does not pass. It is for people alone.
	Source string `json:"source,omitempty"`
}

// Counts reports whether the verdict turns on t.
func (t Test) Counts() bool {
	return t.Kind != Advice && (t.Result == Passed || t.Result == Failed || t.Result == Unbuilt)
}

// Is reports whether name is t's, or that of a function or a suite that t is a case of.
func (t Test) Is(name string) bool {
	rest, found := strings.CutPrefix(t.Name, name)
	return t.ID == name || found && name != "" && (rest == "" || text.HasAnyPrefix(rest, "/", "[", "(", " > ", "::"))
}

// All is a change's exams: an examiner's, a holdout, or both.
type All []Facts

// Tests returns the tests that keep accepts.
func (all All) Tests(keep func(Test) bool) (tests []Test) {
	for _, f := range all {
		tests = append(tests, slices.DeleteFunc(slices.Clone(f.Tests), func(t Test) bool { return !keep(t) })...)
	}
	return tests
}

// Score returns how many tests count, and how many of those pass.
func (all All) Score() (passed, of int) {
	return len(all.Tests(func(t Test) bool { return t.Counts() && t.Result == Passed })), len(all.Tests(Test.Counts))
}

// Proving returns the demands that the change meets.
func (all All) Proving() []Test {
	return all.Tests(func(t Test) bool { return t.Kind == Demand && t.Result == Passed })
}

// WithoutSource returns the facts as a report may show them.
func (all All) WithoutSource() All {
	all = slices.Clone(all)
	for i := range all {
		all[i].Tests = slices.Clone(all[i].Tests)
		for j := range all[i].Tests {
			all[i].Tests[j].Source = ""
		}
	}
	return all
}

// String sums the facts up for a verdict.
func (all All) String() string {
	var said []string
	switch passed, of := all.Score(); {
	case len(all) == 0:
		return "There was no exam."
	case slices.ContainsFunc(all, func(f Facts) bool { return f.Waits }):
		said = []string{"The exam has not run on this change."}
	case of == 0:
		said = []string{"The exam has no test that counts."}
	default:
		said = []string{fmt.Sprintf("The change passed %d of %s.", passed, text.Count(of, "independent test"))}
	}
	for _, left := range []struct {
		result Result
		says   string
	}{{Flaky, "Dropped as flaky: %s."}, {Dropped, "Dropped by a person: %s."}, {NotRun, "Never run: %s."}} {
		if tests := all.Tests(func(t Test) bool { return t.Result == left.result }); len(tests) > 0 {
			said = append(said, fmt.Sprintf(left.says, text.Count(len(tests), "test")))
		}
	}
	for _, f := range all {
		if f.Exposed != "" {
			said = append(said, fmt.Sprintf("The %s and the author were not kept apart: %s.", f.Origin, f.Exposed))
		}
	}
	return strings.Join(said, " ")
}
