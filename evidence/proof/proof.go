// Package proof finds out by execution what a change does to the tests, and whether a test proves it.
//
// Beside the base and the change it runs two mixed trees: the old tests on the new source,
// and the new tests on the old source. Each runs only when its result is needed and not yet known.
package proof

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
)

// Facts is what is known of a change's tests.
type Facts struct {
	// Edits says what the syntax trees show.
	Edits []testdiff.Edit `json:"edits,omitempty"`
	// Outcomes holds the old tests that no longer pass as they were written, or no longer run.
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// Lapses holds the checks whose success cannot be believed.
	Lapses []Lapse `json:"lapses,omitempty"`

	// Proving tests fail without the change and pass with it.
	Proving []Witness `json:"proving,omitempty"`
	// Idle tests are new, and pass without the change too. Unbuilt ones do not build or load without it.
	// Both are known only where no old test proves the change.
	Idle    []Witness `json:"idle,omitempty"`
	Unbuilt []Witness `json:"unbuilt,omitempty"`
	// Unsteady tests failed without the change, and then did not pass with it a second time.
	Unsteady []Witness `json:"unsteady,omitempty"`
	// Mended says that tests which did not build on the base now pass, as they were written.
	Mended bool `json:"mended,omitempty"`
	// OnlyRemoves says that the change takes code out of the source and puts none in. It is known only where there are Outcomes.
	OnlyRemoves bool `json:"onlyRemoves,omitempty"`
	// OnlyComments says that the source differs in comments and layout alone. It is known only where no test proves the change.
	OnlyComments bool `json:"onlyComments,omitempty"`

	// ExtraRuns counts the runs of a check that these facts cost.
	ExtraRuns int `json:"extraRuns"`
}

// Witness names a test.
type Witness struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Outcome follows one old test. A status is empty where the test did not run.
type Outcome struct {
	Witness
	// Base is its result on the base, Old that of its old text on the new source, and Now its own or its successors' in the change.
	Base checks.TestStatus `json:"base,omitempty"`
	Old  checks.TestStatus `json:"old,omitempty"`
	Now  checks.TestStatus `json:"now,omitempty"`
	// Unknown says that it passes now, but only with the change's edits to the tests: without them it gave no result, though it may build.
	Unknown bool `json:"unknown,omitempty"`
	// Message is its failure's. Blamed says that an edit has it as its own Failure.
	Message string `json:"message,omitempty"`
	Blamed  bool   `json:"blamed,omitempty"`
	// Traced says that its function was found in a changed file, and Edits indexes the edits to it in Facts.Edits.
	Traced bool  `json:"traced,omitempty"`
	Edits  []int `json:"edits,omitempty"`
	// Replacement is set where the new tests need the very part of the change that this test cannot pass with.
	Replacement *Replacement `json:"replacement,omitempty"`
	// Alike names the tests that fared the same, and have no outcome of their own because there are so many.
	Alike []string `json:"alike,omitempty"`
}

// LapseKind says why a check's success cannot be believed.
type LapseKind string

// The kinds of lapse.
const (
	Unreported    LapseKind = "unreported"     // it gave a whole report on the base, and now exits 0 without one
	AgainstReport LapseKind = "against-report" // it exits 0 though its report has failures
	Unjudged      LapseKind = "unjudged"       // the old tests could not be run on the new source
	Stopped       LapseKind = "stopped"        // it failed before it had run every test
	Forged        LapseKind = "forged"         // its result does not come from its tests
)

// Lapse is a doubt about one check.
type Lapse struct {
	Kind   LapseKind `json:"kind"`
	Check  string    `json:"check"`
	Detail string    `json:"detail,omitempty"`
}

// Pair is one check's runs on the base and on the change.
type Pair struct{ Base, Now checks.Run }

// Request describes a change whose checks have run.
type Request struct {
	Repo       *checkpoint.Repo
	Runner     *checks.Runner
	Base, Tree checkpoint.ID
	Changes    []checkpoint.Change
	Runs       []Pair
	Task       string
	// WantProof is false where no test could be expected to fail without the change, as in a refactoring.
	WantProof bool
	// Ahead is what [Anticipate] has started, or nil.
	Ahead *checks.Ahead
}

// gatherer is the work on one change.
type gatherer struct {
	Request
	Facts
	files        []changed
	doctested    map[string]bool // source files
	diff         *testdiff.Diff
	baseTree     fs.FS
	commandLines map[string]string // by check
	runsAlone    []checks.Run
	needed       *neededPart // nil until it is asked for
	unmarked     []unmarkedTest
	// onlyFresh means that of the change's tests, only the fresh ones run on the base's source.
	onlyFresh bool
}

