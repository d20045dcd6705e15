// Package strength finds out by execution whether the tests hold a change: which of its code they run, and whether they notice when that is broken.
//
// It builds one tree in which the changed functions have probes. A probe notes that it ran and for which tests,
// and is the switch of a variant: a small way to break the code.
package strength

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/proof"
	"gateloop/internal/text"
)

// Facts says how well the tests hold each function whose behaviour a change may alter.
type Facts struct {
	Functions []Function `json:"functions,omitempty"`
	// Proving tests cannot build on the base, and fail when the logic of a new function that the old code now calls is undone.
	Proving []proof.Witness `json:"proving,omitempty"`
	// Untried says why some of the code has the Hold of that name.
	Untried string `json:"untried,omitempty"`
	// Variants counts those that were run, and Duration is what all of this took.
	Variants int           `json:"variants,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`

	lostTests bool
}

// LostTests reports whether some tests that could have settled more did not pass with probes in the code, and nothing says why.
func (f Facts) LostTests() bool { return f.lostTests }

// A Hold says what the tests do for some code.
type Hold string

// The holds, from the strongest.
const (
	Held      Hold = "held"      // an assertion fails when it is broken
	Crashes   Hold = "crashes"   // breaking it only makes a test crash or hang
	Unnoticed Hold = "unnoticed" // it runs, and no test notices when it is broken
	NotRun    Hold = "not-run"
	Untried   Hold = "untried" // nothing is known, or only that it runs
)

// Code is a range of lines, with what is known of it.
type Code struct {
	Line int  `json:"line"`
	Last int  `json:"last"`
	Hold Hold `json:"hold"`
	// Missed is a way to break it that no test noticed.
	Missed *Variant `json:"missed,omitempty"`
}

// A Variant is one way to break code.
type Variant struct {
	Line int `json:"line"`
	// Change says what it does, as a clause that can follow "if".
	Change string `json:"change"`
}

// Function is a new or changed function. Its Hold is that of its whole behaviour.
type Function struct {
	File string `json:"file"`
	// Name is empty for a function that has none.
	Name string `json:"name,omitempty"`
	New  bool   `json:"new,omitempty"`
	// Excused means that only its added branches need a test: a refactoring rearranges it, or it is an old entry point that no test runs.
	Excused bool `json:"excused,omitempty"`
	Code
	// Branches are the changed ones. The function's own statements count as one.
	Branches []Branch `json:"branches"`
	// Unjudged has the first and last line of code inside those of which they say nothing: what needs no test, and other branches.
	Unjudged [][2]int `json:"unjudged,omitempty"`
}

// Branch is statements that run together.
type Branch struct {
	Code
	// DecidesResult is set for a branch that the change adds, which gives a result or assigns, and around which the code did run or is excused.
	DecidesResult bool `json:"decidesResult,omitempty"`
}

// Count returns how many changed branches have one of the holds, or with none, how many there are.
func (f Facts) Count(holds ...Hold) (n int) {
	for _, function := range f.Functions {
		for _, b := range function.Branches {
			if len(holds) == 0 || slices.Contains(holds, b.Hold) {
				n++
			}
		}
	}
	return n
}

// A Weakness is a changed branch that no test holds.
type Weakness struct {
	File    string
	Line    int
	Message string
}

// Weak returns the branches that never ran, or can break unnoticed.
func (f Facts) Weak() (weak []Weakness) {
	for _, function := range f.Functions {
		for _, b := range function.Branches {
			if b.Hold == NotRun {
				weak = append(weak, Weakness{function.File, b.Line, "No test runs this branch."})
			} else if b.Missed != nil {
				weak = append(weak, Weakness{function.File, b.Missed.Line, "All tests still pass if " + b.Missed.Change + "."})
			}
		}
	}
	return weak
}

// String sums the facts up in a sentence, or is empty if no function changed.
func (f Facts) String() string {
	all := f.Count()
	switch {
	case all == 0:
		return ""
	case f.Count(Untried) == all:
		return fmt.Sprintf("Whether tests hold the changed code was not tried: %s.", f.Untried)
	}
	s := fmt.Sprintf("%d of %d changed branches are held by tests", f.Count(Held), all)
	if all == 1 {
		s = fmt.Sprintf("%d of 1 changed branch is held by tests", f.Count(Held))
	}
	for _, part := range []struct {
		hold Hold
		says string
	}{{Crashes, "only by a crash"}, {Unnoticed, "can break unnoticed"}, {NotRun, "never ran"}, {Untried, "not tried (" + f.Untried + ")"}} {
		if n := f.Count(part.hold); n > 0 {
			s += fmt.Sprintf("; %d %s", n, part.says)
		}
	}
	return s + "."
}

// Request describes a change whose checks have run, and broken nothing.
type Request struct {
	Repo   *checkpoint.Repo
	Runner *checks.Runner
	Tree   checkpoint.ID
	Delta  *delta.Delta
	// Runs are those of the checks on Tree.
	Runs []checks.Run
	// Closest are the test files that most likely reach the change, and Unchecked the changed files that no check builds.
	Closest, Unchecked []string
	// New has the tests of Runs that the change adds or edits, as far as that is known. They are the likeliest to notice.
	New []checks.Test
	// Proof returns what is known without breaking anything. It is called as late as may be, since it may have to wait for that.
	Proof func() proof.Facts
	// Refactoring leaves out the code that may only rearrange old behaviour.
	Refactoring bool
	Budget      time.Duration
}

// Gather returns the facts about a change.
func Gather(ctx context.Context, req Request) (Facts, error) {
	started := time.Now()
	req.Runs = slices.DeleteFunc(slices.Clone(req.Runs), func(r checks.Run) bool { return r.Check.Kind != checks.KindTest })
	if len(req.Runs) == 0 {
		return Facts{}, nil
	}
	functions := changedFunctions(req)
	if len(functions) == 0 {
		return Facts{}, nil
	}
	x := &experiment{Request: req, functions: functions[:min(len(functions), maxFunctions)]}
	err := x.run(ctx)
	if len(functions) > maxFunctions {
		x.Untried = "the change has more than " + text.Count(maxFunctions, "function")
	}
	for _, f := range functions {
		x.Functions = append(x.Functions, f.facts())
	}
	if x.Count(Untried) == 0 {
		x.Untried = ""
	} else {
		x.Untried = cmp.Or(x.Untried, "there is no way to break it")
	}
	x.lostTests = x.lostTests && x.isOpen()
	x.Duration = time.Since(started)
	return x.Facts, err
}

// isOpen reports whether more tests could change what a rule says of the facts.
func (x *experiment) isOpen() bool {
	if x.Count(Untried) > 0 || slices.ContainsFunc(x.Functions, func(fn Function) bool { return fn.Hold != Held }) {
		return true
	}
	known := x.Proof()
	return len(known.Unbuilt) > 0 && len(known.Proving)+len(x.Proving) == 0
}