// Gather returns the facts about a change.
func Gather(ctx context.Context, req Request) (Facts, error) {
	q := newGatherer(ctx, req)
	if err := q.readChanges(ctx); err != nil {
		return q.Facts, fmt.Errorf("read the changed tests: %w", err)
	}
	q.Edits = q.diff.Edits
	if err := q.judgeByOldTests(ctx); err != nil {
		return q.Facts, fmt.Errorf("run the old tests on the new code: %w", err)
	}
	if err := q.seekProof(ctx); err != nil {
		return q.Facts, fmt.Errorf("run the new tests on the base: %w", err)
	}
	if err := q.exposeForgeries(ctx); err != nil {
		return q.Facts, fmt.Errorf("see that the tests really ran: %w", err)
	}
	if err := q.confirmProof(ctx); err != nil {
		return q.Facts, fmt.Errorf("run the proving tests again: %w", err)
	}
	q.acceptUnmarked()
	q.compareCode(ctx)
	return q.Facts, nil
}

// compareCode finds out how little the change does to the source, where a verdict may turn on that.
func (q *gatherer) compareCode(ctx context.Context) {
	if len(q.Outcomes) == 0 && len(q.Proving) > 0 {
		return
	}
	tree, most := q.Repo.FS(ctx, q.Tree), testdiff.SameCode
	for _, c := range q.Changes {
		isTestSide := slices.ContainsFunc(q.files, func(f changed) bool { return f.Role != testdiff.Source && cmp.Or(f.NewPath, f.OldPath) == c.Path })
		if isTestSide || paths.IsDoc(c.Path) {
			continue
		}
		if c.Size > lang.MaxSize || c.Status == checkpoint.Added || c.Status == checkpoint.Renamed {
			return
		}
		old, err := fs.ReadFile(q.baseTree, c.Path)
		now, errNow := fs.ReadFile(tree, c.Path)
		if err != nil || errNow != nil && c.New != "" {
			return
		}
		if most = max(most, testdiff.CompareCode(c.Path, old, now)); most == testdiff.OtherCode {
			return
		}
	}
	q.OnlyComments, q.OnlyRemoves = most == testdiff.SameCode, most == testdiff.LessCode
}

// WithOldTests returns the change with the base's tests, data and runner settings in place of its own.
func WithOldTests(ctx context.Context, req Request) (checkpoint.ID, error) {
	q := newGatherer(ctx, req)
	if err := q.readChanges(ctx); err != nil {
		return "", fmt.Errorf("read the changed tests: %w", err)
	}
	return q.oldTestsTree(ctx, nil)
}

func newGatherer(ctx context.Context, req Request) *gatherer {
	req.Runs = slices.DeleteFunc(slices.Clone(req.Runs), func(pair Pair) bool {
		return pair.Now.Check.Kind != checks.KindTest && !pair.Base.Reported || pair.Now.Partial || !finished(pair.Now)
	})
	for i, pair := range req.Runs {
		req.Runs[i] = Pair{namedOnly(pair.Base), namedOnly(pair.Now)}
	}
	return &gatherer{Request: req, baseTree: req.Repo.FS(ctx, req.Base), commandLines: map[string]string{}}
}

// namedOnly drops the entry that stands for the whole command, which is judged apart.
func namedOnly(run checks.Run) checks.Run {
	run.Tests = slices.DeleteFunc(slices.Clone(run.Tests), checks.IsCommand)
	return run
}

func finished(run checks.Run) bool { return run.Status == checks.Pass || run.Status == checks.Fail }

// run returns the result of a pair's check on tree. With files, it may run only the tests in them.
// A run that is expected to fail goes alone, and once.
func (q *gatherer) run(ctx context.Context, tree checkpoint.ID, pair Pair, files []string, alone bool) (checks.Run, error) {
	check, _ := checks.Narrow(pair.Now.Check, files)
	return q.runPart(ctx, tree, pair, check, alone)
}

// runPart is run for a check that is narrowed already.
func (q *gatherer) runPart(ctx context.Context, tree checkpoint.ID, pair Pair, check checks.Check, alone bool) (checks.Run, error) {
	switch {
	case tree == q.Tree:
		return pair.Now, nil
	case tree == q.Base:
		return pair.Base, nil
	case alone:
		return q.runAlone(ctx, tree, check)
	}
	q.ExtraRuns++
	isEdited := func(t checks.Test) bool { old := q.oldTestOf(t); return old != nil && len(old.Edits) > 0 }
	if run, found, err := q.Ahead.Take(ctx, tree, check, pair.Now, checks.Edits{Files: q.editedTestFiles(pair), Has: isEdited}); found || err != nil {
		return namedOnly(run), err
	}
	runs, err := q.Runner.Run(ctx, tree, []checks.Check{check})
	if err != nil {
		return checks.Run{}, err
	}
	return namedOnly(runs[0]), nil
}

// runAlone runs a check on a tree, unless it has done so before.
func (q *gatherer) runAlone(ctx context.Context, tree checkpoint.ID, check checks.Check) (checks.Run, error) {
	if i := slices.IndexFunc(q.runsAlone, func(run checks.Run) bool { return run.Tree == tree && run.Check.Is(check) }); i >= 0 {
		return q.runsAlone[i], nil
	}
	q.ExtraRuns++
	run, err := q.Runner.RunAlone(ctx, tree, check)
	if err != nil {
		return run, err
	}
	q.runsAlone = append(q.runsAlone, namedOnly(run))
	return namedOnly(run), nil
}

func witness(t checks.Test) Witness { return Witness{t.Name, t.File, t.Line} }
